"""Nearest-neighbour search over the micro-clusters' means, in scaled float32 coordinates.

Sixteen micro-clusters are measured at once, from tiles that are stored feature by feature. For
narrow vectors the tiles hold the means. For wide ones they hold a sketch, which gives lower
bounds, and only the means that a bound cannot rule out are measured. The answer is the same
either way. Distances here are squared, and ties go to the lowest slot.
"""

import math

import numpy as np

from shoal.clustering.compiled import helper, inlined, kernel
from shoal.clustering.lanes import (
    LANES,
    first_bit,
    fma,
    greatest,
    least,
    less_bits,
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
from shoal.clustering.sketch import choose_basis, sketch_query

FARTHEST = 1e12  # scaled coordinates stop here, so that squared distances stay finite

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)


@inlined
def is_wide(model: Model) -> bool:
    return len(model.query) > NARROW


@inlined
def aim(model: Model, source: Floats, start: int) -> None:
    """Make the row of `source` that begins at `start` the query."""
    for j in range(0, len(model.query), LANES):
        scaled = (load(source, start + j) - load(model.origin, j)) * load(model.stretch, j)
        store(model.query, j, narrow(least(greatest(scaled, splat(-FARTHEST)), splat(FARTHEST))))


@inlined
def _aim_at(model: Model, slot: int) -> None:
    for j in range(0, len(model.query), LANES):
        store(model.query, j, load(model.points, slot * len(model.query) + j))


@inlined
def _fill_column(model: Model, slot: int, values: Singles, count: int) -> None:
    column = np.uint64(slot) // np.uint64(TILE) * np.uint64(TILE * (count - 1)) + np.uint64(slot)
    for j in range(count):
        model.tiles[column + np.uint64(j * TILE)] = values[j]


@inlined
def publish(model: Model, slot: int) -> None:
    """Bring the index up to date with a slot's mean."""
    width = len(model.query)
    aim(model, model.mean, slot * width)
    for j in range(0, width, LANES):
        store(model.points, slot * width + j, load(model.query, j))
    if is_wide(model):
        sketch_query(model)
        _fill_column(model, slot, model.sketch, LANES)
    else:
        _fill_column(model, slot, model.query, model.rules[0].dimensions)


@kernel
def rebuild_index(model: Model) -> None:
    top = model.status[0].top
    for slot in range(top):
        used = model.micro[slot].weight > 0
        model.vacancy[slot] = 0 if used else np.inf
        model.outside[slot] = 0 if used and model.micro[slot].cluster >= 0 else np.inf
        aim(model, model.mean, slot * len(model.query))
        for j in range(0, len(model.query), LANES):
            store(model.points, slot * len(model.query) + j, load(model.query, j))
    if is_wide(model):
        choose_basis(model)
    for slot in range(top):
        if model.vacancy[slot] == 0:
            publish(model, slot)


@inlined
def _measure_tiles(model: Model, query: Singles, count: int, into: Singles) -> None:
    tiles = model.tiles
    for first in range(0, model.status[0].top, TILE):
        a = b = c = d = splat(np.float32(0))
        for j in range(count):
            value, at = load_one(query, j), first * count + j * TILE
            p, q = load(tiles, at) - value, load(tiles, at + LANES) - value
            r, s = load(tiles, at + 2 * LANES) - value, load(tiles, at + 3 * LANES) - value
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        store(into, first, a)
        store(into, first + LANES, b)
        store(into, first + 2 * LANES, c)
        store(into, first + 3 * LANES, d)


@inlined
def _measure_rows(model: Model, w: int, x: int, y: int, z: int) -> None:
    """Four slots in full, whose sums do not wait for each other."""
    width, points = len(model.query), model.points
    a = b = c = d = splat(np.float32(0))
    for j in range(0, width, LANES):
        value = load(model.query, j)
        p, q = load(points, w * width + j) - value, load(points, x * width + j) - value
        r, s = load(points, y * width + j) - value, load(points, z * width + j) - value
        a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
    model.distances[w], model.distances[x] = total(a), total(b)
    model.distances[y], model.distances[z] = total(c), total(d)
    model.bound[w] = model.bound[x] = model.bound[y] = model.bound[z] = np.inf


@inlined
def smallest(values: Singles, penalty: Singles, top: int) -> tuple[int, float]:
    """The first position below `top` with the least `value + penalty`; -1 if all are infinite."""
    best, where = splat(np.float32(np.inf)), splat(np.float32(0))
    position = load(_LANE_NUMBERS, 0)
    for first in range(0, top, LANES):
        value = load(values, first) + load(penalty, first)
        where = where_less(value, best, position, where)
        best = least(value, best)
        position = position + splat(np.float32(LANES))
    found = lowest(best)
    slot = int(lowest(where_less(splat(found), best, splat(np.float32(np.inf)), where)))
    return (slot if found < np.inf else -1), np.float64(found)


@inlined
def _refine(model: Model, penalty: Singles) -> None:
    """Measure in full every slot that could be the nearest. A measured slot's bound is infinite."""
    top, queue = model.status[0].top, model.queue
    seed = smallest(model.bound, penalty, top)[0]
    if seed < 0:
        return
    _measure_rows(model, seed, seed, seed, seed)
    best = smallest(model.distances, penalty, top)[1]
    limit, count = splat(np.float32((1.001 * math.sqrt(best) + model.sketch[LANES]) ** 2)), 0
    for first in range(0, top, LANES):
        bits = less_bits(load(model.bound, first) + load(penalty, first), limit)
        while bits:
            queue[count], count, bits = first + first_bit(bits), count + 1, bits & (bits - 1)
    queue[count] = queue[count + 1] = queue[count + 2] = seed
    for k in range(0, count, 4):
        _measure_rows(model, queue[k], queue[k + 1], queue[k + 2], queue[k + 3])


@inlined
def begin_search(model: Model) -> None:
    if is_wide(model):
        sketch_query(model)
        _measure_tiles(model, model.sketch, LANES, model.bound)
        for first in range(0, model.status[0].top, LANES):
            store(model.distances, first, splat(np.float32(np.inf)))
    else:
        _measure_tiles(model, model.query, model.rules[0].dimensions, model.distances)


@inlined
def nearest(model: Model, penalty: Singles) -> tuple[int, float]:
    """After `begin_search`, the nearest slot that `penalty` does not hide, and its distance."""
    if is_wide(model):
        _refine(model, penalty)
    return smallest(model.distances, penalty, model.status[0].top)


@helper
def nearest_to_slot(model: Model, slot: int) -> tuple[int, float]:
    _aim_at(model, slot)
    begin_search(model)
    model.distances[slot] = model.bound[slot] = np.inf
    return nearest(model, model.vacancy)


@inlined
def measure_all_from(model: Model, slot: int) -> None:
    """Fill `model.distances` for every other slot, used or not."""
    _aim_at(model, slot)
    if is_wide(model):
        for first in range(0, model.status[0].top, 4):
            _measure_rows(model, first, first + 1, first + 2, first + 3)
    else:
        _measure_tiles(model, model.query, model.rules[0].dimensions, model.distances)
    model.distances[slot] = np.inf


@inlined
def distance_between(model: Model, first: int, second: int) -> float:
    width, squares = len(model.query), splat(np.float32(0))
    for j in range(0, width, LANES):
        step = load(model.points, first * width + j) - load(model.points, second * width + j)
        squares = fma(step, step, squares)
    return np.float64(total(squares))
