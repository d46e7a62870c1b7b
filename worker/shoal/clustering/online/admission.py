"""What each algorithm does with a vector, given its nearest micro-cluster and squared distance.

Closest pairs are cached from one side. A micro-cluster notes the cost of merging with its nearest
when it is founded or merged, so the closest pair is always known to the later of the two. A note
about a neighbour that has changed since is a lower bound, and is renewed when it comes first.
"""

import math

import numpy as np

from shoal.clustering.arrays import LANES
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.model import Model
from shoal.clustering.online.pool import IDLE_AGE, has_room, recent_share
from shoal.clustering.online.search.blocks import rerank
from shoal.clustering.online.search.forecasts import add_rival
from shoal.clustering.online.search.index import (
    Index,
    distance_to,
    free_slot,
    update_point,
    update_slot,
)
from shoal.clustering.online.search.single import nearest_to_slot, smallest
from shoal.clustering.online.updates import absorb, copy_slot, found, merge, release
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.rules import ADAPTIVE, LEADER

FOUNDING_EVERY = 64  # vectors; from such a seed, a micro-cluster that is too coarse can divide
RADIUS_STEP = 0.1
LENIENCE = 1.3  # A vector only just past the radius would be the next to be merged anyway.
WARD_SLACK = 1.5  # These costs creep up with the weights, and nearly the cheapest will do.


@inlined
def note_cost(model: Model, slot: int, partner: int, distance: float) -> None:
    pool = model.pool
    if model.rules.summarises and partner >= 0:  # Ward's measure is the scatter that merging adds.
        weight = pool.micro[slot].weight * recent_share(pool, slot, model.clock.vectors)
        other = pool.micro[partner].weight * recent_share(pool, partner, model.clock.vectors)
        distance *= weight * other / ((weight + other) * model.clock.gain)
    pool.costs[slot], pool.micro[slot].partner = distance, partner


@inlined
def pair(model: Model, index: Index, slot: int) -> None:
    partner, distance = nearest_to_slot(index, model.pool, slot)
    note_cost(model, slot, partner, distance)


@helper
def _note_departure(model: Model, workspace: Workspace, slot: int, heir: int) -> None:
    """If a cluster is losing its last micro-cluster, keep a copy for the event."""
    pool, departed = model.pool, workspace.departed
    cluster = pool.micro[slot].cluster
    if cluster < 0 or cluster == heir:
        return
    for other in range(0 if model.rules.lists_all else pool.top):
        if other != slot and pool.micro[other].cluster == cluster:
            return
    departed.has_gaps, workspace.heir = pool.has_gaps, heir
    copy_slot(pool, slot, departed, 0, 1.0)


@inlined
def merge_slots(
    model: Model, workspace: Workspace, first: int, second: int, distance: float
) -> int:
    """Join two micro-clusters. One in a cluster survives, or else the heavier; return its slot."""
    pool, index = model.pool, workspace.index
    a, b = pool.micro[first], pool.micro[second]
    swap = b.cluster >= 0 if (a.cluster >= 0) != (b.cluster >= 0) else b.weight > a.weight
    slot, gone = (second, first) if swap else (first, second)
    _note_departure(model, workspace, gone, pool.micro[slot].cluster)
    merge(pool, slot, gone, distance)
    index.vacancy[gone] = index.outside[gone] = np.inf
    update_slot(index, pool, model.features.scale, slot)
    return slot


