"""The means as the searches see them: as points row by row, and in tiles feature by feature."""

from typing import Final

import numpy as np

from shoal.clustering.arrays import LANES, Integers, SingleRows, Singles, Words, aligned, padded
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.features.state import Scale
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.search.quantised import quantise
from shoal.clustering.online.simd.lanes import (
    Lanes,
    first_bit,
    fma,
    less_bits,
    load,
    splat,
    store,
    total,
)
from shoal.clustering.online.updates import copy_row

TILE = 4 * LANES  # slots that are searched side by side
NARROW = 2 * LANES  # Up to this width, the tiles hold every feature.


@struct
class Index:
    dimensions: Final[int]
    width: Final[int]
    tiled: Final[int]  # how many features the tiles hold
    top: int = 0
    uses_tiles: bool = True

    points: SingleRows
    code_tiles: Words  # for a quantised search: sixteen slots' first four features, and so on
    code_squares: Singles
    tiles: Singles
    vacancy: Singles  # 0 for a used slot, and otherwise infinite
    outside: Singles  # 0 for a slot in a cluster, and otherwise infinite

    # Scratch for one search:
    query: SingleRows
    codes: Words
    distances: Singles
    bounds: Singles
    candidates: Integers


def new_index(dimensions: int, capacity: int) -> Index:
    width, slots = padded(dimensions), padded(capacity, TILE)
    tiled = dimensions if dimensions <= NARROW else max(LANES, dimensions // 16)
    return Index(
        dimensions=dimensions,
        width=width,
        tiled=tiled,
        points=aligned((slots, width), np.float32),
        code_tiles=aligned(slots * width // 4, np.int32),
        code_squares=aligned(slots, np.float32),
        codes=aligned(width // 4, np.int32),
        tiles=aligned(slots * tiled, np.float32),
        vacancy=aligned(slots, np.float32, np.inf),
        outside=aligned(slots, np.float32, np.inf),
        query=aligned((1, width), np.float32),
        distances=aligned(slots + LANES, np.float32),
        bounds=aligned(slots, np.float32),
        candidates=np.zeros(slots + 4, np.int64),
    )


@inlined
def code_place(index: Index, slot: int) -> int:
    return (slot & -LANES) * len(index.codes) + (slot & (LANES - 1))


@helper
def update_codes(index: Index, pool: Pool, slot: int) -> None:
    index.code_squares[np.uint64(slot)] = quantise(pool, index.points, slot, index.codes, False)
    first = code_place(index, slot)
    for j in range(len(index.codes)):
        index.code_tiles[np.uint64(first + j * LANES)] = index.codes[j]


@inlined
def update_point(index: Index, pool: Pool, scale: Scale, slot: int) -> None:
    """Bring a slot's point up to date with its mean."""
    to_coordinates(scale, pool.means, slot, index.points, slot)
    if pool.grid_density:
        update_codes(index, pool, slot)
    if index.uses_tiles:
        # Unsigned positions spare the test for counting from the end.
        first = np.uint64(slot + slot // TILE * TILE * (index.tiled - 1))
        for j in range(np.uint64(index.tiled)):
            index.tiles[first + j * np.uint64(TILE)] = index.points[np.uint64(slot), j]


@inlined
def update_slot(index: Index, pool: Pool, scale: Scale, slot: int) -> None:
    """As `update_point`, for a slot that may also have been taken, freed or given a cluster."""
    micro = pool.micro[slot]
    index.top = pool.top
    index.vacancy[slot] = 0 if micro.weight > 0 else np.inf
    index.outside[slot] = 0 if micro.cluster >= 0 else np.inf
    if micro.weight > 0:
        update_point(index, pool, scale, slot)


@helper
def rebuild(index: Index, pool: Pool, scale: Scale) -> None:
    """Make the index that of this pool, with its lagging points as they were stored."""
    for first in range(0, index.top, LANES):
        store(index.vacancy, first, splat(np.float32(np.inf)))
        store(index.outside, first, splat(np.float32(np.inf)))
    index.top, index.uses_tiles = 0, not pool.in_blocks
    for slot in range(pool.top):
        update_slot(index, pool, scale, slot)
    row = 0
    for lane in range(LANES):
        if pool.lagging[lane] >= 0:
            copy_row(pool.lagging_points, row, index.points, pool.lagging[lane], index.width)
            if pool.grid_density:
                update_codes(index, pool, int(np.int64(pool.lagging[lane])))
            row += 1


@inlined
def keep_lag(index: Index, pool: Pool) -> None:
    """Copy the lagging points into the pool, from where `rebuild` takes them."""
    pool.lagged = 0
    for lane in range(LANES):
        if pool.lagging[lane] >= 0:
            copy_row(index.points, pool.lagging[lane], pool.lagging_points, pool.lagged, pool.width)
            pool.lagged += 1


@inlined
def forget_lag(pool: Pool) -> None:
    pool.lagged = 0
    for lane in range(LANES):
        pool.lagging[lane] = -1


@inlined
def free_slot(index: Index) -> int:
    """The lowest."""
    slot, free = -LANES, 0
    while not free:
        slot += LANES
        free = less_bits(splat(np.float32(0)), load(index.vacancy, slot))
    return slot + first_bit(free)


@inlined
def differences(points: SingleRows, slot: int, rows: SingleRows, row: int, width: int) -> Lanes:
    """Lanes whose total is the distance between a point and a row."""
    squares = splat(np.float32(0))
    for j in range(0, width, LANES):
        step = load(points, slot * width + j) - load(rows, row * width + j)
        squares = fma(step, step, squares)
    return squares


@inlined
def distance_to(index: Index, slot: int, rows: SingleRows, row: int) -> float:
    return np.float64(total(differences(index.points, slot, rows, row, index.width)))
