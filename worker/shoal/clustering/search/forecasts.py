"""The exact search of `leader`, without waiting for the vector before to be learned.

A block is measured against the leaders as they stand when it is staged. A lane's forecast is right
if that leader is still nearer than the runner-up could have come, given how far any has moved
since. If not, the vector is searched for on its own, so the result is the same with any blocks.
"""

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANES,
    TAG_BITS,
    fma,
    greatest_signed_last,
    least_signed_last,
    load,
    load_one,
    registers,
    splat,
    store,
    tag,
    total,
)
from shoal.clustering.model import LEADER, NARROW, Model
from shoal.clustering.search.blocks import ABREAST, measure, ranked, stage
from shoal.clustering.search.index import aim, distance_to
from shoal.clustering.search.single import nearest

_FIRST, _SECOND = range(2)
WIDEST, MOST_VALUES = 128, 16_384
MOST_STRAYS = 0.2  # they are searched for on their own anyway
# The forecast holds if a + b < c, for the leader's distance a, the runner-up's c and its move b.
# Without roots: (a + b)² <= 9/8 a² + 9 b², and b is a sum of at most 2 LANES steps and roundings,
# so b² is at most 2 LANES times the sum of their squares, which `cursor.moved` keeps.
OWN, MOVED = 1.13, 9.1 * 2 * LANES
ROUNDING = 2e-7  # of a point, as a share of its length


@inlined
def forecasts_pay(model: Model) -> bool:
    """With wide vectors or many leaders, the waiting is a small part of the work."""
    status, width = model.status[0], len(model.query)
    return bool(
        model.rules[0].algorithm == LEADER
        and width <= WIDEST
        and status.top * width <= MOST_VALUES
        and status.surprise_rate < MOST_STRAYS
    )


@helper
def forecast(model: Model) -> None:
    """Put each query's nearest slot and its runner-up into `model.ranking`."""
    stage(model, model.queries, 0)
    first = second = splat(np.float32(np.inf))
    squares = registers(ABREAST)
    for at in range(0, model.status[0].top, ABREAST):
        measure(model, model.points, at, squares)
        for k in range(ABREAST):
            square = load(squares, k * LANES) + load_one(model.vacancy, at + k)
            key = tag(square, load_one(TAG_BITS, at + k))
            second = least_signed_last(greatest_signed_last(key, first), second)
            first = least_signed_last(key, first)
    store(model.ranking, _FIRST * LANES, first)
    store(model.ranking, _SECOND * LANES, second)
    lengths = splat(np.float32(0))
    for j in range(0, model.rules[0].dimensions * LANES, LANES):
        lengths = fma(load(model.block, j), load(model.block, j), lengths)
    model.cursor[0].moved = ROUNDING**2 * total(lengths) + 1e-30


@helper
def add_rival(model: Model, slot: int) -> None:
    """Keep a staged block true to a leader that has just been founded."""
    squares = registers(1)
    measure(model, model.points, slot, squares)
    second = least_signed_last(load(squares, 0), load(model.ranking, _SECOND * LANES))
    store(model.ranking, _SECOND * LANES, second)


@inlined
def nearest_leader(model: Model, lane: int) -> tuple[int, float]:
    """To `model.vector`, which is that lane's query unless the lane is negative."""
    slot = ranked(model, lane, _FIRST) if lane >= 0 else -1
    if slot >= 0:
        square = distance_to(model, slot, model.queries, lane)
        runner_up = model.ranking[np.uint64(_SECOND * LANES + lane)]
        if OWN * square + MOVED * model.cursor[0].moved < runner_up:
            return slot, square
    aim(model, model.query, 0)
    slot, square = nearest(model, model.vacancy)
    if slot >= 0 and len(model.query) <= NARROW:  # the tiles add up in another order
        square = distance_to(model, slot, model.query, 0)
    return slot, square
