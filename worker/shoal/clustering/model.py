"""The arrays that make up one model. Compiled code takes them as one bundle.

Invariants:
- A slot is free exactly when its weight is 0, and then `vacancy` hides it from searches.
- Means are float64 in the input's units. Scaling only shapes the float32 search index.
- Weights are inflated instead of decayed: a new vector weighs `gain`, which grows with the
  stream's age until maintenance divides it out.
- Rows are padded with zeros to whole lanes, and slots to whole tiles.
"""

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.machine.bundle import Bundle
from shoal.clustering.machine.lanes import LANES
from shoal.clustering.settings import ClusteringSettings

ADAPTIVE, LEADER, AGGLOMERATIVE = range(3)
AUTO, EUCLIDEAN, COSINE = range(3)

TILE = 4 * LANES  # slots searched side by side
NARROW = 2 * LANES  # up to this many dimensions, the tiles hold them all
CORES = TILE  # most clusters for which `predict` has a short cut
EXAMPLES = 3
IDLE_AGE = 2.5  # horizons without a vector, after which a micro-cluster is dropped
BLOCKS = 16  # recent blocks of vectors whose extremes give the range
STAMPS = 8  # recent timestamps that must agree on a jump

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Records = NDArray[Any]

MICRO = np.dtype(
    [
        ("weight", "<f8"),
        ("scatter", "<f8"),  # mean square distance from the mean, in scaled units
        ("spread", "<f8"),  # the same in the input's units
        ("lumps", "<f8"),  # sum of its vectors' squared shares: 1 / their effective number
        ("peak", "<f8"),  # its highest weight, which decays at half the rate
        ("reach", "<f8"),  # a vector farther away than this is no member
        ("limit", "<f8"),  # and farther than this, an outlier
        ("cluster", "<i8"),
        ("group", "<i8"),  # the cluster's number among those of the last grouping
        ("since", "<f8"),  # when its cluster was first seen
        ("first_seen", "<f8"),
        ("last_seen", "<f8"),
        ("partner", "<i8"),  # its nearest, when `cost` was noted
        ("first_row", "<i8"),
        ("last_row", "<i8"),
        ("last_age", "<f8"),
        ("examples", "<i8", (EXAMPLES,)),
    ]
)

STATUS = np.dtype(
    [
        ("vectors", "<i8"),
        ("outliers", "<i8"),
        ("missing_readings", "<i8"),
        ("pruned", "<i8"),
        ("next_id", "<i8"),
        ("unseen", "<i8"),  # features that have had no reading yet
        ("filling_until", "<i8"),  # the vector count up to which stand-ins are replaced
        ("groups", "<i8"),
        ("used", "<i8"),
        ("top", "<i8"),  # no slot from here on has ever been used
        ("in_blocks", "<i8"),  # whether vectors are searched for sixteen at a time
        ("behind", "<i8", (LANES,)),  # the slots whose points then lag, or -1
        ("calm", "<i8"),  # whether the last maintenance changed no cluster
        ("rounded", "<i8"),  # whether any feature is on a grid
        ("metric", "<i8"),
        ("unit_vectors", "<i8"),
        ("due", "<i8"),  # the vector count that brings the next maintenance,
        ("due_age", "<f8"),  # or the age that does
        ("maintained", "<i8"),
        ("surprises", "<i8"),  # vectors without a cluster since then
        ("surprise_rate", "<f8"),
        ("block", "<i8"),
        ("block_end", "<i8"),
        ("gain", "<f8"),
        ("age", "<f8"),  # in horizons
        ("maintained_age", "<f8"),
        ("time", "<f8"),  # of the latest vector, as given
        ("clock", "<f8"),  # the time that decay trusts
        ("patience", "<f8"),  # how many more late records in a row it takes to set that back
        ("abandoned_clock", "<f8"),
        ("stamps", "<f8", (STAMPS,)),
        ("stamped", "<i8"),
        ("weight", "<f8"),  # of the pool, at the last maintenance
        ("discarded", "<f8"),  # decayed weight that was dropped as noise
        ("radius", "<f8"),  # the admission radius that `adaptive` has learned
    ]
)

RULES = np.dtype(
    [
        ("algorithm", "i8"),
        ("dimensions", "i8"),
        ("tiled", "i8"),  # how many of them the tiles hold
        ("capacity", "i8"),
        ("by_range", "i8"),
        ("protect", "i8"),
        ("lists_all", "i8"),
        ("radius", "f8"),
        ("percentile", "f8"),
        ("horizon_vectors", "f8"),  # infinite unless the horizon is a count
        ("horizon_seconds", "f8"),  # infinite unless it is a duration
    ]
)

CURSOR = np.dtype([("staged", "i8"), ("prefix", "i8"), ("measured", "i8"), ("moved", "f8")])


