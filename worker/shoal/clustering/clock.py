"""The stream's own clock, which turns vectors and their timestamps into age, in horizons.

A step of up to `TOLERANCE` horizons is believed at once, and a late record moves nothing. A
longer jump, either way, is believed once all recent timestamps agree. So one wild timestamp
neither erases the model nor freezes its decay.
"""

import math

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.model import STAMPS, Model

TOLERANCE = 0.25
LONGEST_STEP = 30.0  # horizons; nothing outlives it, and the gain cannot overflow


@helper
def _seconds_passed(model: Model, time: float) -> float:
    status = model.status[0]
    tolerance = TOLERANCE * model.rules[0].horizon_seconds
    status.stamps[status.stamped % STAMPS] = time
    status.stamped += 1
    before: float = status.clock
    if status.stamped == 1:
        status.clock = before = time
    elif abs(time - before) <= tolerance:
        status.clock = max(before, time)
    elif status.stamped >= STAMPS:
        earliest = latest = time
        for stamp in status.stamps:
            earliest, latest = min(earliest, stamp), max(latest, stamp)
        if earliest > before:
            status.clock = earliest
            # Coming back from a spell of old timestamps passes no time a second time.
            if before < status.abandoned_clock <= earliest + tolerance:
                before = min(status.abandoned_clock, earliest)
        elif latest < before - tolerance:
            status.abandoned_clock = before
            status.clock = before = latest
    return float(status.clock - before)


@inlined
def tick(model: Model, time: float, step: float, growth: float) -> None:
    """Age the model by one vector. That is `step` horizons, and `growth` is e to that power."""
    status, rules = model.status[0], model.rules[0]
    status.gain *= growth
    status.age += step
    if not math.isnan(time):
        status.time = time
        if rules.horizon_seconds < math.inf and time != status.clock:
            step = min(_seconds_passed(model, time) / rules.horizon_seconds, LONGEST_STEP)
            status.age += step
            status.gain *= math.exp(step)
