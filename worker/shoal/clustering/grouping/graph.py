"""The neighbour graph of the pool, and what it shows of the data's density and dimension.

The gap between two micro-clusters is the mean square distance between their vectors. Unlike the
distance between their means, it does not shrink as they gain weight in many dimensions.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.lanes import LANES, fma, greatest, least, load, splat, store, tag, tag_of, total
from shoal.clustering.model import NEIGHBOURS, Model, Regrouping
from shoal.clustering.order import select
from shoal.clustering.search import measure_slot

NO_NEIGHBOUR = 1e37
SMALLEST_GAP = 1e-30
SAMPLE = 50


class Terrain(NamedTuple):
    unit: float  # the weight of an average micro-cluster in a full pool
    dimension: float  # intrinsic, at the scale of neighbours
    spread: float
    variance: float  # of all the data but the sparsest
    floor: float  # added to squared distances, so that finer structure counts for little


@helper
def _sort_neighbours(model: Model, plan: Regrouping) -> None:
    """Insertion-sort every slot into the lists of all others, sixteen lists at a time."""
    top, scatter = model.status[0].top, plan.singles
    for slot in range(len(scatter)):
        scatter[slot] = model.vacancy[slot] + (model.micro[slot].scatter if slot < top else 0.0)
    for at in range(len(plan.keys)):
        plan.keys[at] = np.inf
    for slot in range(top):
        if model.vacancy[slot] == 0:
            measure_slot(model, slot)
            own = splat(scatter[slot] + np.float32(SMALLEST_GAP))
            for first in range(0, top, LANES):
                gaps = load(model.distances, first) + load(scatter, first) + own
                key = tag(least(gaps, splat(np.float32(2 * NO_NEIGHBOUR))), slot)
                for rank in range(NEIGHBOURS):
                    at = first * NEIGHBOURS + rank * LANES
                    held = load(plan.keys, at)
                    store(plan.keys, at, least(held, key))
                    key = greatest(held, key)
    for slot in range(top):
        for rank in range(NEIGHBOURS):
            key = plan.keys[(slot // LANES * NEIGHBOURS + rank) * LANES + slot % LANES]
            if key < NO_NEIGHBOUR:
                plan.neighbour[slot, rank], plan.gap[slot, rank] = tag_of(key), key
            else:  # a pool of very few: the slot stands in, and passes itself nothing
                plan.neighbour[slot, rank] = slot
                plan.gap[slot, rank] = plan.gap[slot, rank - 1] if rank else SMALLEST_GAP


@inlined
def _inside(model: Model, slot: int) -> tuple[float, float]:
    """The weight that a vector finds in its own micro-cluster, and the gap to it."""
    micro = model.micro[slot]
    others = max(1 - micro.lumps, 1e-9)
    return micro.weight * others, 2 * micro.scatter / others + SMALLEST_GAP


@helper
def _measure_levels(model: Model, plan: Regrouping, mass: float) -> None:
    """A slot's level is the mean gap to the nearest `mass` of weight."""
    for slot in range(model.status[0].top):
        weight, gap = _inside(model, slot)
        found = min(weight, mass)
        gaps, level = found * gap, math.inf
        for rank in range(NEIGHBOURS):
            other = plan.neighbour[slot, rank]
            if found >= 2:  # a small, tight group speaks for itself
                level = min(level, model.rules[0].p[32] * gaps / found * mass / found)
            if found >= mass or other == slot:
                break
            taken = min(mass - found, model.micro[other].weight)
            found, gaps = found + taken, gaps + taken * plan.gap[slot, rank]
        level = min(level, gaps / found) if found > 0 else SMALLEST_GAP
        plan.level[slot] = max(level, gap) if model.micro[slot].lumps < 0.3 else level


@helper
def _usual_levels(model: Model, plan: Regrouping) -> tuple[float, float]:
    """The median and the 90th percentile of the levels, by weight."""
    sample, step = plan.floats[0], model.status[0].weight / SAMPLE
    size, ahead = 0, step / 2
    for slot in range(model.status[0].top):
        ahead -= model.micro[slot].weight
        while ahead < 0 and size < SAMPLE:
            sample[size], size, ahead = plan.level[slot], size + 1, ahead + step
    return select(sample, size, size // 2), select(sample, size, size * 9 // 10)


@helper
def _variance(model: Model, plan: Regrouping, sparsest: float) -> float:
    width, weight, variance = len(model.query), 0.0, 0.0
    for j in range(0, width, LANES):
        store(plan.axes, j, splat(np.float32(0)))
    for slot in range(model.status[0].top):
        micro = model.micro[slot]
        if micro.weight > 0 and plan.level[slot] <= sparsest:
            weight += micro.weight
            share, squares = micro.weight / weight, splat(np.float32(0))
            for j in range(0, width, LANES):
                step = load(model.points, slot * width + j) - load(plan.axes, j)
                store(plan.axes, j, fma(step, splat(np.float32(share)), load(plan.axes, j)))
                squares = fma(step, step, squares)
            variance += micro.weight * ((1 - share) * total(squares) + micro.scatter)
    return variance / weight


@helper
def _dimension(model: Model, plan: Regrouping, floor: float) -> float:
    """Four times the neighbours lie 4^(1/d) times as far, for the median slot."""
    ratios, size = plan.floats[0], 0
    for slot in range(model.status[0].top):
        if model.vacancy[slot] == 0:
            ratios[size] = (plan.gap[slot, -1] + floor) / (plan.gap[slot, NEIGHBOURS // 4 - 1] + floor)
            size += 1
    estimate = 2 * math.log(4) / math.log(select(ratios, size, size // 2))
    return max(1.0, min(estimate, model.rules[0].dimensions + 1.0))


@helper
def _spread_flow(model: Model, plan: Regrouping, floor: float) -> None:
    """Share each slot's weight among itself and its neighbours, the nearer the more."""
    for slot in range(model.status[0].top):
        edge = 1.001 * plan.gap[slot, -1] + 0.001 * floor
        weight, gap = _inside(model, slot)
        whole = weight * max(edge - gap, 0.0) ** 2
        for rank in range(NEIGHBOURS):
            pull = model.micro[plan.neighbour[slot, rank]].weight * (edge - plan.gap[slot, rank]) ** 2
            plan.flow[slot, rank] = pull
            whole += pull
        share = model.micro[slot].weight / whole
        for rank in range(NEIGHBOURS):
            level = max(plan.level[slot], plan.level[plan.neighbour[slot, rank]]) + floor
            closeness = min(1.0, model.rules[0].p[5] * level / (plan.gap[slot, rank] + floor))
            plan.flow[slot, rank] *= share * closeness**2


@helper
def survey(model: Model, plan: Regrouping) -> Terrain:
    """Fill in the plan's neighbours, gaps, levels and flows."""
    p = model.rules[0].p
    unit = max(model.status[0].weight / min(model.rules[0].capacity, p[30]), min(model.status[0].weight / 25, p[40]), 1.0)
    _sort_neighbours(model, plan)
    _measure_levels(model, plan, p[2] * unit)
    median, sparse = _usual_levels(model, plan)
    variance = _variance(model, plan, 4 * sparse)
    floor = min(max(p[4] * variance, p[3] * median), p[3] * sparse)
    _spread_flow(model, plan, floor)
    dimension = _dimension(model, plan, floor)
    return Terrain(unit, dimension, max(dimension, 2.0) if model.rules[0].dimensions > 1 else 1.0, variance, floor)
