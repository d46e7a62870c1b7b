"""What the neighbours of each micro-cluster show of the data's density and dimension.

The gap between two micro-clusters is the mean square distance between their vectors. Unlike the
distance between their means, it does not shrink as they gain weight in many dimensions. A slot's
level is the mean gap to the mass nearest to it, which is the squared distance to measure of Chazal,
Cohen-Steiner and Mérigot (2011). The higher the level, the sparser the data.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.vectors import add_scaled, dot, subtract
from shoal.clustering.order_statistics import select

# A level looks at this many of 1,000 vectors, and at a number that grows with this power of theirs.
MASS, MASS_POWER = 14.6, 0.35
FEWEST_SLOTS = 3.5  # Nor does it look at less than this many, or it would show their edges.
SMALL_POOL = 80  # In fewer slots, that many would be more than a whole cluster.
# More vectors than this do not make a level surer, since any real density has shallow ripples.
MOST_VECTORS = 30.0
DIMENSION_MASS = 0.45  # of the mass; the dimension is measured from this to four times as much
FEWEST_TIGHT, TIGHT = 3.0, 2.5  # vectors from which a level may be extrapolated, and the penalty
# No level is below this share of the gap to the nearest of so many random vectors. That is nothing
# in a plane, and in many dimensions it makes near copies one.
LEAST_LEVEL, RESOLVED = 0.16, 1000.0
MEDIAN_FLOOR = 0.04
SAMPLE = 50  # levels from which the usual ones are read
FAR_SPANS = 5.0  # What lies this many ranges out is no part of the variance.
PAIRS = 16  # for each slot, from which the covariance's rank is estimated
SMALLEST_GAP = 1e-30


class Density(NamedTuple):
    levels: Floats
    growths: Floats  # the log of how much higher each level is at four times the mass
    mass: float  # the weight that a level looks at
    vectors: float  # how many independent vectors that is worth
    floor: float  # added to levels, so that much finer structure counts for little
    variance: float  # of all the data but the sparsest and the farthest
    rank: float  # how many directions that variance is spread over


@inlined
def inside(summary: Summary, slot: int) -> tuple[float, float]:
    """The weight that a vector finds in its own micro-cluster, and the gap to it."""
    others = max(1 - summary.inverse_effective_counts[slot], 1e-9)
    return summary.weights[slot] * others, 2 * summary.scatters[slot] / others + SMALLEST_GAP


@inlined
def dimension_from(growth: float, most: float) -> float:
    """Four times the mass lies 4^(1/d) times as far."""
    return max(1.0, min(2 * math.log(4) / max(growth, 1e-9), most))


@helper
def _level(summary: Summary, slot: int, mass: float) -> tuple[float, float]:
    """The level, and the least that its nearest few vectors would give if they went on evenly."""
    weight, own_gap = inside(summary, slot)
    found = min(weight, mass)
    gaps, extrapolated = found * own_gap, math.inf
    for rank in range(summary.ranks):
        other = summary.neighbours[slot, rank]
        if found >= FEWEST_TIGHT:
            extrapolated = min(extrapolated, gaps * mass / found**2)
        if found >= mass or other == slot:
            break
        taken = min(mass - found, summary.weights[other])
        found, gaps = found + taken, gaps + taken * summary.gaps[slot, rank]
    return gaps / found if found > 0 else SMALLEST_GAP, extrapolated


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


@inlined
def _is_far(summary: Summary, point: Singles) -> bool:
    far = False
    for j in range(len(point)):
        far |= (summary.spans[j] > 0) & (abs(point[j]) > FAR_SPANS * summary.spans[j])
    return far


@allocating_helper
def _variance_and_rank(summary: Summary, levels: Floats, sparsest: float) -> tuple[float, float]:
    """The rank is the participation ratio of the means' covariance C: tr(C)² / tr(C²)."""
    count, width = summary.count, summary.points.shape[1]
    center, first, second = (
        np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    )  # fmt: skip
    weights, weight, within = np.zeros(count), 1e-300, 0.0
    for slot in range(count):
        own = summary.weights[slot]
        if own > 0 and levels[slot] <= sparsest and not _is_far(summary, summary.points[slot]):
            weights[slot], weight, within = own, weight + own, within + own * summary.scatters[slot]
            subtract(summary.points[slot], center, first)
            add_scaled(center, first, own / weight)
    trace, squares, pairs = 0.0, 1e-300, min(PAIRS, count - 1)
    for slot in range(count):
        if weights[slot] > 0:
            subtract(summary.points[slot], center, first)
            own = weights[slot] * dot(first, first)
            trace, squares = trace + own, squares + own**2
            for k in range(pairs):
                other = (slot + 1 + k * (count - 1) // (2 * pairs)) % count
                subtract(summary.points[other], center, second)
                both = weights[slot] * weights[other] * (count - 1) / pairs
                squares += both * dot(first, second) ** 2 if both > 0 else 0.0
    return (trace + within) / weight, max(1.0, min(trace**2 / squares, summary.dimensions))


@allocating_helper
def estimate_density(summary: Summary) -> Density:
    count, squares = summary.count, 1e-300
    for slot in range(count):
        squares += summary.weights[slot] ** 2 * summary.inverse_effective_counts[slot]
    worth = min(summary.weight / squares, 2.0)  # Under decay, a unit of weight is two vectors.
    vectors = MASS * (worth * summary.weight / 1000) ** MASS_POWER
    slots = max(summary.capacity, SMALL_POOL)
    levels, growths, mass = (
        np.zeros(count),
        np.zeros(count),
        max(vectors / worth, FEWEST_SLOTS * summary.weight / slots),
    )
    for slot in range(count):
        level, extrapolated = _level(summary, slot, mass)
        # A small, tight group is not as sparse as the void around it.
        levels[slot] = min(level, TIGHT * extrapolated)
        near = _level(summary, slot, DIMENSION_MASS * mass)[0]
        growths[slot] = math.log(_level(summary, slot, 4 * DIMENSION_MASS * mass)[0] / near)
    median, sparse = _usual_levels(summary, levels, np.zeros(SAMPLE))
    variance, rank = _variance_and_rank(summary, levels, 4 * sparse)
    least = LEAST_LEVEL * variance * RESOLVED ** (-2 / rank)
    for slot in range(count):
        levels[slot] = max(levels[slot], least)
    floor = MEDIAN_FLOOR * max(median, least)
    return Density(levels, growths, mass, min(vectors, MOST_VECTORS), floor, variance, rank)
