"""Clusters for `leader` and `agglomerative`: each established micro-cluster is one.

A leader is established when it has some support, clearly outweighs the stray points that its ball
would catch, and is no mere fringe of a heavier one. Strays may also form a crowd of leaders that
tile some region and weigh about the same; a member of it must outweigh their median. Centroids of
`agglomerative` tile every cluster, so for them half the support is enough.
"""

import math

import numpy as np

from shoal.clustering.compiler.jit import allocating_kernel, helper
from shoal.clustering.grouping.summary import TO_STAY, Grouping, Summary
from shoal.clustering.order_statistics import percentile
from shoal.clustering.results import NOISE

APART = 4.0  # standard deviations; cells that tile a space lie 3.5 apart
CONTRAST = 3.0
CROWD = 16
EXTENT_RADII = 4.5  # which a Gaussian, however flat, passes 7 times in a million

ALONE, TOUCHING, FRINGE = range(3)


@helper
def _relation_to_nearest(summary: Summary, slot: int) -> int:
    other, distance = summary.neighbours[slot, 0], math.sqrt(summary.gaps[slot, 0])
    if summary.inverse_effective_counts[slot] == 1:
        return TOUCHING
    if other == slot:
        return ALONE
    own = math.sqrt(summary.scatters[slot] / summary.dimensions)
    theirs = math.sqrt(summary.scatters[other] / summary.dimensions)
    if summary.weights[other] > CONTRAST * summary.weights[slot]:
        # The tail of a heavy cluster would pass for a tight one.
        return ALONE if distance > APART * max(own, theirs) + theirs else FRINGE
    return ALONE if distance > APART * own + theirs else TOUCHING


@helper
def _ball_share(summary: Summary) -> float:
    """How much of the data's box a leader's ball covers, in the features wider than the ball."""
    dimensions, log_share = 0, 0.0
    for j in range(len(summary.spans) if summary.radius else 0):
        if summary.spans[j] > 2 * summary.radius:
            dimensions += 1
            log_share += math.log(summary.radius) - math.log(summary.spans[j])
    log_ball = dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)
    return math.exp(log_share + log_ball) if dimensions else 0.0


@allocating_kernel
def group_leaders(summary: Summary) -> Grouping:
    count, support, leader = summary.count, summary.support, summary.radius > 0
    grouping = Grouping(np.zeros(count, np.int64), np.zeros(count), np.zeros(count))
    relations, crowd = np.zeros(count, np.int64), np.zeros(count)
    size, used, strays = 0, 0, summary.discarded
    for slot in range(count):
        weight = summary.weights[slot]
        if weight > 0:
            relations[slot], used = _relation_to_nearest(summary, slot), used + 1
        if relations[slot] != ALONE:
            crowd[size], size = weight, size + 1
        strays += weight if relations[slot] != ALONE or weight < support else 0.0
    caught = strays * _ball_share(summary)
    usual = max(caught, percentile(crowd, size, 50.0)) if leader and size > CROWD else caught

    for slot in range(count):
        weight, alone = summary.weights[slot], relations[slot] == ALONE
        exists = summary.previous[slot] >= 0
        needed = support + CONTRAST * (caught if alone else usual) if leader else support / 2
        listed = weight >= (TO_STAY * needed if exists else needed)
        if leader and relations[slot] == FRINGE and not exists:
            listed = False
        grouping.groups[slot] = slot if listed or (summary.lists_all and weight > 0) else NOISE
        # One cell of many says little of where their cluster ends, the less in few dimensions.
        radii = EXTENT_RADII * (1.0 if alone and leader else (1 + 5 / summary.dimensions) ** 2)
        many = summary.inverse_effective_counts[slot] < 1
        known = many and (leader or summary.weight > 2 * support * used)
        extent = radii * math.sqrt(summary.scatters[slot]) + 1e-9
        grouping.extents[slot] = extent if known else math.inf
        grouping.borders[slot] = summary.radius if leader else math.inf
    return grouping
