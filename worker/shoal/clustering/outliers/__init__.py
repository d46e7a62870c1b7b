"""How strange a vector is. Maintenance sets the `limits`, and the loop gives the `scores`."""
