"""The search for sixteen queries at a time, one in each lane.

No query waits for the one before it to be learned, and each point is fetched once for all. For
that, `adaptive` lets a micro-cluster's point fall behind its mean until the end of the block.
Blocks are counted from the start of the stream, so batch sizes still change nothing.
"""

import math
from typing import Any

import numpy as np

from shoal.clustering.machine.compiled import inlined
from shoal.clustering.machine.lanes import (
    LANES,
    TAG_BITS,
    fma,
    least,
    load,
    load_one,
    splat,
    store,
    tag,
    tag_of,
)
from shoal.clustering.model import Model, Singles

ANY, MEMBERS = range(2)  # which slots a ranking is among


@inlined
def stage(model: Model, lane: int, source: Singles, start: int) -> None:
    """Put the row of `source` that begins at `start` into a lane."""
    for first in range(0, len(model.query), LANES):
        for j in range(LANES):  # a fixed count is unrolled; any other becomes a slow scatter
            model.block[np.uint64((first + j) * LANES + lane)] = source[
                np.uint64(start + first + j)
            ]


@inlined
def measure_block(model: Model) -> None:
    """Fill `model.table` with each slot's squared distances to the sixteen queries."""
    width, points, table = len(model.query), model.points, model.table
    dimensions = model.rules[0].dimensions
    for first in range(0, model.status[0].top, 8):
        a = b = c = d = e = f = g = h = splat(np.float32(0))
        for j in range(dimensions):
            value, at = load(model.block, j * LANES), first * width + j
            p, q = value - load_one(points, at), value - load_one(points, at + width)
            r, s = (
                value - load_one(points, at + 2 * width),
                value - load_one(points, at + 3 * width),
            )
            a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
            at += 4 * width
            p, q = value - load_one(points, at), value - load_one(points, at + width)
            r, s = (
                value - load_one(points, at + 2 * width),
                value - load_one(points, at + 3 * width),
            )
            e, f, g, h = fma(p, p, e), fma(q, q, f), fma(r, r, g), fma(s, s, h)
        at = first * LANES
        store(table, at, a)
        store(table, at + LANES, b)
        store(table, at + 2 * LANES, c)
        store(table, at + 3 * LANES, d)
        store(table, at + 4 * LANES, e)
        store(table, at + 5 * LANES, f)
        store(table, at + 6 * LANES, g)
        store(table, at + 7 * LANES, h)
    model.cursor[0].ranked = 0


@inlined
def remeasure(model: Model, slot: int) -> None:
    """Keep a staged block true to a slot that has just been founded or merged."""
    if model.cursor[0].staged:
        squares = splat(np.float32(0))
        for j in range(model.rules[0].dimensions):
            step = load(model.block, j * LANES) - load_one(
                model.points, slot * len(model.query) + j
            )
            squares = fma(step, step, squares)
        store(model.table, slot * LANES, squares)
        model.cursor[0].ranked = 0


@inlined
def _key(model: Model, slot: int, penalty: Singles) -> Any:
    """A slot's distances, plus its penalty, tagged with its number. One part in 2,000 is a tie."""
    return tag(load(model.table, slot * LANES) + load_one(penalty, slot), load_one(TAG_BITS, slot))


@inlined
def _rank(model: Model, penalty: Singles, among: int) -> None:
    a = b = c = d = splat(np.float32(np.inf))
    for slot in range(0, model.status[0].top, 4):
        a, b = least(_key(model, slot, penalty), a), least(_key(model, slot + 1, penalty), b)
        c, d = least(_key(model, slot + 2, penalty), c), least(_key(model, slot + 3, penalty), d)
    store(model.ranking, among * LANES, least(least(a, b), least(c, d)))
    model.cursor[0].ranked |= 1 << among


@inlined
def nearest_in_block(model: Model, lane: int, among: int) -> tuple[int, float]:
    if not model.cursor[0].ranked & (1 << among):
        _rank(model, model.outside if among == MEMBERS else model.vacancy, among)
    key = model.ranking[np.uint64(among * LANES + lane)]
    if key == np.inf:
        return -1, math.inf
    return tag_of(key), np.float64(model.table[np.uint64(tag_of(key) * LANES + lane)])
