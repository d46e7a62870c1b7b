"""From a summary of the pool to its groups. These are pure functions, and know nothing of ids.

`adaptive` groups the pool of that algorithm, and `leaders` those of `leader` and `agglomerative`.
"""
