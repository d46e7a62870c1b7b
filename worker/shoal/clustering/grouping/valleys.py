"""Divide the pool into regions that valleys of low density separate.

Each slot climbs to a peak of the density, and the peaks merge from the highest pass down, unless
both stand clear of the pass. That is ToMATo (Chazal, Guibas, Oudot and Skraba, 2013), with a test
of significance in place of its threshold.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.density import Density, dimension_from
from shoal.clustering.grouping.groups import (
    Groups,
    find_axis,
    gathered,
    join,
    moments,
    separation,
    singletons,
)
from shoal.clustering.grouping.hysteresis import least_count, reluctance
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.order_statistics import ascending

# A link's level is at least this share of the squared void that it crosses. The void is the
# distance between the means, less this many of each one's radii.
CROSSING, EXTENT = 0.6, 0.45
PROMINENCE, STRAND_PROMINENCE = 1.1, 2.5  # standard errors, in a compact region and in a strand
FILLED = 0.92  # the fill below which the threshold rises towards that of a strand
# A pass this many times above the levels on both sides is a void. What lies beyond one is noise
# until it has support. Or else a new cluster's first vectors would get a distant one's id.
VOID = 4.0
FLANK = 0.25  # in log level
# A level's noise falls with the dimension, and a chance valley is ever easier to walk around.
# Past a few dimensions, the levels of a cluster's core and its tail differ too much for that.
DIMENSION_POWER, MOST_DIMENSIONS = 1.7, 2.6
HYSTERESIS = 0.55
# Two peaks that are this share of their region may be ripples on one blob. Unless their prominence
# is sure, they must also have this separation, and a standard error more.
ALONE, SEPARATE = 0.7, 1.6
SURE, SURE_ON_LINE = 1.6, 6.0
ON_LINE = 0.8  # the share of their scatter that lies along their axis


class Passes(NamedTuple):
    """The links between slots that climb to different peaks."""

    links: Integers  # slot * number of neighbours + rank
    levels: Floats  # with the floor
    order: Integers  # the densest first
    logs: Floats  # of each slot's level


@inlined
def _span(summary: Summary, slot: int, rank: int) -> float:
    """The least level of a link, for the void that it may cross."""
    own, other = summary.scatters[slot], summary.scatters[summary.neighbours[slot, rank]]
    distance = math.sqrt(max(summary.gaps[slot, rank] - own - other, 0.0))
    void = max(distance - EXTENT * (math.sqrt(own) + math.sqrt(other)), 0.0)
    return float(CROSSING * void**2)


@allocating_helper
def _climb(summary: Summary, levels: Floats) -> Integers:
    groups, ranks = singletons(summary), summary.ranks
    for slot in range(summary.count):
        for rank in range(ranks if summary.weights[slot] > 0 else 0):
            other = summary.neighbours[slot, rank]
            denser = levels[other] < levels[slot] or (
                levels[other] == levels[slot] and other < slot
            )
            if denser and _span(summary, slot, rank) <= levels[slot]:
                join(groups, groups.of_slot[other], groups.of_slot[slot])
                break
    return groups.of_slot


@allocating_helper
def _find_passes(summary: Summary, density: Density, peaks: Integers) -> Passes:
    ranks, count, logs = summary.ranks, 0, np.zeros(summary.count)
    links, levels = np.empty(summary.count * ranks, np.int64), np.empty(summary.count * ranks)
    for slot in range(summary.count):
        logs[slot] = math.log(density.levels[slot] + density.floor)
        for rank in range(ranks if peaks[slot] >= 0 else 0):
            other = summary.neighbours[slot, rank]
            level = max(density.levels[slot], density.levels[other], _span(summary, slot, rank))
            links[count], levels[count] = slot * ranks + rank, level + density.floor
            count += int(peaks[other] != peaks[slot])
    return Passes(links, levels, ascending(levels, count), logs)


@helper
def _prominence(
    summary: Summary, density: Density, logs: Floats, groups: Groups, group: int, height: float
) -> tuple[float, float]:
    """How far a group stands above a pass, in standard errors, and how many of its vectors do."""
    above = depth = growth = 0.0
    slot, weight = group, 1e-300
    while slot >= 0:
        own, rise = summary.weights[slot], height - logs[slot]
        above += summary.counts[slot] * (rise > 0)
        growth += own * density.growths[slot]
        # What lies just under the pass counts against it, as it does around a bump that is chance.
        if rise > -FLANK:
            depth, weight = depth + own * rise, weight + own
        slot = groups.following[slot]
    most = min(summary.dimensions, MOST_DIMENSIONS)
    dimension = dimension_from(growth / groups.weight[group], most)
    errors = (dimension / 2) ** DIMENSION_POWER * math.sqrt(density.vectors * summary.independence)
    return depth / weight * errors, above


@allocating_helper
def _is_ripple(
    summary: Summary, groups: Groups, light: int, heavy: int, prominence: float, shift: float
) -> bool:
    """Whether the lesser prominence is doubtful, and the two lie like the parts of one blob."""
    prominence /= math.exp(HYSTERESIS * shift)
    if prominence > SURE_ON_LINE:
        return False
    vectors = np.zeros((3, summary.points.shape[1]), np.float32)
    scatter = find_axis(summary, groups, light, heavy, vectors)
    apart, alignment = separation(summary, groups, light, heavy, vectors, scatter)
    needed = SEPARATE + 1 / math.sqrt(groups.weight[light]) + min(shift, 0.0) * HYSTERESIS / 2
    return apart < needed and (prominence < SURE or alignment > ON_LINE)


@inlined
def _is_void(
    summary: Summary, density: Density, groups: Groups, light: int, nearest: int, level: float
) -> bool:
    """Whether a pass is far above the light group's peak, and the other group's `nearest` slot.

    A wandering sensor leaves voids by chance, so it takes a wider one.
    """
    highest = level / VOID * summary.independence - density.floor
    slot = light if density.levels[nearest] < highest else -1
    while slot >= 0 and density.levels[slot] >= highest:
        slot = groups.following[slot]
    return slot >= 0


@allocating_helper
def _merge_peaks(
    summary: Summary,
    density: Density,
    peaks: Integers,
    passes: Passes,
    bars: Floats,
    wholes: Floats,
) -> Groups:
    """For each slot, `bars` has the prominence to stay apart, and `wholes` its region's weight."""
    groups, ranks = gathered(summary, peaks), summary.ranks
    # A group's prominence only grows from pass to pass, so it is measured again only if too low.
    prominences, counts = np.zeros(summary.count), np.zeros(summary.count)
    # Two groups share many passes. This table spares testing them again until one has grown.
    cleared = np.zeros(16 * summary.count + 1, np.int64)
    for turn in range(2 * len(passes.order)):  # The second time round, the groups are whole.
        k = passes.order[turn % len(passes.order)]
        slot = passes.links[k] // ranks
        other = summary.neighbours[slot, passes.links[k] % ranks]
        light, heavy = groups.of_slot[slot], groups.of_slot[other]
        if light == heavy:
            continue
        if groups.weight[light] > groups.weight[heavy]:
            light, heavy = heavy, light
        shift, apart = reluctance(summary, groups, light, heavy), True
        bar = max(bars[slot], bars[other]) * math.exp(HYSTERESIS * shift)
        support = least_count(summary, shift)
        for group in light, heavy:
            if apart and (prominences[group] <= bar or counts[group] < support):
                prominences[group], counts[group] = _prominence(
                    summary, density, passes.logs, groups, group, math.log(passes.levels[k])
                )
                apart = prominences[group] > bar and counts[group] >= support
        if apart and groups.weight[light] + groups.weight[heavy] > ALONE * wholes[slot]:
            pair, size = light * summary.count + heavy, groups.size[light] + groups.size[heavy]
            place, key = pair * 2_654_435_761 % len(cleared), pair * (summary.count + 1) + size
            if cleared[place] != key:
                lesser = min(prominences[light], prominences[heavy])
                apart = not _is_ripple(summary, groups, light, heavy, lesser, shift)
                cleared[place] = key
        if not apart and prominences[light] > bar and counts[light] < support:
            nearest = slot if groups.of_slot[slot] == heavy else other
            apart = _is_void(summary, density, groups, light, nearest, passes.levels[k])
        if not apart:
            prominences[join(groups, heavy, light)] = 0.0
    return groups


