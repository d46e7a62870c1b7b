"""What happens periodically: the pool becomes clusters with ids. Start at `maintenance`."""
