"""Finding the nearest micro-cluster. Distances here are squared, in float32 coordinates."""
