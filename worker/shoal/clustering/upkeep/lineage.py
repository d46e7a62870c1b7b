"""Which new group continues which cluster, judged by the weight that they have in common.

A cluster's heir is the new group that holds most of it. Of several clusters with one heir, the
one that brings most weight keeps its id and the others have merged into it. A group that is
nobody's heir has split off if most of it was in a cluster before, and is new otherwise.
"""

from shoal.clustering.machine.compiled import helper
from shoal.clustering.model import Model
from shoal.clustering.upkeep.plan import EXPIRED, KEPT, Plan


@helper
def trace(model: Model, plan: Plan, groups: int) -> int:
    """Fill in the plan's ids, parents and fates, and return the number of changes."""
    status = model.status[0]
    first, following, heir = plan.integers[0], plan.integers[1], plan.integers[2]
    claimant, donor = plan.integers[3], plan.integers[4]
    shared, claim, gift, balance = plan.floats[0], plan.floats[1], plan.floats[2], plan.floats[3]
    for old in range(status.groups):
        first[old] = -1
    for new in range(groups):
        plan.ids[new] = plan.parent[new] = claimant[new] = donor[new] = -1
        shared[new] = claim[new] = gift[new] = balance[new] = 0.0
    for slot in range(status.top):
        micro = model.micro[slot]
        if micro.group >= 0:
            following[slot], first[micro.group] = first[micro.group], slot
        if plan.group[slot] >= 0:
            balance[plan.group[slot]] += micro.weight if micro.group >= 0 else -micro.weight

    for old in range(status.groups):
        whole, most, heir[old], slot = 0.0, 0.0, -1, first[old]
        while slot >= 0:
            new = plan.group[slot]
            whole += model.micro[slot].weight
            if new >= 0:
                shared[new] += model.micro[slot].weight
                if shared[new] > most:
                    most, heir[old] = shared[new], new
                if shared[new] > gift[new]:
                    gift[new], donor[new] = shared[new], old
            slot = following[slot]
        slot = first[old]
        while slot >= 0:
            shared[max(plan.group[slot], 0)] = 0.0
            slot = following[slot]
        new = heir[old]
        plan.fate[old] = KEPT if first[old] < 0 else new if 3 * most >= whole else EXPIRED
        if new >= 0 and most > claim[new]:
            claim[new], claimant[new] = most, old

    changes = 0
    for new in range(groups):
        if claimant[new] >= 0:
            plan.ids[new] = model.micro[first[claimant[new]]].cluster
            plan.fate[claimant[new]] = KEPT
        else:
            changes += 1
            if balance[new] > 0:
                plan.parent[new] = heir[donor[new]]
    for old in range(status.groups):
        changes += plan.fate[old] != KEPT
    return changes
