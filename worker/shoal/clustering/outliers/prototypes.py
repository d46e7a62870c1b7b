"""Sum the pool up in a reference: the k-PDTM of Brécheteau and Levrard (2020), after one step."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, Floats, SingleRows, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.features.state import FLAT, Scale
from shoal.clustering.grouping.vectors import add_scaled, clear, dot, subtract
from shoal.clustering.model import Model
from shoal.clustering.online.search.blocks import ABREAST, Block, measure_all, stage
from shoal.clustering.online.simd.lanes import (
    Lanes,
    fma,
    greatest,
    least,
    load,
    load_one,
    registers,
    splat,
    store,
    where_less,
)
from shoal.clustering.online.updates import copy_row
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.state import PROTOTYPES, Reference

# A prototype stands for this share of the weight, so anything rarer is judged by what lies around
# it, however often it has come.
SHARE = 0.1
FEWEST = 5.0  # vectors
VARIANCE_FLOOR = 0.05  # of the mean variance; a feature that hardly varies is not blown up


@allocating_helper
def _standardise(
    shares: Floats, points: SingleRows, scatters: Floats, dimensions: int, cosine: bool
) -> Floats:
    """Bring the points to a total variance of 1, and return each feature's factor.

    Going half the way from ranges to standard deviations ranked anomalies better than either did.
    """
    width = points.shape[1]
    center, variances, factors = np.zeros(width), np.zeros(width), np.ones(width)
    for slot in range(len(shares)):
        for j in range(width):
            center[j] += shares[slot] * points[slot, j]
    before = after = within = 1e-30
    for slot in range(len(shares)):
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
    for slot in range(len(shares)):
        scatters[slot] /= before + within
        for j in range(width):
            points[slot, j] *= factors[j]
    return factors


@inlined
def _share_within(gaps: Singles, shares: Floats, edges: Lanes) -> Lanes:
    zero = within = splat(np.float32(0))
    for slot in range(len(shares)):
        share = splat(np.float32(shares[slot]))
        within = within + where_less(edges, load(gaps, slot * LANES), zero, share)
    return within


@helper
def _take_nearest(table: Singles, shares: Floats, scatters: Floats, wanted: float) -> None:
    """Turn distances from sixteen seeds into each slot's part of the `wanted` share near each."""
    zero, one, goal = splat(np.float32(0)), splat(np.float32(1)), splat(np.float32(wanted))
    for slot in range(len(shares)):
        gaps = load(table, slot * LANES) + splat(np.float32(scatters[slot]))
        gaps = greatest(least(gaps, splat(np.float32(1e29))), splat(np.float32(1e-29)))
        store(table, slot * LANES, gaps)
    low, high, inner, outer, ratio = (
        splat(np.float32(1e-30)),
        splat(np.float32(1e30)),
        zero,
        one,
        1e60,
    )
    for _ in range(15):  # That leaves the two within half a percent of each other.
        ratio = math.sqrt(ratio)
        middle = low * splat(np.float32(ratio))
        within = _share_within(table, shares, middle)
        low, inner = where_less(within, goal, middle, low), where_less(within, goal, within, inner)
        high, outer = (
            where_less(within, goal, high, middle),
            where_less(within, goal, outer, within),
        )
    part = least((goal - inner) / (outer - inner), one)
    for slot in range(len(shares)):
        gaps = load(table, slot * LANES)
        taken = where_less(low, gaps, where_less(high, gaps, zero, part), one)
        store(table, slot * LANES, taken * splat(np.float32(shares[slot] / wanted)))


@helper
def _average(points: SingleRows, count: int, block: Block) -> None:
    """Make the block's queries the means of the points, weighted by its table."""
    width, sums = points.shape[1], registers(ABREAST)
    for j in range(0, width, ABREAST):
        for k in range(ABREAST):
            store(sums, k * LANES, splat(np.float32(0)))
        for slot in range(count):
            parts = load(block.table, slot * LANES)
            for k in range(ABREAST):
                value = load_one(points, slot * width + j + k)
                store(sums, k * LANES, fma(parts, value, load(sums, k * LANES)))
        for k in range(ABREAST):
            store(block.columns, (j + k) * LANES, load(sums, k * LANES))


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
    offset, turned, variance = np.zeros(len(axis), np.float32), np.zeros(len(axis), np.float32), 0.0
    for slot in range(len(shares)):
        add_scaled(center, points[slot], shares[slot])
    subtract(axis, center, axis)
    for _ in range(4):  # This is power iteration, from the last prototype.
        length = math.sqrt(dot(axis, axis)) + 1e-30
        clear(turned)
        for slot in range(len(shares)):
            subtract(points[slot], center, offset)
            add_scaled(turned, offset, shares[slot] * dot(offset, axis) / length)
        axis, turned, variance = turned, axis, dot(turned, turned)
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
    model: Model,
    workspace: Workspace,
    shares: Floats,
    scatters: Floats,
    points: SingleRows,
) -> float:
    """From copies of the used slots' figures, with points to spare. Return what `_rank` does."""
    index, block, features = workspace.index, workspace.block, model.features
    count, dimensions, width = len(shares), index.dimensions, index.width
    factors = _standardise(shares, points, scatters, dimensions, features.cosine)
    _copy_scale(features.scale, factors, reference.scale)
    wanted = min(max(SHARE, FEWEST / model.pool.weight), 1.0)
    parts, seed, passed = np.zeros(count * LANES, np.float32), 0, shares[0]
    for first in range(0, reference.count, LANES):
        for lane in range(LANES):  # The seeds lie evenly along the weight.
            while passed * reference.count < first + lane + 0.5 and seed < count - 1:
                seed += 1
                passed += shares[seed]
            copy_row(points, seed, block.queries, lane, width)
        stage(index, block, block.queries, 0)
        measure_all(index, block, points, count)
        _take_nearest(block.table, shares, scatters, wanted)
        copy_row(block.table, 0, parts, 0, len(parts))
        _average(points, count, block)
        measure_all(index, block, points, count)
        scatter, most = splat(np.float32(0)), splat(np.float32(1e30))
        for slot in range(count):
            gaps = least(load(block.table, slot * LANES) + splat(np.float32(scatters[slot])), most)
            scatter = fma(load(parts, slot * LANES), gaps, scatter)
        store(reference.scatters, first, least(scatter, most))
        for j in range(dimensions):
            store(reference.prototypes, j * PROTOTYPES + first, load(block.columns, j * LANES))
    center, last = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for j in range(width):
        last[j] = block.columns[j, LANES - 1]
    return _rank(shares, points, center, last, dimensions)
