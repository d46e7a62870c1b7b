"""Groups of slots while they are being merged, and what lies around one."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, inlined
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.results import NOISE

LOYALTY = 0.3  # Flow to another cluster counts this much, in choosing a neighbour.


class Groups(NamedTuple):
    """A group goes by the first slot in its list of members. The last entry stands for noise."""

    of_slot: Integers
    following: Integers  # the next slot in the list, or -1
    owner: Integers  # the previous group that most of it was in, if there is one
    lead: Floats  # the owner's lead in a running majority vote
    weight: Floats
    density: Floats  # the sum of weight / level
    log_level: Floats  # of each slot
    previous_weight: Floats  # of each previous group
    leak: Floats  # scratch, which is zero between uses
    seen: Integers  # scratch


class Surroundings(NamedTuple):
    neighbour: int  # the group to join, or NOISE
    leak: float  # the share of the lighter one's weight that flows to it
    saddle: float  # the level of the lowest way out, which is infinite if there is none
    inner_gap: float  # the mean between its own vectors
    outer_gap: float  # the least to another group


@allocating_helper
def singletons(summary: Summary, levels: Floats, floor: float, of_slot: Integers) -> Groups:
    size = summary.count + 1
    groups = Groups(
        of_slot=of_slot,
        following=np.zeros(size, np.int64),
        owner=np.zeros(size, np.int64),
        lead=np.zeros(size),
        weight=np.zeros(size),
        density=np.zeros(size),
        log_level=np.zeros(size),
        previous_weight=np.zeros(size),
        leak=np.zeros(size),
        seen=np.zeros(size + 1, np.int64),
    )
    groups.weight[NOISE], groups.owner[NOISE] = math.inf, NOISE
    for slot in range(summary.count):
        weight, level = summary.weights[slot], levels[slot] + floor
        of_slot[slot] = slot if weight > 0 else NOISE
        groups.following[slot], groups.owner[slot] = -1, summary.previous[slot]
        groups.lead[slot] = groups.weight[slot] = weight
        groups.density[slot], groups.log_level[slot] = weight / level, math.log(level)
        groups.previous_weight[summary.previous[slot]] += weight
    return groups


@inlined
def look_around(
    summary: Summary, levels: Floats, flows: Floats, groups: Groups, group: int
) -> Surroundings:
    count, pairs, inner, outer, saddle = 0, 1e-300, 0.0, math.inf, math.inf
    slot, ranks = group, summary.gaps.shape[1]
    while slot >= 0:
        weight, level = summary.weights[slot], levels[slot]
        neighbours, gaps, own_flows = summary.neighbours[slot], summary.gaps[slot], slot * ranks
        pairs += weight**2 * (1 - summary.inverse_effective_counts[slot])
        inner += weight**2 * 2 * summary.scatters[slot]
        outer = min(outer, gaps[ranks - 1])  # What lies beyond is unknown.
        for rank in range(ranks):
            # Unsigned positions spare the test for counting from the end.
            neighbour, gap = np.uint64(neighbours[rank]), gaps[rank]
            other = groups.of_slot[neighbour]
            if other == group:
                both = weight * summary.weights[neighbour]
                pairs, inner = pairs + both, inner + both * gap
            else:
                groups.seen[np.uint64(count)] = other
                count += int(groups.leak[other] == 0)
                groups.leak[other] += flows[np.uint64(own_flows + rank)] + 1e-300
                saddle = min(saddle, max(gap, level, levels[neighbour]))
                outer = min(outer, gap if other >= 0 else math.inf)
        slot = groups.following[slot]
    best, most, leak = NOISE, 0.0, 0.0
    for k in range(count):
        other = groups.seen[k]
        share = groups.leak[other] / min(groups.weight[group], groups.weight[other])
        pull = share if groups.owner[other] == groups.owner[group] else LOYALTY * share
        if pull > most:
            best, most, leak = other, pull, share
        groups.leak[other] = 0.0
    return Surroundings(best, leak, saddle, inner / pairs, outer)


@inlined
def list_members(following: Integers, group: int, into: Integers, at: int) -> int:
    while group >= 0:
        into[at], at, group = group, at + 1, following[group]
    return at


@inlined
def join(groups: Groups, group: int, other: int) -> None:
    """Move a group into another, or into the noise."""
    slot = last = group
    while slot >= 0:
        groups.of_slot[slot], last, slot = other, slot, groups.following[slot]
    if other != NOISE:
        groups.following[last], groups.following[other] = groups.following[other], group
        groups.weight[other] += groups.weight[group]
        groups.density[other] += groups.density[group]
        agree = groups.owner[group] == groups.owner[other]
        groups.lead[other] += groups.lead[group] if agree else -groups.lead[group]
        if groups.lead[other] < 0:
            groups.owner[other], groups.lead[other] = groups.owner[group], -groups.lead[other]
