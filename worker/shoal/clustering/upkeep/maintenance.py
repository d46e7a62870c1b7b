"""The periodic work, in three steps: refresh the scale, plan the clusters, carry the plan out.

Between the last two, `identity` names the new clusters and describes those that go.
"""

import math

from shoal.clustering.learning.admission import note_cost, pair
from shoal.clustering.learning.pool import decay, release
from shoal.clustering.learning.rounding import find_grids
from shoal.clustering.learning.scaling import rescale
from shoal.clustering.machine.compiled import helper, kernel
from shoal.clustering.model import ADAPTIVE, COSINE, LEADER, NARROW, Model
from shoal.clustering.results import NOISE
from shoal.clustering.search.index import distance_between, rebuild_index
from shoal.clustering.search.single import tune_bounds
from shoal.clustering.upkeep.grouping import group_micro_clusters
from shoal.clustering.upkeep.leaders import group_leaders
from shoal.clustering.upkeep.lineage import trace
from shoal.clustering.upkeep.plan import DROPPED, Plan
from shoal.clustering.upkeep.pruning import cut, review_groups
from shoal.clustering.upkeep.schedule import schedule_next

SUPPORT = 5.0  # the least weight of a cluster, unless the horizon is under 100 vectors
FIRST_OUTLIER = 100  # vectors; until then, the clusters themselves are still turning up


@kernel
def refresh(model: Model) -> None:
    status = model.status[0]
    model.micro[-1].weight = 0.0
    decay(model)
    rescale(model, status.age - status.maintained_age)
    adaptive = model.rules[0].algorithm == ADAPTIVE
    status.rounded = False
    if adaptive and status.metric != COSINE:
        find_grids(model)
    status.in_blocks = adaptive and len(model.query) <= NARROW
    rebuild_index(model)
    status.in_blocks = status.in_blocks or (adaptive and not tune_bounds(model))


@helper
def _renumber(model: Model, plan: Plan) -> int:
    """Number the groups from 0, and return how many there are."""
    number, groups = plan.integers[0], 0
    for group in range(model.status[0].top):
        number[group] = -1
    for slot in range(model.status[0].top):
        group = plan.group[slot]
        if group >= 0:
            if number[group] < 0:
                number[group], groups = groups, groups + 1
            plan.group[slot] = number[group]
    return groups


@kernel
def regroup(model: Model, plan: Plan) -> tuple[int, int]:
    """Plan the clusters. Return their number, and the number of changes to the present ones."""
    rules, status = model.rules[0], model.status[0]
    if status.used == 0:
        for slot in range(status.top):
            plan.group[slot] = NOISE
        return 0, 0
    final_weight = status.weight / (1 - math.exp(-status.age))
    support = min(SUPPORT, max(2.0, final_weight / 20))
    if rules.algorithm == ADAPTIVE:
        group_micro_clusters(model, plan, support)
    else:
        group_leaders(model, plan, support)
    if rules.lists_all:  # clusters came and went with every vector
        status.groups = status.top
        for slot in range(status.top):
            model.micro[slot].group = slot if model.micro[slot].cluster >= 0 else NOISE
    review_groups(model, plan)
    cut(model, plan)
    groups = _renumber(model, plan)
    changes = trace(model, plan, groups)
    status.calm = changes == 0
    return groups, changes


@helper
def _renew_costs(model: Model, plan: Plan) -> None:
    for slot in range(model.status[0].top):
        if model.micro[slot].weight > 0:
            other = plan.neighbour[slot, 0]
            if model.rules[0].algorithm == ADAPTIVE and other != slot and model.vacancy[other] == 0:
                note_cost(model, slot, other, distance_between(model, slot, other))
            else:
                pair(model, slot)


@kernel
def conclude(model: Model, plan: Plan, groups: int) -> None:
    status, since = model.status[0], plan.floats[0]
    for slot in range(status.top):
        micro, group = model.micro[slot], plan.group[slot]
        if group >= 0 and micro.cluster == plan.ids[group]:
            since[group] = micro.since
    for slot in range(status.top):
        micro, group = model.micro[slot], plan.group[slot]
        if group == DROPPED:
            status.pruned += 1
            release(model, slot)
        elif group == NOISE:
            micro.cluster = micro.group = NOISE
            model.outside[slot] = math.inf
        else:
            micro.cluster, micro.group, micro.since = plan.ids[group], group, since[group]
            micro.reach = plan.reach[slot]
            micro.limit = plan.limit[slot] if status.vectors >= FIRST_OUTLIER else math.inf
            model.outside[slot] = 0
    status.groups = groups
    if model.rules[0].algorithm != LEADER:
        _renew_costs(model, plan)
    schedule_next(model)
