"""Join micro-clusters into groups, lightest group first, until valleys in the density stop it.

A group joins the neighbour that takes most of its flow, unless it stands apart: the more of it
leaks away, the deeper the valley around it must be. A cluster that exists needs less to stay
apart than a part of one needs to break away, so that a borderline case does not flap.
"""

import math

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.model import Model
from shoal.clustering.results import NOISE
from shoal.clustering.search.single import smallest
from shoal.clustering.upkeep.grouping.axes import still_two_sided
from shoal.clustering.upkeep.grouping.borders import FAR_NOISE, level_ratio, tail_dimension
from shoal.clustering.upkeep.grouping.graph import Terrain
from shoal.clustering.upkeep.grouping.groups import (
    Groups,
    Surroundings,
    join,
    list_members,
    look_around,
    singletons,
)
from shoal.clustering.upkeep.plan import TO_STAY, Plan

LEAK_PER_DEPTH = 0.025  # a valley this much deeper, in log density, holds back that much more leak
LEAST_LEAK = 0.036  # assumed even where none is seen
SIZE_POWER = 0.17  # a heavier group's valley is more certain
EVIDENCE = 8.0  # weight times log density ratio, for a new cluster
TO_SPLIT = 1.3
LONG_LINE = 20  # micro-clusters
ISOLATION = (
    22.0  # cells that tile a space lie 1 + 7/d inner gaps apart, and blobs 8 sigma apart 1 + 32/d
)
SMALLEST_ISOLATION = 5e-4  # of the variance

JOINS, STAYS, UNDECIDED = range(3)


@inlined
def _is_isolated(model: Model, terrain: Terrain, around: Surroundings, ease: float) -> bool:
    """A group of few micro-clusters has no levels to speak of, but may be plainly on its own."""
    dimension = min(tail_dimension(model, terrain), model.rules[0].dimensions)
    wanted = (
        max(ISOLATION / dimension, 1.0) * around.inner_gap + SMALLEST_ISOLATION * terrain.variance
    )
    return bool(around.outer_gap > around.inner_gap + ease * wanted)


@inlined
def _verdict(
    model: Model,
    plan: Plan,
    groups: Groups,
    terrain: Terrain,
    group: int,
    around: Surroundings,
    support: float,
) -> int:
    weight, owner, other = groups.weight[group], groups.owner[group], around.neighbour
    log_saddle = math.log(around.saddle + terrain.floor)
    depth, inherited, slot = 0.0, 0.0, group
    while slot >= 0:
        micro = model.micro[slot]
        depth += micro.weight * max(0.0, log_saddle - groups.log_level[slot])
        inherited += micro.weight * (micro.group == owner)
        slot = groups.following[slot]
    exists = (
        owner >= 0 and owner != groups.owner[other] and 2 * inherited > groups.old_weight[owner]
    )
    ease = TO_STAY if exists else 1.0
    if weight > 1.2 * support * ease and _is_isolated(model, terrain, around, ease):
        return STAYS

    strictness = TO_SPLIT if owner >= 0 and not exists else ease
    held_back = LEAK_PER_DEPTH * max(terrain.dimension, 2.0) * depth / weight
    if strictness > 1 and terrain.linear and groups.old_weight[owner] > LONG_LINE * terrain.unit:
        held_back /= 2.5  # somewhere along a long line, chance leaves a deep gap
    size, leak = weight / terrain.unit, (LEAST_LEAK + around.leak) * strictness
    # The tangent is above the power, which is slow and seldom needed.
    if held_back * (1 + SIZE_POWER * size) > leak and held_back * size**SIZE_POWER > leak:
        if terrain.dimension / 2 * depth > EVIDENCE * strictness**2:
            return STAYS
        if owner < 0:
            return UNDECIDED
    if exists and other != NOISE:
        members = plan.integers[3]
        middle = list_members(groups, group, members, 0)
        end = list_members(groups, other, members, middle)
        if still_two_sided(model, plan, members[:end], middle, terrain.dimension):
            return STAYS
    return JOINS


@helper
def join_neighbours(model: Model, plan: Plan, terrain: Terrain, support: float) -> None:
    top, waiting = model.status[0].top, plan.singles
    groups = singletons(model, plan, terrain.floor)
    for slot in range(len(waiting)):
        waiting[slot] = groups.weight[slot] if slot < top else np.inf
    too_sparse = level_ratio(model, terrain, FAR_NOISE)
    for _ in range(model.status[0].used):
        group = smallest(waiting, model.vacancy, top)[0]
        waiting[group] = np.inf
        around = look_around(model, plan, groups, group)
        if around.saddle == math.inf:
            continue
        other, level = around.neighbour, groups.weight[group] / groups.density[group]
        if groups.weight[group] < (support if groups.owner[group] < 0 else TO_STAY * support):
            verdict, level = JOINS, max(level, around.saddle + terrain.floor)
        else:
            verdict = _verdict(model, plan, groups, terrain, group, around, support)
        if verdict == STAYS:
            continue
        if verdict == UNDECIDED or (
            other != NOISE and level > too_sparse * groups.weight[other] / groups.density[other]
        ):
            other = NOISE
        join(plan, groups, group, other)
        if other != NOISE and waiting[other] < np.inf:
            waiting[other] = groups.weight[other]
