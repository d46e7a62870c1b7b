"""What each algorithm does with a vector, given its nearest micro-cluster and squared distance.

Closest pairs are cached from one side. A micro-cluster notes the cost of merging with its nearest
when it is founded or merged, so the closest pair is always known to the later of the two. A note
about a neighbour that has changed since is a lower bound, and is renewed when it comes first.
"""

import math

import numpy as np

from shoal.clustering.learning.pool import absorb, discard, found, free_slot, merge
from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.model import ADAPTIVE, AGGLOMERATIVE, IDLE_AGE, LEADER, Model
from shoal.clustering.search.blocks import rerank
from shoal.clustering.search.forecasts import add_rival
from shoal.clustering.search.index import distance_between
from shoal.clustering.search.single import nearest_to_slot, smallest

FOUNDING_EVERY = 64  # vectors; a seed from which a too coarse micro-cluster can divide
RADIUS_STEP = 0.1
LENIENCE = 1.3  # a vector only just past the radius would be the next to be merged anyway
WARD_SLACK = 1.5  # these costs creep up with the weights, and nearly the cheapest will do


@inlined
def note_cost(model: Model, slot: int, partner: int, distance: float) -> None:
    if model.rules[0].algorithm == ADAPTIVE and partner >= 0:  # Ward: the scatter that it adds
        weight, other = model.micro[slot].weight, model.micro[partner].weight
        distance *= weight * other / ((weight + other) * model.status[0].gain)
    model.cost[slot], model.micro[slot].partner = distance, partner


@helper
def pair(model: Model, slot: int) -> None:
    partner, distance = nearest_to_slot(model, slot)
    note_cost(model, slot, partner, distance)


@inlined
def merge_cheapest(model: Model) -> tuple[int, int]:
    """Return the slot that now holds both, and the one that is free."""
    status, renewed = model.status[0], -1
    slack = WARD_SLACK if model.rules[0].algorithm == ADAPTIVE else 1 + 1e-6
    while True:
        slot = max(smallest(model.cost, model.vacancy, status.top)[0], 0)
        noted, partner = model.cost[slot], model.micro[slot].partner
        if partner >= 0 and partner != slot and model.vacancy[partner] == 0:
            distance = distance_between(model, slot, partner)
            note_cost(model, slot, partner, distance)
            if model.cost[slot] <= slack * noted or slot == renewed:
                break
        pair(model, slot)
        renewed = slot
    # A vector earns a slot if joining would cost more than making room for it does.
    status.radius += RADIUS_STEP * (math.sqrt(min(model.cost[slot], 1e30)) - status.radius)
    kept = merge(model, slot, partner, distance)
    if model.rules[0].algorithm != ADAPTIVE:  # which can wait until this note comes first
        pair(model, kept)
    return kept, slot + partner - kept


@helper
def _found_and_pair(model: Model, nearest: int, distance: float, member: bool) -> None:
    """Found a micro-cluster. A `member` of the cluster of the `nearest` slot stays one."""
    host, departed = model.micro[nearest], model.micro[-1]
    membership = host.cluster, host.group, host.since, host.reach, host.limit
    kept = gone = -1
    if model.status[0].used == model.rules[0].capacity:
        kept, gone = merge_cheapest(model)
    slot = found(model, gone if gone >= 0 else free_slot(model))
    if member and not (departed.weight > 0 and departed.cluster == membership[0]):
        micro, model.outside[slot] = model.micro[slot], 0
        micro.cluster, micro.group, micro.since, micro.reach, micro.limit = membership
    if model.cursor[0].staged:
        rerank(model, slot)
        if kept >= 0:
            rerank(model, kept)
    moved = nearest in (kept, gone)
    if (
        kept >= 0
        and model.rules[0].algorithm != ADAPTIVE
        and (moved or distance_between(model, slot, kept) < distance)
    ):
        pair(model, slot)
    else:
        note_cost(model, slot, kept if moved else nearest, distance)


@helper
def _found_leader(model: Model) -> None:
    if model.status[0].used == model.rules[0].capacity:
        lightest, least = 0, math.inf
        for slot in range(model.status[0].top):
            if model.micro[slot].weight < least:
                lightest, least = slot, model.micro[slot].weight
        discard(model, lightest)
    slot = found(model, free_slot(model))
    if model.cursor[0].staged:
        add_rival(model, slot)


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
        joins = distance <= (0.0 if seeds else LENIENCE * status.radius**2)
    if slot < 0 or status.age - model.micro[slot].last_age > IDLE_AGE:  # as after a jump in time
        joins = member = False
    if joins:
        absorb(model, slot, distance)
    elif rules.algorithm == LEADER:
        _found_leader(model)
    else:
        _found_and_pair(model, slot, distance, member)
