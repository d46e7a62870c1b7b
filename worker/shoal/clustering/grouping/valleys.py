"""Join micro-clusters into groups, lightest group first, until valleys in the density stop it.

A group joins the neighbour that takes most of its flow, unless it stands out: the more of it
leaks away, the deeper the valley between them must be. A cluster that exists needs less to stay
apart than a part of one needs to break away, so that a borderline case does not flap.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.grouping.axes import two_sidedness
from shoal.clustering.grouping.graph import Terrain
from shoal.clustering.model import NEIGHBOURS, Floats, Model, Regrouping
from shoal.clustering.results import NOISE
from shoal.clustering.search import smallest


class Groups(NamedTuple):
    """A group goes by the first slot in its list of members."""

    following: NDArray[np.int64]
    owner: NDArray[np.int64]  # the old group that most of it was in, if there is one
    lead: Floats  # the owner's lead in a running majority vote
    weight: Floats
    density: Floats  # sum of weight / level
    log_level: Floats
    old_weight: Floats


@inlined
def noise_ratio(model: Model, terrain: Terrain) -> float:
    """How many times a group's typical level is too sparse to be part of it."""
    p = model.rules[0].p
    return math.exp(2 * (p[9] + p[10] / terrain.spread))


@inlined
def _best_neighbour(model: Model, plan: Regrouping, groups: Groups, group: int, floor: float) -> tuple[int, float, float, float, float]:
    """The neighbouring group to join, the share that leaks to it, and the level of the pass."""
    seen, leak, saddle, count = plan.integers[2], plan.floats[5], plan.floats[6], 0
    slot, pairs, inner, outer = group, 1e-300, 0.0, math.inf
    while slot >= 0:
        micro, outer = model.micro[slot], min(outer, plan.gap[slot, -1])
        pairs, inner = pairs + micro.weight**2 * (1 - micro.lumps), inner + 2 * micro.weight**2 * micro.scatter
        for rank in range(NEIGHBOURS):
            neighbour = plan.neighbour[slot, rank]
            other = plan.group[neighbour]
            if other == group:
                both = micro.weight * model.micro[neighbour].weight
                pairs, inner = pairs + both, inner + both * plan.gap[slot, rank]
            else:
                if other >= 0:
                    outer = min(outer, plan.gap[slot, rank])
                if leak[other] == 0:
                    seen[count], count, saddle[other], leak[other] = other, count + 1, math.inf, 1e-300
                leak[other] += plan.flow[slot, rank]
                saddle[other] = min(saddle[other], max(plan.gap[slot, rank], plan.level[slot], plan.level[neighbour]))
        slot = groups.following[slot]
    best, most, share, lowest = -1, 0.0, 0.0, math.inf
    for other in seen[:count]:
        leaked = leak[other] / min(groups.weight[group], groups.weight[other])
        pull = leaked if groups.owner[other] == groups.owner[group] else model.rules[0].p[21] * leaked
        if pull > most:
            best, most, share = other, pull, leaked
        leak[other], lowest = 0.0, min(lowest, saddle[other])
    return best, share, (lowest if model.rules[0].p[38] > 0 and (groups.owner[group] < 0 or model.rules[0].p[38] > 1) or count == 0 else saddle[best]) + floor, inner / pairs, outer


@inlined
def _members(plan: Regrouping, groups: Groups, group: int, at: int) -> int:
    while group >= 0:
        plan.integers[3, at], at, group = group, at + 1, groups.following[group]
    return at


