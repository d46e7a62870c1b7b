"""A short cut to a vector's cluster that spares the search for its nearest micro-cluster.

A cluster's core is a ball around its heaviest micro-cluster. It ends halfway to the nearest slot of
anything else, and within every member's reach. So whichever slot is nearest to a vector inside
it, that is a member which reaches the vector.
"""

import numpy as np

from shoal.clustering.arrays import LANES, Integers, SingleRows, Singles, aligned
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.compiler.structs import struct
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.search.blocks import ABREAST, ANY, Block, measure, ranked, stage
from shoal.clustering.online.search.index import Index
from shoal.clustering.online.simd.lanes import (
    LANE_NUMBERS,
    TAG_BITS,
    least,
    load,
    load_one,
    magnitude,
    registers,
    splat,
    store,
    where_less,
)
from shoal.clustering.online.updates import copy_row

MOST_CORES = 64
FEWEST_DIMENSIONS = 5  # In fewer, a reach spans little of its cluster.
FEWEST_ROWS = 128  # Finding the cores costs as much as searching for 16 to 64 rows.
MARGIN = 0.99  # for rounding, and the ties of a search in blocks


@struct
class Cores:
    centers: SingleRows
    squares: Singles  # of their radii
    slots: Integers  # each one's heaviest
    of_slot: Singles  # each slot's core, or -1


def new_cores(index: Index) -> Cores:
    return Cores(
        centers=aligned((MOST_CORES, index.width), np.float32),
        squares=aligned(MOST_CORES, np.float32),
        slots=np.zeros(MOST_CORES, np.int64),
        of_slot=aligned(len(index.vacancy), np.float32),
    )


@helper
def _end_halfway(index: Index, block: Block, cores: Cores, first: int) -> None:
    """Shrink sixteen cores, by the nearest slot of anything else."""
    stage(index, block, cores.centers, first)
    own, squares = load(LANE_NUMBERS, 0) + splat(np.float32(first)), registers(ABREAST)
    nearest = far = splat(np.float32(np.inf))
    for at in range(0, index.top, ABREAST):
        measure(index, block, index.points, at, squares)
        for k in range(ABREAST):
            square = load(squares, k * LANES) + load_one(index.vacancy, at + k)
            apart = magnitude(own - load_one(cores.of_slot, at + k))
            nearest = least(where_less(apart, splat(np.float32(0.5)), far, square), nearest)
    halfway = nearest * splat(np.float32(0.25))
    store(cores.squares, first, least(halfway, load(cores.squares, first)))


@helper
def find_cores(pool: Pool, index: Index, block: Block, cores: Cores) -> int:
    """Find each cluster's core, and mark them for a ranking. Return how many, or 0 for too many."""
    count = 0
    for core in range(MOST_CORES):
        cores.squares[core] = block.marks[core] = np.inf
    for slot in range(pool.top):
        micro, core = pool.micro[slot], 0
        while core < count and pool.micro[cores.slots[core]].cluster != micro.cluster:
            core += 1
        cores.of_slot[slot] = core if micro.cluster >= 0 else -1
        if micro.cluster >= 0:
            if core == MOST_CORES:
                return 0
            cores.squares[core] = min(cores.squares[core], micro.reach**2)
            if core == count or micro.weight > pool.micro[cores.slots[core]].weight:
                cores.slots[core], block.marks[core] = slot, TAG_BITS[core]
            count = max(count, core + 1)
    for core in range(count):
        copy_row(index.points, cores.slots[core], cores.centers, core, index.width)
    for first in range(0, count, LANES):
        _end_halfway(index, block, cores, first)
    return count


@inlined
def core_cluster(pool: Pool, block: Block, cores: Cores, lane: int, otherwise: int) -> int:
    """The cluster in whose core a lane's query lies, once the cores are ranked."""
    core = ranked(block, lane, ANY)
    inside = core >= 0 and block.squares[lane] < MARGIN * cores.squares[core]
    return int(pool.micro[cores.slots[core]].cluster) if inside else otherwise
