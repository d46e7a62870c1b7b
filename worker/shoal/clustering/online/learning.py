"""The loop for each vector: read it, place it, learn it, and stop when Python has work to do."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, Floats, Integers
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.features.scale import unflatten
from shoal.clustering.features.state import COSINE
from shoal.clustering.model import Model, needs_room
from shoal.clustering.online.admission import admit
from shoal.clustering.online.clock import tick
from shoal.clustering.online.gaps import complete, count_readings, has_gap
from shoal.clustering.online.intake import (
    FARTHEST,
    dither,
    fetch_ahead,
    fingerprint,
    observe,
    read_vector,
    take_sample,
)
from shoal.clustering.online.placing import (
    ALONE,
    UNPLACED,
    Labels,
    find,
    find_alone,
    judge,
    place,
    remoteness_if_high,
)
from shoal.clustering.online.pool import hashed_lanes
from shoal.clustering.online.search.blocks import ANY, ranked
from shoal.clustering.online.search.forecasts import forecasts_pay
from shoal.clustering.online.search.index import NARROW, keep_lag
from shoal.clustering.online.simd.lanes import load, same_bits, splat
from shoal.clustering.online.staging import (
    end_block,
    fetch_slot,
    find_leader,
    is_in_doubt,
    stage_rows,
)
from shoal.clustering.online.updates import tally
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.reasons import note_outlier
from shoal.clustering.outliers.scores import (
    is_sampled,
    measure_remoteness,
    note_distances,
)
from shoal.clustering.results import NOISE
from shoal.clustering.tracking.schedule import count_surprise, is_due

# Why the loop has stopped, as bits.
NEWS, DUE, FULL = 1, 2, 4
UNFAMILIAR_FOR = 1000  # vectors
MOST_UNFAMILIAR = 8
FOLLOWING = 2  # A vector whose nearest slot has had one of this many before it follows those.


@helper
def _tally_categories(model: Model, rows: FloatRows, row: int, slot: int) -> None:
    for category in range(len(model.features.categories)):
        code = rows[row, model.features.categories[category]]
        if not math.isnan(code):
            tally(model.pool, slot, category, code, model.clock.gain)


@inlined
def _learn_row(
    model: Model, workspace: Workspace, rows: FloatRows, row: int, gaps: bool, labels: Labels
) -> None:
    features, pool, clock, vector = model.features, model.pool, model.clock, workspace.vector
    lane = clock.vectors & (LANES - 1) if workspace.block.staged else ALONE
    if pool.width > NARROW and 0 <= lane < LANES - 1:
        fetch_slot(pool, ranked(workspace.block, lane + 1, ANY))
    read_vector(features, rows, row, vector)
    observe(features, vector)
    hashed = fingerprint(vector, pool.width) if model.rules.summarises else np.float32(0)
    dither(features.scale, vector, clock.vectors)
    if pool.has_gaps or (gaps and has_gap(vector)):
        missing = complete(features, pool, workspace.index, vector, workspace.read, clock.gain)
        if missing or pool.has_gaps:
            count_readings(features, pool, workspace.read, clock.vectors)
        if missing < 0:
            pool.discarded += clock.gain
            judge(model, workspace, rows, row, UNPLACED, 0.0, labels)
            return
        lane = ALONE if missing else lane

    if model.rules.has_radius:
        (slot, square), lane = find_leader(model, workspace, lane), ALONE
    else:
        if workspace.block.quantised and lane != ALONE and is_in_doubt(model, workspace, lane):
            lane = ALONE
        slot, square = find(model, workspace, lane, ANY)
    placing = place(model, workspace, lane, slot, square)
    sampled = is_sampled(model.norms, clock.vectors)
    outside = placing.host_square > placing.limit**2
    needed = sampled or len(labels.scores) > 0 or outside
    if needed or slot < 0 or pool.width <= NARROW or not pool.in_blocks:
        remoteness = measure_remoteness(
            model.norms.active, vector, workspace.point, workspace.remoteness
        )
    else:
        remoteness = remoteness_if_high(model, workspace, slot)
    if sampled:
        note_distances(model.norms, remoteness, square)
    score = judge(model, workspace, rows, row, placing, remoteness, labels)
    if score > 0:
        model.outliers += 1
        note_outlier(model, workspace, rows, row, outside, score)
    # Embeddings of a new topic are seldom far enough to be noise, but they keep meeting each other.
    unfamiliar = 0
    if slot >= 0 and model.norms.unusual < math.inf:
        nearest = pool.micro[slot]
        if nearest.unfamiliar and clock.vectors - nearest.first_row < UNFAMILIAR_FOR:
            nearest.unfamiliar = unfamiliar = min(
                1 + int(np.int64(nearest.unfamiliar)), MOST_UNFAMILIAR
            )
    if placing.cluster == NOISE or unfamiliar:
        count_surprise(model.schedule, clock.vectors, max(unfamiliar - 1, 1))
    if square >= 0.5 * FARTHEST**2 and unflatten(features, vector):
        workspace.block.staged, features.next_sampled = False, 0
        slot, square = find_alone(model, workspace, ANY)

    repeat = False
    if model.rules.summarises and slot >= 0:
        repeat = same_bits(load(pool.hashes, slot * LANES), splat(hashed)) != 0
        follows = clock.vectors - pool.micro[slot].last_row <= FOLLOWING
        pool.followers += clock.gain * (follows & (not repeat))
    home = admit(model, workspace, slot, square, placing.member, repeat)
    if pool.micro[home].first_row == clock.vectors:
        pool.micro[home].unfamiliar = max(unfamiliar, int(square > model.norms.unusual**2))
    if not repeat or pool.micro[home].distinct_weight == 0:
        pool.micro[home].distinct_weight += clock.gain
        if model.rules.summarises:
            pool.hashes[np.uint64(home), clock.vectors & (hashed_lanes(model.rules) - 1)] = hashed
        if clock.vectors >= features.next_sampled and features.metric != COSINE:
            take_sample(features, model.rules, rows, row, clock.vectors, pool.weight)
    if len(features.categories):
        _tally_categories(model, rows, row, home)


@inlined
def _reasons_to_stop(model: Model, workspace: Workspace, report: bool) -> int:
    """There is news if the last vector made a cluster, or made one depart."""
    news = report and (workspace.departed.used > 0 or model.rules.lists_all)
    return NEWS * news + DUE * is_due(model.schedule, model.clock)


@inlined
def _learn_rows(
    model: Model,
    workspace: Workspace,
    rows: FloatRows,
    times: Floats,
    gaps: bool,
    start: int,
    labels: Labels,
    report: bool,
) -> tuple[int, int]:
    rules, pool, clock, block = model.rules, model.pool, model.clock, workspace.block
    growth = math.exp(1 / rules.horizon_vectors)
    staging = pool.in_blocks or (
        rules.has_radius and forecasts_pay(workspace.index, model.schedule.surprise_rate)
    )
    block.staged, block.quantised = False, pool.grid_density > 0
    for row in range(start, len(rows)):
        if needs_room(model):
            return row, FULL
        lane = clock.vectors & (LANES - 1)
        if not staging:
            fetch_ahead(rows, row)
        elif not block.staged:
            stage_rows(model, workspace, rows, row, lane)
        time = times[row] if len(times) else np.float64(clock.vectors)
        tick(clock, rules, time, growth, pool.weight)
        workspace.departed.used = 0
        _learn_row(model, workspace, rows, row, gaps, labels)
        clock.vectors += 1
        if lane == LANES - 1:
            end_block(model, workspace)
        why = _reasons_to_stop(model, workspace, report)
        if why:
            return row + 1, why
    return len(rows), 0


@kernel
def learn_rows(
    model: Model,
    workspace: Workspace,
    rows: FloatRows,
    times: Floats,
    gaps: bool,
    start: int,
    report: bool,
    clusters: Integers,
    distances: Floats,
    scores: Floats,
    reasons: FloatRows,
) -> tuple[int, int]:
    """Learn rows from `start`. Return where it stopped, and why. Only `report` stops for news."""
    labels = Labels(clusters, distances, scores, reasons)  # From Python, that is slow to pass.
    pool, index = model.pool, workspace.index
    # The branches are alike, but in the first the compiler knows the width and drops the loops.
    if pool.width == LANES and index.width == LANES and model.features.scale.width == LANES:
        stop = _learn_rows(model, workspace, rows, times, gaps, start, labels, report)
    else:
        stop = _learn_rows(model, workspace, rows, times, gaps, start, labels, report)
    keep_lag(index, pool)
    return stop
