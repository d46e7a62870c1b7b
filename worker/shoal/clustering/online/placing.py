"""Where a vector stands: its nearest micro-cluster, its cluster, and how far out it lies."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats, Integers
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.model import Model
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.search.blocks import ANY, MEMBERS, ranked
from shoal.clustering.online.search.index import distance_to
from shoal.clustering.online.search.single import nearest
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.reasons import find_reasons
from shoal.clustering.outliers.scores import (
    copy_prototypes,
    is_outlier,
    is_surely_near,
    measure_remoteness,
    outlier_score,
)
from shoal.clustering.results import NOISE

ALONE = -1  # In place of a lane, this means that the vector is searched for on its own.


class Labels(NamedTuple):
    """Where the loops write each row's result. Empty arrays ask for none."""

    clusters: Integers
    distances: Floats
    scores: Floats
    reasons: FloatRows  # Only the rows of outliers are written.


class Placing(NamedTuple):
    member: bool  # whether the vector is in the cluster of its nearest micro-cluster
    cluster: int
    host_square: float  # the squared distance to the nearest slot that is in a cluster
    limit: float


UNPLACED = Placing(False, NOISE, 0.0, math.inf)


@inlined
def find_alone(model: Model, workspace: Workspace, among: int) -> tuple[int, float]:
    """The slot nearest to the workspace's vector, and the squared distance."""
    index = workspace.index
    to_coordinates(model.features.scale, workspace.vector, 0, index.query, 0)
    return nearest(index, index.outside if among == MEMBERS else index.vacancy)


@inlined
def find(model: Model, workspace: Workspace, lane: int, among: int) -> tuple[int, float]:
    """As `find_alone`, from the staged block if the vector has a lane in it."""
    if lane == ALONE:
        return find_alone(model, workspace, among)
    block = workspace.block
    slot = ranked(block, lane, among)
    if slot < 0:
        return slot, math.inf
    if among == ANY:
        return slot, np.float64(block.squares[np.uint64(lane)])
    return slot, distance_to(workspace.index, slot, block.queries, lane)


@inlined
def place(model: Model, workspace: Workspace, lane: int, slot: int, square: float) -> Placing:
    """Given the vector's nearest slot, or -1."""
    inside = slot >= 0 and model.pool.micro[slot].cluster >= 0
    host, host_square = (slot, square) if inside else find(model, workspace, lane, MEMBERS)
    if host < 0:
        return UNPLACED
    micro = model.pool.micro[host]
    # The micro-clusters of a summary tile the space, so near one that is noise, all is noise.
    reached = host_square <= micro.reach**2 and (inside or not model.rules.summarises)
    cluster = micro.cluster if reached else NOISE
    return Placing(reached and inside, cluster, host_square, micro.limit)


@helper
def remoteness_if_high(model: Model, workspace: Workspace, slot: int) -> float:
    """Or else 0. The prototype that was nearest to the slot's last vectors usually settles it."""
    reference, vector, point = model.norms.active, workspace.vector, workspace.point
    guess = int(np.int64(workspace.nearest_prototypes[np.uint64(slot)]))
    if workspace.has_prototypes and is_surely_near(
        reference, vector, point, workspace.prototypes, guess
    ):
        return 0.0
    remoteness = measure_remoteness(reference, vector, point, workspace.remoteness)
    if not workspace.has_prototypes:
        copy_prototypes(reference, workspace.prototypes)
        workspace.has_prototypes = True
    for k in range(reference.count):
        if workspace.remoteness[k] == remoteness:
            workspace.nearest_prototypes[slot] = k
    return remoteness


@inlined
def judge(
    model: Model,
    workspace: Workspace,
    rows: FloatRows,
    row: int,
    placing: Placing,
    remoteness: float,
    labels: Labels,
) -> float:
    """Label the row as far as that is asked for. Return an outlier's score, or else 0."""
    reference, vectors, at = model.norms.active, model.clock.vectors, np.uint64(row)
    square, limit, score = placing.host_square, placing.limit, 0.0
    outlier = is_outlier(reference, vectors, remoteness, square, limit)
    if outlier or len(labels.scores):
        score = outlier_score(reference, vectors, remoteness, square, limit)
    if len(labels.clusters):
        labels.clusters[at] = placing.cluster
    if len(labels.scores):
        labels.distances[at], labels.scores[at] = math.sqrt(square), score
    if not outlier:
        return 0.0
    if len(labels.reasons):
        find_reasons(model, workspace, rows, row, square > limit**2, labels.reasons[at])
    return score
