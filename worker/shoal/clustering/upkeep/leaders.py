"""Clusters for `leader` and `agglomerative`: each established micro-cluster is one.

A leader is established when it has some support, clearly outweighs the stray points that its ball
would catch, and is no mere fringe of a heavier one. Strays may also form a crowd of leaders that
tile some region and weigh about the same; a member of it must outweigh their median. Centroids of
`agglomerative` tile every cluster, so for them half the support is enough.
"""

import math

from shoal.clustering.learning.pool import merge
from shoal.clustering.machine.compiled import helper, kernel
from shoal.clustering.machine.order import percentile
from shoal.clustering.model import LEADER, Model
from shoal.clustering.results import NOISE
from shoal.clustering.search.single import nearest_to_slot
from shoal.clustering.upkeep.plan import TO_STAY, Plan, youth_margin

APART = 4.0  # standard deviations; cells that tile a space lie 3.5 apart
CONTRAST = 3.0
CROWD = 16
OUTLIER_RADII = 4.5  # which a Gaussian, however flat, passes 7 times in a million

ALONE, TOUCHING, FRINGE = range(3)


@kernel
def merge_overlapping(model: Model) -> bool:
    """Merge leaders within one radius of each other. Stop with True when a cluster departs."""
    slot = 0
    while slot < model.status[0].top:
        if model.micro[slot].weight > 0:
            other, distance = nearest_to_slot(model, slot)
            if other >= 0 and distance <= model.rules[0].radius ** 2:
                slot = min(slot, merge(model, slot, other, distance))
                if model.micro[-1].weight > 0:
                    return True
                continue
        slot += 1
    return False


@helper
def _standing(model: Model, slot: int) -> int:
    rules, micro = model.rules[0], model.micro[slot]
    if micro.lumps == 1:
        return TOUCHING
    other, distance = nearest_to_slot(model, slot)
    if other < 0:
        return ALONE
    own = math.sqrt(micro.scatter / rules.dimensions)
    theirs = math.sqrt(model.micro[other].scatter / rules.dimensions)
    if model.micro[other].weight > CONTRAST * micro.weight:
        # The tail of a heavy cluster would pass for a tight one.
        return ALONE if math.sqrt(distance) > APART * max(own, theirs) + theirs else FRINGE
    return ALONE if math.sqrt(distance) > APART * own + theirs else TOUCHING


@helper
def _ball_share(model: Model) -> float:
    """How much of the data's box a leader's ball covers, in the features wider than the ball."""
    radius, dimensions, log_share = model.rules[0].radius, 0, 0.0
    for j in range(model.rules[0].dimensions):
        span = (model.bounds[1, j] - model.bounds[0, j]) * model.stretch[j]
        if span > 2 * radius:
            dimensions, log_share = dimensions + 1, log_share + math.log(radius / span)
    log_ball = dimensions / 2 * math.log(math.pi) - math.lgamma(dimensions / 2 + 1)
    return math.exp(log_share + log_ball) if dimensions else 0.0


@helper
def group_leaders(model: Model, plan: Plan, support: float) -> None:
    """Give each established micro-cluster a group of its own."""
    rules, status, crowd, standing = (
        model.rules[0],
        model.status[0],
        plan.floats[0],
        plan.integers[0],
    )
    leader, size, strays = rules.algorithm == LEADER, 0, status.discarded
    for slot in range(status.top):
        weight = model.micro[slot].weight
        standing[slot] = _standing(model, slot) if weight > 0 else ALONE
        if standing[slot] != ALONE:
            crowd[size], size = weight, size + 1
        strays += weight if standing[slot] != ALONE or weight < support else 0.0
    caught = strays * _ball_share(model) if leader else 0.0
    usual = max(caught, percentile(crowd, size, 50.0)) if leader and size > CROWD else caught

    for slot in range(status.top):
        micro, alone = model.micro[slot], standing[slot] == ALONE
        needed = support + CONTRAST * (caught if alone else usual) if leader else support / 2
        listed = micro.weight >= (TO_STAY * needed if micro.cluster >= 0 else needed)
        if leader and standing[slot] == FRINGE and micro.cluster < 0:
            listed = False
        plan.group[slot] = slot if listed or (rules.lists_all and micro.weight > 0) else NOISE
        # One cell of many says little of where their cluster ends, the less in few dimensions.
        radii = (
            OUTLIER_RADII if alone and leader else OUTLIER_RADII * (1 + 5 / rules.dimensions) ** 2
        )
        limit = radii * youth_margin(micro.weight) * math.sqrt(micro.scatter) + 1e-9
        known = micro.lumps < 1 and (leader or status.weight > 2 * support * status.used)
        plan.limit[slot] = max(limit, rules.radius * leader) if known else math.inf
        plan.reach[slot] = rules.radius if leader else plan.limit[slot]
