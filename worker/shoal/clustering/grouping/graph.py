"""What the neighbour graph of the pool shows of the data's density and dimension.

The gap between two micro-clusters is the mean square distance between their vectors. Unlike the
distance between their means, it does not shrink as they gain weight in many dimensions. A slot's
level is the mean gap to the weight nearest to it: the higher, the sparser.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.vectors import add_scaled, dot, subtract
from shoal.clustering.order_statistics import select

LEVEL_UNITS = 3.0  # how much weight a level looks at
FINEST_UNIT = 256  # A larger pool looks at no smaller a share of the weight than one of this size.
FLOOR_LEVELS = 1.8
FLOOR_VARIANCE = 0.015
SAMPLE = 50  # levels from which the usual ones are read
FAR_SPANS = 5.0  # What lies this many ranges out is no part of the variance.
SMALLEST_GAP = 1e-30


class DensityStats(NamedTuple):
    unit: float  # about the weight of an average micro-cluster
    dimension: float  # intrinsic, at the scale of neighbours
    linear: bool  # whether, seen without the floor, the data runs along lines
    variance: float  # of all the data but the sparsest and the farthest
    floor: float  # added to gaps and levels, so that much finer structure counts for little


@inlined
def _inside(summary: Summary, slot: int) -> tuple[float, float]:
    """The weight that a vector finds in its own micro-cluster, and the gap to it."""
    others = max(1 - summary.inverse_effective_counts[slot], 1e-9)
    return summary.weights[slot] * others, 2 * summary.scatters[slot] / others + SMALLEST_GAP


@helper
def _measure_levels(summary: Summary, wanted: float, levels: Floats) -> None:
    for slot in range(summary.count):
        weight, own_gap = _inside(summary, slot)
        found = min(weight, wanted)
        gaps, level = found * own_gap, math.inf
        for rank in range(summary.gaps.shape[1]):
            other = summary.neighbours[slot, rank]
            if found >= 2:  # A small, tight group is not as sparse as the void around it.
                level = min(level, LEVEL_UNITS * gaps * wanted / found**2)
            if found >= wanted or other == slot:
                break
            taken = min(wanted - found, summary.weights[other])
            found, gaps = found + taken, gaps + taken * summary.gaps[slot, rank]
        level = min(level, gaps / found) if found > 0 else SMALLEST_GAP
        # Nor is a few vectors' worth of noise as dense as the cluster beside it.
        many = summary.inverse_effective_counts[slot] < 0.3
        levels[slot] = max(level, own_gap) if many else level


@helper
def _usual_levels(summary: Summary, levels: Floats, sample: Floats) -> tuple[float, float]:
    """The median and the 90th percentile of the levels, by weight."""
    size, stride = 0, summary.weight / SAMPLE
    ahead = stride / 2
    for slot in range(summary.count):
        ahead -= summary.weights[slot]
        while ahead < 0 and size < SAMPLE:
            sample[size], size, ahead = levels[slot], size + 1, ahead + stride
    return select(sample, size, size // 2), select(sample, size, size * 9 // 10)


@helper
def _variance(
    summary: Summary, levels: Floats, sparsest: float, center: Singles, offset: Singles
) -> float:
    """Without what lies far outside the range, or no noise would seem sparse beside it."""
    weight, variance = 1e-300, 0.0
    for slot in range(summary.count):
        own, point, far = summary.weights[slot], summary.points[slot], False
        for j in range(len(point)):
            far |= (summary.spans[j] > 0) & (abs(point[j]) > FAR_SPANS * summary.spans[j])
        if own > 0 and levels[slot] <= sparsest and not far:
            weight += own
            subtract(point, center, offset)
            add_scaled(center, offset, own / weight)
            variance += own * ((1 - own / weight) * dot(offset, offset) + summary.scatters[slot])
    return variance / weight


@helper
def _dimension(summary: Summary, floor: float, ratios: Floats) -> float:
    """Four times the neighbours lie 4^(1/d) times as far, for the median slot."""
    size, ranks = 0, summary.gaps.shape[1]
    for slot in range(summary.count):
        if summary.weights[slot] > 0:
            far, near = summary.gaps[slot, ranks - 1], summary.gaps[slot, ranks // 4 - 1]
            ratios[size], size = (far + floor) / (near + floor), size + 1
    estimate = 2 * math.log(4) / max(math.log(select(ratios, size, size // 2)), 1e-9)
    return max(1.0, min(estimate, summary.dimensions + 1.0))


@helper
def _spread_flow(summary: Summary, levels: Floats, floor: float, flows: Floats) -> None:
    """Share each slot's weight among itself and its neighbours. Little of it crosses a void."""
    ranks = summary.gaps.shape[1]
    for slot in range(summary.count):
        edge = 1.001 * summary.gaps[slot, ranks - 1] + 0.001 * floor
        weight, own_gap = _inside(summary, slot)
        whole = weight * max(edge - own_gap, 0.0) ** 2
        for rank in range(ranks):
            other, gap = summary.neighbours[slot, rank], summary.gaps[slot, rank]
            pull = summary.weights[other] * (edge - gap) ** 2
            level = max(levels[slot], levels[other]) + floor
            flows[slot * ranks + rank] = pull * min(1.0, FLOOR_LEVELS * level / (gap + floor)) ** 2
            whole += pull
        share = summary.weights[slot] / max(whole, 1e-300)
        for rank in range(ranks):
            flows[slot * ranks + rank] *= share


@allocating_helper
def estimate_density(summary: Summary, levels: Floats, flows: Floats) -> DensityStats:
    """Fill in each slot's level, and the weight that flows to each of its neighbours."""
    weight, width = summary.weight, summary.points.shape[1]
    unit = max(weight / min(summary.capacity, FINEST_UNIT), min(weight / 25, 2.0), 1.0)
    scratch = np.zeros(max(summary.count, SAMPLE))
    _measure_levels(summary, LEVEL_UNITS * unit, levels)
    median, sparse = _usual_levels(summary, levels, scratch)
    center, offset = np.zeros(width, np.float32), np.zeros(width, np.float32)
    variance = _variance(summary, levels, 4 * sparse, center, offset)
    floor = min(max(FLOOR_VARIANCE * variance, FLOOR_LEVELS * median), FLOOR_LEVELS * sparse)
    _spread_flow(summary, levels, floor, flows)
    linear = _dimension(summary, 0.0, scratch) < 1.8
    return DensityStats(unit, _dimension(summary, floor, scratch), linear, variance, floor)
