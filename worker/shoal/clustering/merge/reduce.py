"""Reduce many pools of micro-clusters to one.

Ward merging alone would cut the space into other cells each round, and borderline clusters would
flap. So a micro-cluster joins the cell of the last round that it lies in, and only those that fit
none take a slot of their own, for which the cheapest pair makes room.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, Floats, Integers
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.state import has_embeddings
from shoal.clustering.model import Model
from shoal.clustering.online.admission import merge_cheapest, merge_slots, pair
from shoal.clustering.online.intake import to_coordinates
from shoal.clustering.online.placing import find
from shoal.clustering.online.pool import MicroClusters, Pool
from shoal.clustering.online.search.blocks import ANY, rank
from shoal.clustering.online.search.index import distance_to, free_slot, update_slot
from shoal.clustering.online.search.single import nearest
from shoal.clustering.online.updates import copy_slot
from shoal.clustering.online.workspace import Workspace, workspace_for

FITTING = 10  # the percentile of the cells' costs of merging up to which joining one is cheap


class Part(NamedTuple):
    """A pool, with `micro` and `means` restated in the merged model's terms."""

    pool: Pool
    micro: MicroClusters
    means: FloatRows
    factor: float


@kernel
def _locate(
    model: Model, workspace: Workspace, means: FloatRows, slots: Integers, distances: Floats
) -> None:
    index, block, scale = workspace.index, workspace.block, model.features.scale
    if not has_embeddings(model.features):
        for row in range(len(means)):
            to_coordinates(scale, means, row, index.query, 0)
            slots[row], distances[row] = nearest(index, index.vacancy)
        return
    block.quantised = False
    for first in range(0, len(means), LANES):  # Their pool is too large to read for each row.
        count = min(LANES, len(means) - first)
        for lane in range(count):
            to_coordinates(scale, means, first + lane, block.queries, lane)
        rank(index, block)
        for lane in range(count):
            slots[first + lane], distances[first + lane] = find(model, workspace, lane, ANY)


def locate(model: Model, means: FloatRows) -> tuple[Integers, Floats]:
    """Each padded mean's nearest slot, or -1 in an empty pool, and its squared distance."""
    slots, distances = np.zeros(len(means), np.int64), np.zeros(len(means))
    _locate(model, workspace_for(model), means, slots, distances)
    return slots, distances


@kernel
def _add(
    model: Model,
    workspace: Workspace,
    source: Pool,
    micro: MicroClusters,
    means: FloatRows,
    factor: float,
    cells: Integers,
    slot_of_cell: Integers,
) -> None:
    """Add the micro-clusters that have a cell. With no `slot_of_cell`, add those that have none."""
    pool, index, gathering = model.pool, workspace.index, len(slot_of_cell) > 0
    for row in range(len(micro)):
        if micro[row].weight == 0 or (cells[row] >= 0) != gathering:
            continue
        if pool.used == pool.capacity:
            merge_cheapest(model, workspace)
        slot = free_slot(index)
        copy_slot(source, row, pool, slot, factor)
        pool.micro[slot] = micro[row]
        for j in range(pool.dimensions):
            pool.means[slot, j] = means[row, j]
        update_slot(index, pool, model.features.scale, slot)
        if not gathering:
            pair(model, index, slot)
            continue
        other = slot_of_cell[cells[row]]
        if other >= 0:
            distance = distance_to(index, other, index.points, slot)
            slot = merge_slots(model, workspace, other, slot, distance)
        slot_of_cell[cells[row]] = slot


@kernel
def _pair_all(model: Model, workspace: Workspace) -> None:
    for slot in range(model.pool.top):
        if model.pool.micro[slot].weight > 0:
            pair(model, workspace.index, slot)


def _cells(old: Model | None, new: Model, part: Part) -> Integers:
    """Each micro-cluster's slot in the old pool, or -1 if it does not fit there."""
    alike = old and old.pool.capacity == new.pool.capacity and old.rules is new.rules
    if not (old and alike and old.rules.summarises and old.pool.used >= 2):
        return np.full(len(part.micro), -1)
    slots, distances = locate(old, part.means)
    used = np.flatnonzero(old.pool.micro["weight"] > 0)
    costs = old.pool.costs[used]
    fits = part.micro["weight"] * distances <= np.percentile(costs, FITTING, method="lower")
    # The cheapest cell is given up: gathering needs a spare slot, and cells must be able to divide.
    return np.where(fits & (slots != used[costs.argmin()]), slots, -1)


def reduce(new: Model, old: Model | None, parts: Sequence[Part]) -> None:
    """Fill the empty pool of `new`, which has room for its whole capacity."""
    cells = [_cells(old, new, part) for part in parts]
    workspace = workspace_for(new)
    for slot_of_cell in np.full(new.pool.capacity, -1), np.empty(0, np.int64):
        for part, own in zip(parts, cells, strict=True):
            _add(new, workspace, *part, own, slot_of_cell)
        _pair_all(new, workspace)  # The next step, and the next round, read the costs.
