"""Merge whole groups by the mean square distance between their vectors, the closest first."""

import math

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.compiler.jit import allocating_helper, inlined
from shoal.clustering.grouping.density import Density
from shoal.clustering.grouping.groups import gathered, join, moments
from shoal.clustering.grouping.hysteresis import reluctance
from shoal.clustering.grouping.summary import TO_STAY, Summary
from shoal.clustering.grouping.vectors import squared_distance
from shoal.clustering.results import NOISE

# Embeddings are alike at this many times their variance, which is a correlation of 0.4: two
# wordings of one thing. Whoever asks for a number of clusters gets all but near copies apart.
ALIKE, NEAR_COPIES = 1.2, 0.6
# At a lower rank, the variance is that of a few clusters, and says little of what is alike.
LOW_RANK = 2.5
HYSTERESIS = 0.14


@inlined
def alike_gap(summary: Summary, density: Density) -> float:
    """The gap below which two groups are one, however clear the void between them."""
    share = (NEAR_COPIES if summary.wanted else ALIKE) * math.exp(-((LOW_RANK / density.rank) ** 2))
    return share * density.variance if summary.embeddings else 0.0


@allocating_helper
def merge_closest(summary: Summary, labels: Integers, alike: float) -> Integers:
    """Go on while the closest are `alike`, or there are more groups than are wanted.

    A group that has no support in the end is noise.
    """
    groups, heads, count = gathered(summary, labels), np.zeros(summary.count, np.int64), 0
    least = TO_STAY * summary.support
    for slot in range(summary.count):
        if groups.of_slot[slot] == slot and groups.counted[slot] >= least:
            heads[count], count = slot, count + 1
    centers, scatters = np.zeros((count, summary.points.shape[1]), np.float32), np.zeros(count)
    gaps = np.empty((count, count))
    for a in range(count):
        scatters[a], gaps[a, a] = moments(summary, groups, heads[a], centers[a]), math.inf
        for b in range(a):
            gap = squared_distance(centers[a], centers[b]) + scatters[a] + scatters[b]
            gap /= math.exp(HYSTERESIS * reluctance(summary, groups, heads[a], heads[b]))
            gaps[a, b] = gaps[b, a] = gap
    for left in range(count, 1, -1):
        closest, kept, gone = math.inf, 0, 0
        for a in range(count):
            for b in range(a if heads[a] >= 0 else 0):
                if gaps[a, b] < closest:
                    closest, kept, gone = gaps[a, b], b, a
        if closest == math.inf or (closest > alike and left <= (summary.wanted or left)):
            break
        share = groups.weight[heads[gone]] / (
            groups.weight[heads[gone]] + groups.weight[heads[kept]]
        )
        heads[kept], heads[gone] = join(groups, heads[kept], heads[gone]), -1
        for other in range(count):
            gap = (1 - share) * gaps[kept, other] + share * gaps[gone, other]
            gaps[kept, other] = gaps[other, kept] = gap if gap < math.inf else math.inf
            gaps[gone, other] = gaps[other, gone] = math.inf
    for slot in range(summary.count):
        if groups.of_slot[slot] >= 0 and groups.counted[groups.of_slot[slot]] < least:
            groups.of_slot[slot] = NOISE
    return groups.of_slot
