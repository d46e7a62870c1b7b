"""Split groups that fall into two sides along some axis.

In more than a few dimensions all neighbours are about equally far, and valleys no longer show in
the gaps. They still show in a projection: the best cut through a Gaussian explains 2/π = 64% of
the variance along its axis, and a cut between two clusters more. A ring would pass that test
too, so it is left out where the group is thin enough for valleys to be trusted.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Floats, Integers, SingleRows, Singles
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined
from shoal.clustering.grouping.summary import Summary
from shoal.clustering.grouping.vectors import add_scaled, clear, dot, subtract

EXPLAINED = 0.67  # and one standard error, 1/√weight, to make a new split
STILL_EXPLAINED = 0.66
CHANCE = 0.3  # vectors' worth of variance that a cut among few, wide vectors explains by chance
THIN = 2.3  # dimensions
LIGHTEST_SIDE = 8.0


class Projection(NamedTuple):
    """Scratch for the members of one group."""

    center: Singles
    axis: Singles
    offsets: SingleRows  # of each member from the centre
    along: Floats  # each member's place on the axis


class Spread(NamedTuple):
    weight: float
    within: float  # the weighted sum of squares inside the micro-clusters
    between: float  # and that of their means
    thin: bool


class Cut(NamedTuple):
    explained: float
    midpoint: float
    lighter_side: float


@allocating_helper
def new_projection(summary: Summary) -> Projection:
    width = summary.points.shape[1]
    center, axis = np.zeros(width, np.float32), np.zeros(width, np.float32)
    offsets = np.empty((summary.count, width), np.float32)
    return Projection(center, axis, offsets, np.zeros(summary.count))


@helper
def _center(summary: Summary, projection: Projection, members: Integers) -> Spread:
    """Find the members' offsets from their mean, and aim the axis where they pull hardest."""
    weight = squares = within = between = 0.0
    for slot in members:
        own = summary.weights[slot]
        weight, squares = weight + own, squares + own**2
        within += own * summary.scatters[slot]
    clear(projection.center)
    for slot in members:
        add_scaled(projection.center, summary.points[slot], summary.weights[slot] / weight)
    farthest, most = members[0], -1.0
    for slot in members:
        offset = projection.offsets[slot]
        subtract(summary.points[slot], projection.center, offset)
        leverage = summary.weights[slot] * dot(offset, offset)
        between += leverage
        if leverage > most:
            farthest, most = slot, leverage
    subtract(summary.points[farthest], projection.center, projection.axis)
    # n cells in d dimensions leave n^(-2/d) of the variance inside them.
    thin = 0 < (weight**2 / squares) ** (2 / THIN) * within < within + between
    return Spread(weight, within, between, thin)


@helper
def _project(projection: Projection, members: Integers) -> None:
    shrink = 1 / math.sqrt(dot(projection.axis, projection.axis) + 1e-36)
    for k in range(len(members)):
        projection.along[k] = shrink * dot(projection.offsets[members[k]], projection.axis)


@helper
def _turn(summary: Summary, projection: Projection, members: Integers) -> None:
    """Aim the axis along the members' offsets, times their weights and places. Project anew."""
    along, largest = projection.along, 1e-300
    for k in range(len(members)):
        along[k] *= summary.weights[members[k]]
        largest = max(largest, abs(along[k]))
    clear(projection.axis)
    for k in range(len(members)):
        add_scaled(projection.axis, projection.offsets[members[k]], along[k] / largest)
    _project(projection, members)


@helper
def _cut(
    summary: Summary,
    projection: Projection,
    members: Integers,
    middle: int,
    spread: Spread,
    dimension: float,
) -> Cut:
    """Lay the axis across the cut between the members before `middle` and the rest."""
    along = projection.along
    for k in range(len(members)):
        along[k] = k < middle
    _turn(summary, projection, members)
    side, moment, variance = 0.0, 0.0, spread.within / dimension + 1e-300
    for k in range(len(members)):
        weight = summary.weights[members[k]]
        variance += weight * along[k] ** 2
        if k < middle:
            side, moment = side + weight, moment + weight * along[k]
    first, second = moment / side, -moment / (spread.weight - side)
    chance = CHANCE * (spread.within + spread.between) / spread.weight
    explained = (moment * (first - second) - chance) / variance
    return Cut(explained, (first + second) / 2, min(side, spread.weight - side))


@helper
def still_two_sided(
    summary: Summary, projection: Projection, members: Integers, middle: int, dimension: float
) -> bool:
    """Whether two clusters, before and after `middle`, have reason to stay apart."""
    spread = _center(summary, projection, members)
    if spread.thin:
        return False
    return _cut(summary, projection, members, middle, spread, dimension).explained > STILL_EXPLAINED


@helper
def _is_trail(summary: Summary, members: Integers) -> bool:
    """Whether they miss the vectors that their weights promise, as behind a drifting cluster."""
    liveness = 0.0
    for slot in members:
        liveness += summary.weights[slot] * (0.8 - min(1.0, summary.missed[slot] / 3))
    return liveness < 0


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
def _find_split(
    summary: Summary, projection: Projection, members: Integers, dimension: float
) -> int:
    """Order the members by side, and return the size of the first; or 0 to leave them whole."""
    if len(members) < 4:
        return 0
    spread = _center(summary, projection, members)
    if spread.thin or spread.weight < 2 * LIGHTEST_SIDE:
        return 0
    _project(projection, members)
    for _ in range(3):  # Power iteration finds the principal axis.
        _turn(summary, projection, members)
    middle, cut = 0, Cut(0.0, 0.0, 0.0)
    for _ in range(4):  # 2-means goes on from there.
        side, moved = _partition(members, projection.along, cut.midpoint)
        if side == 0 or side == len(members):
            return 0
        if side == middle and not moved:
            break
        middle = side
        cut = _cut(summary, projection, members, middle, spread, dimension)
    wanted = EXPLAINED + 1 / math.sqrt(spread.weight)
    if cut.lighter_side < LIGHTEST_SIDE or cut.explained <= wanted:
        return 0
    trail = _is_trail(summary, members[:middle]) or _is_trail(summary, members[middle:])
    return 0 if trail else middle


@allocating_helper
def split_two_sided(
    summary: Summary, dimension: float, projection: Projection, groups: Integers
) -> None:
    """Split groups for as long as they are two-sided. Each then goes by one of its slots."""
    count = summary.count
    members, cursor = np.zeros(count, np.int64), np.zeros(count + 1, np.int64)
    ends = np.zeros(count + 1, np.int64)
    for slot in range(count):
        cursor[groups[slot]] += 1
    pending = size = 0
    for group in range(count):  # This counting sort leaves a stack of where each group ends.
        cursor[group], size = size, size + cursor[group]
        if size > cursor[group]:
            ends[pending], pending = size, pending + 1
    for slot in range(count):
        if groups[slot] >= 0:
            members[cursor[groups[slot]]] = slot
            cursor[groups[slot]] += 1
    while pending:
        start, stop = ends[pending - 2] if pending > 1 else 0, ends[pending - 1]
        middle = _find_split(summary, projection, members[start:stop], dimension)
        if middle:
            ends[pending - 1], ends[pending], pending = start + middle, stop, pending + 1
        else:
            pending -= 1
            for k in range(start, stop):
                groups[members[k]] = members[start]
