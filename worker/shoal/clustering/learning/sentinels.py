"""Keep a code for "no reading", such as -9999, out of its feature's range.

When it is frequent, the median block holds it, and it would flatten the feature. It is known by
recurring exactly, in a minority of the vectors, with next to nothing between it and the others.
"""

from typing import Any

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    greatest,
    less_bits,
    load,
    magnitude,
    splat,
    store,
    where_less,
)
from shoal.clustering.model import BLOCKS, Model

OTHERS = 0.2  # the other readings take up at most this share of the range, at its far end
BETWEEN = 0.02  # the share of the weight that may lie elsewhere
AT = 0.01  # of the range: a mean this near to the code is made of it


@inlined
def _recurs(model: Model, at: int) -> Any:
    """For sixteen of the usual extremes: 1 where half the blocks have that very value, else 0."""
    usual, zero, one = load(model.inner, at), splat(0.0), splat(1.0)
    count = zero
    for block in range(BLOCKS):
        apart = magnitude(load(model.extremes, block * 2 * len(model.query) + at) - usual)
        count = count + where_less(apart, splat(5e-324), one, zero)
    return where_less(count, splat(BLOCKS / 2), zero, one)


@helper
def _set_aside(model: Model, side: int, first: int) -> None:
    width, zero, outwards = len(model.query), splat(0.0), splat(2.0 * side - 1)
    at = side * width + first
    code, far_end = load(model.inner, at), load(model.inner, (1 - side) * width + first)
    span = outwards * (code - far_end) * _recurs(model, at)
    if not less_bits(zero, span):
        return
    others = between = extent = zero
    for slot in range(model.status[0].top):
        weight = splat(model.micro[slot].weight)
        out = outwards * (load(model.mean, slot * width + first) - far_end)
        near = where_less(out, splat(OTHERS) * span, weight, zero)
        others = others + near
        between = between + where_less(out, splat(1 - AT) * span, weight - near, zero)
        extent = greatest(where_less(zero, near, out, zero), extent)
    whole = splat(model.status[0].weight)
    extent = where_less(splat(0.5) * whole, others, extent, zero)
    extent = where_less(between, splat(BETWEEN) * whole, extent, zero)
    extent = where_less(splat(1e-9) * span, extent, where_less(zero, span, extent, zero), zero)
    edge, remembered = far_end + outwards * extent, load(model.bounds, at)
    store(model.inner, at, where_less(zero, extent, edge, code))
    # A range that took the code in before it was known would never let go of it.
    stale = where_less(extent, splat(OTHERS / 2) * outwards * (remembered - far_end), extent, zero)
    store(model.bounds, at, where_less(zero, stale, edge, remembered))


@helper
def set_sentinels_aside(model: Model) -> None:
    """Where a usual extreme in `model.inner` is a code, put the edge of the others in its place."""
    for side in range(2):
        for first in range(0, len(model.query), LANES):
            _set_aside(model, side, first)
