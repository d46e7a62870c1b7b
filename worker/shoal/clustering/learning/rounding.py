"""Undo the rounding of readings, for `adaptive`.

Integers, or a sensor with a resolution of 0.1, lie on a grid, and to a search for gaps every line
of the grid is a cluster. So a feature with five or more evenly spaced levels is learned with its
readings spread evenly over their step. The spreading depends only on the vector's number.
"""

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    fma,
    least,
    less_bits,
    load,
    magnitude,
    splat,
    store,
    where_less,
)
from shoal.clustering.model import BLOCKS, Model

FEWEST_STEPS, MOST_STEPS = 4, 500  # across the range; a finer grid does no harm
OFF_GRID = 0.02  # steps

_TABLE = 4096
# Quadratic residues of a large prime: even, uncorrelated, and the same with any library.
_OFFSETS = (np.arange(1000, 1000 + _TABLE + LANES) ** 2 * 48_271 % 1_000_003) / 1_000_003 - 0.5


@inlined
def _coarse(model: Model, first: int) -> int:
    """Lower the least steps of sixteen features by their recent extremes, which are raw readings.

    Return a bit for each whose step is still coarse.
    """
    width, zero = len(model.query), splat(0.0)
    span, coarse = load(model.bounds, width + first) - load(model.bounds, first), 0
    for a in range(2 * BLOCKS):
        before = smallest = load(model.steps, first)
        widest = splat(float(MOST_STEPS)) * before
        coarse = less_bits(span, widest)
        if not coarse:
            break
        for b in range(a):
            step = load(model.extremes, a * width + first) - load(model.extremes, b * width + first)
            smallest = least(where_less(zero, magnitude(step), magnitude(step), before), smallest)
        store(
            model.steps,
            first,
            where_less(span, widest, smallest, before),
        )
    return coarse


@inlined
def _is_on_grid(model: Model, j: int) -> bool:
    step, readings = model.steps[0, j], model.extremes[:, :, j]
    if not model.bounds[1, j] - model.bounds[0, j] > (FEWEST_STEPS - 0.5) * step:
        return False
    for a in range(2 * BLOCKS):
        steps = (readings[a // 2, a % 2] - readings[model.status[0].block, 0]) / step
        if abs(steps) < MOST_STEPS and abs(steps - np.floor(steps + 0.5)) > OFF_GRID:
            return False
    return True


@helper
def find_grids(model: Model) -> None:
    for first in range(0, len(model.query), LANES):
        coarse = _coarse(model, first)
        for j in range(first, min(first + LANES, model.rules[0].dimensions)):
            on_grid = coarse >> (j - first) & 1 and _is_on_grid(model, j)
            model.steps[1, j] = model.steps[0, j] if on_grid else 0.0
            model.status[0].rounded |= model.steps[1, j] > 0


@inlined
def unround(model: Model, number: int) -> None:
    """Move `model.vector`, the stream's vector of that number, by up to half a step."""
    if model.status[0].rounded:
        width, start = len(model.query), number * 2_654_435_761 >> 16
        for j in range(0, width, LANES):
            offsets = load(_OFFSETS, (start + j) & (_TABLE - 1))
            store(
                model.vector, j, fma(offsets, load(model.steps, width + j), load(model.vector, j))
            )
