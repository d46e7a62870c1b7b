"""The generated vectors that shoal and its peers are given."""

import numpy as np

CLUSTERS = 10
SPREAD = 0.02


def gaussians(count, dimensions, *, clusters=CLUSTERS, noise=0.0):
    """Clusters in the unit cube, with a share of uniform noise."""
    rng = np.random.default_rng(0)
    centers = rng.random((clusters, dimensions))
    rows = rng.normal(centers[rng.integers(clusters, size=count)], SPREAD)
    stray = rng.random(count) < noise
    rows[stray] = rng.random((stray.sum(), dimensions))
    return rows


def radius(dimensions):
    """Reaches from one vector of a cluster to nearly any other, or no leader could get going."""
    return SPREAD * ((2 * dimensions) ** 0.5 + 3)
