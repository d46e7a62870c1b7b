"""The work for each vector: search, admission and the pool. Start at `learning`."""
