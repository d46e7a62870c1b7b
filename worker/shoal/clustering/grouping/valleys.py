"""Merge groups, the lightest first, unless a region of low density separates them.

A group joins the neighbour that takes most of its flow. The more of it flows away, the lower the
density around it must be to keep it apart. A cluster that exists needs less to stay apart than a
part of one needs to break away, so that a borderline case does not flap.
"""

import math

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, inlined
from shoal.clustering.grouping.axes import Projection, still_two_sided
from shoal.clustering.grouping.borders import FAR_NOISE, level_ratio, tail_dimension
from shoal.clustering.grouping.graph import DensityStats
from shoal.clustering.grouping.groups import (
    Groups,
    Surroundings,
    join,
    list_members,
    look_around,
    singletons,
)
from shoal.clustering.grouping.summary import TO_STAY, Summary
from shoal.clustering.results import NOISE

# These were fitted on generated streams and public tables.
LEAK_PER_DEPTH = 0.025  # A valley one deeper, in log density, holds back this much more leak.
LEAST_LEAK = 0.036  # assumed even where none is seen
SIZE_POWER = 0.17  # A heavier group's valley is more certain.
EVIDENCE = 8.0  # weight times log density ratio, for a new cluster
TO_SPLIT = 1.3
LONG_LINE = 20  # micro-clusters
# Cells that tile a space lie 1 + 7/d inner gaps apart, and blobs at 8 sigma lie 1 + 32/d apart.
ISOLATION = 22.0
SMALLEST_ISOLATION = 5e-4  # of the variance

JOINS, STAYS, UNDECIDED, STAYS_IF_TWO_SIDED = range(4)


@inlined
def _verdict(
    summary: Summary, stats: DensityStats, groups: Groups, group: int, around: Surroundings
) -> int:
    weight, owner, other = groups.weight[group], groups.owner[group], around.neighbour
    log_saddle = math.log(around.saddle + stats.floor)
    depth, inherited, slot = 0.0, 0.0, group
    while slot >= 0:
        depth += summary.weights[slot] * max(0.0, log_saddle - groups.log_level[slot])
        inherited += summary.weights[slot] * (summary.previous[slot] == owner)
        slot = groups.following[slot]
    before = groups.previous_weight[owner]
    exists = owner >= 0 and owner != groups.owner[other] and 2 * inherited > before
    ease = TO_STAY if exists else 1.0

    # A group of few micro-clusters has no levels to speak of, but may be plainly on its own.
    dimension = min(tail_dimension(summary, stats), summary.dimensions)
    apart = max(ISOLATION / dimension, 1.0) * around.inner_gap + SMALLEST_ISOLATION * stats.variance
    if weight > 1.2 * summary.support * ease and around.outer_gap > around.inner_gap + ease * apart:
        return STAYS

    strictness = TO_SPLIT if owner >= 0 and not exists else ease
    held_back = LEAK_PER_DEPTH * max(stats.dimension, 2.0) * depth / weight
    if strictness > 1 and stats.linear and before > LONG_LINE * stats.unit:
        held_back /= 2.5  # Somewhere along a long line, chance leaves a deep gap.
    size, leak = weight / stats.unit, (LEAST_LEAK + around.leak) * strictness
    # The first test is a cheap bound on the second.
    if held_back * (1 + SIZE_POWER * size) > leak and held_back * size**SIZE_POWER > leak:
        if stats.dimension / 2 * depth > EVIDENCE * strictness**2:
            return STAYS
        if owner < 0:
            return UNDECIDED
    return STAYS_IF_TWO_SIDED if exists and other != NOISE else JOINS


@inlined
def _lightest(waiting: Floats) -> int:
    """Positive floats are ordered as their bits are, and a search for an integer is vectorised."""
    bits, least = waiting.view(np.int64), np.iinfo(np.int64).max
    for slot in range(len(bits)):
        least = min(least, bits[slot] >> 12 << 12 | slot)
    return int(least & 4095)


@allocating_helper
def join_neighbours(
    summary: Summary,
    stats: DensityStats,
    levels: Floats,
    flows: Floats,
    projection: Projection,
    of_slot: Integers,
) -> None:
    groups = singletons(summary, levels, stats.floor, of_slot)
    waiting, members = np.zeros(summary.count), np.zeros(summary.count, np.int64)
    for slot in range(summary.count):
        waiting[slot] = groups.weight[slot] if groups.weight[slot] > 0 else math.inf
    too_sparse = level_ratio(summary, stats, FAR_NOISE)
    for _ in range(summary.count):
        group = _lightest(waiting)
        if waiting[group] == math.inf:
            break
        waiting[group] = math.inf
        around = look_around(summary, levels, flows, groups, group)
        if around.saddle == math.inf:
            continue
        other, level = around.neighbour, groups.weight[group] / groups.density[group]
        if groups.weight[group] < summary.support * (1.0 if groups.owner[group] < 0 else TO_STAY):
            verdict, level = JOINS, max(level, around.saddle + stats.floor)
        else:
            verdict = _verdict(summary, stats, groups, group, around)
        if verdict == STAYS_IF_TWO_SIDED:
            middle = list_members(groups.following, group, members, 0)
            end = list_members(groups.following, other, members, middle)
            if still_two_sided(summary, projection, members[:end], middle, stats.dimension):
                verdict = STAYS
        if verdict == STAYS:
            continue
        if verdict == UNDECIDED or (
            other != NOISE and level > too_sparse * groups.weight[other] / groups.density[other]
        ):
            other = NOISE
        join(groups, group, other)
        if other != NOISE and waiting[other] < math.inf:
            waiting[other] = groups.weight[other]
