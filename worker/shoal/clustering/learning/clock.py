"""The stream's own clock, which turns vectors and their timestamps into age, in horizons.

A step ahead of up to `TOLERANCE` horizons is believed at once, and a longer one when all recent
timestamps agree. Late records move nothing, until a horizon's worth of them in a row shows that the
clock itself is wrong. So wild timestamps neither erase the model nor freeze its decay.
"""

import math

from shoal.clustering.machine.compiled import helper, inlined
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
    earliest = latest = time
    if abs(time - before) > tolerance:
        for stamp in status.stamps:
            earliest, latest = min(earliest, stamp), max(latest, stamp)
    if time >= before - tolerance:
        status.patience = max(status.weight, STAMPS)
    else:
        status.patience -= 1

    if status.stamped == 1:
        status.clock = before = time
    elif status.patience <= 0:
        status.abandoned_clock = before
        status.clock = before = latest
    elif earliest > before and (time <= before + tolerance or status.stamped >= STAMPS):
        status.clock = earliest
        # Coming back from a spell of old timestamps passes no time a second time.
        if time > before + tolerance and before < status.abandoned_clock <= earliest + tolerance:
            before = min(status.abandoned_clock, earliest)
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
