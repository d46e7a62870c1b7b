"""Split groups that fall into two sides along some axis.

In more than a few dimensions all neighbours are about equally far, and valleys no longer show in
the gaps. They still show in a projection: the best cut through a Gaussian explains 2/π = 64% of
the variance along its axis, and a cut between two clusters more. A ring would pass that test
too, so it is left out where the group is thin enough for valleys to be trusted.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import LANES, fma, load, splat, store, total
from shoal.clustering.model import Floats, Model
from shoal.clustering.upkeep.plan import Integers, Plan

EXPLAINED = 0.67  # and one standard error, 1/√weight, to make a new split
STILL_EXPLAINED = 0.66
CHANCE = 0.3  # vectors' worth of variance that a cut among few, wide vectors explains by chance
THIN = 2.3  # dimensions
LIGHTEST_SIDE = 8.0


class Spread(NamedTuple):
    weight: float
    within: float  # weighted sums of squares: inside the micro-clusters,
    between: float  # and from their mean
    thin: bool


class Cut(NamedTuple):
    explained: float
    midpoint: float
    lighter_side: float


@helper
def _center(model: Model, plan: Plan, members: Integers) -> Spread:
    """Set `plan.center` to the members' mean, and `plan.axis` to where they pull hardest."""
    width, weight, squares, within, between = len(model.query), 0.0, 0.0, 0.0, 0.0
    for slot in members:
        micro = model.micro[slot]
        weight, squares = weight + micro.weight, squares + micro.weight**2
        within += micro.weight * micro.scatter
    for j in range(0, width, LANES):
        mean = splat(np.float32(0))
        for slot in members:
            share = splat(np.float32(model.micro[slot].weight / weight))
            mean = fma(load(model.points, slot * width + j), share, mean)
        store(plan.center, j, mean)
    farthest, most = members[0], -1.0
    for slot in members:
        sums = splat(np.float32(0))
        for j in range(0, width, LANES):
            offset = load(model.points, slot * width + j) - load(plan.center, j)
            sums = fma(offset, offset, sums)
        leverage = model.micro[slot].weight * total(sums)
        between += leverage
        if leverage > most:
            farthest, most = slot, leverage
    for j in range(0, width, LANES):
        store(plan.axis, j, load(model.points, farthest * width + j) - load(plan.center, j))
    # n cells in d dimensions leave n^(-2/d) of the variance inside them.
    thin = 0 < (weight**2 / squares) ** (2 / THIN) * within < within + between
    return Spread(weight, within, between, thin)


@helper
def _project(model: Model, plan: Plan, members: Integers, along: Floats) -> None:
    width = len(model.query)
    for k in range(len(members)):
        sums = splat(np.float32(0))
        for j in range(0, width, LANES):
            offset = load(model.points, members[k] * width + j) - load(plan.center, j)
            sums = fma(offset, load(plan.axis, j), sums)
        along[k] = total(sums)


@helper
def _turn(model: Model, plan: Plan, members: Integers, along: Floats) -> None:
    """Aim the axis along the members' offsets, times their weights and `along`. Project anew."""
    width, largest, squares = len(model.query), 1e-300, splat(np.float32(0))
    for k in range(len(members)):
        along[k] *= model.micro[members[k]].weight
        largest = max(largest, abs(along[k]))
    for j in range(0, width, LANES):
        axis, center = splat(np.float32(0)), load(plan.center, j)
        for k in range(len(members)):
            pull = splat(np.float32(along[k] * (1 / largest)))
            axis = fma(load(model.points, members[k] * width + j) - center, pull, axis)
        store(plan.axis, j, axis)
        squares = fma(axis, axis, squares)
    shrink = splat(np.float32(1 / math.sqrt(total(squares) + 1e-36)))
    for j in range(0, width, LANES):
        store(plan.axis, j, load(plan.axis, j) * shrink)
    _project(model, plan, members, along)


