"""The search for sixteen queries at a time, one in each lane.

No query waits for the one before it to be learned, and each point is fetched once for all. For
that, `adaptive` lets a micro-cluster's point lag behind its mean until the end of the block.
Blocks are counted from the start of the stream, so batch sizes still change nothing.
"""

import numpy as np

from shoal.clustering.arrays import LANES, SingleRows, Singles, WordRows, Words, aligned, padded
from shoal.clustering.compiler.jit import HAS_AVX512, helper, inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.online.search.index import Index, code_place, differences
from shoal.clustering.online.simd.lanes import (
    TAG_BITS,
    add_products,
    as_number,
    fma,
    least_signed_first,
    least_signed_last,
    load,
    load_one,
    magnitude,
    registers,
    same_bits,
    splat,
    store,
    tag,
    tag_of,
    totals,
    transpose,
    where_less,
)

ANY, MEMBERS = range(2)  # which slots a ranking is among
ABREAST = 16 if HAS_AVX512 else 8  # points whose sums are kept side by side


@struct
class Block:
    staged: bool = False  # whether the rankings are those of the vectors that come next
    queries: SingleRows
    columns: SingleRows  # the queries feature by feature
    quantised: bool = False  # whether the distances are in squared steps, from what follows
    codes: WordRows
    code_columns: Words
    code_squares: Singles
    table: Singles  # their distances to each slot, where `measure_all` is asked for them
    marks: Singles  # of each slot
    ranking: Singles  # each query's nearest among any slots, and then among members
    squares: Singles  # its distance to the first
    moved: float = 0.0  # see `forecasts`