@allocating_helper
def measure_fills(summary: Summary, density: Density, groups: Groups) -> Floats:
    """For each group, the area that its mass takes at its density, over the area that it spans.

    That is about 1 for a disc, less for a ring or a strand, and more for a solid.
    """
    fills, center = np.zeros(summary.count), np.zeros(summary.points.shape[1], np.float32)
    for slot in range(summary.count):
        if groups.of_slot[slot] >= 0:
            level = density.levels[slot] + density.floor
            fills[groups.of_slot[slot]] += summary.weights[slot] * math.log(level)
    for group in range(summary.count):
        if groups.of_slot[group] == group:
            weight, scatter = groups.weight[group], moments(summary, groups, group, center)
            area = math.exp(fills[group] / weight) * weight / density.mass
            fills[group] = area / (scatter + 1e-30)
    return fills


@allocating_helper
def divide_at_valleys(summary: Summary, density: Density) -> Integers:
    """A strand has many places to break by chance. So a strict first round finds the strands."""
    bars, wholes = np.zeros(summary.count), np.zeros(summary.count)
    for slot in range(summary.count):
        bars[slot] = STRAND_PROMINENCE
    peaks = _climb(summary, density.levels)
    passes = _find_passes(summary, density, peaks)
    coarse = _merge_peaks(summary, density, peaks, passes, bars, wholes)
    fills = measure_fills(summary, density, coarse)
    for slot in range(summary.count):
        thinness = FILLED / (fills[coarse.of_slot[slot]] + 1e-9)
        bars[slot] = min(bars[slot], PROMINENCE * max(thinness, 1.0))
        wholes[slot] = coarse.weight[coarse.of_slot[slot]]
    return _merge_peaks(summary, density, peaks, passes, bars, wholes).of_slot
