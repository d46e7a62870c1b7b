"""The search for one query at a time.

Sixteen micro-clusters are measured at once, from tiles that are stored feature by feature. For
wide vectors the tiles hold only the first features. They give a lower bound, and only the means
that it cannot rule out are measured in full. Ties go to the lowest slot.
"""

import numpy as np

from shoal.clustering.arrays import LANES, Singles
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.search.index import (
    NARROW,
    TILE,
    Index,
    code_place,
    differences,
    distance_to,
)
from shoal.clustering.online.search.quantised import quantise
from shoal.clustering.online.simd.lanes import (
    LANE_NUMBERS,
    TAG_BITS,
    add_products,
    as_number,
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
from shoal.clustering.online.updates import copy_row

_NO_PENALTY = np.zeros_like(TAG_BITS)


@inlined
def _measure_tiles(index: Index, into: Singles) -> None:
    tiles, count = index.tiles, index.tiled
    for first in range(0, index.top, TILE):
        a = b = c = d = splat(np.float32(0))
        for j in range(count):
            value, at = load_one(index.query, j), first * count + j * TILE
            p, q = load(tiles, at) - value, load(tiles, at + LANES) - value
            r, s = load(tiles, at + 2 * LANES) - value, load(tiles, at + 3 * LANES) - value
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
        store(into, first, a)
        store(into, first + LANES, b)
        store(into, first + 2 * LANES, c)
        store(into, first + 3 * LANES, d)


@inlined
def _measure_four(index: Index, at: int) -> None:
    """Four candidates in full, whose sums do not wait for each other."""
    width, squares = index.width, registers(4)
    for k in range(4):
        store(squares, k * LANES, splat(np.float32(0)))
    for j in range(0, width, LANES):
        for k in range(4):
            start = index.candidates[np.uint64(at + k)] * width
            offset = load(index.points, start + j) - load(index.query, j)
            store(squares, k * LANES, fma(offset, offset, load(squares, k * LANES)))
    for k in range(4):
        index.distances[np.uint64(at + k)] = total(load(squares, k * LANES))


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
        slot = first_bit(~less_bits(splat(found), best))
    else:
        slot = int(lowest(where_less(splat(found), best, splat(np.float32(np.inf)), where)))
    return (slot if found < np.inf else -1), np.float64(found)


@helper
def _nearest_candidate(index: Index, penalty: Singles) -> tuple[int, float]:
    """Measure the slot with the lowest bound, then all whose bounds do not exceed its distance."""
    top, candidates, count = index.top, index.candidates, 0
    _measure_tiles(index, index.bounds)
    seed = smallest(index.bounds, penalty, top)[0]
    if seed < 0:
        return seed, np.inf
    square = distance_to(index, seed, index.query, 0)
    limit = splat(np.float32(1.001 * square + 1e-37))  # The sums round differently.
    index.bounds[seed] = np.inf
    for first in range(0, top, TILE):
        bits = 0
        for part in range(0, TILE, LANES):
            bounds = load(index.bounds, first + part) + load(penalty, first + part)
            bits |= less_bits(bounds, limit) << part
        while bits:
            candidates[np.uint64(count)] = first + first_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    if count == 0:
        return seed, square
    candidates[count] = candidates[count + 1] = candidates[count + 2] = seed
    for at in range(0, count, 4):
        _measure_four(index, at)
    store(index.distances, count, splat(np.float32(np.inf)))
    at, found = smallest(index.distances, _NO_PENALTY, count)
    slot = candidates[at]
    return (slot, found) if found < square or (found == square and slot < seed) else (seed, square)


@helper
def _measure_rows(index: Index) -> None:
    parts = registers(LANES)
    for first in range(0, index.top, LANES):
        for k in range(LANES):
            squares = differences(index.points, first + k, index.query, 0, index.width)
            store(parts, k * LANES, squares)
        store(index.distances, first, totals(parts))


@inlined
def nearest(index: Index, penalty: Singles) -> tuple[int, float]:
    """The slot nearest to the query among those that `penalty` does not hide, and its distance."""
    if not index.uses_tiles:
        _measure_rows(index)
    elif index.width > NARROW:
        return _nearest_candidate(index, penalty)
    else:
        _measure_tiles(index, index.distances)
    return smallest(index.distances, penalty, index.top)


@inlined
def _nearest_in_bytes(index: Index) -> tuple[int, float]:
    sums = registers(4)
    for first in range(0, index.top, TILE):
        for k in range(0, TILE, LANES):
            store(sums, k, splat(np.float32(0)))
        for j in range(len(index.codes)):
            for k in range(0, TILE, LANES):
                points = load(index.code_tiles, code_place(index, first + k) + j * LANES)
                store(sums, k, add_products(load(sums, k), load_one(index.codes, j), points))
        for k in range(0, TILE, LANES):
            dots, own = as_number(load(sums, k)), load(index.code_squares, first + k)
            store(index.distances, first + k, fma(dots, splat(np.float32(-2)), own))
    slot = smallest(index.distances, index.vacancy, index.top)[0]
    return slot, distance_to(index, max(slot, 0), index.query, 0)


@helper
def nearest_to_slot(index: Index, pool: Pool, slot: int) -> tuple[int, float]:
    copy_row(index.points, slot, index.query, 0, index.width)
    index.vacancy[slot] = np.inf
    on_grid = pool.grid_density > 0 and quantise(pool, index.query, 0, index.codes, True) < np.inf
    found = _nearest_in_bytes(index) if on_grid else nearest(index, index.vacancy)
    index.vacancy[slot] = 0
    return found
