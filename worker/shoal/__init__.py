"""shoal turns a stream of feature vectors into a live, durable picture of its clusters."""
