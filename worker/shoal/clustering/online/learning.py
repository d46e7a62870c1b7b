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
from shoal.clustering.online.gaps import complete, count_readings
from shoal.clustering.online.intake import (
    FARTHEST,
    dither,
    fetch_ahead,
    fingerprint,
    observe,
    read_vector,
    take_sample,
    to_coordinates,
)
from shoal.clustering.online.placing import (
    ALONE,
    UNPLACED,
    Labels,
    find,
    find_alone,
    judge,
    place,
)
from shoal.clustering.online.pool import Pool, hashed_lanes
from shoal.clustering.online.search.blocks import ANY, rank, ranked
from shoal.clustering.online.search.forecasts import forecast, forecasts_pay, proven_nearest
from shoal.clustering.online.search.index import NARROW, distance_to, keep_lag, update_point
from shoal.clustering.online.search.quantised import RESOLVED, quantise
from shoal.clustering.online.simd.lanes import load, prefetch, same_bits, splat
from shoal.clustering.online.updates import tally
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.outliers.reasons import note_outlier
from shoal.clustering.outliers.scores import (
    copy_prototypes,
    is_sampled,
    is_surely_near,
    measure_remoteness,
    note_distances,
)
from shoal.clustering.results import NOISE
from shoal.clustering.tracking.schedule import count_surprise, is_due

# Why the loop has stopped, as bits.
NEWS, DUE, FULL = 1, 2, 4
UNFAMILIAR_FOR = 1000  # vectors
MOST_UNFAMILIAR = 8
BEYOND_GRID = 0.75
FOLLOWING = 2  # A vector whose nearest slot has had one of this many before it follows those.


@inlined
def _stage_rows(model: Model, workspace: Workspace, rows: FloatRows, row: int, lane: int) -> None:
    """Search for this row and those that follow it in its block."""
    scale, block = model.features.scale, workspace.block
    for k in range(min(LANES - lane, len(rows) - row)):
        fetch_ahead(rows, row + k)
        read_vector(model.features, rows, row + k, workspace.vector)
        dither(scale, workspace.vector, model.clock.vectors + k)
        to_coordinates(scale, workspace.vector, 0, block.queries, lane + k)
        if block.quantised:
            own = np.uint64(lane + k)
            block.code_squares[own] = quantise(
                model.pool, block.queries, lane + k, block.codes[own], True
            )
    if model.pool.in_blocks:
        rank(workspace.index, block)
    else:
        forecast(workspace.index, block)
    block.staged = True


@inlined
def _find_leader(model: Model, workspace: Workspace, lane: int) -> tuple[int, float]:
    index, slot, square = workspace.index, -1, math.inf
    if lane != ALONE:
        slot, square = proven_nearest(index, workspace.block, lane)
    if slot < 0:
        slot, square = find_alone(model, workspace, ANY)
        if slot >= 0 and index.width <= NARROW:  # The tiles add up in another order.
            square = distance_to(index, slot, index.query, 0)
    return slot, square


@inlined
def _is_in_doubt(model: Model, workspace: Workspace, lane: int) -> bool:
    """Whether rounding to the grid may have hidden a slot that is much nearer."""
    index, block, per_square = workspace.index, workspace.block, model.pool.grid_density**2
    exact, slot = block.squares[np.uint64(lane)] * per_square, ranked(block, lane, ANY)
    if 4 * exact >= RESOLVED or slot < 0:  # Only a point beyond the grid seems much too near.
        return bool(block.ranking[np.uint64(lane)] < BEYOND_GRID * exact)
    partner = max(model.pool.micro[slot].partner, 0)
    return exact > 0 and distance_to(index, slot, index.points, partner) * per_square < RESOLVED


@helper
def _remoteness_if_high(model: Model, workspace: Workspace, slot: int) -> float:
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
def _fetch_slot(pool: Pool, slot: int) -> None:
    """Let memory deliver what the next vector will change."""
    prefetch(pool.hashes, slot * LANES)
    for j in range(0, pool.width, LANES // 2):
        prefetch(pool.means, slot * pool.width + j)
        if not pool.shares_squares:
            prefetch(pool.squares, slot * pool.width + j)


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
        _fetch_slot(pool, ranked(workspace.block, lane + 1, ANY))
    read_vector(features, rows, row, vector)
    observe(features, vector)
    hashed = fingerprint(vector, pool.width) if model.rules.summarises else np.float32(0)
    dither(features.scale, vector, clock.vectors)
    if gaps or pool.has_gaps:
        missing = complete(features, pool, workspace.index, vector, workspace.read, clock.gain)
        if missing or pool.has_gaps:
            count_readings(features, pool, workspace.read, clock.vectors)
        if missing < 0:
            pool.discarded += clock.gain
            judge(model, workspace, rows, row, UNPLACED, 0.0, labels)
            return
        lane = ALONE if missing else lane

    if model.rules.has_radius:
        (slot, square), lane = _find_leader(model, workspace, lane), ALONE
    else:
        if workspace.block.quantised and lane != ALONE and _is_in_doubt(model, workspace, lane):
            lane = ALONE
        slot, square = find(model, workspace, lane, ANY)
    placing = place(model, workspace, lane, slot, square)
    sampled = is_sampled(model.norms, clock.vectors)
    needed = sampled or len(labels.scores) > 0 or placing.host_square > placing.limit**2
    if needed or slot < 0 or pool.width <= NARROW or not pool.in_blocks:
        remoteness = measure_remoteness(
            model.norms.active, vector, workspace.point, workspace.remoteness
        )
    else:
        remoteness = _remoteness_if_high(model, workspace, slot)
    if sampled:
        note_distances(model.norms, remoteness, square)
    score = judge(model, workspace, rows, row, placing, remoteness, labels)
    if score > 0:
        model.outliers += 1
        note_outlier(model, workspace.reasons, score)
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
def _end_block(model: Model, workspace: Workspace) -> None:
    pool = model.pool
    workspace.block.staged = False
    for lane in range(LANES if pool.in_blocks else 0):
        slot, pool.lagging[lane] = pool.lagging[lane], -1
        if slot >= 0:
            update_point(workspace.index, pool, model.features.scale, slot)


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
            _stage_rows(model, workspace, rows, row, lane)
        time = times[row] if len(times) else np.float64(clock.vectors)
        tick(clock, rules, time, growth, pool.weight)
        workspace.departed.used = 0
        _learn_row(model, workspace, rows, row, gaps, labels)
        clock.vectors += 1
        if lane == LANES - 1:
            _end_block(model, workspace)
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