@inlined
def _stands_out(
    model: Model, plan: Regrouping, groups: Groups, terrain: Terrain, group: int, other: int, leak: float, saddle: float
) -> int:
    p = model.rules[0].p
    weight, owner, log_saddle = groups.weight[group], groups.owner[group], math.log(saddle)
    depth, inherited, slot = 0.0, 0.0, group
    while slot >= 0:
        micro = model.micro[slot]
        depth += micro.weight * max(0.0, log_saddle - groups.log_level[slot])
        inherited += micro.weight * (micro.group == owner)
        slot = groups.following[slot]
    exists = owner >= 0 and owner != groups.owner[other] and 2 * inherited > groups.old_weight[owner]
    needed = (p[8] + leak) * (p[18] if exists else p[19] if owner >= 0 else p[23])
    evident = terrain.dimension / 2 * depth > p[33] * (p[36] if exists else p[37] if owner >= 0 else 1.0)
    deep = p[6] * 4 * (max(2.0, terrain.dimension) / 4) ** p[42] * depth / weight * (weight / terrain.unit) ** p[7] > needed
    if deep and (evident or owner < 0):
        return 1 if evident else -1
    if not exists or other == NOISE:
        return 0
    middle = _members(plan, groups, group, 0)
    members = plan.integers[3][: _members(plan, groups, other, middle)]
    return 1 if two_sidedness(model, plan, members, middle, terrain.dimension) > p[20] else 0


@inlined
def _join(plan: Regrouping, groups: Groups, group: int, other: int) -> None:
    slot = last = group
    while slot >= 0:
        plan.group[slot], last, slot = other, slot, groups.following[slot]
    if other >= 0:
        groups.following[last], groups.following[other] = groups.following[other], group
        groups.weight[other] += groups.weight[group]
        groups.density[other] += groups.density[group]
        groups.lead[other] += groups.lead[group] * (1 if groups.owner[group] == groups.owner[other] else -1)
        if groups.lead[other] < 0:
            groups.owner[other], groups.lead[other] = groups.owner[group], -groups.lead[other]


@helper
def join_neighbours(model: Model, plan: Regrouping, terrain: Terrain, support: float) -> None:
    top, waiting, floats = model.status[0].top, plan.singles, plan.floats
    groups = Groups(plan.integers[0], plan.integers[1], floats[0], floats[1], floats[2], floats[3], floats[4])
    for slot in range(len(waiting)):
        waiting[slot], groups.old_weight[slot], floats[5, slot] = np.inf, 0.0, 0.0
    groups.weight[NOISE], groups.owner[NOISE], floats[5, NOISE] = math.inf, -1, 0.0
    for slot in range(top):
        micro, level = model.micro[slot], plan.level[slot] + terrain.floor
        plan.group[slot] = slot if micro.weight > 0 else NOISE
        groups.following[slot], groups.owner[slot] = -1, micro.group
        waiting[slot] = groups.lead[slot] = groups.weight[slot] = micro.weight
        groups.density[slot], groups.log_level[slot] = micro.weight / level, math.log(level)
        if micro.group >= 0:
            groups.old_weight[micro.group] += micro.weight
    too_sparse = noise_ratio(model, terrain)
    for _ in range(model.status[0].used):
        group = smallest(waiting, model.vacancy, top)[0]
        waiting[group] = np.inf
        other, leak, saddle, inner, outer = _best_neighbour(model, plan, groups, group, terrain.floor)
        light = groups.weight[group] < (support if groups.owner[group] < 0 else 0.6 * support)
        if saddle == math.inf:
            continue
        verdict = 0 if light else _stands_out(model, plan, groups, terrain, group, other, leak, saddle)
        p = model.rules[0].p
        ease = p[18] if groups.owner[group] >= 0 and groups.owner[group] != groups.owner[other] and 2 * groups.lead[group] > groups.old_weight[groups.owner[group]] else 1.0
        if verdict > 0 or (p[46] * terrain.unit > groups.weight[group] > p[45] * support * ease and math.inf > outer > (1 + ease * p[43] / min(terrain.spread, model.rules[0].dimensions)) * inner + ease * p[44] * terrain.variance):
            continue
        level = max(groups.weight[group] / groups.density[group], saddle if light else 0.0)
        if other == NOISE or verdict < 0 or level > too_sparse * groups.weight[other] / groups.density[other]:
            _join(plan, groups, group, NOISE)
        else:
            _join(plan, groups, group, other)
            if waiting[other] < np.inf:
                waiting[other] = groups.weight[other]
