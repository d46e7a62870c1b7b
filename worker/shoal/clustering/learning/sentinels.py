"""Keep a code for "no reading", such as -9999, out of its feature's range.

When it is frequent, the median block holds it, and it would flatten the feature. Only customary
codes count: by their place alone, a flag's 1 or a sensor's "off" would pass for one too.
"""

import math

import numpy as np

from shoal.clustering.machine.compiled import helper
from shoal.clustering.model import BLOCKS, Model

OTHERS = 0.2  # the other readings take up at most this share of the range, at its far end
BETWEEN = 0.02  # the share of the weight that may lie elsewhere
AT = 0.01  # of the range: a mean this near to the code is made of it

_INTEGER_LIMITS = np.array([2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1], np.float64)
_HUGE = 1e20


@helper
def _is_customary(value: float) -> bool:
    """All nines before the point, the limit of an integer type, or huge."""
    size = abs(value)
    if size < 99 or size >= _HUGE:
        return _HUGE <= size < math.inf
    for limit in _INTEGER_LIMITS:
        if size == limit:
            return True
    nines = 99.0
    while nines + 1 <= size:
        nines = 10 * nines + 9
    return nines <= size


@helper
def _recurs(model: Model, j: int, side: int) -> bool:
    blocks = 0
    for block in range(BLOCKS):
        blocks += model.extremes[block, side, j] == model.inner[side, j]
    return 2 * blocks >= BLOCKS


@helper
def _extent_of_others(model: Model, j: int, code: float, far_end: float) -> float:
    """As a share of the way to the code. 0 unless they are the majority, and far from it."""
    others = between = extent = 0.0
    for slot in range(model.status[0].top):
        weight, way = model.micro[slot].weight, (model.mean[slot, j] - far_end) / (code - far_end)
        if weight > 0 and way < OTHERS:
            others, extent = others + weight, max(extent, way)
        elif way < 1 - AT:
            between += weight
    whole = model.status[0].weight
    return extent if others > whole / 2 and between < BETWEEN * whole else 0.0


@helper
def set_sentinel_aside(model: Model, j: int, side: int) -> None:
    """If a feature's usual low or high is a code, put the edge of its other readings there."""
    code, far_end = model.inner[side, j], model.inner[1 - side, j]
    if code != far_end and _is_customary(code) and _recurs(model, j, side):
        extent = _extent_of_others(model, j, code, far_end)
        if extent > 0:
            model.inner[side, j] = far_end + extent * (code - far_end)
            # A range that took the code in before it was known would never let go of it.
            if extent < OTHERS / 2 * (model.bounds[side, j] - far_end) / (code - far_end):
                model.bounds[side, j] = model.inner[side, j]
