"""The bounded pool of micro-clusters, and the room that it takes.

Invariants:
- A slot is free exactly when its weight is 0. No slot from `top` on has ever been used.
- Means are float64 in the input's units, so the scale can change without moving them.
- Weights are inflated by the clock's gain, until maintenance divides it out.
- Rows are padded with zeros to `width`.
"""

from typing import Annotated, Any, Final

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import (
    LANES,
    FloatRows,
    Shorts,
    SingleRows,
    Singles,
    padded,
    record_type,
    zeros,
)
from shoal.clustering.compiler.jit import inlined, kernel
from shoal.clustering.compiler.structs import struct
from shoal.clustering.rules import Rules
from shoal.clustering.settings import OWN_SQUARES_UP_TO

EXAMPLES = 3
TALLIED = 8  # values of each category field that a micro-cluster counts
HASHES = LANES, LANES // 2  # that a micro-cluster keeps, and one of a compact pool
IDLE_AGE = 2.5  # horizons without a vector, after which a micro-cluster is dropped
RECENT = 10_000  # vectors
# A compact pool has this many slots at first. Their square then grows by so much for each vector.
FIRST_SLOTS, SLOT_GROWTH = 24, 2.5

MICRO_CLUSTER = record_type(
    ("weight", "f8"),
    ("distinct_weight", "f8"),  # without the vectors that were exact repeats
    ("scatter", "f8"),  # mean square distance from the mean, in scaled units
    ("spread", "f8"),  # the same in the input's units
    ("inverse_effective_count", "f8"),  # the sum of its vectors' squared shares
    ("last_seen", "f8"),
    ("last_row", "i8"),
    ("last_age", "f8"),
    ("cluster", "i8"),
    ("reach", "f8"),  # a vector farther away than this is no member
    ("limit", "f8"),  # and farther than this, an outlier
    ("examples", "i8", (EXAMPLES,)),  # row numbers, or -1
    ("peak_weight", "f8"),  # which decays at half the rate
    ("first_seen", "f8"),
    ("first_row", "i8"),
    ("mean_row", "f8"),  # of its vectors, by weight
    ("cluster_first_seen", "f8"),
    ("joined_row", "i8"),  # when it became a member of its cluster
    ("partner", "i2"),  # its nearest slot, when its cost was noted
    ("unfamiliar", "u1"),  # how many vectors have met here, since one came far from all others
)
TALLY = record_type(("code", "f8"), ("weight", "f8"))

_NONE_LAG = np.full(LANES, -1, np.int16)  # shared by the pools that have never searched in blocks

MicroClusters = Annotated[NDArray[Any], MICRO_CLUSTER, 1]
Tallies = Annotated[NDArray[Any], TALLY, 2]


@struct
class Pool:
    capacity: Final[int]
    dimensions: Final[int]
    width: Final[int]
    shares_squares: Final[bool]

    # A row for each slot:
    micro: MicroClusters
    means: FloatRows
    squares: FloatRows  # each feature's weighted sum of squares about the mean
    hashes: SingleRows  # of recent distinct vectors, or 0
    tallies: Tallies  # `TALLIED` for each category field
    read_weights: FloatRows  # of the vectors that had each feature; kept once `has_gaps`
    costs: Singles  # of merging with the partner

    used: int = 0
    top: int = 0
    has_gaps: bool = False
    weight: float = 0.0  # in all, at the last maintenance
    discarded: float = 0.0  # the weight that was dropped as noise
    followers: float = 0.0  # the weight of the vectors that came to where the last few had been
    pruned: int = 0
    radius: float = 0.0  # the admission radius that `adaptive` has learned

    # In a block search, the slots that took the block's vectors keep their old points until its
    # end. Those points cannot be derived from the means, so they are state.
    in_blocks: bool = False
    lagging: Shorts  # a slot for each lane, or -1
    lagging_points: SingleRows  # of those slots, in order
    lagged: int = 0  # how many those are
    # The grid that a block search rounds coordinates to: see `search.quantised`.
    grid_origin: Singles
    grid_density: float = 0.0  # steps per unit, or 0 for no grid


def new_pool(
    capacity: int,
    dimensions: int,
    categories: int,
) -> Pool:
    width, shares_squares = padded(dimensions), dimensions > OWN_SQUARES_UP_TO
    pool = Pool(
        capacity=capacity,
        dimensions=dimensions,
        width=width,
        shares_squares=shares_squares,
        micro=np.zeros(0, MICRO_CLUSTER),
        means=np.zeros((0, width)),
        squares=zeros((int(shares_squares), width), np.float64),
        hashes=np.zeros((0, LANES), np.float32),
        tallies=np.zeros((0, categories * TALLIED), TALLY),
        read_weights=zeros((0, width), np.float64),
        costs=np.zeros(0, np.float32),
        lagging=_NONE_LAG,
        grid_origin=zeros((0,), np.float32),
        lagging_points=zeros((0, width), np.float32),
    )
    allocate(pool, 1)
    return pool


def _resized(array: NDArray[Any], rows: int) -> NDArray[Any]:
    new = zeros((rows, *array.shape[1:]), array.dtype)
    new[: len(array)] = array
    return new


def allocate(pool: Pool, slots: int) -> None:
    """Give the pool room for at least that many slots."""
    if slots <= (before := len(pool.micro)):
        return
    pool.micro, pool.means = _resized(pool.micro, slots), _resized(pool.means, slots)
    pool.hashes, pool.tallies = _resized(pool.hashes, slots), _resized(pool.tallies, slots)
    pool.costs = _resized(pool.costs, padded(slots))
    pool.micro["cluster"][before:] = -1
    if not pool.shares_squares:
        pool.squares = _resized(pool.squares, slots)
    if len(pool.read_weights):
        allow_gaps(pool)


def allow_gaps(pool: Pool) -> None:
    if len(pool.read_weights) < len(pool.micro):
        pool.read_weights = _resized(pool.read_weights, len(pool.micro))


def allow_blocks(pool: Pool) -> None:
    if not len(pool.lagging_points):
        pool.lagging, pool.grid_origin = _NONE_LAG.copy(), zeros((pool.width,), np.float32)
        pool.lagging_points = zeros((LANES, pool.width), np.float32)


@inlined
def pool_is_full(pool: Pool) -> bool:
    """Whether it has filled its arrays, but not its capacity."""
    return pool.used == len(pool.micro) < pool.capacity


@inlined
def has_room(pool: Pool, rules: Rules, vectors: int) -> bool:
    """Whether it may take another slot."""
    grown = rules.compact and pool.used >= FIRST_SLOTS and pool.used**2 >= SLOT_GROWTH * vectors
    return pool.used < pool.capacity and not grown


@inlined
def hashed_lanes(rules: Rules) -> int:
    return HASHES[1] if rules.compact else HASHES[0]


@inlined
def recent_share(pool: Pool, slot: int, vectors: int) -> float:
    """The share of a slot's weight that comes in `RECENT` vectors, at its rate so far.

    Under a long horizon, the old micro-clusters would otherwise outweigh any newcomer.
    """
    return float(RECENT / max(min(pool.weight, vectors - pool.micro[slot].first_row), RECENT))


@kernel
def mean_age(pool: Pool, vectors: int) -> float:
    """How many vectors ago its vectors came, on average by weight."""
    weight = aged = 1e-300
    for slot in range(pool.top):
        weight += pool.micro[slot].weight
        aged += pool.micro[slot].weight * (vectors - pool.micro[slot].mean_row)
    return max(aged / weight, 1.0)
