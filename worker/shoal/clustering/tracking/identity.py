"""Ids that last: naming new clusters, and remembering expired ones in case they return."""

import math

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.describe import Extent, extent, squares_about_center
from shoal.clustering.model import Expired, Model
from shoal.clustering.online.intake import coordinates
from shoal.clustering.online.pool import Pool
from shoal.clustering.tracking.events import EventLog
from shoal.clustering.tracking.lineage import EXPIRED, KEPT, Lineage

REMEMBERED = 64
RETURN_DISTANCE = 0.5  # radii between the old centre and the new
RETURN_GROWTH = 2.0  # the largest ratio of the two radii


def _core(model: Model, slots: Integers) -> Extent:
    """A cluster's extent without the strays that a very young or a faded one takes in."""
    pool, scale = model.pool, model.features.scale
    for _ in range(2):
        squares = pool.micro["scatter"][slots] + squares_about_center(pool, scale, slots)
        order = squares.argsort(kind="stable")
        heaped = pool.micro["weight"][slots][order].cumsum()
        usual = squares[order[(heaped / heaped[-1]).searchsorted(0.5)]]
        slots = slots[squares <= 9 * usual]
    return extent(pool, scale, slots)


def _recall(model: Model, expired: list[Expired], found: Extent) -> Expired | None:
    """Take out the nearest remembered cluster of about this place and size."""
    # The centre of a few vectors is itself off, and the more variably in few dimensions.
    dimensions = len(found.center)
    chance = (1 + 8 / math.sqrt(dimensions) + 8 / dimensions) / found.weight
    reach = math.sqrt(RETURN_DISTANCE**2 + chance) * found.scaled_radius
    centers = np.zeros((len(expired) + 1, model.pool.width))
    centers[:, :dimensions] = [*(each.center for each in expired), found.center]
    points = coordinates(model.features.scale, centers, np.arange(len(centers))).astype(np.float64)
    distances = np.sqrt(np.square(points[:-1] - points[-1]).sum(axis=1))
    radii = np.array([each.radius for each in expired])
    alike = (radii <= RETURN_GROWTH * found.radius) & (found.radius <= RETURN_GROWTH * radii)
    fitting = np.flatnonzero(alike & (distances <= reach))[::-1]  # Of equals, the latest wins.
    return expired.pop(fitting[distances[fitting].argmin()]) if len(fitting) else None


def expire(model: Model, expired: list[Expired], slots: Integers, events: EventLog) -> None:
    events.add("expired", model.pool, slots)
    first, core = model.pool.micro[slots[0]], _core(model, slots)
    id, first_seen = int(first["cluster"]), float(first["cluster_first_seen"])
    expired.append(Expired(id, first_seen, core.radius, core.center))
    del expired[:-REMEMBERED]


def _forget_first_seen(pool: Pool, slots: Integers, departed: float) -> None:
    """If a cluster's first record has split off, it began with the first that it has left."""
    own = slots[pool.micro["cluster"][slots] >= 0]
    if len(own) and departed <= pool.micro["cluster_first_seen"][own].min():
        pool.micro["cluster_first_seen"][slots] = pool.micro["first_seen"][slots].min()


def apply_changes(
    model: Model,
    expired: list[Expired],
    previous: Integers,
    groups: Integers,
    lineage: Lineage,
    events: EventLog,
) -> None:
    """Report the clusters that go, then give each new group an id and report it."""
    pool, ids = model.pool, lineage.ids
    for old in np.flatnonzero(lineage.fates != KEPT):
        slots = np.flatnonzero(previous == old)
        if lineage.fates[old] == EXPIRED:
            expire(model, expired, slots, events)
        else:
            events.add("merged", pool, slots, int(ids[lineage.fates[old]]))
    for new in np.flatnonzero(ids < 0):
        slots, parent = np.flatnonzero(groups == new), lineage.parents[new]
        earlier = _recall(model, expired, _core(model, slots)) if expired else None
        if earlier:
            ids[new], first_seen = earlier.id, earlier.first_seen
        else:
            ids[new], model.next_id = model.next_id, model.next_id + 1
            first_seen = pool.micro["first_seen"][slots].min()
        pool.micro["cluster"][slots], pool.micro["cluster_first_seen"][slots] = ids[new], first_seen
        pool.micro["joined_row"][slots] = model.clock.vectors
        if earlier or parent < 0:
            events.add("returned" if earlier else "born", pool, slots)
        else:
            events.add("split", pool, slots, int(ids[parent]))
            _forget_first_seen(pool, np.flatnonzero(groups == parent), first_seen)
