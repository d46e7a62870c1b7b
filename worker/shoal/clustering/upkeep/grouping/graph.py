"""The neighbour graph of the pool, and what it shows of the data's density and dimension.

The gap between two micro-clusters is the mean square distance between their vectors. Unlike the
distance between their means, it does not shrink as they gain weight in many dimensions. A slot's
level is the mean gap to the weight nearest to it: the higher, the sparser.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.learning.scaling import FENCE
from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    TAG_BITS,
    fma,
    greatest_signed_last,
    least,
    least_signed_last,
    less_bits,
    load,
    load_one,
    magnitude,
    registers,
    splat,
    store,
    tag,
    tag_of,
    total,
    transpose,
)
from shoal.clustering.machine.order import select
from shoal.clustering.model import COSINE, Model, Singles
from shoal.clustering.search.blocks import ABREAST, measure, stage
from shoal.clustering.upkeep.plan import NEIGHBOURS, Plan

LEVEL_UNITS = 3.0  # how much weight a level looks at
FINEST_UNIT = 256  # a larger pool looks at no smaller a share of the weight than one of this size
FLOOR_LEVELS = 1.8
FLOOR_VARIANCE = 0.015
SAMPLE = 50  # levels from which the usual ones are read

NO_NEIGHBOUR = 1e37
SMALLEST_GAP = 1e-30


class Terrain(NamedTuple):
    unit: float  # about the weight of an average micro-cluster
    dimension: float  # intrinsic, at the scale of neighbours
    linear: bool  # whether, seen without the floor, the data runs along lines
    variance: float  # of all the data but the sparsest and the farthest
    floor: float  # added to gaps and levels, so that much finer structure counts for little


@helper
def _enlist(plan: Plan, table: Singles, first: int, others: int) -> None:
    """Insertion-sort sixteen `others` into the lists of sixteen slots, given their distances."""
    scatter, held = plan.singles, registers(NEIGHBOURS)
    own = load(scatter, first) + splat(np.float32(SMALLEST_GAP))
    for rank in range(NEIGHBOURS):
        store(held, rank * LANES, load(plan.keys, first * NEIGHBOURS + rank * LANES))
    for k in range(LANES):
        gaps = load(table, k * LANES) + load_one(scatter, others + k) + own
        key = tag(least(gaps, splat(np.float32(2 * NO_NEIGHBOUR))), load_one(TAG_BITS, others + k))
        for rank in range(NEIGHBOURS - 1, -1, -1):
            pushed = greatest_signed_last(load(held, (rank - 1) * LANES), key) if rank else key
            store(held, rank * LANES, least_signed_last(load(held, rank * LANES), pushed))
    for rank in range(NEIGHBOURS):
        store(plan.keys, first * NEIGHBOURS + rank * LANES, load(held, rank * LANES))


@helper
def _sort_neighbours(model: Model, plan: Plan) -> None:
    """Measure each pair of slots once, sixteen by sixteen, and enter it in the lists of both."""
    top, keys, table, squares = model.status[0].top, plan.keys, model.table, registers(ABREAST)
    for slot in range(len(plan.singles)):
        scatter = model.micro[slot].scatter if slot < top else 0.0
        plan.singles[slot] = model.vacancy[slot] + scatter
    for at in range(0, len(keys), LANES):
        store(keys, at, splat(np.float32(2 * NO_NEIGHBOUR)))
    for first in range(0, top, LANES):
        stage(model, model.points, first * len(model.query))
        for others in range(0, first + 1, LANES):
            for part in range(0, LANES, ABREAST):
                measure(model, model.points, others + part, squares)
                for k in range(ABREAST):
                    store(table, (part + k) * LANES, load(squares, k * LANES))
            if others == first:
                for lane in range(LANES):
                    table[lane * LANES + lane] = np.inf
            _enlist(plan, table, first, others)
            if others != first:
                transpose(table, 0, LANES, table, 0)
                _enlist(plan, table, others, first)
    for slot in range(top):
        for rank in range(NEIGHBOURS):
            key = keys[(slot // LANES * NEIGHBOURS + rank) * LANES + slot % LANES]
            if key < NO_NEIGHBOUR:
                plan.neighbour[slot, rank], plan.gap[slot, rank] = tag_of(key), key
            else:  # in a pool of very few, the slot stands in for those that it lacks
                plan.neighbour[slot, rank] = slot
                plan.gap[slot, rank] = plan.gap[slot, rank - 1] if rank else SMALLEST_GAP


@inlined
def inside(model: Model, slot: int) -> tuple[float, float]:
    """The weight that a vector finds in its own micro-cluster, and the gap to it."""
    micro = model.micro[slot]
    others = max(1 - micro.lumps, 1e-9)
    return micro.weight * others, 2 * micro.scatter / others + SMALLEST_GAP


@helper
def _measure_levels(model: Model, plan: Plan, wanted: float) -> None:
    for slot in range(model.status[0].top):
        weight, own_gap = inside(model, slot)
        found = min(weight, wanted)
        gaps, level = found * own_gap, math.inf
        for rank in range(NEIGHBOURS):
            other = plan.neighbour[slot, rank]
            if found >= 2:  # a small, tight group is not as sparse as the void around it
                level = min(level, LEVEL_UNITS * gaps * wanted / found**2)
            if found >= wanted or other == slot:
                break
            taken = min(wanted - found, model.micro[other].weight)
            found, gaps = found + taken, gaps + taken * plan.gap[slot, rank]
        level = min(level, gaps / found) if found > 0 else SMALLEST_GAP
        # Nor is a few vectors' worth of noise as dense as the cluster beside it.
        plan.level[slot] = max(level, own_gap) if model.micro[slot].lumps < 0.3 else level


@helper
def _usual_levels(model: Model, plan: Plan) -> tuple[float, float]:
    """The median and the 90th percentile of the levels, by weight."""
    sample, step = plan.floats[0], model.status[0].weight / SAMPLE
    size, ahead = 0, step / 2
    for slot in range(model.status[0].top):
        ahead -= model.micro[slot].weight
        while ahead < 0 and size < SAMPLE:
            sample[size], size, ahead = plan.level[slot], size + 1, ahead + step
    return select(sample, size, size // 2), select(sample, size, size * 9 // 10)


@inlined
def _is_within(model: Model, slot: int, limits: Singles) -> bool:
    width, beyond = len(model.query), 0
    for j in range(0, width, LANES):
        beyond |= less_bits(load(limits, j), magnitude(load(model.points, slot * width + j)))
    return not beyond


@helper
def _variance(model: Model, plan: Plan, sparsest: float) -> float:
    """Without what lies far outside the range, or no noise would seem sparse beside it."""
    width, weight, variance, limits = len(model.query), 1e-300, 0.0, plan.axis
    for j in range(width):
        span = (model.bounds[1, j] - model.bounds[0, j]) * model.stretch[j]
        ranged = span > 0 and model.status[0].metric != COSINE
        plan.center[j], limits[j] = 0.0, (FENCE + 1) * span if ranged else np.inf
    for slot in range(model.status[0].top):
        micro = model.micro[slot]
        if micro.weight > 0 and plan.level[slot] <= sparsest and _is_within(model, slot, limits):
            weight += micro.weight
            share, squares = micro.weight / weight, splat(np.float32(0))
            for j in range(0, width, LANES):
                step = load(model.points, slot * width + j) - load(plan.center, j)
                store(plan.center, j, fma(step, splat(np.float32(share)), load(plan.center, j)))
                squares = fma(step, step, squares)
            variance += micro.weight * ((1 - share) * total(squares) + micro.scatter)
    return variance / weight


@helper
def _dimension(model: Model, plan: Plan, floor: float) -> float:
    """Four times the neighbours lie 4^(1/d) times as far, for the median slot."""
    ratios, size = plan.floats[0], 0
    for slot in range(model.status[0].top):
        if model.vacancy[slot] == 0:
            far, near = plan.gap[slot, NEIGHBOURS - 1], plan.gap[slot, NEIGHBOURS // 4 - 1]
            ratios[size], size = (far + floor) / (near + floor), size + 1
    estimate = 2 * math.log(4) / math.log(select(ratios, size, size // 2))
    return float(max(1.0, min(estimate, model.rules[0].dimensions + 1.0)))


@helper
def _spread_flow(model: Model, plan: Plan, floor: float) -> None:
    """Share each slot's weight among itself and its neighbours. Little of it crosses a void."""
    for slot in range(model.status[0].top):
        edge = 1.001 * plan.gap[slot, NEIGHBOURS - 1] + 0.001 * floor
        weight, own_gap = inside(model, slot)
        whole = weight * max(edge - own_gap, 0.0) ** 2
        for rank in range(NEIGHBOURS):
            other, gap = plan.neighbour[slot, rank], plan.gap[slot, rank]
            pull = model.micro[other].weight * (edge - gap) ** 2
            level = max(plan.level[slot], plan.level[other]) + floor
            plan.flow[slot, rank] = pull * min(1.0, FLOOR_LEVELS * level / (gap + floor)) ** 2
            whole += pull
        share = model.micro[slot].weight / whole
        for rank in range(NEIGHBOURS):
            plan.flow[slot, rank] *= share


@helper
def survey(model: Model, plan: Plan) -> Terrain:
    """Fill in the plan's neighbours, gaps, levels and flows."""
    weight = model.status[0].weight
    unit = max(weight / min(model.rules[0].capacity, FINEST_UNIT), min(weight / 25, 2.0), 1.0)
    _sort_neighbours(model, plan)
    _measure_levels(model, plan, LEVEL_UNITS * unit)
    median, sparse = _usual_levels(model, plan)
    variance = _variance(model, plan, 4 * sparse)
    floor = min(max(FLOOR_VARIANCE * variance, FLOOR_LEVELS * median), FLOOR_LEVELS * sparse)
    _spread_flow(model, plan, floor)
    linear = _dimension(model, plan, 0.0) < 1.8
    return Terrain(unit, _dimension(model, plan, floor), linear, variance, floor)
