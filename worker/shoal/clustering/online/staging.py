"""Searching for the next sixteen rows at once, and what the loop may take from that search."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows
from shoal.clustering.compiler.jit import inlined
from shoal.clustering.model import Model
from shoal.clustering.online.intake import (
    dither,
    fetch_ahead,
    read_vector,
    to_coordinates,
)
from shoal.clustering.online.placing import (
    ALONE,
    find_alone,
)
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.search.blocks import ANY, rank, ranked
from shoal.clustering.online.search.forecasts import forecast, proven_nearest
from shoal.clustering.online.search.index import NARROW, distance_to, update_point
from shoal.clustering.online.search.quantised import RESOLVED, quantise
from shoal.clustering.online.simd.lanes import prefetch
from shoal.clustering.online.workspace import Workspace

# A rounded squared distance under this share of the exact one is of a point beyond the grid.
BEYOND_GRID = 0.75


@inlined
def stage_rows(model: Model, workspace: Workspace, rows: FloatRows, row: int, lane: int) -> None:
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
def find_leader(model: Model, workspace: Workspace, lane: int) -> tuple[int, float]:
    index, slot, square = workspace.index, -1, math.inf
    if lane != ALONE:
        slot, square = proven_nearest(index, workspace.block, lane)
    if slot < 0:
        slot, square = find_alone(model, workspace, ANY)
        if slot >= 0 and index.width <= NARROW:  # The tiles add up in another order.
            square = distance_to(index, slot, index.query, 0)
    return slot, square


@inlined
def is_in_doubt(model: Model, workspace: Workspace, lane: int) -> bool:
    """Whether rounding to the grid may have hidden a slot that is much nearer."""
    index, block, per_square = workspace.index, workspace.block, model.pool.grid_density**2
    exact, slot = block.squares[np.uint64(lane)] * per_square, ranked(block, lane, ANY)
    if slot < 0:
        return True
    if 4 * exact >= RESOLVED:
        return bool(block.ranking[np.uint64(lane)] < BEYOND_GRID * exact)
    partner = max(model.pool.micro[slot].partner, 0)
    return exact > 0 and distance_to(index, slot, index.points, partner) * per_square < RESOLVED


@inlined
def fetch_slot(pool: Pool, slot: int) -> None:
    """Let memory deliver what the next vector will change."""
    prefetch(pool.hashes, slot * LANES)
    for j in range(0, pool.width, LANES // 2):
        prefetch(pool.means, slot * pool.width + j)
        if not pool.shares_squares:
            prefetch(pool.squares, slot * pool.width + j)


@inlined
def end_block(model: Model, workspace: Workspace) -> None:
    pool = model.pool
    workspace.block.staged = False
    for lane in range(LANES if pool.in_blocks else 0):
        slot, pool.lagging[lane] = pool.lagging[lane], -1
        if slot >= 0:
            update_point(workspace.index, pool, model.features.scale, slot)
