"""The settings as compiled code reads them, and the table of what sets the algorithms apart."""

import math
from datetime import timedelta
from functools import lru_cache
from typing import Final

from shoal.clustering.compiler.structs import struct
from shoal.clustering.settings import GROUP_CAPACITY, ClusteringSettings

ADAPTIVE, LEADER, AGGLOMERATIVE = range(3)
AUTO_VECTORS, AUTO_SECONDS = 10_000, 900.0


@struct
class Rules:
    """Only `admit` and the table of groupings look at `algorithm`. All else asks for a trait."""

    algorithm: Final[int]
    # The pool is a fine summary of the data, and clusters are found in its density. So it merges
    # by Ward's measure, may be searched with a lag, and reads its features for their meaning.
    summarises: Final[bool]
    # Micro-clusters are balls of a given radius, which never merge to make room.
    has_radius: Final[bool]
    # Every micro-cluster is a cluster, from its first vector on.
    lists_all: Final[bool]

    compact: Final[bool]  # see `GROUP_CAPACITY`
    by_range: Final[bool]
    protects: Final[bool]
    radius: Final[float]  # 0 without `has_radius`
    percentile: Final[float]
    clusters: Final[int]  # how many are wanted, or 0
    # The horizon is the longer of those that are finite.
    horizon_vectors: Final[float]
    horizon_seconds: Final[float]


_shared = lru_cache(maxsize=64)(Rules)


def rules_for(settings: ClusteringSettings) -> Rules:
    algorithm = ("adaptive", "leader", "agglomerative").index(settings.algorithm)
    horizon, vectors, seconds = settings.horizon, math.inf, math.inf
    if horizon == "auto":
        vectors, seconds = AUTO_VECTORS, AUTO_SECONDS
    elif isinstance(horizon, timedelta):
        seconds = horizon.total_seconds()
    elif horizon:
        vectors = horizon
    return _shared(
        algorithm=algorithm,
        summarises=algorithm == ADAPTIVE,
        has_radius=algorithm == LEADER,
        lists_all=algorithm == AGGLOMERATIVE and settings.cut_percentile == 0,
        compact=algorithm == ADAPTIVE and 0 < (settings.capacity or 0) <= GROUP_CAPACITY,
        by_range=settings.scale == "range",
        protects=settings.protect_established,
        radius=settings.radius if algorithm == LEADER else 0.0,
        percentile=settings.cut_percentile,
        clusters=settings.clusters or 0,
        horizon_vectors=vectors,
        horizon_seconds=seconds,
    )
