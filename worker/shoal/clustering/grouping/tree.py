"""Average linkage on the graph: merge first where the flow over both weights is highest.

The merges are found by following chains of nearest neighbours (Bonald and others, 2018).
"""

from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.groups import Groups, join, singletons
from shoal.clustering.grouping.links import Links, add_flow
from shoal.clustering.grouping.summary import Summary, none_yet
from shoal.clustering.order_statistics import ascending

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
    """Each group's links. Those of a new group are written after all the others."""

    links: Links  # whose targets are slots of the neighbours
    stops: Integers
    places: Integers


@allocating_helper
def _list_links(summary: Summary, links: Links, regions: Integers) -> _Lists:
    count, loyalty = summary.count, LOYALTY if summary.settled else YOUNG_LOYALTY
    size = links.starts[count] + count * (count + 3) // 2  # Only a small part of that is touched.
    own = Links(np.zeros(count, np.int64), np.empty(size, np.int64), np.empty(size), links.kept)
    stops = np.zeros(count, np.int64)
    for slot in range(count):
        own.starts[slot], stops[slot] = links.starts[slot], links.starts[slot + 1]
        before = summary.previous[slot]
        for at in range(own.starts[slot], stops[slot]):
            other = own.targets[at] = links.targets[at]
            apart = (min(before, summary.previous[other]) >= 0) & (
                before != summary.previous[other]
            )
            factor = (ACROSS if regions[other] != regions[slot] else 1.0) * (
                loyalty if apart else 1.0
            )
            own.flows[at] = links.flows[at] * factor
    return _Lists(own, stops, none_yet(count))


@helper
def _join_lists(lists: _Lists, groups: Groups, sides: tuple[int, int], start: int) -> int:
    """Write the list of two groups that have just been joined at `start`, and return its end."""
    links, end, whole = lists.links, start, groups.of_slot[sides[0]]
    for side in sides:
        for at in range(np.uint64(links.starts[side]), np.uint64(lists.stops[side])):
            other = groups.of_slot[np.uint64(links.targets[at])]
            end = add_flow(links, lists.places, start, end, other, links.flows[at])
    if lists.places[whole] >= start:  # That is the flow between the two.
        links.flows[lists.places[whole]] = 0.0
    links.starts[whole], lists.stops[whole] = start, end
    return end


@helper
def _nearest(lists: _Lists, groups: Groups, group: int, flows: Floats) -> tuple[int, float]:
    """`flows` is scratch, and is left at 0. Several links may lead to a group that has grown."""
    links, best, most = lists.links, -1, 0.0
    places = range(np.uint64(links.starts[group]), np.uint64(lists.stops[group]))
    for at in places:
        links.targets[at] = groups.of_slot[np.uint64(links.targets[at])]
        flows[np.uint64(links.targets[at])] += links.flows[at]
    for at in places:
        other = np.uint64(links.targets[at])
        close, flows[other] = flows[other] / groups.weight[other], 0.0
        if close > most:
            best, most = links.targets[at], close
    return best, most / groups.weight[group]


@allocating_helper
def grow_tree(summary: Summary, links: Links, regions: Integers) -> Tree:
    """It is a forest if the graph is in pieces. The last clusters tend to form again."""
    count, groups, lists = summary.count, singletons(summary), _list_links(summary, links, regions)
    firsts, seconds = np.empty(count, np.int64), np.empty(count, np.int64)
    chain, closeness = np.empty(count + 1, np.int64), np.empty(count + 1)
    distances, heights, merges = np.empty(count), np.zeros(count), 0
    flows, end = np.zeros(count), links.starts[count]
    for start in range(count):
        length = 0
        while regions[start] >= 0:
            if length == 0:
                chain[0], closeness[0], length = groups.of_slot[start], 0.0, 1
            group = chain[length - 1]
            other, close = _nearest(lists, groups, group, flows)
            if other < 0 and length == 1:
                break
            # The margin keeps rounding from leading the chain round in a circle.
            if close > closeness[length - 1] * (1 + 1e-9):
                chain[length], closeness[length], length = other, close, length + 1
                continue
            other, length = chain[length - 2], length - 2
            height = max(1 / closeness[length + 1], heights[group], heights[other])
            kept = join(groups, group, other)
            end = _join_lists(lists, groups, (group, other), end)
            firsts[merges], seconds[merges], distances[merges] = group, other, height
            heights[kept], merges = height, merges + 1
    return Tree(firsts, seconds, ascending(distances, merges))
