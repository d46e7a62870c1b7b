"""Finding the nearest micro-cluster. Distances here are squared, in scaled float32 coordinates."""
