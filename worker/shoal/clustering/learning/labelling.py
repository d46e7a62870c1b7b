"""The loops that label rows and learn nothing."""

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.learning.intake import complete, fetch_ahead, prepare
from shoal.clustering.learning.placing import ALONE, Labels, find, label, place_vector
from shoal.clustering.machine.compiled import helper, inlined, kernel
from shoal.clustering.machine.lanes import LANES
from shoal.clustering.model import Floats, Model
from shoal.clustering.search.blocks import ANY, rank, rank_points
from shoal.clustering.search.cores import core_cluster, cores_pay, find_cores
from shoal.clustering.search.index import aim

_PENDING = -2  # in place of a cluster: the row is yet to be labelled
TRIAL = 4 * LANES  # rows after which cores that settle few are given up


@helper
def _label_cores(model: Model, rows: Floats, clusters: NDArray[np.int64]) -> None:
    """Label the rows that lie in a cluster's core. The others stay pending."""
    cores, settled = find_cores(model), 0
    for first in range(0, len(rows), LANES):
        if first >= TRIAL and 4 * settled < first:
            return
        count = min(LANES, len(rows) - first)
        for lane in range(count):
            fetch_ahead(rows, first + lane)
            prepare(model, rows, first + lane)
            aim(model, model.queries, lane)
        rank_points(model, model.cores, cores)
        for lane in range(count):
            clusters[first + lane] = cluster = core_cluster(model, lane, _PENDING)
            settled += cluster != _PENDING


@inlined
def _label_lanes(model: Model, rows: Floats, count: int, gaps: bool, labels: Labels) -> None:
    in_blocks = model.status[0].in_blocks or len(model.query) == LANES
    if in_blocks:
        for lane in range(count):
            prepare(model, rows, model.lane_rows[lane])
            aim(model, model.queries, lane)
        rank(model)
    for own in range(count):
        row, lane = model.lane_rows[own], own if in_blocks else ALONE
        fetch_ahead(rows, row)
        if gaps or lane == ALONE:
            prepare(model, rows, row)
            lane = ALONE if gaps and complete(model) else lane
        slot, square = find(model, lane, ANY)
        label(labels, row, place_vector(model, lane, slot, square))


@kernel
def label_rows(
    model: Model,
    rows: Floats,
    gaps: bool,
    clusters: NDArray[np.int64],
    distances: Floats,
    scores: Floats,
) -> None:
    """Without room for distances and scores, most rows may take a short cut."""
    for row in range(len(rows)):
        clusters[row] = _PENDING
    if not (gaps or len(distances)) and cores_pay(model, len(rows)):
        _label_cores(model, rows, clusters)
    labels, count = Labels(clusters, distances, scores), 0
    for row in range(len(rows)):
        model.lane_rows[count] = row
        count += clusters[row] == _PENDING
        if count == LANES or (count and row == len(rows) - 1):
            _label_lanes(model, rows, count, gaps, labels)
            count = 0
