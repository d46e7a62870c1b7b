"""Groups of slots while they are being joined, and what lies around one."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.model import Floats, Model
from shoal.clustering.results import NOISE
from shoal.clustering.upkeep.plan import NEIGHBOURS, Integers, Plan

LOYALTY = 0.3  # flow to another cluster counts this much, in choosing a neighbour


class Groups(NamedTuple):
    """A group goes by the first slot in its list of members. The last entry stands for noise."""

    following: Integers  # the next slot in the list, or -1
    owner: Integers  # the old group that most of it was in, if there is one
    lead: Floats  # the owner's lead in a running majority vote
    weight: Floats
    density: Floats  # sum of weight / level
    log_level: Floats  # of each slot
    old_weight: Floats  # of each old group
    leak: Floats  # zero between uses
    seen: Integers


class Surroundings(NamedTuple):
    neighbour: int  # the group to join, or NOISE
    leak: float  # the share of the lighter one's weight that flows to it
    saddle: float  # the level of the lowest way out; infinite if there is none
    inner_gap: float  # the mean between its own vectors
    outer_gap: float  # the least to another group


@helper
def singletons(model: Model, plan: Plan, floor: float) -> Groups:
    whole, real = plan.integers, plan.floats
    groups = Groups(
        whole[0], whole[1], real[0], real[1], real[2], real[3], real[4], real[5], whole[2]
    )
    for group in range(len(groups.leak)):
        groups.old_weight[group] = groups.leak[group] = 0.0
    groups.weight[NOISE], groups.owner[NOISE] = math.inf, NOISE
    for slot in range(model.status[0].top):
        micro, level = model.micro[slot], plan.level[slot] + floor
        plan.group[slot] = slot if micro.weight > 0 else NOISE
        groups.following[slot], groups.owner[slot] = -1, micro.group
        groups.lead[slot] = groups.weight[slot] = micro.weight
        groups.density[slot], groups.log_level[slot] = micro.weight / level, math.log(level)
        groups.old_weight[micro.group] += micro.weight
    return groups


@inlined
def look_around(model: Model, plan: Plan, groups: Groups, group: int) -> Surroundings:
    count, pairs, inner, outer, saddle = np.uint64(0), 1e-300, 0.0, math.inf, math.inf
    slot, noise = group, np.uint64(len(groups.leak) - 1)
    while slot >= 0:
        micro, level = model.micro[slot], plan.level[slot]
        neighbours, gaps, flows = plan.neighbour[slot], plan.gap[slot], plan.flow[slot]
        pairs += micro.weight**2 * (1 - micro.lumps)
        inner += micro.weight**2 * 2 * micro.scatter
        outer = min(outer, gaps[NEIGHBOURS - 1])  # what lies beyond is unknown
        for rank in range(NEIGHBOURS):
            # Unsigned positions are not checked for counting from the end.
            neighbour, gap = np.uint64(neighbours[rank]), gaps[rank]
            other = plan.group[neighbour]
            if other == group:
                both = micro.weight * model.micro[neighbour].weight
                pairs, inner = pairs + both, inner + both * gap
            else:
                entry = min(np.uint64(other), noise)
                groups.seen[count] = other
                count += np.uint64(groups.leak[entry] == 0)
                groups.leak[entry] += flows[rank] + 1e-300
                saddle = min(saddle, max(gap, level, plan.level[neighbour]))
                outer = min(outer, gap if other >= 0 else math.inf)
        slot = groups.following[slot]
    best, most, leak = NOISE, 0.0, 0.0
    for other in groups.seen[:count]:
        share = groups.leak[other] / min(groups.weight[group], groups.weight[other])
        pull = share if groups.owner[other] == groups.owner[group] else LOYALTY * share
        if pull > most:
            best, most, leak = other, pull, share
        groups.leak[other] = 0.0
    return Surroundings(best, leak, saddle, inner / pairs, outer)


@inlined
def list_members(groups: Groups, group: int, into: Integers, at: int) -> int:
    while group >= 0:
        into[at], at, group = group, at + 1, groups.following[group]
    return at


@inlined
def join(plan: Plan, groups: Groups, group: int, other: int) -> None:
    """Move a group into another, or into the noise."""
    slot = last = group
    while slot >= 0:
        plan.group[slot], last, slot = other, slot, groups.following[slot]
    if other != NOISE:
        groups.following[last], groups.following[other] = groups.following[other], group
        groups.weight[other] += groups.weight[group]
        groups.density[other] += groups.density[group]
        agree = groups.owner[group] == groups.owner[other]
        groups.lead[other] += groups.lead[group] if agree else -groups.lead[group]
        if groups.lead[other] < 0:
            groups.owner[other], groups.lead[other] = groups.owner[group], -groups.lead[other]
