"""Where each group ends: which micro-clusters are noise, and how far a member may lie.

Noise is far sparser than the group beside it, and about as sparse as vectors strewn evenly over
the whole space would be. Where there is enough of it to measure, its level pulls the border in.
"""

import math

from shoal.clustering.compiled import helper
from shoal.clustering.grouping.graph import Terrain
from shoal.clustering.grouping.valleys import noise_ratio
from shoal.clustering.model import Model, Regrouping
from shoal.clustering.results import NOISE


@helper
def draw_borders(model: Model, plan: Regrouping, terrain: Terrain, support: float) -> None:
    status, p = model.status[0], model.rules[0].p
    top, dimension, grain = status.top, terrain.spread, 1e-3 * terrain.floor
    weight, typical, border, widest = plan.floats[0], plan.floats[1], plan.floats[2], plan.floats[3]
    for group in range(top):
        weight[group] = typical[group] = widest[group] = 0.0
    for slot in range(top):
        if plan.group[slot] >= 0:
            weight[plan.group[slot]] += model.micro[slot].weight
            typical[plan.group[slot]] += model.micro[slot].weight / (plan.level[slot] + grain)
    strewn = p[12] * terrain.variance * (p[2] * terrain.unit / status.weight) ** (2 / model.rules[0].dimensions)
    ratio = noise_ratio(model, terrain)
    for group in range(top):
        typical[group] = weight[group] / typical[group]
        border[group] = max(ratio * typical[group], strewn) if weight[group] >= 0.6 * support else 0.0

    noise = density = 0.0
    for slot in range(top):
        group = plan.group[slot]
        if group < 0 or plan.level[slot] > border[group]:
            noise += model.micro[slot].weight
            density += model.micro[slot].weight / (plan.level[slot] + grain)
    if noise > 0.01 * p[27] * status.weight:
        background = noise / density * math.exp(-2 * p[13] / dimension) * (noise / (noise + status.discarded)) ** (2 / dimension)
        least_ratio = math.exp(2 * (p[9] + p[11] / dimension))
        for group in range(top):
            border[group] = min(border[group], max(background, least_ratio * typical[group]))

    for slot in range(top):
        group = plan.group[slot]
        if group >= 0 and plan.level[slot] > border[group]:
            plan.group[slot] = NOISE
        elif group >= 0:
            widest[group] = max(widest[group], min(plan.level[slot], ratio * typical[group]) + grain)
    for slot in range(top):
        group = plan.group[slot]
        if group >= 0:
            plan.limit[slot] = (p[25] + p[24] / dimension) * (1 + p[35] / weight[group] * 5) * math.sqrt(widest[group] + terrain.floor * 0.1)
            plan.reach[slot] = min(math.sqrt(border[group]) * math.exp(-p[29] / dimension), plan.limit[slot])
