"""Clusters for `leader` and `agglomerative`: each established micro-cluster is one.

Stray points give single vectors or, in few dimensions, a crowd of micro-clusters that tile the
space and weigh about the same. So a micro-cluster is established when it has some support and
either stands apart from its neighbour or clearly outweighs the median of the crowd.
"""

import math

from shoal.clustering.compiled import helper, kernel
from shoal.clustering.model import LEADER, Model, Regrouping
from shoal.clustering.order import percentile
from shoal.clustering.pool import merge
from shoal.clustering.results import NOISE
from shoal.clustering.search import nearest_to_slot

APART = 4.0  # standard deviations; cells that tile a space lie 3.5 apart
CONTRAST = 3.0


@kernel
def merge_overlapping(model: Model) -> bool:
    """Merge leaders within one radius of each other. Stop with True when a cluster departs."""
    slot = 0
    while slot < model.status[0].top:
        if model.micro[slot].weight > 0:
            other, distance = nearest_to_slot(model, slot)
            if distance <= model.rules[0].radius ** 2:
                slot = min(slot, merge(model, slot, other, distance))
                if model.micro[-1].weight > 0:
                    return True
                continue
        slot += 1
    return False


@helper
def _stands_apart(model: Model, slot: int) -> bool:
    other, distance = nearest_to_slot(model, slot)
    if other < 0:
        return True
    rules, micro, neighbour = model.rules[0], model.micro[slot], model.micro[other]
    own = math.sqrt(micro.scatter / rules.dimensions)
    theirs = math.sqrt(neighbour.scatter / rules.dimensions)
    if neighbour.weight > CONTRAST * micro.weight:
        own = max(own, theirs)  # or the tail of a heavy cluster would pass for a tight one
    return math.sqrt(distance) > APART * own + theirs


@helper
def group_leaders(model: Model, plan: Regrouping, support: float) -> int:
    """Give each established micro-cluster a group of its own, and return their number."""
    top, crowd, crowded = model.status[0].top, plan.floats[0], plan.integers[0]
    size = 0
    for slot in range(top):
        micro = model.micro[slot]
        crowded[slot] = (
            micro.weight > 0
            and model.rules[0].algorithm == LEADER
            and (micro.scatter == 0 and micro.weight <= 1 or not _stands_apart(model, slot))
        )
        if crowded[slot]:
            crowd[size] = micro.weight
            size += 1
    stray = percentile(crowd, size, 50.0) if size else 0.0
    groups = 0
    for slot in range(top):
        micro = model.micro[slot]
        needed = support + CONTRAST * stray * crowded[slot]
        if micro.cluster >= 0:
            needed *= 0.6  # a borderline cluster must not flap
        plan.group[slot] = groups if micro.weight >= needed else NOISE
        groups += plan.group[slot] >= 0
        plan.limit[slot] = 5 * math.sqrt(micro.scatter) + 1e-9
        plan.reach[slot] = model.rules[0].radius if model.rules[0].algorithm == LEADER else plan.limit[slot]
    return groups
