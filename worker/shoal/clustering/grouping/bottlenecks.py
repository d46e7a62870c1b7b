"""Find the merges of the tree at which a region narrows to a bottleneck.

In more than a few dimensions all neighbours are about equally far, and valleys no longer show in
the density. They still show in the flow. A convex cluster has no cut with much less flow than a
plane through its middle has (Kannan, Lovász and Simonovits, 1995), and that flow follows from the
length of its links along the axis. A cut's narrowness is the log of how much less it has.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers, SingleRows
from shoal.clustering.compiler.jit import allocating_helper, helper
from shoal.clustering.grouping.density import Density
from shoal.clustering.grouping.groups import (
    Groups,
    find_axis,
    gathered,
    join,
    separation,
    singletons,
)
from shoal.clustering.grouping.hysteresis import least_count, reluctance
from shoal.clustering.grouping.links import Links
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.tree import Tree, sides_of
from shoal.clustering.grouping.valleys import measure_fills
from shoal.clustering.grouping.vectors import dot, subtract

SOLID = 2.0  # the fill above which a region's valleys do not tell all
# A Gaussian's halves have a narrowness of 0, and an even bar's 0.33. A bottleneck needs this, and
# more for each of two things that narrow a cut by chance: a light side, and flow that leaves both.
NARROW, CHANCE, PER_LEAK = 0.66, 2.0, 2.2
MOST_LEAK = 0.135  # Two groups that lose more of their flow are loose pieces of something larger.
# Links in many dimensions are long, and blur every cut. So past this rank, each factor of e in the
# rank lowers the threshold by this.
SHARP_RANK, PER_RANK = 5.0, 0.33
# The squared distance between the sides, over their scatters, must pass this, and this over the
# lighter one's weight. Any division of a round cloud in many dimensions has less.
APART, APART_BY_CHANCE = 0.05, 5.0
# Sides with this share of their scatter along their axis must be farther apart than a bar's halves.
ALIGNED, EVEN_BAR = 0.45, 1.8
HYSTERESIS = 0.75

_GAUSSIAN_PEAK = 1 / math.sqrt(2 * math.pi)


class _Scratch(NamedTuple):
    vectors: SingleRows
    along: Floats  # each slot's place on the axis


@helper
def _flow_between(links: Links, groups: Groups, group: int, other: int) -> float:
    slot, flow = group, 0.0
    while slot >= 0:
        for at in range(np.uint64(links.starts[slot]), np.uint64(links.starts[slot + 1])):
            flow += links.flows[at] * (groups.of_slot[np.uint64(links.targets[at])] == other)
        slot = groups.following[slot]
    return flow


@helper
def _gaussian_flow(
    summary: Summary, links: Links, groups: Groups, sides: tuple[int, int], scratch: _Scratch
) -> float:
    """What would cross between them if they were one Gaussian, along the scratch's axis."""
    offset, origin, axis = scratch.vectors[0], scratch.vectors[1], scratch.vectors[2]
    along = scratch.along
    first, second = groups.weight[sides[0]], groups.weight[sides[1]]
    weight, total, squares, steps = first + second, 0.0, 0.0, 1e-300
    for slot in sides:
        while slot >= 0:
            subtract(summary.points[slot], origin, offset)
            along[slot] = dot(offset, axis)
            total += summary.weights[slot] * along[slot]
            squares += summary.weights[slot] * along[slot] ** 2
            slot = groups.following[slot]
    for slot in sides:
        while slot >= 0:
            for at in range(links.starts[slot], links.starts[slot + 1]):
                other = np.uint64(links.targets[np.uint64(at)])
                within = (groups.of_slot[other] == sides[0]) | (groups.of_slot[other] == sides[1])
                steps += links.flows[np.uint64(at)] * abs(along[slot] - along[other]) * within / 2
            slot = groups.following[slot]
    deviation = math.sqrt(max(squares / weight - (total / weight) ** 2, 1e-300))
    return float(steps * _GAUSSIAN_PEAK / deviation * 4 * first * second / weight**2)


@helper
def _is_bottleneck(
    summary: Summary,
    density: Density,
    links: Links,
    groups: Groups,
    sides: tuple[int, int],
    crossing: float,
    leaving: float,
    scratch: _Scratch,
) -> bool:
    """Given the flow that is crossing between the sides, and the flow that is leaving both."""
    first, second = sides
    shift = reluctance(summary, groups, first, second)
    leak = leaving / 2 / (groups.weight[first] + groups.weight[second])
    strictness = math.exp(HYSTERESIS * shift)
    supported = min(groups.counted[first], groups.counted[second]) >= least_count(summary, shift)
    if not supported or leak * strictness > MOST_LEAK:
        return False
    within, axis = find_axis(summary, groups, first, second, scratch.vectors), scratch.vectors[2]
    lighter = min(groups.weight[first], groups.weight[second])
    if dot(axis, axis) < within * (APART + APART_BY_CHANCE / lighter) * strictness:
        return False
    apart, alignment = separation(summary, groups, first, second, scratch.vectors, within)
    if alignment > ALIGNED and apart < EVEN_BAR + (1 + shift) * CHANCE / math.sqrt(lighter):
        return False
    needed = NARROW + HYSTERESIS * shift + CHANCE / math.sqrt(lighter) + PER_LEAK * leak
    needed -= PER_RANK * math.log(max(density.rank / SHARP_RANK, 1.0))
    return _gaussian_flow(summary, links, groups, sides, scratch) > crossing * math.exp(needed)


@allocating_helper
def find_bottlenecks(
    summary: Summary, density: Density, links: Links, tree: Tree, regions: Integers
) -> Integers:
    """Mark each merge that crosses a valley or a bottleneck, or has one below it."""
    count, groups, whole_regions = summary.count, singletons(summary), gathered(summary, regions)
    fills = measure_fills(summary, density, whole_regions)
    scratch = _Scratch(np.zeros((3, summary.points.shape[1]), np.float32), np.zeros(count))
    marked, divided = np.zeros(count, np.int64), np.zeros(count, np.int64)
    outflows = np.zeros(count)
    for slot in range(count):
        for at in range(links.starts[slot], links.starts[slot + 1]):
            outflows[slot] += links.flows[at]
    for merge in tree.order:
        first, second = sides_of(tree, groups, merge)
        crossing = _flow_between(links, groups, first, second)
        leaving = outflows[first] + outflows[second] - 2 * crossing
        if regions[first] != regions[second] or divided[first] or divided[second]:
            marked[merge] = 1
        elif fills[whole_regions.of_slot[first]] > SOLID:
            marked[merge] = _is_bottleneck(
                summary, density, links, groups, (first, second), crossing, leaving, scratch
            )
        whole = join(groups, first, second)
        divided[whole], outflows[whole] = marked[merge], leaving
    return marked
