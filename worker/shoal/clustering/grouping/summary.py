"""What a grouping is given, and what it returns."""

from typing import Final, NamedTuple

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats, IntegerRows, Integers, SingleRows
from shoal.clustering.compiler.jit import allocating_helper
from shoal.clustering.compiler.structs import struct

NEW_AGE = 0.5  # A group is new if its vectors have less than this share of the mean age.
TO_STAY = 0.6  # A cluster that exists needs only this share of what it took to be born.


@struct
class Summary:
    """The first `count` rows describe the pool's slots. A free one has no weight."""

    count: int = 0
    capacity: Final[int]
    ranks: int  # how many of each slot's neighbours count
    dimensions: int = 0  # that vectors are compared on
    support: float = 0.0  # the least weight of a cluster
    weight: float = 0.0  # of all slots
    discarded: float = 0.0  # the weight that was dropped as noise
    radius: float = 0.0  # of a leader, or 0
    lists_all: bool = False
    embeddings: bool = False  # whether the vectors are wide, and compared by cosine
    independence: float = 1.0  # the share of a vector that is news, given the ones before it
    wanted: int = 0  # how many groups, or 0 for as many as there are
    too_early: bool = False  # whether it has seen too little to have any group
    settled: bool = False  # whether the model has seen enough to trust its last grouping

    points: SingleRows
    weights: Floats  # as if the horizon were not a long one
    counts: Floats  # how many vectors each stands for
    scatters: Floats
    inverse_effective_counts: Floats
    ages: Floats  # of its vectors, where the pool's mean is 1
    previous: Integers  # its group in the last grouping, numbered from 0, or NOISE
    neighbours: IntegerRows  # its nearest slots in order, or itself where there are too few
    # For `adaptive`, the mean square distance between their vectors and its own. For `leaders`, the
    # squared distance between the means.
    gaps: FloatRows
    spans: Floats  # each feature's range in coordinates, or 0 if it has none


class Grouping(NamedTuple):
    """For each slot. A group goes by the number of one of its slots."""

    groups: Integers  # or NOISE
    extents: Floats  # how far from the slot its group's vectors lie, or infinite if that is unknown
    borders: Floats  # how far from it the noise begins


@allocating_helper
def none_yet(count: int) -> Integers:
    """That many places, each -1. `np.full` would take far longer to compile."""
    places = np.zeros(count, np.int64)
    for k in range(count):
        places[k] = -1
    return places


def new_summary(points: SingleRows, capacity: int, neighbours: int) -> Summary:
    return Summary(
        capacity=capacity,
        ranks=neighbours,
        points=points,
        weights=np.zeros(capacity),
        scatters=np.zeros(capacity),
        inverse_effective_counts=np.zeros(capacity),
        counts=np.zeros(capacity),
        ages=np.ones(capacity),
        previous=np.zeros(capacity, np.int64),
        neighbours=np.zeros((capacity, neighbours), np.int64),
        gaps=np.zeros((capacity, neighbours)),
        spans=np.zeros(points.shape[1]),
    )
