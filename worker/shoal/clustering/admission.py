"""What each algorithm does with a vector, given its nearest micro-cluster and squared distance.

Closest pairs are cached from one side. A micro-cluster records its partner when it is founded or
merged, so the closest pair is always known to the later of the two. A record whose partner has
changed since is a lower bound, and is renewed only when it comes first.
"""

import math

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.model import ADAPTIVE, AGGLOMERATIVE, Model
from shoal.clustering.pool import absorb, discard, found, merge
from shoal.clustering.search import nearest_to_slot, smallest

FOUNDING_EVERY = 20
ADMITTED_SHARE = 0.9
RADIUS_STEP = 0.02


@inlined
def record_partner(model: Model, slot: int, partner: int, distance: float) -> None:
    micro = model.micro[slot]
    micro.partner = partner
    if model.rules[0].algorithm == ADAPTIVE and partner >= 0:
        other = model.micro[partner].weight
        distance *= (micro.weight * other / (micro.weight + other) / model.status[0].gain) ** model.rules[0].p[26]
    model.cost[slot] = distance


@helper
def pair(model: Model, slot: int) -> float:
    partner, distance = nearest_to_slot(model, slot)
    record_partner(model, slot, partner, distance)
    return distance


@helper
def _merge_closest(model: Model) -> None:
    while True:
        slot, _ = smallest(model.cost, model.vacancy, model.status[0].top)
        cost = model.cost[slot]
        distance = pair(model, slot)
        if model.cost[slot] <= cost:
            model.status[0].radius += 0.1 * (math.sqrt(model.cost[slot]) - model.status[0].radius)
            pair(model, merge(model, slot, model.micro[slot].partner, distance))
            return


@helper
def _found_and_pair(model: Model, member_of: int) -> None:
    """Found a micro-cluster, in the cluster of the slot `member_of` unless that is -1."""
    host = model.micro[member_of]
    cluster, group, since, reach, limit = host.cluster, host.group, host.since, host.reach, host.limit
    if model.status[0].used == model.rules[0].capacity:
        _merge_closest(model)
    slot = found(model)
    if member_of >= 0 and not (model.micro[-1].weight > 0 and model.micro[-1].cluster == cluster):
        micro, model.outside[slot] = model.micro[slot], 0
        micro.cluster, micro.group, micro.since, micro.reach, micro.limit = cluster, group, since, reach, limit
    pair(model, slot)


@helper
def _found_leader(model: Model) -> None:
    if model.status[0].used == model.rules[0].capacity:
        lightest = 0
        for slot in range(model.status[0].top):
            if model.micro[slot].weight < model.micro[lightest].weight:
                lightest = slot
        discard(model, lightest)
    found(model)


@inlined
def admit(model: Model, slot: int, distance: float, member: bool) -> None:
    rules, status = model.rules[0], model.status[0]
    if rules.algorithm == AGGLOMERATIVE:
        _found_and_pair(model, -1)
        return
    if rules.algorithm == ADAPTIVE:
        joins = distance <= rules.p[1] * status.radius**2
        if distance > 0 and (status.used < rules.capacity or status.vectors % int(rules.p[0]) == 0):
            joins = False
        joins = joins and slot >= 0
    else:
        joins = distance <= rules.radius**2
    if joins:
        absorb(model, slot, distance)
    elif rules.algorithm == ADAPTIVE:
        _found_and_pair(model, slot if member else -1)
    else:
        _found_leader(model)
