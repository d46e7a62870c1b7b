"""The periodic work, in three steps: refresh the scale, plan the clusters, carry the plan out.

Between the last two, `identity` names the new clusters and describes those that go.
"""

import math

from shoal.clustering.admission import pair, record_partner
from shoal.clustering.compiled import helper, kernel
from shoal.clustering.grouping import group_micro_clusters
from shoal.clustering.leaders import group_leaders
from shoal.clustering.lineage import trace
from shoal.clustering.model import ADAPTIVE, DROPPED, LEADER, Model, Regrouping
from shoal.clustering.order import percentile
from shoal.clustering.pool import decay, release
from shoal.clustering.results import NOISE
from shoal.clustering.scaling import rescale
from shoal.clustering.search import distance_between, rebuild_index

IDLE_AGE = 2.5  # horizons
LONGEST_INTERVAL = 10  # vectors per slot of capacity
SUPPORT = 5.0
FADED = 1 / 3  # of the peak weight, reached 2.2 horizons after the last vector


@kernel
def refresh(model: Model) -> None:
    status = model.status[0]
    decay(model)
    rescale(model, status.age - status.maintained_age)
    rebuild_index(model)


@helper
def _cut(model: Model, plan: Regrouping) -> None:
    rules, top, weights, size = model.rules[0], model.status[0].top, plan.floats[0], 0
    for slot in range(top):
        if model.micro[slot].weight > 0:
            weights[size] = model.micro[slot].weight
            size += 1
    threshold = percentile(weights, size, rules.percentile)
    for slot in range(top):
        weight = model.micro[slot].weight
        spared = rules.protect and (plan.group[slot] >= 0 or weight > 2 or (rules.algorithm == ADAPTIVE and model.status[0].used < rules.capacity) or model.status[0].vectors - model.micro[slot].last_row < rules.p[28] * model.status[0].weight)
        idle = model.status[0].age - model.micro[slot].last_age > IDLE_AGE
        if weight > 0 and (idle or (weight < threshold and not spared)):
            plan.group[slot] = DROPPED


@helper
def _drop_faded(model: Model, plan: Regrouping, groups: int) -> None:
    """Drop the groups that have had next to no vectors for a good two horizons."""
    surplus = plan.floats[0]
    for group in range(groups):
        surplus[group] = 0.0
    for slot in range(model.status[0].top):
        if plan.group[slot] >= 0:
            surplus[plan.group[slot]] += model.micro[slot].weight - FADED * model.micro[slot].peak
    for slot in range(model.status[0].top):
        if plan.group[slot] >= 0 and surplus[plan.group[slot]] < 0:
            plan.group[slot] = DROPPED


@helper
def _hold_back_newcomers(model: Model, plan: Regrouping, groups: int) -> None:
    """A light group that has only just begun waits, for it may be the start of several."""
    weight, fresh = plan.floats[0], plan.floats[1]
    for group in range(groups):
        weight[group] = fresh[group] = 0.0
    for slot in range(model.status[0].top):
        micro, group = model.micro[slot], plan.group[slot]
        if group >= 0:
            weight[group] += micro.weight
            fresh[group] += micro.weight * (micro.cluster < 0 and micro.first_row >= model.status[0].maintained)
    for slot in range(model.status[0].top):
        group = plan.group[slot]
        if group >= 0 and weight[group] < min(model.rules[0].p[41], 2 * fresh[group]):
            plan.group[slot] = NOISE


@helper
def _renumber(model: Model, plan: Regrouping, groups: int) -> int:
    number = plan.integers[0]
    for group in range(groups):
        number[group] = -1
    groups = 0
    for slot in range(model.status[0].top):
        group = plan.group[slot]
        if group >= 0:
            if number[group] < 0:
                number[group] = groups
                groups += 1
            plan.group[slot] = number[group]
    return groups


@kernel
def regroup(model: Model, plan: Regrouping) -> tuple[int, int]:
    """Plan the clusters. Return their number, and the number of changes to the present ones."""
    rules, status = model.rules[0], model.status[0]
    settled = status.weight / (1 - math.exp(-status.age))  # what the weight is heading for
    support = min(SUPPORT, max(2.0, settled / 20))
    if rules.lists_all:
        groups = status.groups = status.top
        for slot in range(status.top):
            plan.reach[slot] = plan.limit[slot] = math.inf
        for slot in range(status.top):
            plan.group[slot] = model.micro[slot].group = (
                slot if model.micro[slot].weight > 0 else NOISE
            )
    elif rules.algorithm == ADAPTIVE:
        groups = group_micro_clusters(model, plan, support)
    else:
        groups = group_leaders(model, plan, support)
    _drop_faded(model, plan, groups)
    if rules.algorithm == ADAPTIVE:
        _hold_back_newcomers(model, plan, groups)
    _cut(model, plan)
    groups = _renumber(model, plan, groups)
    return groups, trace(model, plan, groups)


@kernel
def conclude(model: Model, plan: Regrouping, groups: int) -> None:
    rules, status = model.rules[0], model.status[0]
    since = plan.floats[0]
    for slot in range(status.top):
        micro, group = model.micro[slot], plan.group[slot]
        if group >= 0 and micro.cluster == plan.ids[group]:
            since[group] = micro.since
    for slot in range(status.top):
        micro, group = model.micro[slot], plan.group[slot]
        if group == DROPPED:
            status.pruned += 1
            status.discarded += micro.weight * (micro.cluster < 0)
            release(model, slot)
        elif group == NOISE:
            micro.cluster = micro.group = NOISE
            model.outside[slot] = math.inf
        else:
            micro.cluster, micro.group, micro.since = plan.ids[group], group, since[group]
            model.outside[slot] = 0
            micro.reach, micro.limit = plan.reach[slot], plan.limit[slot]
    for slot in range(status.top):
        if model.micro[slot].weight > 0:
            other = plan.neighbour[slot, 0]
            if rules.algorithm == ADAPTIVE and other != slot and model.micro[other].weight > 0:
                record_partner(model, slot, other, distance_between(model, slot, other))
            elif rules.algorithm != LEADER:
                pair(model, slot)
    status.surprise_rate = status.surprises / max(status.vectors - status.maintained, 1)
    status.surprises = 0
    status.groups, status.maintained, status.maintained_age = groups, status.vectors, status.age
    status.due = status.vectors + min(
        1 + status.vectors // 4, LONGEST_INTERVAL * max(rules.capacity, 256)
    )