@inlined
def merge_cheapest(model: Model, workspace: Workspace) -> tuple[int, int]:
    """Return the slot that now holds both, and the one that is free."""
    pool, index, renewed = model.pool, workspace.index, -1
    slack = WARD_SLACK if model.rules.summarises else 1 + 1e-6
    while True:
        slot = max(smallest(pool.costs, index.vacancy, pool.top)[0], 0)
        noted, partner = pool.costs[slot], pool.micro[slot].partner
        if partner >= 0 and partner != slot and index.vacancy[partner] == 0:
            distance = distance_to(index, slot, index.points, partner)
            note_cost(model, slot, partner, distance)
            if pool.costs[slot] <= slack * noted or slot == renewed:
                break
        pair(model, index, slot)
        renewed = slot
    # A vector earns a slot if joining would cost more than making room for it does.
    pool.radius += RADIUS_STEP * (math.sqrt(min(pool.costs[slot], 1e30)) - pool.radius)
    kept = merge_slots(model, workspace, slot, partner, distance)
    if not model.rules.summarises:  # Ward's cost has only grown, so its note can wait.
        pair(model, index, kept)
    return kept, slot + partner - kept


@helper
def _evict_lightest(model: Model, workspace: Workspace) -> int:
    pool, lightest = model.pool, 0
    for slot in range(pool.top):
        lightest = slot if pool.micro[slot].weight < pool.micro[lightest].weight else lightest
    _note_departure(model, workspace, lightest, -1)
    pool.discarded += pool.micro[lightest].weight
    pool.pruned += 1
    release(pool, lightest)
    return lightest


@helper
def _found(model: Model, workspace: Workspace, nearest: int, distance: float, member: bool) -> int:
    """Found a micro-cluster. A `member` of the cluster of the `nearest` slot stays one."""
    rules, pool, index, block = model.rules, model.pool, workspace.index, workspace.block
    host, departed = pool.micro[max(nearest, 0)], workspace.departed
    membership = host.cluster, host.cluster_first_seen, host.reach, host.limit
    kept = -1
    if has_room(pool, rules, model.clock.vectors):
        slot = free_slot(index)
    elif rules.has_radius:
        slot = _evict_lightest(model, workspace)
    else:
        kept, slot = merge_cheapest(model, workspace)
    found(pool, slot, model.clock, workspace.vector, workspace.read)
    micro = pool.micro[slot]
    if rules.lists_all:
        micro.cluster, micro.reach, micro.limit = model.next_id, math.inf, math.inf
        model.next_id += 1
    elif member and not (departed.used and departed.micro[0].cluster == membership[0]):
        micro.cluster, micro.cluster_first_seen, micro.reach, micro.limit = membership
    update_slot(index, pool, model.features.scale, slot)

    if rules.has_radius:
        if block.staged:
            add_rival(index, block, slot)
        return slot
    for changed in slot, kept:
        if block.staged and changed >= 0:
            rerank(index, block, changed, model.clock.vectors % LANES)
    moved = kept >= 0 and nearest in (kept, slot)
    exact = kept >= 0 and not rules.summarises
    if exact and (moved or distance_to(index, slot, index.points, kept) < distance):
        pair(model, index, slot)
    else:
        note_cost(model, slot, kept if moved else nearest, distance)
    return slot


@inlined
def admit(
    model: Model, workspace: Workspace, slot: int, distance: float, member: bool, repeat: bool
) -> int:
    """Learn the workspace's vector, and return the slot that has it.

    `member` says that it belongs to the cluster of `slot`, and `repeat` that `slot` has had it.
    """
    rules, pool, clock = model.rules, model.pool, model.clock
    if rules.algorithm == ADAPTIVE:
        seeds = has_room(pool, rules, clock.vectors) or clock.vectors % FOUNDING_EVERY == 0
        joins = repeat or distance <= (0.0 if seeds else LENIENCE * pool.radius**2)
    elif rules.algorithm == LEADER:
        joins, member = distance <= rules.radius**2, False
    else:
        joins = member = False
    if slot < 0 or clock.age - pool.micro[slot].last_age > IDLE_AGE:  # as after a jump in time
        joins = member = False
    if not joins:
        return _found(model, workspace, slot, distance, member)
    share = absorb(pool, slot, clock, workspace.vector, workspace.read, distance)
    if pool.in_blocks:
        pool.lagging[clock.vectors & (LANES - 1)] = slot
    else:
        workspace.block.moved += share**2 * distance
        update_point(workspace.index, pool, model.features.scale, slot)
    return slot
