"""Split groups that fall into two sides along some axis.

In more than a few dimensions all neighbours are about equally far, and valleys no longer show in
the gaps. They still show in a projection: the best cut through a Gaussian explains 2/π = 64% of
the variance along its axis, and a cut between two clusters more. A ring would pass that test
too, so it is left out where the group is thin enough for valleys to be trusted.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.grouping.graph import Terrain
from shoal.clustering.lanes import LANES, fma, load, splat, store, total
from shoal.clustering.model import Floats, Model, Regrouping

Slots = NDArray[np.int64]

# Rows of `plan.axes`.
CENTER, AXIS, SUM = range(3)


@helper
def _center(model: Model, plan: Regrouping, members: Slots) -> tuple[float, float, float, bool]:
    """Find the members' mean. Return their weight, inner scatter, and whether they are thin."""
    width, weight, squares, within, between = len(model.query), 0.0, 0.0, 0.0, 0.0
    for slot in members:
        weight += model.micro[slot].weight
    for j in range(0, width, LANES):
        mean = splat(np.float32(0))
        for slot in members:
            mean = fma(load(model.points, slot * width + j), splat(np.float32(model.micro[slot].weight / weight)), mean)
        store(plan.axes, CENTER * width + j, mean)
    farthest, most = members[0], -1.0
    for slot in members:
        micro, sums = model.micro[slot], splat(np.float32(0))
        for j in range(0, width, LANES):
            offset = load(model.points, slot * width + j) - load(plan.axes, CENTER * width + j)
            sums = fma(offset, offset, sums)
        leverage = micro.weight * total(sums)
        if leverage > most:
            farthest, most = slot, leverage
        squares, within, between = squares + micro.weight**2, within + micro.weight * micro.scatter, between + leverage
    for j in range(0, width, LANES):
        store(plan.axes, AXIS * width + j, load(model.points, farthest * width + j) - load(plan.axes, CENTER * width + j))
    # n cells in d dimensions leave n^(-2/d) of the variance inside them.
    thin = within > 0 and (weight**2 / squares) ** (2 / model.rules[0].p[16]) * within < within + between
    return weight, within, (within + between) / weight, thin


@helper
def _project(model: Model, plan: Regrouping, members: Slots, along: Floats) -> None:
    width = len(model.query)
    for k in range(len(members)):
        sums = splat(np.float32(0))
        for j in range(0, width, LANES):
            offset = load(model.points, members[k] * width + j) - load(plan.axes, CENTER * width + j)
            sums = fma(offset, load(plan.axes, AXIS * width + j), sums)
        along[k] = total(sums)


@helper
def _turn(model: Model, plan: Regrouping, members: Slots, pull: Floats) -> None:
    """Point the axis along the members' offsets, each times its weight and its pull."""
    width, largest, squares = len(model.query), 1e-300, splat(np.float32(0))
    for k in range(len(members)):
        pull[k] *= model.micro[members[k]].weight
        largest = max(largest, abs(pull[k]))
    for k in range(len(members)):
        pull[k] /= largest
    for j in range(0, width, LANES):
        axis, center = splat(np.float32(0)), load(plan.axes, CENTER * width + j)
        for k in range(len(members)):
            axis = fma(load(model.points, members[k] * width + j) - center, splat(np.float32(pull[k])), axis)
        store(plan.axes, AXIS * width + j, axis)
        squares = fma(axis, axis, squares)
    shrink = splat(np.float32(1 / math.sqrt(total(squares) + 1e-36)))
    for j in range(AXIS * width, SUM * width, LANES):
        store(plan.axes, j, load(plan.axes, j) * shrink)


