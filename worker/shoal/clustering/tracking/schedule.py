"""When maintenance runs: often at first, then a few times a horizon, and sooner on a surprise."""

import math

from shoal.clustering.compiler.jit import inlined, kernel
from shoal.clustering.compiler.structs import struct
from shoal.clustering.online.clock import Clock
from shoal.clustering.online.pool import RECENT

LONGEST_AGE = 0.25  # horizons
LONGEST_INTERVAL = 10  # vectors per slot, so that a large pool spends no greater a share on it
LONG_HORIZON = 5120.0  # vectors
SHORTEST_INTERVAL = 100  # vectors, once the warm-up is over
SURPRISES = 10
HABIT = 2000  # vectors that it takes for a share of noise to become the usual one


@struct
class Schedule:
    """A surprise is a vector without a cluster, or an embedding that meets unfamiliar ones."""

    due: int = 1  # the vector count that brings the next maintenance
    due_age: float = 0.0  # or the age that does
    maintained: int = 0
    maintained_age: float = 0.0
    surprises: int = 0  # since then
    surprise_rate: float = 0.0


@kernel
def schedule_next(
    schedule: Schedule, clock: Clock, capacity: int, weight: float, calm: bool
) -> None:
    """`calm` says that this maintenance has changed no cluster."""
    interval = clock.vectors - schedule.maintained
    excess = schedule.surprises - schedule.surprise_rate * interval
    schedule.surprise_rate += excess / (interval + HABIT)
    schedule.surprises, schedule.maintained, schedule.maintained_age = 0, clock.vectors, clock.age
    longest = LONGEST_INTERVAL * max(capacity, 256)
    # A long horizon's clusters move slowly, so while none changes they are left for longer.
    patience = 2 if calm and weight > LONG_HORIZON else 1
    longest = max(patience * longest, int(weight * LONGEST_AGE) * calm)
    interval = min(1 + clock.vectors // 4, longest)
    if weight > RECENT and 0 < clock.age < LONGEST_AGE:  # A fast stream has only just begun.
        interval = max(interval, int(weight if calm else weight / 2))
    schedule.due = clock.vectors + interval
    schedule.due_age = clock.age + patience * LONGEST_AGE


@inlined
def count_surprise(schedule: Schedule, vectors: int, count: int) -> None:
    """Far more surprises than usual bring the next maintenance forward."""
    schedule.surprises += count
    usual = schedule.surprise_rate * (vectors - schedule.maintained)
    if schedule.surprises > SURPRISES + usual + 4 * math.sqrt(usual):
        schedule.due = min(schedule.due, schedule.maintained + SHORTEST_INTERVAL)


@inlined
def is_due(schedule: Schedule, clock: Clock) -> bool:
    return clock.vectors >= schedule.due or clock.age >= schedule.due_age
