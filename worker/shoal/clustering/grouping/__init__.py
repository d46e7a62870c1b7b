"""From a summary of the pool to its groups. These are pure functions, and know nothing of ids.

`density` groups the pool of `adaptive`, and `leaders` those of `leader` and `agglomerative`.
"""
