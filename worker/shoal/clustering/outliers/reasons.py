"""Why a vector is an outlier, and the strangest of the recent ones."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, Floats
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.features.layout import CODE_BITS
from shoal.clustering.features.state import Scale
from shoal.clustering.model import Model
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.pool import TALLIED, Pool
from shoal.clustering.online.simd.lanes import load, magnitude, splat, total
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.state import (
    AGE,
    COMPACT_STRANGEST,
    FIRST_REASON,
    REASONS,
    ROW,
    SCORE,
    TIME,
)

LEAST_PART = 0.1  # of the first reason's squared distance, for another to be worth naming
KEPT_FOR = 1.0  # horizons


@inlined
def _value_at(scale: Scale, j: int, coordinate: float) -> float:
    if scale.log_gain[j] > 0:
        size = 2.0 ** min(abs(coordinate) / scale.log_gain[j], 300.0) - 1
        coordinate = math.copysign(size, coordinate)
    origin = (scale.origin_low[j] + scale.origin_high[j]) / 2
    return float(origin + coordinate / scale.stretch[j])


@inlined
def _commonest_code(pool: Pool, slot: int, category: int) -> float:
    best = category * TALLIED
    for k in range(best, best + TALLIED):
        best = k if pool.tallies[slot, k].weight > pool.tallies[slot, best].weight else best
    return float(pool.tallies[slot, best].code)


@helper
def _most_alike(model: Model, workspace: Workspace) -> int:
    """The cluster member with the least sum of differences, which favours few differing fields.

    By squares, one far reading would pick the cluster that is least far in it, and all the other
    readings would seem wrong.
    """
    index, point, best, least = workspace.index, workspace.point, 0, math.inf
    to_coordinates(model.features.scale, workspace.vector, 0, point, 0)
    for slot in range(index.top):
        sums = splat(np.float32(0))
        for j in range(0, index.width, LANES):
            sums = sums + magnitude(load(index.points, slot * index.width + j) - load(point, j))
        own = np.float64(total(sums) + index.outside[slot])
        if own < least:
            best, least = slot, own
    return best


@helper
def _measure_parts(model: Model, workspace: Workspace, host: int, local: bool) -> int:
    """Each column's part of the distance, to the host or else to the prototype that is returned."""
    features, point, nearest = model.features, workspace.point, 0
    for k in range(0 if local else model.norms.active.count):
        nearest = k if workspace.remoteness[k] < workspace.remoteness[nearest] else nearest
    for j in range(model.pool.dimensions):
        usual = (
            workspace.index.points[host, j] if local else model.norms.active.prototypes[j, nearest]
        )
        workspace.parts[j] = float(point[0, j] - usual) ** 2
        if j >= features.columns:
            column = features.categories[(j - features.columns) // CODE_BITS]
            workspace.parts[column] += workspace.parts[j]
    return nearest


@helper
def find_reasons(
    model: Model, workspace: Workspace, rows: FloatRows, row: int, local: bool, reasons: Floats
) -> None:
    """Fill in a vector's reasons. `local` says that it is outside its cluster's limit."""
    features, parts, least = model.features, workspace.parts, 0.0
    for k in range(REASONS):
        reasons[3 * k], reasons[3 * k + 1], reasons[3 * k + 2] = -1.0, 0.0, 0.0
    if features.cosine:  # One direction of an embedding says nothing.
        return
    host = _most_alike(model, workspace) if local else -1
    reference, nearest = model.norms.active, _measure_parts(model, workspace, host, local)
    for k in range(REASONS):
        column, most = -1, least
        for j in range(features.columns):
            if parts[j] > most and not math.isnan(rows[row, j]):
                column, most = j, parts[j]
        if column < 0:
            break
        least, parts[column] = max(least, LEAST_PART * most), 0.0
        if local:
            expected = model.pool.means[host, column]
        else:
            expected = _value_at(reference.scale, column, reference.prototypes[column, nearest])
        for category in range(len(features.categories)):
            if features.categories[category] == column:
                expected = _commonest_code(model.pool, host, category) if local else -1.0
        reasons[3 * k], reasons[3 * k + 1] = column, rows[row, column]
        reasons[3 * k + 2] = max(min(expected, 1e100), -1e100)


@helper
def note_outlier(
    model: Model, workspace: Workspace, rows: FloatRows, row: int, local: bool, score: float
) -> None:
    """Put it among the strangest, in place of one that is out of date or less strange."""
    norms, clock, place, least = model.norms, model.clock, -1, score
    strangest = norms.strangest
    room = min(len(strangest), COMPACT_STRANGEST) if model.rules.compact else len(strangest)
    for k in range(min(norms.kept + 1, room)):
        current = k < norms.kept and clock.age - strangest[k, AGE] <= KEPT_FOR
        own = strangest[k, SCORE] if current else 0.0
        if own < least:
            place, least = k, own
    if place >= 0:
        norms.kept = max(norms.kept, place + 1)
        strangest[place, ROW], strangest[place, SCORE] = clock.vectors + clock.skipped, score
        strangest[place, AGE], strangest[place, TIME] = clock.age, clock.time
        find_reasons(model, workspace, rows, row, local, strangest[place][FIRST_REASON:])
