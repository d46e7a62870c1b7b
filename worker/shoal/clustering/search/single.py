"""The search for one query at a time.

Sixteen micro-clusters are measured at once, from tiles that are stored feature by feature. For
wide vectors the tiles hold only the first features. They give a lower bound, and only the means
that it cannot rule out are measured in full. Ties go to the lowest slot.
"""

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANE_NUMBERS,
    LANES,
    TAG_BITS,
    first_bit,
    fma,
    least,
    less_bits,
    load,
    load_one,
    lowest,
    registers,
    splat,
    store,
    total,
    totals,
    where_less,
)
from shoal.clustering.model import NARROW, TILE, Model, Singles
from shoal.clustering.search.index import copy_row, differences, distance_to

_NO_PENALTY = np.zeros_like(TAG_BITS)


@inlined
def _measure_tiles(model: Model, into: Singles, features: int) -> None:
    tiles, count = model.tiles, model.rules[0].tiled
    for first in range(0, model.status[0].top, TILE):
        a = b = c = d = splat(np.float32(0))
        for j in range(features):
            value, at = load_one(model.query, j), first * count + j * TILE
            p, q = load(tiles, at) - value, load(tiles, at + LANES) - value
            r, s = load(tiles, at + 2 * LANES) - value, load(tiles, at + 3 * LANES) - value
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        store(into, first, a)
        store(into, first + LANES, b)
        store(into, first + 2 * LANES, c)
        store(into, first + 3 * LANES, d)


@inlined
def _measure_four(model: Model, at: int) -> None:
    """Four candidates in full, whose sums do not wait for each other."""
    width, squares = len(model.query), registers(4)
    for k in range(4):
        store(squares, k * LANES, splat(np.float32(0)))
    for j in range(0, width, LANES):
        for k in range(4):
            start = model.candidates[np.uint64(at + k)] * width
            step = load(model.points, start + j) - load(model.query, j)
            store(squares, k * LANES, fma(step, step, load(squares, k * LANES)))
    for k in range(4):
        model.distances[np.uint64(at + k)] = total(load(squares, k * LANES))


@inlined
def smallest(values: Singles, penalty: Singles, top: int) -> tuple[int, float]:
    """The first position below `top` with the least `value + penalty`; -1 if all are infinite."""
    best, where = splat(np.float32(np.inf)), splat(np.float32(0))
    position = load(LANE_NUMBERS, 0)
    for first in range(0, top, LANES):
        value = load(values, first) + load(penalty, first)
        where = where_less(value, best, position, where)
        best = least(value, best)
        position = position + splat(np.float32(LANES))
    found = lowest(best)
    if top <= LANES:
        slot = int(first_bit(~less_bits(splat(found), best)))
    else:
        slot = int(lowest(where_less(splat(found), best, splat(np.float32(np.inf)), where)))
    return (slot if found < np.inf else -1), np.float64(found)


@inlined
def _nearest_candidate(model: Model, penalty: Singles) -> tuple[int, float]:
    """Measure the slot with the lowest bound, then all whose bounds do not exceed its distance."""
    top, candidates, count = model.status[0].top, model.candidates, 0
    _measure_tiles(model, model.bound, model.cursor[0].prefix)
    seed = smallest(model.bound, penalty, top)[0]
    if seed < 0:
        return seed, np.inf
    square = distance_to(model, seed, model.query, 0)
    limit = splat(np.float32(1.001 * square + 1e-37))  # the sums round differently
    model.bound[seed] = np.inf
    for first in range(0, top, TILE):
        bits = 0
        for part in range(0, TILE, LANES):
            bounds = load(model.bound, first + part) + load(penalty, first + part)
            bits |= less_bits(bounds, limit) << part
        while bits:
            candidates[np.uint64(count)] = first + first_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    model.cursor[0].measured += count
    if count == 0:
        return seed, square
    candidates[count] = candidates[count + 1] = candidates[count + 2] = seed
    for at in range(0, count, 4):
        _measure_four(model, at)
    store(model.distances, count, splat(np.float32(np.inf)))
    at, found = smallest(model.distances, _NO_PENALTY, count)
    slot = candidates[at]
    return (slot, found) if found < square or (found == square and slot < seed) else (seed, square)


@inlined
def nearest(model: Model, penalty: Singles) -> tuple[int, float]:
    """The slot nearest to the query among those that `penalty` does not hide, and its distance."""
    if model.status[0].in_blocks:  # the tiles are not kept up
        parts = registers(LANES)
        for first in range(0, model.status[0].top, LANES):
            for k in range(LANES):
                store(parts, k * LANES, differences(model, model.points, first + k, model.query, 0))
            store(model.distances, first, totals(parts))
    elif len(model.query) > NARROW:
        return _nearest_candidate(model, penalty)
    else:
        _measure_tiles(model, model.distances, model.rules[0].tiled)
    return smallest(model.distances, penalty, model.status[0].top)


@helper
def nearest_to_slot(model: Model, slot: int) -> tuple[int, float]:
    copy_row(model, model.points, slot, model.query, 0)
    model.vacancy[slot] = np.inf
    found = nearest(model, model.vacancy)
    model.vacancy[slot] = 0
    return found


@helper
def _candidates(model: Model, prefix: int) -> float:
    """How many slots that many features fail to rule out, in the searches from a few slots."""
    status, cursor, searches = model.status[0], model.cursor[0], 0
    cursor.prefix, cursor.measured = prefix, 0
    for slot in range(0, status.top, 1 + status.top // 8):
        if model.vacancy[slot] == 0:
            nearest_to_slot(model, slot)
            searches += 1
    return float(cursor.measured / max(searches, 1))


@helper
def tune_bounds(model: Model) -> bool:
    """Whether the tiles rule out most of the pool. If so, use as few of their features as pays."""
    status, prefix = model.status[0], model.rules[0].tiled
    candidates = _candidates(model, prefix)
    if candidates > 8 + status.used // 4:
        return False
    while prefix >= LANES:
        more = _candidates(model, prefix // 2)
        if (more - candidates) * len(model.query) >= prefix // 2 * status.top:
            break
        prefix, candidates = prefix // 2, more
    model.cursor[0].prefix = prefix
    return True
