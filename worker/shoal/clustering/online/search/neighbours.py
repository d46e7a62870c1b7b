"""Each micro-cluster's nearest others, which the grouping is given."""

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, IntegerRows, Singles
from shoal.clustering.compiler.jit import helper
from shoal.clustering.online.search.blocks import ABREAST, Block, measure, stage
from shoal.clustering.online.search.index import Index
from shoal.clustering.online.simd.lanes import (
    TAG_BITS,
    greatest_signed_last,
    least,
    least_signed_last,
    load,
    load_one,
    registers,
    splat,
    store,
    tag,
    tag_of,
    transpose,
)

NEIGHBOURS = 20
SMALLEST_GAP = 1e-30
_NONE = 1e37


@helper
def _enlist(keys: Singles, offsets: Singles, table: Singles, first: int, others: int) -> None:
    """Insertion-sort sixteen `others` into the lists of sixteen slots, given their distances."""
    held = registers(NEIGHBOURS)
    own = load(offsets, first) + splat(np.float32(SMALLEST_GAP))
    for rank in range(NEIGHBOURS):
        store(held, rank * LANES, load(keys, first * NEIGHBOURS + rank * LANES))
    for k in range(LANES):
        gaps = load(table, k * LANES) + load_one(offsets, others + k) + own
        key = tag(least(gaps, splat(np.float32(2 * _NONE))), load_one(TAG_BITS, others + k))
        for rank in range(NEIGHBOURS - 1, -1, -1):
            pushed = greatest_signed_last(load(held, (rank - 1) * LANES), key) if rank else key
            store(held, rank * LANES, least_signed_last(load(held, rank * LANES), pushed))
    for rank in range(NEIGHBOURS):
        store(keys, first * NEIGHBOURS + rank * LANES, load(held, rank * LANES))


@helper
def find_neighbours(
    index: Index,
    block: Block,
    offsets: Singles,
    keys: Singles,
    neighbours: IntegerRows,
    gaps: FloatRows,
) -> None:
    """Fill in `neighbours` and `gaps`. A gap is a distance plus the offsets of both slots.

    A free slot's offset is infinite. `keys` is scratch, as large as `gaps`. Each pair is measured
    once, sixteen by sixteen, and entered in the lists of both.
    """
    table, squares = block.table, registers(ABREAST)
    for first in range(0, index.top, LANES):
        for rank in range(NEIGHBOURS):
            store(keys, first * NEIGHBOURS + rank * LANES, splat(np.float32(2 * _NONE)))
        stage(index, block, index.points, first)
        for others in range(0, first + 1, LANES):
            for part in range(0, LANES, ABREAST):
                measure(index, block, index.points, others + part, squares)
                for k in range(ABREAST):
                    store(table, (part + k) * LANES, load(squares, k * LANES))
            if others == first:
                for lane in range(LANES):
                    table[lane * LANES + lane] = np.inf
            _enlist(keys, offsets, table, first, others)
            if others != first:
                transpose(table, 0, LANES, table, 0)
                _enlist(keys, offsets, table, others, first)
    for slot in range(index.top):
        for rank in range(NEIGHBOURS):
            key = keys[(slot // LANES * NEIGHBOURS + rank) * LANES + slot % LANES]
            if key < _NONE:
                neighbours[slot, rank], gaps[slot, rank] = tag_of(key), key
            else:  # In a pool of very few, the slot stands in for those that it lacks.
                neighbours[slot, rank] = slot
                gaps[slot, rank] = gaps[slot, rank - 1] if rank else SMALLEST_GAP
