"""When maintenance runs: often at first, then four times a horizon, and sooner on a surprise."""

import math

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.model import Model

LONGEST_AGE = 0.25  # horizons
LONGEST_INTERVAL = 10  # vectors per slot, so that a large pool spends no greater a share on it
SHORTEST_INTERVAL = 100  # vectors, once the warm-up is over
SURPRISES = 10
HABIT = 2000  # vectors that it takes for a share of noise to become the usual one


@helper
def schedule_next(model: Model) -> None:
    status = model.status[0]
    interval = status.vectors - status.maintained
    status.surprise_rate += (status.surprises - status.surprise_rate * interval) / (
        interval + HABIT
    )
    status.surprises, status.maintained, status.maintained_age = 0, status.vectors, status.age
    longest = LONGEST_INTERVAL * max(model.rules[0].capacity, 256)
    # A long horizon's clusters move slowly, so while none changes they are left twice as long.
    patience = 2 if status.calm and status.weight > 2 * longest else 1
    status.due = status.vectors + min(1 + status.vectors // 4, patience * longest)
    status.due_age = status.age + patience * LONGEST_AGE


@inlined
def count_surprise(model: Model) -> None:
    """Far more vectors without a cluster than usual bring the next maintenance forward."""
    status = model.status[0]
    status.surprises += 1
    usual = status.surprise_rate * (status.vectors - status.maintained)
    if status.surprises > SURPRISES + usual + 4 * math.sqrt(usual):
        status.due = min(status.due, status.maintained + SHORTEST_INTERVAL)


@inlined
def is_due(model: Model) -> bool:
    status = model.status[0]
    return bool(status.vectors >= status.due or status.age >= status.due_age)