@helper
def _cut(model: Model, plan: Regrouping, members: Slots, middle: int, weight: float, blur: float, chance: float) -> tuple[float, float, float]:
    """Lay the axis across a cut. Return the share explained, the midpoint and the lighter side."""
    along = plan.floats[7]
    for k in range(len(members)):
        along[k] = k < middle
    _turn(model, plan, members, along)
    _project(model, plan, members, along)
    side, moment, variance = 0.0, 0.0, blur + 1e-300
    for k in range(len(members)):
        share = model.micro[members[k]].weight
        side, moment = side + share * (k < middle), moment + share * along[k] * (k < middle)
        variance += share * along[k] ** 2
    first, second = moment / side, -moment / (weight - side)
    return (moment * (first - second) - model.rules[0].p[34] * chance) / variance, (first + second) / 2, min(side, weight - side)


@helper
def two_sidedness(model: Model, plan: Regrouping, members: Slots, middle: int, dimension: float) -> float:
    """The share of the variance across it that a given cut explains, or 0 for a thin group."""
    weight, within, chance, thin = _center(model, plan, members)
    return 0.0 if thin else _cut(model, plan, members, middle, weight, within / min(dimension, model.rules[0].p[39]), chance)[0]


@inlined
def _partition(members: Slots, along: Floats, threshold: float) -> int:
    middle = 0
    for k in range(len(members)):
        if along[k] > threshold:
            members[k], members[middle] = members[middle], members[k]
            middle += 1
    return middle


@helper
def _is_trail(model: Model, members: Slots) -> bool:
    """Whether they have missed the vectors that their weights promise, as behind a drifting cluster."""
    status, liveness = model.status[0], 0.0
    for slot in members:
        micro = model.micro[slot]
        missed = (status.vectors - micro.last_row) * micro.weight / status.weight
        liveness += micro.weight * (model.rules[0].p[31] - min(1.0, missed / 3))
    return status.age > 0 and liveness < 0


@helper
def _find_split(model: Model, plan: Regrouping, members: Slots, dimension: float) -> int:
    """Order the members by side, and return the size of the first; or 0 to leave them whole."""
    p, along = model.rules[0].p, plan.floats[7]
    weight, within, chance, thin = _center(model, plan, members)
    if thin or len(members) < 4 or weight < 2 * p[17]:
        return 0
    _project(model, plan, members, along)
    for _ in range(3):  # power iteration towards the principal axis
        _turn(model, plan, members, along)
        _project(model, plan, members, along)
    middle, explained, threshold, lighter = 0, 0.0, 0.0, 0.0
    for _ in range(4):  # 2-means from there
        middle = _partition(members, along, threshold)
        if middle == 0 or middle == len(members):
            return 0
        explained, threshold, lighter = _cut(model, plan, members, middle, weight, within / min(dimension, model.rules[0].p[39]), chance)
    if _is_trail(model, members[:middle]) or _is_trail(model, members[middle:]):
        return 0
    return middle if lighter >= p[17] and explained > p[14] + p[15] / math.sqrt(weight) else 0


@helper
def split_two_sided(model: Model, plan: Regrouping, terrain: Terrain) -> None:
    """Split groups for as long as they are two-sided. Each then goes by one of its slots."""
    top, members, end = model.status[0].top, plan.integers[0], plan.integers[1]
    for group in range(top):
        end[group] = 0
    for slot in range(top):
        if plan.group[slot] >= 0:
            end[plan.group[slot]] += 1
    ends, pending, size = plan.integers[2], 0, 0
    for group in range(top):
        end[group], size = size, size + end[group]
        if size > end[group]:
            ends[pending], pending = size, pending + 1
    for slot in range(top):
        if plan.group[slot] >= 0:
            members[end[plan.group[slot]]] = slot
            end[plan.group[slot]] += 1
    while pending:
        start, stop = ends[pending - 2] if pending > 1 else 0, ends[pending - 1]
        middle = _find_split(model, plan, members[start:stop], terrain.dimension)
        if middle:
            ends[pending - 1], ends[pending], pending = start + middle, stop, pending + 1
        else:
            pending -= 1
            for slot in members[start:stop]:
                plan.group[slot] = members[start]
