"""Nearest-neighbour search over the micro-clusters' means, in scaled float32 coordinates.

Narrow vectors are stored feature-major in tiles, so that one lane serves one micro-cluster. Wide
ones are stored row by row. Distances here are squared, and ties go to the lowest slot.
"""

import numpy as np

from shoal.clustering.compiled import helper, inlined, kernel
from shoal.clustering.lanes import (
    LANES,
    fma,
    greatest,
    least,
    load,
    load_one,
    lowest,
    narrow,
    splat,
    store,
    total,
    where_less,
)
from shoal.clustering.model import NARROW, TILE, Floats, Model, Singles

FARTHEST = 1e12  # scaled coordinates stop here, so that squared distances stay finite

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@inlined
def aim(model: Model, source: Floats, start: int) -> None:
    """Make the row of `source` that begins at `start` the query."""
    for j in range(0, len(model.query), LANES):
        scaled = (load(source, start + j) - load(model.origin, j)) * load(model.stretch, j)
        store(model.query, j, narrow(least(greatest(scaled, splat(-FARTHEST)), splat(FARTHEST))))


@inlined
def aim_at_slot(model: Model, slot: int) -> None:
    aim(model, model.mean, slot * len(model.query))


@inlined
def publish(model: Model, slot: int) -> None:
    """Bring the index up to date with a slot's mean, which is left as the query."""
    aim_at_slot(model, slot)
    dimensions, width = model.rules[0].dimensions, len(model.query)
    for j in range(0, width, LANES):
        store(model.points, slot * width + j, load(model.query, j))
    if dimensions <= NARROW:
        column = (slot // TILE) * TILE * dimensions + slot % TILE
        for j in range(dimensions):
            model.tiles[np.uint64(column + j * TILE)] = model.query[j]


@kernel
def rebuild_index(model: Model) -> None:
    for slot in range(model.status[0].top):
        used = model.micro[slot].weight > 0
        model.vacancy[slot] = 0 if used else np.inf
        model.outside[slot] = 0 if used and model.micro[slot].cluster >= 0 else np.inf
        if used:
            publish(model, slot)


@inlined
def _measure_tiles(model: Model, top: int) -> None:
    dimensions, index = model.rules[0].dimensions, model.tiles
    for first in range(0, top, TILE):
        a = b = c = d = splat(np.float32(0))
        for j in range(dimensions):
            value, at = load_one(model.query, j), first * dimensions + j * TILE
            p, q = load(index, at) - value, load(index, at + LANES) - value
            r, s = load(index, at + 2 * LANES) - value, load(index, at + 3 * LANES) - value
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        store(model.distances, first, a)
        store(model.distances, first + LANES, b)
        store(model.distances, first + 2 * LANES, c)
        store(model.distances, first + 3 * LANES, d)


@inlined
def _measure_rows(model: Model, top: int) -> None:
    width, index = len(model.query), model.points
    for first in range(0, top, 4):
        a = b = c = d = splat(np.float32(0))
        for j in range(0, width, LANES):
            value, at = load(model.query, j), first * width + j
            p, q = load(index, at) - value, load(index, at + width) - value
            r, s = load(index, at + 2 * width) - value, load(index, at + 3 * width) - value
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        model.distances[first], model.distances[first + 1] = total(a), total(b)
        model.distances[first + 2], model.distances[first + 3] = total(c), total(d)


@inlined
def measure(model: Model) -> None:
    """Fill `model.distances` with the query's distance to every slot, used or not."""
    if model.rules[0].dimensions <= NARROW:
        _measure_tiles(model, model.status[0].top)
    else:
        _measure_rows(model, model.status[0].top)


@inlined
def smallest(values: Singles, penalty: Singles, top: int) -> tuple[int, float]:
    """The first position below `top` with the least `value + penalty`, or -1 if all are infinite."""
    best, where = splat(np.float32(np.inf)), splat(np.float32(0))
    position = load(_LANE_NUMBERS, 0)
    for first in range(0, top, LANES):
        value = load(values, first) + load(penalty, first)
        where = where_less(value, best, position, where)
        best = least(value, best)
        position = position + splat(np.float32(LANES))
    found = lowest(best)
    slot = np.int64(lowest(where_less(splat(found), best, splat(np.float32(np.inf)), where)))
    return (slot if found < np.inf else -1), np.float64(found)  # type: ignore[return-value]


@inlined
def nearest(model: Model, penalty: Singles) -> tuple[int, float]:
    """After `measure`, the nearest slot that `penalty` does not hide, and its distance."""
    return smallest(model.distances, penalty, model.status[0].top)


@helper
def measure_slot(model: Model, slot: int) -> None:
    """`measure` from a slot's mean, leaving the slot itself out."""
    for j in range(0, len(model.query), LANES):
        store(model.query, j, load(model.points, slot * len(model.query) + j))
    measure(model)
    model.distances[slot] = np.inf


@inlined
def nearest_to_slot(model: Model, slot: int) -> tuple[int, float]:
    measure_slot(model, slot)
    return nearest(model, model.vacancy)


@inlined
def distance_between(model: Model, first: int, second: int) -> float:
    width, squares = len(model.query), splat(np.float32(0))
    for j in range(0, width, LANES):
        step = load(model.points, first * width + j) - load(model.points, second * width + j)
        squares = fma(step, step, squares)
    return np.float64(total(squares))
