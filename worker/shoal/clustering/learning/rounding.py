"""Undo the rounding of readings, for `adaptive`.

Integers, or a sensor with a resolution of 0.1, lie on a grid, and to a search for gaps every line
of the grid is a cluster. So a feature with five or more evenly spaced levels is learned with its
readings spread evenly over their step. The spreading depends only on the vector's number.
"""

import math

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import LANES, fma, load, store
from shoal.clustering.model import BLOCKS, Model

FEWEST_STEPS, MOST_STEPS = 4, 500  # across the range; a finer grid does no harm
OFF_GRID = 0.02  # steps

_TABLE = 4096
# Quadratic residues of a large prime: even, uncorrelated, and the same with any library.
_OFFSETS = (np.arange(1000, 1000 + _TABLE + LANES) ** 2 * 48_271 % 1_000_003) / 1_000_003 - 0.5


@helper
def _grid_step(model: Model, j: int) -> float:
    """Going by the recent extremes, which are raw readings; 0 if they are on no coarse grid."""
    span, readings = model.bounds[1, j] - model.bounds[0, j], model.extremes[:, :, j]
    for a in range(2 * BLOCKS):
        if not span < MOST_STEPS * model.steps[0, j]:
            return 0.0
        for b in range(a):
            step = abs(readings[a // 2, a % 2] - readings[b // 2, b % 2])
            if step > 0:
                model.steps[0, j] = min(model.steps[0, j], step)
    step = model.steps[0, j]
    for a in range(2 * BLOCKS):
        steps = (readings[a // 2, a % 2] - readings[model.status[0].block, 0]) / step
        if abs(steps) < MOST_STEPS and abs(steps - math.floor(steps + 0.5)) > OFF_GRID:
            return 0.0
    return float(step) if span > (FEWEST_STEPS - 0.5) * step else 0.0


@helper
def find_grids(model: Model) -> None:
    for j in range(model.rules[0].dimensions):
        model.steps[1, j] = _grid_step(model, j)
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
