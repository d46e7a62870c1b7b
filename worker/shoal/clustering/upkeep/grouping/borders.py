"""Where each group ends: which micro-clusters are noise, and how far members and outliers lie.

Noise is far sparser than the group beside it, and about as sparse as vectors strewn evenly over
the whole space would be. Where there is enough of it to measure, its level pulls the border in.
Density goes as level^(-d/2), so every ratio of levels here narrows as the dimension d grows.
"""

import math

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.model import Model
from shoal.clustering.results import NOISE
from shoal.clustering.upkeep.grouping.graph import LEVEL_UNITS, Terrain
from shoal.clustering.upkeep.plan import TO_STAY, Plan, youth_margin

# Logs of how many times less dense than its group's core a micro-cluster is...
FAR_NOISE = 3.8  # when it is surely noise
NEAR_NOISE = 1.9  # when it may be, given a background
ABOVE_BACKGROUND = 1.2  # and the log of how many times denser than that a member must be
LEAST_RATIO = 1.8  # of levels, however many the dimensions
MEASURABLE_NOISE = 0.01


@inlined
def tail_dimension(model: Model, terrain: Terrain) -> float:
    """Far-apart clusters make the estimate too low, but tails are that long only on a line."""
    return max(terrain.dimension, 2.0) if model.rules[0].dimensions > 1 else 1.0


@inlined
def level_ratio(model: Model, terrain: Terrain, log_density_ratio: float) -> float:
    return LEAST_RATIO * math.exp(2 * log_density_ratio / tail_dimension(model, terrain))


@helper
def _background(model: Model, plan: Plan, terrain: Terrain) -> float:
    """The level above which the noise begins, given `plan.floats[2]` as each group's border."""
    status, noise, density = model.status[0], 0.0, 0.0
    for slot in range(status.top):
        group = plan.group[slot]
        if group < 0 or plan.level[slot] > plan.floats[2, group]:
            noise += model.micro[slot].weight
            density += model.micro[slot].weight / plan.level[slot]
    if noise <= MEASURABLE_NOISE * status.weight:
        return math.inf
    uncut = noise / (noise + status.discarded)
    thinning = (uncut * math.exp(-ABOVE_BACKGROUND)) ** (2 / tail_dimension(model, terrain))
    return float(noise / density * thinning)


@helper
def draw_borders(model: Model, plan: Plan, terrain: Terrain, support: float) -> None:
    status, dimension, grain = model.status[0], tail_dimension(model, terrain), 1e-3 * terrain.floor
    weight, core, border, widest = plan.floats[0], plan.floats[1], plan.floats[2], plan.floats[3]
    for group in range(status.top):
        weight[group] = core[group] = widest[group] = 0.0
    for slot in range(status.top):
        if plan.group[slot] >= 0:
            weight[plan.group[slot]] += model.micro[slot].weight
            core[plan.group[slot]] += model.micro[slot].weight / (plan.level[slot] + grain)

    looked_at = LEVEL_UNITS * terrain.unit / status.weight
    strewn = 1.1 * terrain.variance * looked_at ** (2 / model.rules[0].dimensions)
    far, near = level_ratio(model, terrain, FAR_NOISE), level_ratio(model, terrain, NEAR_NOISE)
    for group in range(status.top):
        core[group] = weight[group] / core[group]
        border[group] = (
            max(far * core[group], strewn) if weight[group] >= TO_STAY * support else 0.0
        )
    background = _background(model, plan, terrain)
    for slot in range(status.top):
        group = plan.group[slot]
        if group >= 0:
            border[group] = min(border[group], max(background, near * core[group]))
            if plan.level[slot] > border[group]:
                plan.group[slot] = NOISE
            else:
                widest[group] = max(widest[group], min(plan.level[slot], far * core[group]))

    # A Gaussian's last few in 100,000 lie within this many times its sparsest part's spacing.
    stride, tightening = 0.85 + 4.5 / dimension, math.exp(-0.5 / dimension)
    for slot in range(status.top):
        group = plan.group[slot]
        if group >= 0:
            spacing = math.sqrt(widest[group] + 0.1 * terrain.floor)
            plan.limit[slot] = stride * youth_margin(weight[group]) * spacing
            plan.reach[slot] = min(tightening * math.sqrt(border[group]), plan.limit[slot])
