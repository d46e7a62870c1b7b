"""Where a vector stands: its nearest micro-cluster, its cluster, and how far out it lies."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.machine.compiled import inlined
from shoal.clustering.model import ADAPTIVE, Floats, Model
from shoal.clustering.results import NOISE
from shoal.clustering.search.blocks import ANY, MEMBERS, ranked
from shoal.clustering.search.index import aim, distance_to
from shoal.clustering.search.single import nearest

ALONE = -1  # in place of a lane: the vector is searched for on its own


class Labels(NamedTuple):
    """Where the loops write each row's result. Empty arrays ask for none."""

    clusters: NDArray[np.int64]
    distances: Floats
    scores: Floats


class Placing(NamedTuple):
    member: bool  # whether the vector is in the cluster of its nearest micro-cluster
    cluster: int
    host_square: float  # the squared distance to the nearest micro-cluster that is in a cluster
    limit: float  # of that one


@inlined
def find(model: Model, lane: int, among: int) -> tuple[int, float]:
    """The slot nearest to a lane's query or to `model.vector`, and the squared distance."""
    if lane == ALONE:
        aim(model, model.query, 0)
        return nearest(model, model.outside if among == MEMBERS else model.vacancy)
    slot = ranked(model, lane, among)
    if slot < 0:
        return slot, math.inf
    if among == ANY:
        return slot, np.float64(model.squares[np.uint64(lane)])
    return slot, distance_to(model, slot, model.queries, lane)


@inlined
def place_vector(model: Model, lane: int, slot: int, square: float) -> Placing:
    """Given its nearest slot, or -1."""
    inside = slot >= 0 and model.micro[slot].cluster >= 0
    host, host_square = (slot, square) if inside else find(model, lane, MEMBERS)
    if host < 0:
        return Placing(False, NOISE, 0.0, math.inf)
    micro = model.micro[host]
    # The micro-clusters of `adaptive` tile the space, so one that is noise has its own ground.
    reached = host_square <= micro.reach**2 and (inside or model.rules[0].algorithm != ADAPTIVE)
    cluster = micro.cluster if reached else NOISE
    return Placing(reached and inside, cluster, host_square, micro.limit)


@inlined
def label(labels: Labels, row: int, placing: Placing) -> None:
    at = np.uint64(row)
    labels.clusters[at] = placing.cluster
    if len(labels.distances):
        distance = math.sqrt(placing.host_square)
        labels.distances[at], labels.scores[at] = distance, distance / placing.limit
