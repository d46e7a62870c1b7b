"""Sum the pool up in a reference: the k-PDTM of Brécheteau and Levrard (2020), after one step."""

import math

import numpy as np

from shoal.clustering.arrays import Floats, Integers, SingleRows, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper
from shoal.clustering.features.state import FLAT, Scale
from shoal.clustering.grouping.vectors import add_scaled, clear, squared_distance
from shoal.clustering.online.updates import copy_row
from shoal.clustering.outliers.state import PROTOTYPES, Reference

# A prototype stands for this share of the weight, so anything rarer is judged by what lies around
# it, however often it has come.
SHARE = 0.1
FEWEST = 5.0  # vectors
VARIANCE_FLOOR = 0.05  # of the mean variance; a feature that hardly varies is not blown up
_WHOLE = 2**24  # Weights are counted in integers, whose sums the compiler may reorder.


@allocating_helper
def _standardise(
    shares: Floats, points: SingleRows, scatters: Floats, dimensions: int, cosine: bool
) -> Floats:
    """Bring the points to a total variance of 1, and return each feature's factor.

    Going half the way from ranges to standard deviations ranked anomalies better than either did.
    """
    width = points.shape[1]
    center, variances, factors = np.zeros(width), np.zeros(width), np.ones(width)
    for slot in range(len(points)):
        for j in range(width):
            center[j] += shares[slot] * points[slot, j]
    before = after = within = 1e-30
    for slot in range(len(points)):
        within += shares[slot] * scatters[slot]
        for j in range(width):
            variances[j] += shares[slot] * (points[slot, j] - center[j]) ** 2
    for j in range(width):
        before += variances[j]
    for j in range(width):
        if not cosine:
            floor = VARIANCE_FLOOR * before / dimensions
            factors[j] = 1 / math.sqrt(math.sqrt(variances[j] + floor))
        after += variances[j] * factors[j] ** 2
    if before + within < 1e-20:  # All vectors are the same, so there is no unit to take.
        return np.ones(width)
    for j in range(width):
        factors[j] *= math.sqrt(before / (after * (before + within)))
    for slot in range(len(points)):
        scatters[slot] /= before + within
        for j in range(width):
            points[slot, j] *= factors[j]
    return factors


@helper
def _weight_within(gaps: Singles, units: Integers, edge: float) -> int:
    total, bound = 0, np.float32(edge)
    for slot in range(len(gaps)):
        total += units[slot] * (gaps[slot] <= bound)
    return total


@helper
def _nearest_share(gaps: Singles, units: Integers, wanted: int, shares: Floats) -> None:
    """Each slot's share of the `wanted` units that have the least gaps."""
    low, high = 1e-30, 1e30
    for _ in range(15):  # That leaves the two within half a percent of each other.
        middle = math.sqrt(low * high)
        low, high = (
            (middle, high) if _weight_within(gaps, units, middle) < wanted else (low, middle)
        )
    inner, outer = _weight_within(gaps, units, low), _weight_within(gaps, units, high)
    part = (wanted - inner) / max(outer - inner, 1)
    for slot in range(len(gaps)):
        taken = 1.0 if gaps[slot] <= np.float32(low) else part * (gaps[slot] <= np.float32(high))
        shares[slot] = taken * units[slot] / wanted


@helper
def _copy_scale(scale: Scale, factors: Floats, into: Scale) -> None:
    into.linear = scale.linear
    for j in range(scale.width):
        into.origin_low[j], into.origin_high[j] = scale.origin_low[j], scale.origin_high[j]
        into.log_gain[j] = min(scale.log_gain[j] * factors[j], 1e9)
        factor = 1.0 if scale.log_gain[j] > 0 else factors[j]
        into.stretch[j] = max(min(scale.stretch[j] * factor, FLAT), 1e-119)


@allocating_helper
def _rank(
    shares: Floats, points: SingleRows, center: Singles, axis: Singles, dimensions: int
) -> float:
    """The total variance, which is 1, over that along the principal axis."""
    count, turned, variance = len(points), np.zeros(len(axis)), 0.0
    for slot in range(count):
        add_scaled(center, points[slot], shares[slot])
    for j in range(len(axis)):
        axis[j] -= center[j]
    for _ in range(4):  # This is power iteration, from the last prototype.
        length = 1e-60
        for j in range(len(axis)):
            length, turned[j] = length + float(axis[j]) ** 2, 0.0
        for slot in range(count):
            along = 0.0
            for j in range(len(axis)):
                along += (points[slot, j] - center[j]) * axis[j]
            for j in range(len(axis)):
                turned[j] += shares[slot] * along * (points[slot, j] - center[j])
        variance = 0.0
        for j in range(len(axis)):
            axis[j] = turned[j] / math.sqrt(length)
            variance += float(axis[j]) ** 2
    return 1 / max(math.sqrt(variance), 1 / dimensions)


@helper
def copy_reference(source: Reference, into: Reference) -> None:
    into.count, into.scale.linear = source.count, source.scale.linear
    into.median, into.high, into.limit = source.median, source.high, source.limit
    old, new, width = source.scale, into.scale, source.scale.width
    copy_row(old.origin_low, 0, new.origin_low, 0, width)
    copy_row(old.origin_high, 0, new.origin_high, 0, width)
    copy_row(old.stretch, 0, new.stretch, 0, width)
    copy_row(old.log_gain, 0, new.log_gain, 0, width)
    copy_row(source.scatters, 0, into.scatters, 0, PROTOTYPES)
    copy_row(source.prototypes, 0, into.prototypes, 0, len(source.prototypes) * PROTOTYPES)


@allocating_helper
def fit_reference(
    reference: Reference,
    weights: Floats,
    scatters: Floats,
    points: SingleRows,
    scale: Scale,
    cosine: bool,
) -> float:
    """From copies of the used slots' figures. Return what `_rank` does."""
    count, dimensions, weight = len(weights), len(reference.prototypes), 0.0
    shares, units = np.zeros(count), np.zeros(count, np.int64)
    for slot in range(count):
        weight += weights[slot]
    whole = 0
    for slot in range(count):
        shares[slot] = weights[slot] / weight
        units[slot] = int(shares[slot] * _WHOLE) + 1
        whole += units[slot]
    _copy_scale(scale, _standardise(shares, points, scatters, dimensions, cosine), reference.scale)

    wanted = int(whole * min(max(SHARE, FEWEST / weight), 1.0))
    gaps, taken = np.zeros(count, np.float32), np.zeros(count)
    mean, center = np.zeros(points.shape[1], np.float32), np.zeros(points.shape[1], np.float32)
    seed, passed = 0, units[0]
    for k in range(reference.count):  # The seeds lie evenly along the weight.
        while passed * reference.count < (k + 0.5) * whole:
            seed += 1
            passed += units[seed]
        for slot in range(count):
            gap = squared_distance(points[slot], points[seed]) + scatters[slot]
            gaps[slot] = max(min(gap, 1e29), 1e-29)
        _nearest_share(gaps, units, wanted, taken)
        clear(mean)
        scatter = 0.0
        for slot in range(count):
            if taken[slot] > 0:
                add_scaled(mean, points[slot], taken[slot])
        for slot in range(count):
            if taken[slot] > 0:
                scatter += taken[slot] * (squared_distance(points[slot], mean) + scatters[slot])
        reference.scatters[k] = min(scatter, 1e30)
        for j in range(dimensions):
            reference.prototypes[j, k] = mean[j]
    return _rank(shares, points, center, mean, dimensions)
