"""The per-vector loop: read a row, place it, learn it, and stop when maintenance is due."""

import math

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.learning.admission import admit
from shoal.clustering.learning.clock import tick
from shoal.clustering.learning.intake import (
    adopt_first_readings,
    complete,
    fetch_ahead,
    prepare,
    squared_length,
)
from shoal.clustering.learning.placing import (
    ALONE,
    Labels,
    Placing,
    find,
    label,
    place_vector,
)
from shoal.clustering.learning.rounding import unround
from shoal.clustering.learning.scaling import is_unit_length, observe, unflatten
from shoal.clustering.machine.compiled import inlined, kernel
from shoal.clustering.machine.lanes import LANES
from shoal.clustering.model import AUTO, COSINE, LEADER, Floats, Model
from shoal.clustering.results import NOISE, OUTLIER_THRESHOLD
from shoal.clustering.search.blocks import ANY, rank
from shoal.clustering.search.forecasts import forecast, forecasts_pay, nearest_leader
from shoal.clustering.search.index import FARTHEST, aim, place
from shoal.clustering.upkeep.schedule import count_surprise, is_due


@inlined
def _stage_rows(model: Model, rows: Floats, row: int, first_lane: int) -> None:
    for k in range(min(LANES - first_lane, len(rows) - row)):
        fetch_ahead(rows, row + k)
        prepare(model, rows, row + k)
        unround(model, model.status[0].vectors + k)
        aim(model, model.queries, first_lane + k)
    if model.status[0].in_blocks:
        rank(model)
    else:
        forecast(model)
    model.cursor[0].staged = True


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
    lane = lane if model.cursor[0].staged else ALONE
    if model.rules[0].algorithm == LEADER:
        (slot, square), lane = nearest_leader(model, lane), ALONE
    else:
        slot, square = find(model, lane, ANY)
    placing = place_vector(model, lane, slot, square)
    status.outliers += placing.host_square > (OUTLIER_THRESHOLD * placing.limit) ** 2
    if placing.cluster == NOISE:
        count_surprise(model)
    if square >= 0.5 * FARTHEST**2 and unflatten(model):
        model.cursor[0].staged = False
        slot, square = find(model, ALONE, ANY)
    model.micro[-1].weight = 0.0
    admit(model, slot, square, placing.member)
    return placing


@inlined
def _has_news(model: Model) -> bool:
    """Whether the last vector made a cluster, or made one depart into the last slot."""
    return bool(model.micro[-1].weight > 0 or model.rules[0].lists_all)


@inlined
def _learn_rows(
    model: Model, rows: Floats, times: Floats, gaps: bool, start: int, labels: Labels, report: bool
) -> int:
    status, rules, cursor = model.status[0], model.rules[0], model.cursor[0]
    step, growth = 1 / rules.horizon_vectors, math.exp(1 / rules.horizon_vectors)
    staging, cursor.staged = status.in_blocks or forecasts_pay(model), False
    for row in range(start, len(rows)):
        lane = status.vectors & (LANES - 1)
        if not staging:
            fetch_ahead(rows, row)
        elif not cursor.staged:
            _stage_rows(model, rows, row, lane)
        tick(model, times[row] if len(times) else np.float64(status.vectors), step, growth)
        prepare(model, rows, row)
        placing = _learn_vector(model, lane, gaps)
        if len(labels.clusters):
            label(labels, row, placing)
        status.vectors += 1
        if lane == LANES - 1:
            cursor.staged = False
            for k in range(LANES if status.in_blocks else 0):
                if status.behind[k] >= 0:
                    place(model, status.behind[k])
                status.behind[k] = -1
        if is_due(model) or (report and _has_news(model)):
            return row + 1
    return len(rows)


@kernel
def learn_rows(
    model: Model,
    rows: Floats,
    times: Floats,
    gaps: bool,
    start: int,
    report: bool,
    clusters: NDArray[np.int64],
    distances: Floats,
    scores: Floats,
) -> tuple[int, bool, bool]:
    """Learn rows from `start`, until maintenance is due or, with `report`, there is news.

    Return where it stopped, whether there is news, and whether maintenance is due.
    """
    labels = Labels(clusters, distances, scores)  # from Python, a named tuple is slow to pass
    # The branches are alike, but in the first the compiler knows the width and drops the loops.
    if len(model.query) == LANES:
        stop = _learn_rows(model, rows, times, gaps, start, labels, report)
    else:
        stop = _learn_rows(model, rows, times, gaps, start, labels, report)
    return stop, _has_news(model), is_due(model)
