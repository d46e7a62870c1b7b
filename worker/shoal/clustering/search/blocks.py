"""The search for sixteen queries at a time, one in each lane.

No query waits for the one before it to be learned, and each point is fetched once for all. For
that, `adaptive` lets a micro-cluster's point fall behind its mean until the end of the block.
Blocks are counted from the start of the stream, so batch sizes still change nothing.
"""

import numpy as np

from shoal.clustering.machine.compiled import HAS_AVX512, helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    TAG_BITS,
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
from shoal.clustering.model import Model, Singles
from shoal.clustering.search.index import differences

ANY, MEMBERS = range(2)  # which slots a ranking is among
ABREAST = 16 if HAS_AVX512 else 8  # points whose sums are kept side by side


@inlined
def stage(model: Model, rows: Singles, start: int) -> None:
    """Make the block of the sixteen rows that begin at `start`."""
    width = len(model.query)
    for j in range(0, width, LANES):
        transpose(rows, start + j, width, model.block, j * LANES)


@inlined
def measure(model: Model, points: Singles, first: int, squares: Singles) -> None:
    """Fill `squares` with the block's distances to as many points as it has room for."""
    width, count = len(model.query), len(squares) // LANES
    for k in range(count):
        store(squares, k * LANES, splat(np.float32(0)))
    for j in range(max(model.rules[0].dimensions, 1)):  # so the compiler knows that it runs
        value = load(model.block, j * LANES)
        for k in range(count):
            step = value - load_one(points, (first + k) * width + j)
            store(squares, k * LANES, fma(step, step, load(squares, k * LANES)))


@inlined
def _mark(model: Model, first: int) -> None:
    """A mark is a slot's number, with a sign if it is in no cluster, and infinite if it is free."""
    vacancy = load(model.vacancy, first)
    signed = where_less(
        splat(np.float32(0)), load(model.outside, first), vacancy * splat(np.float32(-1)), vacancy
    )
    store(model.marks, first, tag(signed, load(TAG_BITS, first)))


@inlined
def _enter(
    model: Model, points: Singles, first: int, stop: int, squares: Singles, known: bool
) -> None:
    """Add points to the rankings, with distances that are measured now or `known` from the table.

    Tagged with its mark, a distance is a key for both rankings.
    """
    before, member_key = load(model.ranking, ANY * LANES), load(model.ranking, MEMBERS * LANES)
    other_key, count = splat(np.float32(np.inf)), len(squares) // LANES
    for at in range(first, stop, count):
        if not known:
            measure(model, points, at, squares)
            for k in range(count):
                store(model.table, (at + k) * LANES, load(squares, k * LANES))
        for k in range(count):
            square = load(model.table, (at + k) * LANES) if known else load(squares, k * LANES)
            key = tag(square, load_one(model.marks, at + k))
            other_key = least_signed_first(key, other_key)
            member_key = least_signed_last(key, member_key)
    any_key = least_signed_last(least_signed_last(magnitude(other_key), member_key), before)
    store(model.ranking, ANY * LANES, any_key)
    store(model.ranking, MEMBERS * LANES, member_key)


@inlined
def _measure_nearest(model: Model, points: Singles) -> None:
    parts = registers(LANES)
    for lane in range(LANES):
        slot = max(ranked(model, lane, ANY), 0)
        store(parts, lane * LANES, differences(model, points, slot, model.queries, lane))
    store(model.squares, 0, totals(parts))


@inlined
def _rank_anew(model: Model, points: Singles, count: int, known: bool) -> None:
    store(model.ranking, ANY * LANES, splat(np.float32(np.inf)))
    store(model.ranking, MEMBERS * LANES, splat(np.float32(np.inf)))
    _enter(model, points, 0, count, registers(ABREAST), known)
    _measure_nearest(model, points)


@helper
def rank_points(model: Model, points: Singles, count: int) -> None:
    """Find each query's nearest among the marked points. One part in 2,000 is a tie."""
    stage(model, model.queries, 0)
    _rank_anew(model, points, count, False)


@inlined
def rank(model: Model) -> None:
    for first in range(0, model.status[0].top, LANES):
        _mark(model, first)
    rank_points(model, model.points, model.status[0].top)


@inlined
def _is_wanted(model: Model, slot: int, among: int) -> bool:
    """Whether it is the nearest of a query that is still to come."""
    keys = load(model.ranking, among * LANES)
    lanes = same_bits(tag(keys, load_one(TAG_BITS, slot)), keys)
    return bool(lanes >> (model.status[0].vectors % LANES + 1))


@helper
def rerank(model: Model, slot: int) -> None:
    """Keep a staged block true to a slot that has just been founded or merged."""
    was_wanted = _is_wanted(model, slot, ANY) or _is_wanted(model, slot, MEMBERS)
    _mark(model, slot - slot % LANES)
    _enter(model, model.points, slot, slot + 1, registers(1), False)
    if was_wanted:
        _rank_anew(model, model.points, model.status[0].top, True)
    elif _is_wanted(model, slot, ANY):
        _measure_nearest(model, model.points)


@inlined
def ranked(model: Model, lane: int, among: int) -> int:
    """The slot nearest to a lane's query, or -1."""
    return int(tag_of(model.ranking[np.uint64(among * LANES + lane)]))
