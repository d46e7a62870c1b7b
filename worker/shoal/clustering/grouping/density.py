"""Clusters of any shape, size and number, for `adaptive`.

`graph` estimates the density at each micro-cluster, `valleys` merges them unless a region of low
density separates them, `borders` leaves out the noise, and `axes` splits what is two-sided.
"""

import numpy as np

from shoal.clustering.compiler.jit import allocating_kernel
from shoal.clustering.grouping.axes import new_projection, split_two_sided
from shoal.clustering.grouping.borders import draw_borders
from shoal.clustering.grouping.graph import estimate_density
from shoal.clustering.grouping.summary import Grouping, Summary
from shoal.clustering.grouping.valleys import join_neighbours


@allocating_kernel
def group_by_density(summary: Summary) -> Grouping:
    count = summary.count
    grouping = Grouping(np.zeros(count, np.int64), np.zeros(count), np.zeros(count))
    levels, flows = np.zeros(count), np.zeros(count * summary.gaps.shape[1])
    projection = new_projection(summary)
    stats = estimate_density(summary, levels, flows)
    join_neighbours(summary, stats, levels, flows, projection, grouping.groups)
    draw_borders(summary, stats, levels, grouping)
    split_two_sided(summary, stats.dimension, projection, grouping.groups)
    return grouping
