"""Clusters for `leader` and `agglomerative`: each established micro-cluster is one.

Stray points give single vectors or, in few dimensions, a crowd of leaders that tile the space
and weigh about the same. So a leader is established when it has some support and either stands
apart from its neighbour or clearly outweighs the median of the crowd. Centroids of
`agglomerative` tile every cluster, so for them support is enough.
"""

import math

from shoal.clustering.compiled import helper, kernel
from shoal.clustering.model import LEADER, Model
from shoal.clustering.order import percentile
from shoal.clustering.plan import TO_STAY, Plan, youth_margin
from shoal.clustering.pool import merge
from shoal.clustering.results import NOISE
from shoal.clustering.search import nearest_to_slot

APART = 4.0  # standard deviations; cells that tile a space lie 3.5 apart
CONTRAST = 3.0
# Outliers, in radii: of a whole Gaussian however flat, and of a cell near its edge.
WHOLE_LIMIT, CELL_LIMIT = 4.5, 12.0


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
def _stands_apart(model: Model, slot: int) -> bool:
    rules, micro = model.rules[0], model.micro[slot]
    if micro.lumps == 1:
        return False
    other, distance = nearest_to_slot(model, slot)
    if other < 0:
        return True
    own = math.sqrt(micro.scatter / rules.dimensions)
    theirs = math.sqrt(model.micro[other].scatter / rules.dimensions)
    if model.micro[other].weight > CONTRAST * micro.weight:
        own = max(own, theirs)  # or the tail of a heavy cluster would pass for a tight one
    return math.sqrt(distance) > APART * own + theirs


@helper
def group_leaders(model: Model, plan: Plan, support: float) -> None:
    """Give each established micro-cluster a group of its own."""
    rules, top, crowd, crowded = (
        model.rules[0],
        model.status[0].top,
        plan.floats[0],
        plan.integers[0],
    )
    size = 0
    for slot in range(top):
        crowded[slot] = model.micro[slot].weight > 0 and not _stands_apart(model, slot)
        if crowded[slot] and rules.algorithm == LEADER:
            crowd[size], size = model.micro[slot].weight, size + 1
    stray = percentile(crowd, size, 50.0) if size else 0.0
    for slot in range(top):
        micro = model.micro[slot]
        needed = (support + CONTRAST * stray * crowded[slot]) * (
            TO_STAY if micro.cluster >= 0 else 1
        )
        listed = micro.weight >= needed or (rules.lists_all and micro.weight > 0)
        plan.group[slot] = slot if listed else NOISE
        radii = (CELL_LIMIT if crowded[slot] else WHOLE_LIMIT) * youth_margin(micro.weight)
        limit = radii * math.sqrt(micro.scatter) + 1e-9 if micro.lumps < 1 else math.inf
        plan.reach[slot] = rules.radius if rules.algorithm == LEADER else limit
        plan.limit[slot] = max(limit, plan.reach[slot])
