"""A short cut to a vector's cluster that spares the search for its nearest micro-cluster.

A cluster's core is a ball around its heaviest micro-cluster. It ends halfway to the nearest slot of
anything else, and within every member's reach. So whichever slot is nearest to a vector inside
it, that is a member which reaches the vector.
"""

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import LANES, TAG_BITS, load, store
from shoal.clustering.model import ADAPTIVE, CORES, Model
from shoal.clustering.search.blocks import ANY, ranked
from shoal.clustering.search.index import distance_between

FEWEST_DIMENSIONS = 5  # in fewer, a reach spans little of its cluster
ROWS_PER_CORE = 16  # finding a core costs about as much as searching for two rows
MARGIN = 0.99  # for rounding, and the ties of a search in blocks


@inlined
def cores_pay(model: Model, rows: int) -> bool:
    rules, groups = model.rules[0], model.status[0].groups
    return bool(
        rules.algorithm == ADAPTIVE
        and rules.dimensions >= FEWEST_DIMENSIONS
        and 0 < groups <= min(CORES, rows // ROWS_PER_CORE)
    )


@helper
def _squared_radius(model: Model, center: int) -> float:
    square = np.inf
    for slot in range(model.status[0].top):
        micro = model.micro[slot]
        if micro.cluster == model.micro[center].cluster:
            square = min(square, micro.reach**2)
        elif micro.weight > 0:
            square = min(square, distance_between(model, center, slot) / 4)
    return MARGIN * square


@helper
def find_cores(model: Model) -> int:
    """Fill in the model's cores and mark them for a ranking. Return how many there are."""
    width, heaviest, count = len(model.query), model.core_clusters, 0
    for group in range(CORES):
        heaviest[group], model.marks[group] = -1, np.inf
    for slot in range(model.status[0].top):
        group, weight = model.micro[slot].group, model.micro[slot].weight
        if group >= 0 and (heaviest[group] < 0 or weight > model.micro[heaviest[group]].weight):
            heaviest[group] = slot
    for group in range(CORES):
        slot = heaviest[group]
        if slot >= 0:
            for j in range(0, width, LANES):
                store(model.cores, count * width + j, load(model.points, slot * width + j))
            model.marks[count], model.core_squares[count] = (
                TAG_BITS[count],
                _squared_radius(model, slot),
            )
            model.core_clusters[count], count = model.micro[slot].cluster, count + 1
    return count


@inlined
def core_cluster(model: Model, lane: int, otherwise: int) -> int:
    """The cluster in whose core a lane's query lies, once the cores are ranked."""
    core = ranked(model, lane, ANY)
    inside = core >= 0 and model.squares[lane] < model.core_squares[core]
    return int(model.core_clusters[core]) if inside else otherwise
