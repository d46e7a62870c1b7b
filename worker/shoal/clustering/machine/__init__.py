"""What compiled code is made of. Nothing here knows of clusters."""