@dataclass(frozen=True, eq=False)
class Model(Bundle):
    rules: Records
    status: Records
    micro: Records  # one more than the capacity: the last holds what has just departed,
    # with the id of the cluster that took it in `group`
    mean: Floats
    cost: Singles  # of merging each slot with its nearest

    origin: Floats
    stretch: Floats  # scaled = (value - origin) * stretch
    bounds: Floats  # the remembered low and high of each feature
    extremes: Floats  # the low and high of each recent block
    steps: Floats  # the least seen between two readings, and that of the grid or else 0
    stand_in: Floats  # for a feature whose readings began late: its first, or else NaN
    within: Floats  # each feature's share of the scatter, in the input's units

    # The search index and scratch space, which are rebuilt rather than stored.
    points: Singles  # the scaled means, row by row
    tiles: Singles  # their first features, feature by feature
    vacancy: Singles  # 0 for a used slot, else infinite
    outside: Singles  # 0 for a slot in a cluster, else infinite
    inner: Floats  # the usual low and high of each feature
    vector: Floats
    query: Singles
    distances: Singles
    bound: Singles
    candidates: NDArray[np.int64]
    queries: Singles  # those of a block, row by row,
    block: Singles  # and feature by feature
    table: Singles  # their distances to each slot
    marks: Singles  # of each slot, for ranking
    ranking: Singles
    squares: Singles  # each query's distance to its nearest
    lane_rows: NDArray[np.int64]
    cores: Singles  # their centres,
    core_slots: NDArray[np.int64]
    core_squares: Singles  # and their squared radii
    slot_groups: Singles
    cursor: Records


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned(shape: int | tuple[int, ...], dtype: Any, fill: float = 0) -> NDArray[Any]:
    """Lanes that straddle two cache lines load at half the speed."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array: NDArray[Any] = raw[start : start + size].view(dtype).reshape(shape)
    if fill:
        array[...] = fill
    return array


def lists_all(settings: ClusteringSettings) -> bool:
    """Whether every micro-cluster is a cluster, from its first vector on."""
    return settings.algorithm == "agglomerative" and settings.cut_percentile == 0


def _tiled(dimensions: int) -> int:
    return dimensions if dimensions <= NARROW else max(LANES, dimensions // 16)


def _rules(settings: ClusteringSettings, dimensions: int) -> Records:
    horizon = settings.horizon
    values = (
        ("adaptive", "leader", "agglomerative").index(settings.algorithm),
        dimensions,
        _tiled(dimensions),
        settings.capacity,
        settings.scale == "range",
        settings.protect_established,
        lists_all(settings),
        settings.radius,
        settings.cut_percentile,
        horizon if isinstance(horizon, int) else np.inf,
        horizon.total_seconds() if isinstance(horizon, timedelta) else np.inf,
    )
    return np.array([values], RULES)


def empty_model(settings: ClusteringSettings, dimensions: int) -> Model:
    width, slots = padded(dimensions, LANES), padded(settings.capacity, TILE)
    status = np.zeros(1, STATUS)
    status["metric"] = ("auto", "euclidean", "cosine").index(settings.metric)
    status["behind"] = -1
    status["unseen"] = dimensions
    status["gain"] = status["due"] = status["block_end"] = 1
    status["clock"] = status["abandoned_clock"] = -np.inf
    model = Model(
        rules=_rules(settings, dimensions),
        status=status,
        micro=np.zeros(settings.capacity + 1, MICRO),
        mean=aligned((settings.capacity + 1, width), np.float64),
        cost=aligned(slots, np.float32, np.inf),
        origin=aligned(width, np.float64),
        stretch=aligned(width, np.float64, 1),
        bounds=aligned((2, width), np.float64, np.inf),
        extremes=aligned((BLOCKS, 2, width), np.float64, np.inf),
        steps=aligned((2, width), np.float64),
        stand_in=aligned(width, np.float64, np.nan),
        within=aligned(width, np.float64),
        points=aligned(slots * width, np.float32),
        tiles=aligned(slots * _tiled(dimensions), np.float32),
        vacancy=aligned(slots, np.float32, np.inf),
        outside=aligned(slots, np.float32, np.inf),
        inner=aligned((2, width), np.float64),
        vector=aligned(width, np.float64),
        query=aligned(width, np.float32),
        distances=aligned(slots + LANES, np.float32),
        bound=aligned(slots, np.float32),
        candidates=np.zeros(slots + 4, np.int64),
        queries=aligned(LANES * width, np.float32),
        block=aligned(width * LANES, np.float32),
        table=aligned(slots * LANES, np.float32),
        marks=aligned(slots, np.float32),
        ranking=aligned(2 * LANES, np.float32),
        squares=aligned(LANES, np.float32),
        lane_rows=np.zeros(LANES, np.int64),
        cores=aligned(CORES * width, np.float32),
        core_slots=np.zeros(CORES, np.int64),
        core_squares=aligned(CORES, np.float32),
        slot_groups=aligned(slots, np.float32),
        cursor=np.zeros(1, CURSOR),
    )
    model.cursor["prefix"] = model.rules["tiled"]
    model.steps[0] = np.inf
    model.bounds[1] = model.extremes[:, 1] = -np.inf
    model.micro["cluster"] = model.micro["group"] = -1
    return model
