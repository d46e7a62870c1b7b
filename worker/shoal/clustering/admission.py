"""What each algorithm does with a vector, given its nearest micro-cluster and squared distance.

Closest pairs are cached from one side. A micro-cluster notes the cost of merging with its nearest
when it is founded or merged, so the closest pair is always known to the later of the two. A note
about a neighbour that has changed since is a lower bound, and is renewed when it comes first.
"""

import math

import numpy as np

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.model import ADAPTIVE, AGGLOMERATIVE, LEADER, Model
from shoal.clustering.pool import absorb, discard, found, merge
from shoal.clustering.search import nearest_to_slot, smallest

FOUNDING_EVERY = 64  # vectors; a seed from which a too coarse micro-cluster can divide
RADIUS_STEP = 0.1


@inlined
def note_cost(model: Model, slot: int, partner: int, distance: float) -> None:
    if model.rules[0].algorithm == ADAPTIVE and partner >= 0:  # Ward: the scatter that it adds
        weight, other = model.micro[slot].weight, model.micro[partner].weight
        distance *= weight * other / ((weight + other) * model.status[0].gain)
    model.cost[slot] = distance


@helper
def pair(model: Model, slot: int) -> tuple[int, float]:
    partner, distance = nearest_to_slot(model, slot)
    note_cost(model, slot, partner, distance)
    return partner, distance


@helper
def _merge_cheapest(model: Model) -> None:
    status = model.status[0]
    while True:
        slot = max(smallest(model.cost, model.vacancy, status.top)[0], 0)
        noted = model.cost[slot]
        partner, distance = pair(model, slot)
        if not model.cost[slot] > noted:
            # A vector earns a slot if joining would cost more than making room for it does.
            status.radius += RADIUS_STEP * (math.sqrt(min(model.cost[slot], 1e30)) - status.radius)
            pair(model, merge(model, slot, partner, distance))
            return


@helper
def _found_and_pair(model: Model, host_slot: int) -> None:
    """Found a micro-cluster, in the same cluster as `host_slot` unless that is -1."""
    host, departed = model.micro[host_slot], model.micro[-1]
    membership = host.cluster, host.group, host.since, host.reach, host.limit
    if model.status[0].used == model.rules[0].capacity:
        _merge_cheapest(model)
    slot = found(model)
    if host_slot >= 0 and not (departed.weight > 0 and departed.cluster == membership[0]):
        micro, model.outside[slot] = model.micro[slot], 0
        micro.cluster, micro.group, micro.since, micro.reach, micro.limit = membership
    pair(model, slot)


@helper
def _found_leader(model: Model) -> None:
    if model.status[0].used == model.rules[0].capacity:
        lightest, least = 0, math.inf
        for slot in range(model.status[0].top):
            if model.micro[slot].weight < least:
                lightest, least = slot, model.micro[slot].weight
        discard(model, lightest)
    found(model)


@inlined
def admit(model: Model, slot: int, distance: float, member: bool) -> None:
    """`member` says that the vector belongs to the cluster of `slot`."""
    rules, status = model.rules[0], model.status[0]
    if rules.algorithm == LEADER:
        joins = distance <= rules.radius**2
    elif rules.algorithm == AGGLOMERATIVE:
        joins = member = False
    else:
        seeds = status.used < rules.capacity or np.uint64(status.vectors) % FOUNDING_EVERY == 0
        joins = distance <= (0.0 if seeds else status.radius**2)
    if joins and slot >= 0:
        absorb(model, slot, distance)
    elif rules.algorithm == LEADER:
        _found_leader(model)
    else:
        _found_and_pair(model, slot if member else -1)
