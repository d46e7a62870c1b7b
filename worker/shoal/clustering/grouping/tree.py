"""Average linkage on the graph: merge first where the flow over both weights is highest.

The merges are found by following chains of nearest neighbours (Bonald and others, 2018).
"""

from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.groups import Groups, join, singletons
from shoal.clustering.grouping.links import Links
from shoal.clustering.grouping.summary import Summary

ACROSS = 1e-9  # A link across a valley counts so little that each region is whole before it does.
LOYALTY, YOUNG_LOYALTY = 0.1, 0.3  # what a link counts between the last grouping's clusters


class Tree(NamedTuple):
    """A slot from each side of every merge. `order` has the closest merge first."""

    firsts: Integers
    seconds: Integers
    order: Integers


@inlined
def sides_of(tree: Tree, groups: Groups, merge: int) -> tuple[int, int]:
    """The two groups of a merge, the one with fewer slots first."""
    first, second = groups.of_slot[tree.firsts[merge]], groups.of_slot[tree.seconds[merge]]
    return (first, second) if groups.size[first] <= groups.size[second] else (second, first)


class _Lists(NamedTuple):
    """Each group's links, as a list that is shortened to one link a neighbour as it is read."""

    heads: Integers
    tails: Integers
    following: Integers
    flows: Floats
    known: Integers  # scratch: a neighbour's link, plus 1


@allocating_helper
def _list_links(summary: Summary, links: Links, regions: Integers) -> _Lists:
    count, size = summary.count, len(links.flows)
    heads, tails = np.empty(count, np.int64), np.empty(count, np.int64)
    following, flows = np.empty(size, np.int64), np.empty(size)
    loyalty = LOYALTY if summary.settled else YOUNG_LOYALTY
    for slot in range(count):
        start, stop, before = links.starts[slot], links.starts[slot + 1], summary.previous[slot]
        heads[slot], tails[slot] = start if start < stop else -1, stop - 1
        for at in range(start, stop):
            other = links.targets[at]
            following[at], flows[at] = at + 1 if at + 1 < stop else -1, links.flows[at]
            if regions[other] != regions[slot]:
                flows[at] *= ACROSS
            if min(before, summary.previous[other]) >= 0 and before != summary.previous[other]:
                flows[at] *= loyalty
    return _Lists(heads, tails, following, flows, np.zeros(count, np.int64))


@helper
def _nearest(links: Links, lists: _Lists, groups: Groups, group: int) -> tuple[int, float]:
    at, last = lists.heads[group], -1
    lists.heads[group] = -1
    while at >= 0:
        other = groups.of_slot[links.targets[at]]
        if lists.known[other]:
            lists.flows[lists.known[other] - 1] += lists.flows[at]
        elif other != group:
            if last < 0:
                lists.heads[group] = at
            else:
                lists.following[last] = at
            lists.known[other], last = at + 1, at
        at = lists.following[at]
    if last >= 0:
        lists.following[last], lists.tails[group] = -1, last
    best, most, at = -1, 0.0, lists.heads[group]
    while at >= 0:
        other = groups.of_slot[links.targets[at]]
        lists.known[other] = 0
        if lists.flows[at] > most * groups.weight[other]:
            best, most = other, lists.flows[at] / groups.weight[other]
        at = lists.following[at]
    return best, most / groups.weight[group]


@allocating_helper
def grow_tree(summary: Summary, links: Links, regions: Integers) -> Tree:
    """It is a forest if the graph is in pieces. The last clusters tend to form again."""
    count, groups, lists = summary.count, singletons(summary), _list_links(summary, links, regions)
    firsts, seconds = np.empty(count, np.int64), np.empty(count, np.int64)
    chain, closeness = np.empty(count + 1, np.int64), np.empty(count + 1)
    distances, heights, merges = np.empty(count), np.zeros(count), 0
    for start in range(count):
        length = 0
        while regions[start] >= 0:
            if length == 0:
                chain[0], closeness[0], length = groups.of_slot[start], 0.0, 1
            group = chain[length - 1]
            other, close = _nearest(links, lists, groups, group)
            if other < 0 and length == 1:
                break
            # The margin keeps rounding from leading the chain round in a circle.
            if close > closeness[length - 1] * (1 + 1e-9):
                chain[length], closeness[length], length = other, close, length + 1
                continue
            other, length = chain[length - 2], length - 2
            height = max(1 / closeness[length + 1], heights[group], heights[other])
            head, tail = lists.heads[group], lists.tails[other]
            lists.following[lists.tails[group]] = lists.heads[other]
            kept = join(groups, group, other)
            lists.heads[kept], lists.tails[kept] = head, tail
            firsts[merges], seconds[merges], distances[merges] = group, other, height
            heights[kept], merges = height * (1 + 1e-12), merges + 1
    return Tree(firsts, seconds, np.argsort(distances[:merges]))
