"""What happens for each vector. `stream` is the loop that calls the rest."""
