"""The means as the searches see them: as points row by row, and in tiles feature by feature."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.machine.compiled import inlined, kernel
from shoal.clustering.machine.lanes import (
    LANES,
    fma,
    greatest,
    least,
    load,
    narrow,
    splat,
    store,
    total,
)
from shoal.clustering.model import TILE, Floats, Model, Singles

FARTHEST = 1e12  # scaled coordinates stop here, so that squared distances stay finite
_EDGE = np.float32(FARTHEST)


@inlined
def copy_row(model: Model, source: NDArray[Any], row: int, target: NDArray[Any], to: int) -> None:
    width = len(model.query)
    for j in range(0, width, LANES):
        store(target, to * width + j, load(source, row * width + j))


@inlined
def _scale(model: Model, source: Floats, start: int, target: Singles, at: int) -> None:
    for j in range(0, len(model.query), LANES):
        scaled = (load(source, start + j) - load(model.origin, j)) * load(model.stretch, j)
        store(target, at + j, least(greatest(narrow(scaled), splat(-_EDGE)), splat(_EDGE)))


@inlined
def aim(model: Model, target: Singles, row: int) -> None:
    """Make `model.vector` a query, in that row of `target`."""
    _scale(model, model.vector, 0, target, row * len(model.query))


@inlined
def place(model: Model, slot: int) -> None:
    """Bring a slot's point up to date with its mean."""
    start = slot * len(model.query)
    _scale(model, model.mean, start, model.points, start)


@inlined
def publish(model: Model, slot: int) -> None:
    """As `place`, and also into the tiles, if they are in use."""
    place(model, slot)
    if not model.status[0].in_blocks:
        count, at = model.rules[0].tiled, np.uint64(slot)
        at += at // np.uint64(TILE) * np.uint64(TILE * (count - 1))
        source = np.uint64(slot * len(model.query))
        for j in range(np.uint64(count)):
            model.tiles[at + j * np.uint64(TILE)] = model.points[source + j]


@kernel
def rebuild_index(model: Model) -> None:
    model.cursor[0].staged = False
    for lane in range(LANES):
        model.status[0].behind[lane] = -1
    for slot in range(model.status[0].top):
        used = model.micro[slot].weight > 0
        model.vacancy[slot] = 0 if used else np.inf
        model.outside[slot] = 0 if used and model.micro[slot].cluster >= 0 else np.inf
        publish(model, slot)


@inlined
def differences(model: Model, points: Singles, slot: int, rows: Singles, row: int) -> Any:
    """Lanes whose total is the distance between a point and a row."""
    width, squares = len(model.query), splat(np.float32(0))
    for j in range(0, width, LANES):
        step = load(points, slot * width + j) - load(rows, row * width + j)
        squares = fma(step, step, squares)
    return squares


@inlined
def distance_to(model: Model, slot: int, rows: Singles, row: int) -> float:
    return np.float64(total(differences(model, model.points, slot, rows, row)))


@inlined
def distance_between(model: Model, first: int, second: int) -> float:
    return distance_to(model, first, model.points, second)
