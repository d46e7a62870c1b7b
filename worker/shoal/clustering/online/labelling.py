"""The loops that label rows and learn nothing."""

from shoal.clustering.arrays import LANES, FloatRows, Floats, Integers
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.model import Model
from shoal.clustering.online.gaps import complete, has_gap
from shoal.clustering.online.intake import fetch_ahead, read_vector, to_coordinates
from shoal.clustering.online.placing import ALONE, UNPLACED, Labels, find, judge, place
from shoal.clustering.online.search.blocks import ANY, rank, rank_points
from shoal.clustering.online.search.cores import (
    FEWEST_DIMENSIONS,
    FEWEST_ROWS,
    core_cluster,
    find_cores,
)
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.scores import measure_remoteness

_PENDING = -2  # In place of a cluster, this means that the row is yet to be labelled.
TRIAL = 4 * LANES  # rows after which cores that settle few are given up


@inlined
def _make_query(model: Model, workspace: Workspace, rows: FloatRows, row: int, lane: int) -> None:
    fetch_ahead(rows, row)
    read_vector(model.features, rows, row, workspace.vector)
    to_coordinates(model.features.scale, workspace.vector, 0, workspace.block.queries, lane)


@helper
def _label_cores(model: Model, workspace: Workspace, rows: FloatRows, clusters: Integers) -> None:
    """Label the rows that lie in a cluster's core. The others stay pending."""
    index, block, cores, settled = workspace.index, workspace.block, workspace.cores, 0
    core_count = find_cores(model.pool, index, block, cores)
    for first in range(0, len(rows) if core_count else 0, LANES):
        if first >= TRIAL and 4 * settled < first:
            break
        count = min(LANES, len(rows) - first)
        for lane in range(count):
            _make_query(model, workspace, rows, first + lane, lane)
        rank_points(index, block, cores.centers, core_count)
        for lane in range(count):
            cluster = core_cluster(model.pool, block, cores, lane, _PENDING)
            clusters[first + lane], settled = cluster, settled + (cluster != _PENDING)


@inlined
def _label_lanes(
    model: Model, workspace: Workspace, rows: FloatRows, count: int, gaps: bool, labels: Labels
) -> None:
    features, index, vector = model.features, workspace.index, workspace.vector
    in_blocks = model.pool.in_blocks or index.width == LANES
    if in_blocks:
        for lane in range(count):
            _make_query(model, workspace, rows, workspace.lane_rows[lane], lane)
        rank(index, workspace.block)
    for own in range(count):
        row, lane, missing = workspace.lane_rows[own], own if in_blocks else ALONE, 0
        if gaps or lane == ALONE or len(labels.scores):
            fetch_ahead(rows, row)
            read_vector(features, rows, row, vector)
            if gaps and has_gap(vector):
                missing = complete(features, model.pool, index, vector, workspace.read, 1.0)
                lane = ALONE if missing else lane
        slot, square = find(model, workspace, lane, ANY)
        placing = UNPLACED if missing < 0 else place(model, workspace, lane, slot, square)
        labels.clusters[row] = placing.cluster
        if len(labels.scores):
            remoteness = 0.0
            if missing >= 0:
                remoteness = measure_remoteness(
                    model.norms.active, vector, workspace.point, workspace.remoteness
                )
            judge(model, workspace, rows, row, placing, remoteness, labels)


@kernel
def label_rows(
    model: Model,
    workspace: Workspace,
    rows: FloatRows,
    gaps: bool,
    clusters: Integers,
    distances: Floats,
    scores: Floats,
    reasons: FloatRows,
) -> None:
    """Without room for distances and scores, most rows may take a short cut."""
    workspace.block.quantised = False
    for row in range(len(rows)):
        clusters[row] = _PENDING
    worthwhile = model.pool.dimensions >= FEWEST_DIMENSIONS and len(rows) >= FEWEST_ROWS
    if model.rules.summarises and worthwhile and not (gaps or len(distances)):
        _label_cores(model, workspace, rows, clusters)
    labels, count = Labels(clusters, distances, scores, reasons), 0
    for row in range(len(rows)):
        workspace.lane_rows[count] = row
        count += int(clusters[row] == _PENDING)
        if count == LANES or (count and row == len(rows) - 1):
            _label_lanes(model, workspace, rows, count, gaps, labels)
            count = 0
