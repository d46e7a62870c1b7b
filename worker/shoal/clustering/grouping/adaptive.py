"""Clusters of any shape, size and number, for `adaptive`. Each step has a module of its own."""

import numpy as np

from shoal.clustering.compiler.jit import allocating_kernel
from shoal.clustering.grouping.borders import draw_borders
from shoal.clustering.grouping.bottlenecks import find_bottlenecks
from shoal.clustering.grouping.closest import alike_gap, merge_closest
from shoal.clustering.grouping.cuts import cut, last_merges
from shoal.clustering.grouping.density import estimate_density
from shoal.clustering.grouping.links import link, smooth_borders
from shoal.clustering.grouping.summary import Grouping, Summary, none_yet
from shoal.clustering.grouping.tree import grow_tree
from shoal.clustering.grouping.valleys import divide_at_valleys

PLANE = 2  # In so few dimensions, the valleys tell all.


@allocating_kernel
def group_adaptively(summary: Summary) -> Grouping:
    extents, borders = np.zeros(summary.count), np.zeros(summary.count)
    if summary.too_early:
        return Grouping(none_yet(summary.count), extents, borders)
    density = estimate_density(summary)
    regions = divide_at_valleys(summary, density)
    draw_borders(summary, density, Grouping(regions, extents, borders))
    alike = alike_gap(summary, density)
    if summary.dimensions <= PLANE and not summary.wanted:
        return Grouping(merge_closest(summary, regions, alike), extents, borders)
    links = link(summary, regions)
    tree = grow_tree(summary, links, regions)
    if summary.wanted:
        undone = last_merges(summary, tree, regions, alike)
    else:
        undone = find_bottlenecks(summary, density, links, tree, regions)
    groups = cut(summary, tree, regions, undone)
    smooth_borders(summary, links, regions, groups)
    return Grouping(merge_closest(summary, groups, alike), extents, borders)
