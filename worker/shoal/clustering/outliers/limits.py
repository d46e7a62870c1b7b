"""How far from each micro-cluster a vector is still a member, and from where it is an outlier."""

import math

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_kernel
from shoal.clustering.online.pool import MicroClusters
from shoal.clustering.outliers.scores import FIRST_OUTLIER

# A cluster of few vectors has not yet shown how far its members may lie. At this weight its limit
# is twice its extent.
YOUNG = 40.0


@allocating_kernel
def set_limits(
    micro: MicroClusters,
    groups: Integers,
    weights: Floats,
    extents: Floats,
    borders: Floats,
    least: float,
    most: float,
    vectors: int,
) -> None:
    """From each slot's group, weight, extent and border. Limits lie from `least` to `most`."""
    group_weights = np.zeros(len(groups) + 1)
    for slot in range(len(groups)):
        group_weights[max(groups[slot], -1)] += weights[slot]
    for slot in range(len(groups)):
        if groups[slot] >= 0:
            limit = extents[slot] * (1 + YOUNG / group_weights[groups[slot]])
            limit = max(min(limit, most), least)
            micro[slot].reach = min(borders[slot], limit)
            micro[slot].limit = limit if vectors >= FIRST_OUTLIER else math.inf
