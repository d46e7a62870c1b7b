"""The per-vector loops: read a row, place it, learn it, and stop when maintenance is due."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.learning.admission import admit
from shoal.clustering.learning.blocks import ANY, MEMBERS, measure_block, nearest_in_block, stage
from shoal.clustering.learning.clock import tick
from shoal.clustering.learning.intake import (
    adopt_first_readings,
    complete,
    normalise,
    read,
    squared_length,
)
from shoal.clustering.learning.rounding import unround
from shoal.clustering.learning.scaling import is_unit_length, observe, unflatten
from shoal.clustering.learning.search import FARTHEST, aim, nearest, place
from shoal.clustering.machine.compiled import helper, inlined, kernel
from shoal.clustering.machine.lanes import LANES
from shoal.clustering.model import ADAPTIVE, AUTO, COSINE, Floats, Model
from shoal.clustering.results import NOISE, OUTLIER_THRESHOLD
from shoal.clustering.upkeep.schedule import count_surprise, is_due

ALONE = -1  # in place of a lane: the vector is searched for on its own


class Labels(NamedTuple):
    """Where the loops write each row's result. Empty arrays ask for none."""

    clusters: NDArray[np.int64]
    distances: Floats
    scores: Floats


class Placing(NamedTuple):
    slot: int  # the nearest micro-cluster, or -1
    square: float  # the squared distance to it
    member: bool  # whether the vector is in that micro-cluster's cluster
    cluster: int
    distance: float  # to the nearest micro-cluster that is in a cluster
    score: float


@inlined
def _prepare(model: Model, rows: Floats, row: int) -> None:
    read(model, rows, row)
    if model.status[0].metric == COSINE:
        normalise(model)


@inlined
def _stage_rows(model: Model, rows: Floats, row: int, first_lane: int, learning: bool) -> None:
    for k in range(min(LANES - first_lane, len(rows) - row)):
        _prepare(model, rows, row + k)
        if learning:
            unround(model, model.status[0].vectors + k)
        aim(model, model.vector, 0)
        stage(model, first_lane + k, model.query, 0)
    measure_block(model)
    model.cursor[0].staged = True


@inlined
def _find(model: Model, lane: int, among: int) -> tuple[int, float]:
    if lane != ALONE:
        return nearest_in_block(model, lane, among)
    aim(model, model.vector, 0)
    return nearest(model, model.outside if among == MEMBERS else model.vacancy)


@helper
def _find_again(model: Model, lane: int, among: int) -> tuple[int, float]:
    return _find(model, lane, among)


@inlined
def _place_vector(model: Model, lane: int) -> Placing:
    slot, square = _find(model, lane, ANY)
    inside = slot >= 0 and model.micro[slot].cluster >= 0
    host, host_square = (slot, square) if inside else _find_again(model, lane, MEMBERS)
    if host < 0:
        return Placing(slot, square, False, NOISE, 0.0, 0.0)
    micro, distance = model.micro[host], math.sqrt(host_square)
    # The micro-clusters of `adaptive` tile the space, so one that is noise has its own ground.
    reached = distance <= micro.reach and (inside or model.rules[0].algorithm != ADAPTIVE)
    cluster = micro.cluster if reached else NOISE
    return Placing(slot, square, reached and inside, cluster, distance, distance / micro.limit)


@inlined
def _label(labels: Labels, row: int, placing: Placing) -> None:
    labels.clusters[row] = placing.cluster
    labels.distances[row], labels.scores[row] = placing.distance, placing.score


@inlined
def _learn_vector(model: Model, lane: int, gaps: bool) -> Placing:
    status = model.status[0]
    if status.unseen or status.vectors < status.filling_until:
        adopt_first_readings(model)
    if status.metric != COSINE:
        observe(model)
    if status.metric == AUTO:
        status.unit_vectors += is_unit_length(squared_length(model))
    unround(model, status.vectors)
    if gaps:
        missing = complete(model)
        status.missing_readings += missing
        lane = ALONE if missing else lane
    placing = _place_vector(model, lane if model.cursor[0].staged else ALONE)
    slot, square = placing.slot, placing.square
    status.outliers += placing.score > OUTLIER_THRESHOLD
    if placing.cluster == NOISE:
        count_surprise(model)
    if square >= 0.5 * FARTHEST**2 and unflatten(model):
        model.cursor[0].staged = False
        slot, square = _find_again(model, ALONE, ANY)
    model.micro[-1].weight = 0.0
    admit(model, slot, square, placing.member)
    return placing


@inlined
def _learn_rows(
    model: Model, rows: Floats, times: Floats, gaps: bool, start: int, labels: Labels, report: bool
) -> int:
    status, rules, cursor = model.status[0], model.rules[0], model.cursor[0]
    step, growth = 1 / rules.horizon_vectors, math.exp(1 / rules.horizon_vectors)
    cursor.staged = False
    for row in range(start, len(rows)):
        lane = status.vectors & (LANES - 1)
        if status.in_blocks and not cursor.staged:
            _stage_rows(model, rows, row, lane, True)
        tick(model, times[row] if len(times) else np.float64(status.vectors), step, growth)
        _prepare(model, rows, row)
        placing = _learn_vector(model, lane, gaps)
        if len(labels.clusters):
            _label(labels, row, placing)
        status.vectors += 1
        if lane == LANES - 1 and status.in_blocks:
            cursor.staged = False
            for k in range(LANES):
                if status.behind[k] >= 0:
                    place(model, status.behind[k])
                status.behind[k] = -1
        if is_due(model) or (report and (model.micro[-1].weight > 0 or rules.lists_all)):
            return row + 1
    return len(rows)


@kernel
def learn_rows(
    model: Model, rows: Floats, times: Floats, gaps: bool, start: int, labels: Labels, report: bool
) -> tuple[int, bool]:
    """Learn rows from `start`. Return where it stopped, and whether maintenance is due.

    With `report` it also stops when a cluster has departed, which the last slot then holds.
    """
    # The branches are alike, but in the first the compiler knows the width and drops the loops.
    if len(model.query) == LANES:
        return _learn_rows(model, rows, times, gaps, start, labels, report), is_due(model)
    return _learn_rows(model, rows, times, gaps, start, labels, report), is_due(model)


@kernel
def label_rows(model: Model, rows: Floats, gaps: bool, labels: Labels) -> None:
    in_blocks = model.status[0].in_blocks or len(model.query) == LANES
    for row in range(len(rows)):
        lane = row & (LANES - 1) if in_blocks else ALONE
        if lane == 0:
            _stage_rows(model, rows, row, lane, False)
        if gaps or lane == ALONE:
            _prepare(model, rows, row)
            lane = ALONE if gaps and complete(model) else lane
        _label(labels, row, _place_vector(model, lane))
    model.cursor[0].staged = False
