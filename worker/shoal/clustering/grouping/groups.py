"""Groups of slots while they are being merged."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers, SingleRows, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.vectors import add_scaled, clear, dot, squared_distance, subtract
from shoal.clustering.results import NOISE


class Groups(NamedTuple):
    """A group goes by the first slot in its list of members."""

    of_slot: Integers  # or NOISE
    following: Integers  # the next slot in the list, or -1
    size: Integers
    weight: Floats
    counted: Floats  # the sum of the slots' counts
    aged: Floats  # the sum of the slots' weights times their ages
    owner: Integers  # the previous group that most of it was in, if there is one
    lead: Floats  # the owner's lead in a running majority vote
    previous_weight: Floats  # of each previous group


@allocating_helper
def singletons(summary: Summary) -> Groups:
    count = summary.count
    groups = Groups(
        of_slot=np.zeros(count, np.int64),
        following=np.zeros(count, np.int64),
        size=np.zeros(count, np.int64),
        weight=np.zeros(count),
        counted=np.zeros(count),
        aged=np.zeros(count),
        owner=np.zeros(count, np.int64),
        lead=np.zeros(count),
        previous_weight=np.zeros(count + 1),
    )
    for slot in range(count):
        groups.of_slot[slot] = slot if summary.weights[slot] > 0 else NOISE
        groups.following[slot], groups.size[slot] = -1, 1
        groups.weight[slot], groups.counted[slot] = summary.weights[slot], summary.counts[slot]
        groups.owner[slot], groups.lead[slot] = summary.previous[slot], summary.weights[slot]
        groups.aged[slot] = summary.weights[slot] * summary.ages[slot]
        groups.previous_weight[summary.previous[slot]] += summary.weights[slot]
    return groups


@helper
def join(groups: Groups, kept: int, gone: int) -> int:
    """Make two groups one, and return it."""
    if groups.size[gone] > groups.size[kept]:
        kept, gone = gone, kept
    slot = last = gone
    while slot >= 0:
        groups.of_slot[slot], last, slot = kept, slot, groups.following[slot]
    groups.following[last], groups.following[kept] = groups.following[kept], gone
    groups.size[kept] += groups.size[gone]
    groups.weight[kept] += groups.weight[gone]
    groups.counted[kept] += groups.counted[gone]
    groups.aged[kept] += groups.aged[gone]
    agree = groups.owner[gone] == groups.owner[kept]
    groups.lead[kept] += groups.lead[gone] if agree else -groups.lead[gone]
    if groups.lead[kept] < 0:
        groups.owner[kept], groups.lead[kept] = groups.owner[gone], -groups.lead[kept]
    return kept


@allocating_helper
def gathered(summary: Summary, labels: Integers) -> Groups:
    """The slots with the same label as one group. A label is less than the number of slots."""
    groups, of_label = singletons(summary), np.zeros(summary.count, np.int64)
    for slot in range(summary.count):
        label = labels[slot]
        if label < 0:
            groups.of_slot[slot] = NOISE
        else:
            known = of_label[label] - 1
            of_label[label] = 1 + (join(groups, known, slot) if known >= 0 else slot)
    return groups


@helper
def moments(summary: Summary, groups: Groups, group: int, center: Singles) -> float:
    """Find a group's centre, and return its vectors' mean square distance from it."""
    clear(center)
    slot, scatter = group, 0.0
    while slot >= 0:
        add_scaled(center, summary.points[slot], summary.weights[slot] / groups.weight[group])
        slot = groups.following[slot]
    slot = group
    while slot >= 0:
        own = summary.scatters[slot] + squared_distance(summary.points[slot], center)
        scatter, slot = scatter + summary.weights[slot] * own, groups.following[slot]
    return float(scatter / groups.weight[group])


@helper
def find_axis(summary: Summary, groups: Groups, first: int, second: int, into: SingleRows) -> float:
    """Fill in two groups' centres and their difference, and return the sum of their scatters."""
    scatter = moments(summary, groups, first, into[0]) + moments(summary, groups, second, into[1])
    subtract(into[0], into[1], into[2])
    return scatter


@helper
def separation(
    summary: Summary, groups: Groups, first: int, second: int, vectors: SingleRows, scatter: float
) -> tuple[float, float]:
    """The distance between two groups' centres, over their standard deviations along that axis.

    The halves of a Gaussian have 1.32, and those of an even bar 1.73. The second number is the
    share of their scatter that lies along the axis. `vectors` and `scatter` are from `find_axis`.
    """
    axis, deviations, variances = vectors[2], 1e-300, 0.0
    square = dot(axis, axis)
    for side in range(2):
        group = slot = second if side else first
        middle, variance = dot(vectors[side], axis), 0.0
        while slot >= 0:
            own = (dot(summary.points[slot], axis) - middle) ** 2
            own += square * summary.scatters[slot] / summary.dimensions
            variance += summary.weights[slot] / groups.weight[group] * own
            slot = groups.following[slot]
        deviations, variances = deviations + math.sqrt(variance), variances + variance
    return square / deviations, variances / (square * scatter + 1e-300)