@helper
def _cut(
    model: Model, plan: Plan, members: Integers, middle: int, spread: Spread, dimension: float
) -> Cut:
    """Lay the axis across the cut between the members before `middle` and the rest."""
    along = plan.floats[7]
    for k in range(len(members)):
        along[k] = k < middle
    _turn(model, plan, members, along)
    side, moment, variance = 0.0, 0.0, spread.within / dimension + 1e-300
    for k in range(len(members)):
        weight = model.micro[members[k]].weight
        variance += weight * along[k] ** 2
        if k < middle:
            side, moment = side + weight, moment + weight * along[k]
    first, second = moment / side, -moment / (spread.weight - side)
    chance = CHANCE * (spread.within + spread.between) / spread.weight
    explained = (moment * (first - second) - chance) / variance
    return Cut(explained, (first + second) / 2, min(side, spread.weight - side))


@helper
def still_two_sided(
    model: Model, plan: Plan, members: Integers, middle: int, dimension: float
) -> bool:
    """Whether two clusters, before and after `middle`, have reason to stay apart."""
    spread = _center(model, plan, members)
    return (
        not spread.thin
        and _cut(model, plan, members, middle, spread, dimension).explained > STILL_EXPLAINED
    )


@helper
def _is_trail(model: Model, members: Integers) -> bool:
    """Whether they miss the vectors that their weights promise, as behind a drifting cluster."""
    status, liveness = model.status[0], 0.0
    for slot in members:
        micro = model.micro[slot]
        missed = (status.vectors - micro.last_row) * micro.weight / status.weight
        liveness += micro.weight * (0.8 - min(1.0, missed / 3))
    return bool(status.age > 0 and liveness < 0)


@inlined
def _partition(members: Integers, along: Floats, threshold: float) -> tuple[int, bool]:
    """Put those past the threshold first. Return their number, and whether any had to move."""
    middle, moved = 0, False
    for k in range(len(members)):
        if along[k] > threshold:
            members[k], members[middle] = members[middle], members[k]
            middle, moved = middle + 1, moved or k != middle
    return middle, moved


@helper
def _find_split(model: Model, plan: Plan, members: Integers, dimension: float) -> int:
    """Order the members by side, and return the size of the first; or 0 to leave them whole."""
    along, spread = plan.floats[7], _center(model, plan, members)
    if spread.thin or len(members) < 4 or spread.weight < 2 * LIGHTEST_SIDE:
        return 0
    _project(model, plan, members, along)
    for _ in range(3):  # power iteration towards the principal axis
        _turn(model, plan, members, along)
    middle, cut = 0, Cut(0.0, 0.0, 0.0)
    for _ in range(4):  # 2-means from there
        side, moved = _partition(members, along, cut.midpoint)
        if side == 0 or side == len(members):
            return 0
        if side == middle and not moved:
            break
        middle = side
        cut = _cut(model, plan, members, middle, spread, dimension)
    if cut.lighter_side < LIGHTEST_SIDE or cut.explained <= EXPLAINED + 1 / math.sqrt(
        spread.weight
    ):
        return 0
    return 0 if _is_trail(model, members[:middle]) or _is_trail(model, members[middle:]) else middle


@helper
def split_two_sided(model: Model, plan: Plan, dimension: float) -> None:
    """Split groups for as long as they are two-sided. Each then goes by one of its slots."""
    top, members, cursor, ends = (
        model.status[0].top,
        plan.integers[0],
        plan.integers[1],
        plan.integers[2],
    )
    for group in range(top):
        cursor[group] = 0
    for slot in range(top):
        cursor[plan.group[slot]] += 1
    pending = size = 0
    for group in range(top):  # a counting sort, which leaves a stack of where each group ends
        cursor[group], size = size, size + cursor[group]
        if size > cursor[group]:
            ends[pending], pending = size, pending + 1
    for slot in range(top):
        if plan.group[slot] >= 0:
            members[cursor[plan.group[slot]]] = slot
            cursor[plan.group[slot]] += 1
    while pending:
        start, stop = ends[pending - 2] if pending > 1 else 0, ends[pending - 1]
        middle = _find_split(model, plan, members[start:stop], dimension)
        if middle:
            ends[pending - 1], ends[pending], pending = start + middle, stop, pending + 1
        else:
            pending -= 1
            for slot in members[start:stop]:
                plan.group[slot] = members[start]
