"""From the tree to groups, by undoing some of its merges."""

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.compiler.jit import allocating_helper
from shoal.clustering.grouping.groups import find_axis, join, singletons
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.tree import Tree, sides_of
from shoal.clustering.grouping.vectors import dot
from shoal.clustering.results import NOISE


@allocating_helper
def cut(summary: Summary, tree: Tree, regions: Integers, undone: Integers) -> Integers:
    groups = singletons(summary)
    for merge in tree.order:
        if not undone[merge]:
            first, second = sides_of(tree, groups, merge)
            join(groups, first, second)
    for slot in range(summary.count):
        groups.of_slot[slot] = groups.of_slot[slot] if regions[slot] >= 0 else NOISE
    return groups.of_slot


@allocating_helper
def last_merges(summary: Summary, tree: Tree, regions: Integers, alike: float) -> Integers:
    """Mark as many as leave the wanted number of groups. Both sides need support, and to differ."""
    groups, undone, found = singletons(summary), np.zeros(summary.count, np.int64), 0
    vectors = np.zeros((3, summary.points.shape[1]), np.float32)
    for merge in tree.order:
        first, second = sides_of(tree, groups, merge)
        if min(groups.counted[first], groups.counted[second]) >= summary.support:
            scatter = find_axis(summary, groups, first, second, vectors)
            undone[merge] = scatter + dot(vectors[2], vectors[2]) > alike
        join(groups, first, second)
    for slot in range(summary.count):
        if regions[slot] >= 0 and groups.of_slot[slot] == slot:
            found += int(groups.counted[slot] >= summary.support)
    for merge in tree.order[::-1]:
        undone[merge] = undone[merge] and found < summary.wanted
        found += undone[merge]
    return undone
