"""What a grouping loses: faded clusters, unproven newcomers, and the percentile cut."""

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.compiler.jit import allocating_helper, allocating_kernel
from shoal.clustering.online.clock import Clock
from shoal.clustering.online.pool import IDLE_AGE, Pool, has_room
from shoal.clustering.order_statistics import percentile
from shoal.clustering.results import NOISE
from shoal.clustering.rules import Rules

DROPPED = -2  # In place of a group, this means that the slot is to be freed.

FADED = 1 / 3  # of the peak weight, which a cluster reaches 2.2 horizons after its last vector
PROVEN = 25.0
MORE_THAN_STRAY = 2.0
GRACE = 0.25  # of the vectors in a horizon


@allocating_helper
def _review_groups(pool: Pool, rules: Rules, last: int, groups: Integers) -> None:
    """Drop the groups that have faded. Hold back light ones that have only just begun.

    A few new vectors may be the start of several clusters, or of one that is remembered.
    """
    size = pool.top + 1
    weight, peak, fresh = np.zeros(size), np.zeros(size), np.zeros(size)
    for slot in range(pool.top):
        micro, group = pool.micro[slot], groups[slot]
        weight[group] += micro.weight
        peak[group] += micro.peak_weight
        fresh[group] += micro.weight * (micro.cluster < 0 and micro.first_row >= last)
    for slot in range(pool.top):
        group = groups[slot]
        if group >= 0 and weight[group] < FADED * peak[group]:
            groups[slot] = DROPPED
        elif rules.summarises and weight[group] < min(PROVEN, 2 * fresh[group]):
            groups[slot] = NOISE


@allocating_helper
def _cut(pool: Pool, rules: Rules, clock: Clock, groups: Integers) -> None:
    """Drop idle micro-clusters, and those strictly below the percentile unless they are spared."""
    weights, size = np.zeros(pool.top), 0
    for slot in range(pool.top):
        if pool.micro[slot].weight > 0:
            weights[size], size = pool.micro[slot].weight, size + 1
    threshold = percentile(weights, size, rules.percentile)
    # Until it is full, any pool but a leader's is a plain sample, with nothing lighter than usual.
    sampling = not rules.has_radius and has_room(pool, rules, clock.vectors)
    for slot in range(pool.top):
        micro = pool.micro[slot]
        if micro.weight == 0 or groups[slot] == DROPPED:
            continue
        established = groups[slot] >= 0 or micro.weight > MORE_THAN_STRAY
        recent = clock.vectors - micro.last_row < GRACE * pool.weight
        spared = rules.protects and (established or recent or sampling)
        light = micro.weight < threshold and not spared
        if light or clock.age - micro.last_age > IDLE_AGE:
            groups[slot] = DROPPED
            pool.discarded += micro.weight * (light or micro.cluster < 0)


@allocating_kernel
def prune(pool: Pool, rules: Rules, clock: Clock, last_maintained: int, groups: Integers) -> None:
    """Change some slots' groups to NOISE or DROPPED. The pool has at least one micro-cluster."""
    _review_groups(pool, rules, last_maintained, groups)
    _cut(pool, rules, clock, groups)
