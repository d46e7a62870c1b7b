"""Clusters for `adaptive`: micro-clusters that lie within a few admission radii are linked."""

from shoal.clustering.compiled import helper
from shoal.clustering.model import Model, Regrouping
from shoal.clustering.results import NOISE
from shoal.clustering.search import measure_slot


@helper
def group_micro_clusters(model: Model, plan: Regrouping, support: float) -> int:
    status, stack = model.status[0], plan.integers[0]
    for slot in range(status.top):
        plan.group[slot] = NOISE
    groups = 0
    for seed in range(status.top):
        if plan.group[seed] == NOISE and model.micro[seed].weight > 0:
            stack[0], plan.group[seed], size, done, weight = seed, groups, 1, 0, 0.0
            while done < size:
                measure_slot(model, stack[done])
                weight += model.micro[stack[done]].weight
                done += 1
                for other in range(status.top):
                    free = plan.group[other] == NOISE and model.micro[other].weight > 0
                    if free and model.distances[other] <= (2.5 * status.radius) ** 2:
                        stack[size], plan.group[other] = other, groups
                        size += 1
            if weight >= 2 * support:
                groups += 1
            else:
                for k in range(size):
                    plan.group[stack[k]] = NOISE
    return groups
