"""The exact search of `leader`, in batches of 16. It is repeated if a leader has moved too far.

A block is measured against the leaders as they stand when it is staged. The nearest then is still
the nearest if it is closer than the runner-up could have come since. If not, the vector is searched
for on its own, so the result is the same with any blocks.
"""

import numpy as np

from shoal.clustering.arrays import LANES
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.online.search.blocks import ABREAST, Block, measure, ranked, stage
from shoal.clustering.online.search.index import Index, distance_to
from shoal.clustering.online.simd.lanes import (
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

_FIRST, _SECOND = range(2)
WIDEST, MOST_VALUES = 128, 16_384
MOST_STRAYS = 0.2  # of the vectors, since these are searched for on their own anyway
# The forecast holds if a + b < c, for the leader's distance a, the runner-up's c and its move b.
# Without roots: (a + b)² <= 9/8 a² + 9 b², and b is a sum of at most 2 LANES steps and roundings,
# so b² is at most 2 LANES times the sum of their squares, which `block.moved` keeps.
OWN, MOVED = 1.13, 9.1 * 2 * LANES
ROUNDING = 2e-7  # of a point, as a share of its length


@inlined
def forecasts_pay(index: Index, stray_share: float) -> bool:
    """With wide vectors or many leaders, waiting for each update is a small part of the work."""
    small = index.width <= WIDEST and index.top * index.width <= MOST_VALUES
    return small and stray_share < MOST_STRAYS


@inlined
def forecast(index: Index, block: Block) -> None:
    """Put each query's nearest slot and its runner-up into `block.ranking`."""
    stage(index, block, block.queries, 0)
    first = second = splat(np.float32(np.inf))
    squares = registers(ABREAST)
    for at in range(0, index.top, ABREAST):
        measure(index, block, index.points, at, squares)
        for k in range(ABREAST):
            square = load(squares, k * LANES) + load_one(index.vacancy, at + k)
            key = tag(square, load_one(TAG_BITS, at + k))
            second = least_signed_last(greatest_signed_last(key, first), second)
            first = least_signed_last(key, first)
    store(block.ranking, _FIRST * LANES, first)
    store(block.ranking, _SECOND * LANES, second)
    lengths = splat(np.float32(0))
    for j in range(0, index.dimensions * LANES, LANES):
        lengths = fma(load(block.columns, j), load(block.columns, j), lengths)
    block.moved = ROUNDING**2 * total(lengths) + 1e-30


@helper
def add_rival(index: Index, block: Block, slot: int) -> None:
    """Keep a staged block true to a leader that has just been founded."""
    squares = registers(1)
    measure(index, block, index.points, slot, squares)
    second = least_signed_last(load(squares, 0), load(block.ranking, _SECOND * LANES))
    store(block.ranking, _SECOND * LANES, second)


@inlined
def proven_nearest(index: Index, block: Block, lane: int) -> tuple[int, float]:
    """The leader nearest to a lane's query and its distance, or -1 if that is in doubt."""
    slot, square = ranked(block, lane, _FIRST), np.inf
    if slot >= 0:
        square = distance_to(index, slot, block.queries, lane)
    runner_up = block.ranking[np.uint64(_SECOND * LANES + lane)]
    return (slot if OWN * square + MOVED * block.moved < runner_up else -1), square
