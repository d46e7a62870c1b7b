"""Reduce many pools of micro-clusters to one.

Ward merging alone would cut the space into other cells each round, and borderline clusters would
flap. So a micro-cluster joins the cell of the last round that it lies in, and only those that fit
none take a slot of their own, for which the cheapest pair makes room.
"""

from collections.abc import Sequence

import numpy as np

from shoal.clustering.learning.admission import merge_cheapest, pair
from shoal.clustering.learning.intake import read
from shoal.clustering.learning.pool import found, free_slot, merge
from shoal.clustering.machine.compiled import kernel
from shoal.clustering.model import ADAPTIVE, Floats, Model, Records
from shoal.clustering.search.index import aim, distance_between
from shoal.clustering.search.single import nearest
from shoal.clustering.upkeep.plan import Integers

FITTING = 10  # percentile of the cells' costs of merging, up to which joining one is cheap enough


@kernel
def _locate(model: Model, means: Floats, slots: Integers, distances: Floats) -> None:
    for row in range(len(means)):
        read(model, means, row)
        aim(model, model.query, 0)
        slots[row], distances[row] = nearest(model, model.vacancy)


def locate(model: Model, means: Floats) -> tuple[Integers, Floats]:
    """Each mean's nearest slot, or -1 in an empty pool, and its squared distance."""
    slots, distances = np.zeros(len(means), np.int64), np.zeros(len(means))
    _locate(model, np.ascontiguousarray(means), slots, distances)
    return slots, distances


@kernel
def _gather(model: Model, micro: Records, means: Floats, cells: Integers, slots: Integers) -> None:
    """Merge the micro-clusters of each cell. `slots` holds the slot that a cell has so far."""
    for row in range(len(micro)):
        if cells[row] >= 0:
            read(model, means, row)
            slot, other = found(model, free_slot(model)), slots[cells[row]]
            model.micro[slot] = micro[row]
            if other >= 0:
                slot = merge(model, other, slot, distance_between(model, other, slot))
            slots[cells[row]] = slot


@kernel
def _pair_all(model: Model) -> None:
    for slot in range(model.status[0].top):
        if model.micro[slot].weight > 0:
            pair(model, slot)


@kernel
def _add(model: Model, micro: Records, means: Floats, cells: Integers) -> None:
    for row in range(len(micro)):
        if cells[row] < 0:
            if model.status[0].used == model.rules[0].capacity:
                merge_cheapest(model)
            read(model, means, row)
            slot = found(model, free_slot(model))
            model.micro[slot] = micro[row]
            pair(model, slot)


def _cells(old: Model | None, new: Model, micro: Records, means: Floats) -> Integers:
    """Each micro-cluster's slot in the old pool, or -1 if it does not fit there."""
    if not old or old.status["used"][0] < 2 or not _alike(old, new):
        return np.full(len(micro), -1)
    slots, distances = locate(old, means)
    affordable = np.percentile(old.cost[old.vacancy == 0], FITTING, method="lower")
    fits = micro["weight"] * distances <= affordable
    # The cheapest cell is given up: gathering needs a spare slot, and cells must be able to divide.
    return np.where(fits & (slots != old.cost.argmin()), slots, -1)


def _alike(old: Model, new: Model) -> bool:
    kinds = {model.rules[["algorithm", "capacity"]].item() for model in (old, new)}
    return len(kinds) == 1 and old.rules["algorithm"].item() == ADAPTIVE


def pour(new: Model, old: Model | None, pools: Sequence[tuple[Records, Floats]]) -> None:
    """Fill an empty pool with micro-clusters and their means, which are in its scale already."""
    new.status["in_blocks"] = False  # these are searched for one at a time
    pools = [(micro, np.ascontiguousarray(means)) for micro, means in pools]
    cells = [_cells(old, new, *pool) for pool in pools]
    slots = np.full(len(new.micro), -1)
    for (micro, means), own in zip(pools, cells, strict=True):
        _gather(new, micro, means, own, slots)
    _pair_all(new)
    for (micro, means), own in zip(pools, cells, strict=True):
        _add(new, micro, means, own)
    _pair_all(new)  # the next round reads the costs
    new.micro["weight"][-1] = 0  # no cluster has departed
