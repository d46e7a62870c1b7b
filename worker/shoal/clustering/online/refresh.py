"""The pool's part in maintenance: decay, following a new scale, and renewing the merge costs."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, Floats
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.state import Scale
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.model import Model
from shoal.clustering.online.admission import merge_slots, note_cost, pair
from shoal.clustering.online.pool import MicroClusters, Pool
from shoal.clustering.online.search.index import distance_to, forget_lag, rebuild, update_codes
from shoal.clustering.online.search.quantised import choose_grid
from shoal.clustering.online.search.single import nearest_to_slot
from shoal.clustering.online.simd.lanes import fma, load, magnitude, splat, total, where_less, widen
from shoal.clustering.online.updates import decay
from shoal.clustering.online.workspace import Workspace


@kernel
def estimate_scatters(pool: Pool, scale: Scale, into: Floats) -> None:
    """Each slot's scatter, from its sums of squares and the slope of the scale at its mean."""
    zero, one = splat(0.0), splat(1.0)
    for slot in range(min(pool.top, 1) if pool.shares_squares else pool.top):
        squares = zero
        for j in range(0, pool.width, LANES):
            at, slope = slot * pool.width + j, load(scale.stretch, j)
            if not scale.linear:
                gain = widen(load(scale.log_gain, j)) * splat(1 / math.log(2))
                bent = gain * slope / fma(magnitude(load(pool.means, at)), slope, one)
                slope = where_less(zero, gain, bent, slope)
            slope = where_less(load(scale.origin_low, j), load(scale.origin_high, j), zero, slope)
            own = load(pool.squares, at)
            if pool.has_gaps and not pool.shares_squares:  # Only the readings have added to it.
                read = load(pool.read_weights, at)
                own = where_less(zero, read, own * splat(pool.micro[slot].weight) / read, zero)
            squares = fma(own * slope, slope, squares)
        weight = pool.weight if pool.shares_squares else pool.micro[slot].weight
        into[slot] = total(squares) / weight if weight > 0 else 0.0
    for slot in range(1, pool.top if pool.shares_squares else 0):
        into[slot] = into[0]


@kernel
def restate_scatters(micro: MicroClusters, before: Floats, after: Floats) -> float:
    """Move scatters to a new scale, given their estimates in both. Return the overall factor."""
    old = new = 0.0
    for slot in range(len(micro)):
        weight, scatter = micro[slot].weight, micro[slot].scatter
        if weight > 0 and before[slot] < math.inf and after[slot] < math.inf:
            known = before[slot] > 1e-250
            restated = scatter * (after[slot] / before[slot]) if known else scatter + after[slot]
            micro[slot].scatter = min(restated, 1e30) if restated > 0 else 0.0
            old, new = old + weight * scatter, new + weight * micro[slot].scatter
    return new / old if old > 1e-250 else 1.0


@kernel
def age_pool(model: Model, workspace: Workspace) -> None:
    """Decay, and note what `follow_scale` needs to know of the old scale."""
    counted = model.rules.horizon_vectors < math.inf
    decay(model.pool, model.clock, model.schedule.maintained_age, counted)
    estimate_scatters(model.pool, model.features.scale, workspace.old_estimates)


@kernel
def follow_scale(model: Model, workspace: Workspace) -> None:
    pool, before, after = model.pool, workspace.old_estimates, workspace.new_estimates
    estimate_scatters(pool, model.features.scale, after)
    factor = restate_scatters(pool.micro[: pool.top], before, after)
    pool.radius = min(pool.radius * math.sqrt(factor), 1e15)


@kernel
def reindex(model: Model, workspace: Workspace) -> None:
    """Rebuild the index from the means, and choose how it is searched until the next time."""
    pool, index = model.pool, workspace.index
    pool.in_blocks = model.rules.summarises and not model.rules.compact and pool.top >= LANES
    pool.grid_density = 0.0
    forget_lag(pool)
    rebuild(index, pool, model.features.scale)


@kernel
def merge_overlapping(model: Model, workspace: Workspace) -> bool:
    """Merge leaders within one radius of each other. Stop with True when a cluster departs."""
    slot, workspace.departed.used = 0, 0
    while slot < model.pool.top and not workspace.departed.used:
        other, distance = -1, math.inf
        if model.pool.micro[slot].weight > 0:
            other, distance = nearest_to_slot(workspace.index, model.pool, slot)
        if other >= 0 and distance <= model.rules.radius**2:
            slot = min(slot, merge_slots(model, workspace, slot, other, distance))
        else:
            slot += 1
    return workspace.departed.used > 0


@kernel
def renew_costs(model: Model, workspace: Workspace, summary: Summary) -> None:
    """Bring the index up to date with the clusters, and each slot's cost with the index."""
    pool, index = model.pool, workspace.index
    for slot in range(pool.top):
        index.vacancy[slot] = 0 if pool.micro[slot].weight > 0 else np.inf
        index.outside[slot] = 0 if pool.micro[slot].cluster >= 0 else np.inf
    choose_grid(pool, index.points, summary.gaps, workspace.block.queries)
    for slot in range(pool.top if pool.grid_density else 0):
        update_codes(index, pool, slot)
    for slot in range(0 if model.rules.has_radius else pool.top):
        if pool.micro[slot].weight > 0:
            other = summary.neighbours[slot, 0]
            if model.rules.summarises and other != slot and index.vacancy[other] == 0:
                note_cost(model, slot, other, distance_to(index, slot, index.points, other))
            else:
                pair(model, index, slot)