def new_block(index: Index) -> Block:
    slots, words = len(index.vacancy), padded(index.width // 4)
    return Block(
        queries=aligned((LANES, index.width), np.float32),
        columns=aligned((index.width, LANES), np.float32),
        codes=aligned((LANES, words), np.int32),
        code_columns=aligned(LANES * words, np.int32),
        code_squares=aligned(LANES, np.float32),
        table=aligned(slots * LANES, np.float32),
        marks=aligned(slots, np.float32),
        ranking=aligned(2 * LANES, np.float32),
        squares=aligned(LANES, np.float32),
    )


@helper
def stage(index: Index, block: Block, rows: SingleRows, first: int) -> None:
    """Make the block of the sixteen rows that begin at `first`."""
    width = index.width
    for j in range(0, width, LANES):
        transpose(rows, first * width + j, width, block.columns, j * LANES)


@inlined
def measure(index: Index, block: Block, points: SingleRows, first: int, squares: Singles) -> None:
    """Fill `squares` with the block's distances to as many points as it has room for."""
    width, count = index.width, len(squares) // LANES
    for k in range(count):
        store(squares, k * LANES, splat(np.float32(0)))
    for j in range(max(index.dimensions, 1)):  # So the compiler knows that the loop runs.
        value = load(block.columns, j * LANES)
        for k in range(count):
            step = value - load_one(points, (first + k) * width + j)
            store(squares, k * LANES, fma(step, step, load(squares, k * LANES)))


@inlined
def _measure_codes(index: Index, block: Block, first: int, squares: Singles) -> None:
    """As `measure`, for a quantised block."""
    start, count = code_place(index, first), len(squares) // LANES
    for k in range(count):
        store(squares, k * LANES, splat(np.float32(0)))
    for j in range(max((index.dimensions + 3) >> 2, 1)):
        queries = load(block.code_columns, j * LANES)
        for k in range(count):
            point = load_one(index.code_tiles, start + j * LANES + k)
            store(squares, k * LANES, add_products(load(squares, k * LANES), queries, point))
    for k in range(count):
        dots, own = as_number(load(squares, k * LANES)), load_one(index.code_squares, first + k)
        square = fma(dots, splat(np.float32(-2)), own) + load(block.code_squares, 0)
        store(squares, k * LANES, magnitude(square))


@helper
def measure_all(index: Index, block: Block, points: SingleRows, count: int) -> None:
    """Fill the table. There must be points up to the next multiple of `LANES`."""
    squares = registers(ABREAST)
    for at in range(0, count, ABREAST):
        measure(index, block, points, at, squares)
        for k in range(ABREAST):
            store(block.table, (at + k) * LANES, load(squares, k * LANES))


@inlined
def _mark(index: Index, block: Block, first: int) -> None:
    """A mark is a slot's number, with a sign if it is in no cluster, and infinite if it is free."""
    vacancy = load(index.vacancy, first)
    signed = where_less(
        splat(np.float32(0)), load(index.outside, first), vacancy * splat(np.float32(-1)), vacancy
    )
    store(block.marks, first, tag(signed, load(TAG_BITS, first)))


@inlined
def _enter(
    index: Index, block: Block, points: SingleRows, first: int, stop: int, squares: Singles
) -> None:
    """Add points to the rankings. Tagged with its mark, a distance is a key for both."""
    before, member_key = load(block.ranking, ANY * LANES), load(block.ranking, MEMBERS * LANES)
    other_key, count = splat(np.float32(np.inf)), len(squares) // LANES
    for at in range(first, stop, count):
        if block.quantised:
            _measure_codes(index, block, at, squares)
        else:
            measure(index, block, points, at, squares)
        for k in range(count):
            key = tag(load(squares, k * LANES), load_one(block.marks, at + k))
            other_key = least_signed_first(key, other_key)
            member_key = least_signed_last(key, member_key)
    any_key = least_signed_last(least_signed_last(magnitude(other_key), member_key), before)
    store(block.ranking, ANY * LANES, any_key)
    store(block.ranking, MEMBERS * LANES, member_key)


@helper
def _measure_nearest(index: Index, block: Block, points: SingleRows) -> None:
    parts = registers(LANES)
    for lane in range(LANES):
        slot = max(ranked(block, lane, ANY), 0)
        store(parts, lane * LANES, differences(points, slot, block.queries, lane, index.width))
    store(block.squares, 0, totals(parts))


@helper
def _rank_anew(index: Index, block: Block, points: SingleRows, count: int) -> None:
    store(block.ranking, ANY * LANES, splat(np.float32(np.inf)))
    store(block.ranking, MEMBERS * LANES, splat(np.float32(np.inf)))
    _enter(index, block, points, 0, count, registers(ABREAST))
    _measure_nearest(index, block, points)


@helper
def rank_points(index: Index, block: Block, points: SingleRows, count: int) -> None:
    """Find each query's nearest among the marked points. One part in 2,000 is a tie."""
    if block.quantised:
        for j in range(0, block.codes.shape[1], LANES):
            transpose(block.codes, j, block.codes.shape[1], block.code_columns, j * LANES)
    else:
        stage(index, block, block.queries, 0)
    _rank_anew(index, block, points, count)


@inlined
def rank(index: Index, block: Block) -> None:
    for first in range(0, index.top, LANES):
        _mark(index, block, first)
    rank_points(index, block, index.points, index.top)


@inlined
def _is_wanted(block: Block, slot: int, among: int, lane: int) -> bool:
    """Whether it is the nearest of a query that comes after that lane."""
    keys = load(block.ranking, among * LANES)
    lanes = same_bits(tag(keys, load_one(TAG_BITS, slot)), keys)
    return bool(lanes >> (lane + 1))


@inlined
def rerank(index: Index, block: Block, slot: int, lane: int) -> None:
    """Keep a staged block true to a slot that the vector in that lane has founded or merged."""
    was_wanted = _is_wanted(block, slot, ANY, lane) or _is_wanted(block, slot, MEMBERS, lane)
    _mark(index, block, slot - slot % LANES)
    _enter(index, block, index.points, slot, slot + 1, registers(1))
    if was_wanted:
        _rank_anew(index, block, index.points, index.top)
    elif _is_wanted(block, slot, ANY, lane):
        _measure_nearest(index, block, index.points)


@inlined
def ranked(block: Block, lane: int, among: int) -> int:
    """The slot nearest to a lane's query, or -1."""
    return tag_of(block.ranking[np.uint64(among * LANES + lane)])
