"""The stream's own clock, which turns vectors and their timestamps into age, in horizons.

A step ahead of up to `TOLERANCE` horizons is believed at once, and a longer one when all recent
timestamps agree. Late records move nothing, until a horizon's worth of them in a row shows that the
clock itself is wrong. So wild timestamps neither erase the model nor freeze its decay.
"""

import math

import numpy as np

from shoal.clustering.arrays import Floats
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.rules import Rules

TOLERANCE = 0.25
LONGEST_STEP = 30.0  # horizons; nothing outlives it, and the gain cannot overflow
STAMPS = 8  # recent timestamps that must agree on a jump
MOST_SPARE = 0.25  # horizons; so little is forgotten in a burst after a silence or a wrong time


@struct
class Clock:
    """Weights are inflated instead of decayed: a new vector weighs `gain`, which grows with age."""

    vectors: int = 0
    age: float = 0.0
    gain: float = 1.0
    time: float = 0.0  # of the latest vector, as given
    trusted_time: float = -math.inf  # the time that decay follows
    abandoned_time: float = -math.inf  # what that was before it was last set back
    patience: float = 0.0  # how many more late records in a row it takes to set it back
    stamps: Floats
    stamped: int = 0
    # Under a horizon of both vectors and time:
    spare_age: float = 0.0  # the time that has passed, in horizons, and has not yet aged the model
    standstill: int = 0  # vectors since time last passed
    longest_standstill: int = 0
    # A group's examples are known by their rows in the whole stream.
    skipped: int = 0  # the rows before this vector that were not the group's
    rows_per_vector: float = 1.0  # lately


def new_clock() -> Clock:
    return Clock(stamps=np.zeros(STAMPS))


@helper
def _seconds_passed(clock: Clock, time: float, tolerance: float, weight: float) -> float:
    clock.stamps[clock.stamped % STAMPS] = time
    clock.stamped += 1
    before = clock.trusted_time
    earliest = latest = time
    if abs(time - before) > tolerance:
        for k in range(STAMPS):
            earliest, latest = min(earliest, clock.stamps[k]), max(latest, clock.stamps[k])
    if time >= before - tolerance:
        clock.patience = max(weight, STAMPS)
    else:
        clock.patience -= 1

    if clock.stamped == 1:
        clock.trusted_time = before = time
    elif clock.patience <= 0:
        clock.abandoned_time = before
        clock.trusted_time = before = latest
    elif earliest > before and (time <= before + tolerance or clock.stamped >= STAMPS):
        clock.trusted_time = earliest
        # Coming back from a spell of old timestamps passes no time a second time.
        if time > before + tolerance and before < clock.abandoned_time <= earliest + tolerance:
            before = min(clock.abandoned_time, earliest)
    return clock.trusted_time - before


@inlined
def _follow_time(clock: Clock, time: float, horizon_seconds: float, weight: float) -> float:
    """Take a vector's timestamp, or NaN, and return how many horizons have passed."""
    if math.isnan(time):
        return 0.0
    clock.time = time
    if horizon_seconds == math.inf or time == clock.trusted_time:
        return 0.0
    seconds = _seconds_passed(clock, time, TOLERANCE * horizon_seconds, weight)
    return min(seconds / horizon_seconds, LONGEST_STEP)


@inlined
def _slower_pace(clock: Clock, horizon_vectors: float, passed: float) -> float:
    """A vector ages the model by its count, as far as the time that has passed allows."""
    if passed > 0:
        clock.longest_standstill = max(clock.longest_standstill, clock.standstill)
        clock.standstill, clock.spare_age = 0, min(clock.spare_age + passed, MOST_SPARE)
    clock.standstill += 1
    step = 1 / horizon_vectors
    if clock.standstill <= horizon_vectors + 2 * clock.longest_standstill:  # or else time is stuck
        step = min(step, clock.spare_age)
    clock.spare_age = max(clock.spare_age - step, 0.0)
    return step


@helper
def _growth(step: float) -> float:
    """Apart from `tick`, or the compiler would work it out for every vector."""
    return math.exp(step)


@inlined
def tick(clock: Clock, rules: Rules, time: float, growth: float, weight: float) -> None:
    """Age by one vector. `growth` is the gain of a vector's count, and `weight` the pool's."""
    patience = min(weight, TOLERANCE * rules.horizon_vectors)
    step = passed = _follow_time(clock, time, rules.horizon_seconds, patience)
    if rules.horizon_seconds == math.inf:
        step = 1 / rules.horizon_vectors
    elif rules.horizon_vectors < math.inf:
        step = _slower_pace(clock, rules.horizon_vectors, passed)
    if step > 0:
        clock.age += step
        clock.gain *= growth if step == 1 / rules.horizon_vectors else _growth(step)
