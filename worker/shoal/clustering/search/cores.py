"""A short cut to a vector's cluster that spares the search for its nearest micro-cluster.

A cluster's core is a ball around its heaviest micro-cluster. It ends halfway to the nearest slot of
anything else, and within every member's reach. So whichever slot is nearest to a vector inside
it, that is a member which reaches the vector.
"""

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import (
    LANE_NUMBERS,
    LANES,
    TAG_BITS,
    least,
    load,
    load_one,
    magnitude,
    registers,
    splat,
    store,
    where_less,
)
from shoal.clustering.model import ADAPTIVE, CORES, Model
from shoal.clustering.search.blocks import ABREAST, ANY, measure, ranked, stage
from shoal.clustering.search.index import copy_row

FEWEST_DIMENSIONS = 5  # in fewer, a reach spans little of its cluster
FEWEST_ROWS = 128  # finding the cores costs as much as searching for 16 to 64 rows
MARGIN = 0.99  # for rounding, and the ties of a search in blocks


@inlined
def cores_pay(model: Model, rows: int) -> bool:
    rules = model.rules[0]
    return bool(
        rules.algorithm == ADAPTIVE
        and rules.dimensions >= FEWEST_DIMENSIONS
        and rows >= FEWEST_ROWS
        and 0 < model.status[0].groups <= CORES
    )


@helper
def _end_halfway(model: Model, first: int) -> None:
    """Shrink sixteen cores, by the nearest slot of anything else."""
    stage(model, model.cores, first * len(model.query))
    own, squares = load(LANE_NUMBERS, 0) + splat(np.float32(first)), registers(ABREAST)
    nearest = far = splat(np.float32(np.inf))
    for at in range(0, model.status[0].top, ABREAST):
        measure(model, model.points, at, squares)
        for k in range(ABREAST):
            square = load(squares, k * LANES) + load_one(model.vacancy, at + k)
            apart = magnitude(own - load_one(model.slot_groups, at + k))
            nearest = least(where_less(apart, splat(np.float32(0.5)), far, square), nearest)
    halfway = nearest * splat(np.float32(0.25))
    store(model.core_squares, first, least(halfway, load(model.core_squares, first)))


@helper
def find_cores(model: Model) -> int:
    """Fill in each group's core, and mark them for a ranking. Return how many there are."""
    status, heaviest = model.status[0], model.core_slots
    for group in range(CORES):
        heaviest[group], model.core_squares[group], model.marks[group] = -1, np.inf, np.inf
    for slot in range(status.top):
        micro = model.micro[slot]
        model.slot_groups[slot] = group = micro.group
        if group >= 0:
            model.core_squares[group] = min(model.core_squares[group], micro.reach**2)
            if heaviest[group] < 0 or micro.weight > model.micro[heaviest[group]].weight:
                heaviest[group], model.marks[group] = slot, TAG_BITS[group]
    for group in range(status.groups):
        copy_row(model, model.points, max(heaviest[group], 0), model.cores, group)
    for first in range(0, status.groups, LANES):
        _end_halfway(model, first)
    return int(status.groups)


@inlined
def core_cluster(model: Model, lane: int, otherwise: int) -> int:
    """The cluster in whose core a lane's query lies, once the cores are ranked."""
    core = ranked(model, lane, ANY)
    inside = core >= 0 and model.squares[lane] < MARGIN * model.core_squares[core]
    return int(model.micro[model.core_slots[core]].cluster) if inside else otherwise
