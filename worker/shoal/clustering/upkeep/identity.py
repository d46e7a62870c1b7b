"""Ids that last: naming new clusters, remembering expired ones, and reporting the changes."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.describe import (
    Extent,
    Slots,
    centroid,
    describe,
    extent,
    scaled_squares,
    total_weight,
    weighted_means,
)
from shoal.clustering.model import Floats, Model
from shoal.clustering.results import Change, EventKind
from shoal.clustering.upkeep.plan import EXPIRED, KEPT, Plan

REMEMBERED = 64
RETURN_DISTANCE = 0.5  # radii between the old centre and the new
RETURN_GROWTH = 2.0  # largest ratio of the two radii


class Memory(NamedTuple):
    """An expired cluster."""

    id: int
    first_seen: float
    radius: float
    center: Floats


class Journal:
    """Adds changes to a list. Describing them costs time, so without a list it does not."""

    def __init__(self, model: Model, changes: list[Change] | None) -> None:
        self.model, self.changes = model, changes

    def note(self, kind: EventKind, slots: Slots, other: int | None = None) -> None:
        if self.changes is not None:
            status = self.model.status[0]
            cluster = describe(self.model, slots, total_weight(self.model))
            row, time = int(status["vectors"]) - 1, float(status["time"])
            self.changes.append(Change(kind, cluster, other, row, time))

    def note_vector(self) -> None:
        """Report what the last vector has changed between two maintenances."""
        self.note_departure()
        if self.model.rules["lists_all"][0]:
            self.note("born", np.array([self.model.micro["cluster"][:-1].argmax()]))

    def note_departure(self) -> None:
        """Report the cluster, if any, whose last micro-cluster had to make room."""
        departed = self.model.micro[-1]
        if departed["weight"] > 0:
            heir = int(departed["group"])
            self.note(
                "expired" if heir < 0 else "merged", np.array([-1]), None if heir < 0 else heir
            )
            departed["weight"] = 0


def _core(model: Model, slots: Slots) -> Extent:
    """A cluster's extent without the strays that a very young or a faded one takes in."""
    for _ in range(2):
        weights, means = weighted_means(model, slots)
        center = centroid(weights, means)
        squares = model.micro["scatter"][slots] + scaled_squares(model, means, center)
        order = squares.argsort()
        heaped = weights[order].cumsum()
        usual = squares[order[(heaped / heaped[-1]).searchsorted(0.5)]]
        slots = slots[squares <= 9 * usual]
    return extent(model, slots)


def _recall(model: Model, memories: list[Memory], found: Extent) -> Memory | None:
    """Take out the nearest remembered cluster of about this place and size."""
    # The centre of a few vectors is itself off, and the more variably in few dimensions.
    chance = (1 + 8 / math.sqrt(len(found.center)) + 8 / len(found.center)) / found.weight
    reach = math.sqrt(RETURN_DISTANCE**2 + chance) * found.scaled_radius
    radii = np.array([memory.radius for memory in memories])
    centers = np.array([memory.center for memory in memories])
    distances = np.sqrt(scaled_squares(model, centers, found.center))
    alike = (radii <= RETURN_GROWTH * found.radius) & (found.radius <= RETURN_GROWTH * radii)
    fitting = np.flatnonzero(alike & (distances <= reach))[::-1]  # of equals, the latest
    return memories.pop(fitting[distances[fitting].argmin()]) if len(fitting) else None


def apply_changes(
    model: Model, plan: Plan, groups: int, memories: list[Memory], journal: Journal
) -> None:
    """Report the clusters that go, then give each new group an id and report it."""
    status, micro = model.status[0], model.micro[: model.status["top"][0]]
    for old in np.flatnonzero(plan.fate[: status["groups"]] != KEPT):
        slots = np.flatnonzero(micro["group"] == old)
        if plan.fate[old] == EXPIRED:
            journal.note("expired", slots)
            center, radius, *_ = _core(model, slots)
            first = micro[slots[0]]
            memories.append(Memory(int(first["cluster"]), float(first["since"]), radius, center))
            del memories[:-REMEMBERED]
        else:
            journal.note("merged", slots, int(plan.ids[plan.fate[old]]))
    for new in np.flatnonzero(plan.ids[:groups] < 0):
        slots = np.flatnonzero(plan.group[: len(micro)] == new)
        parent = plan.parent[new]
        memory = _recall(model, memories, _core(model, slots)) if memories else None
        if memory:
            plan.ids[new], since = memory.id, memory.first_seen
        else:
            plan.ids[new] = status["next_id"]
            status["next_id"] += 1
            since = micro["first_seen"][slots].min() if parent < 0 else status["time"]
        micro["cluster"][slots], micro["since"][slots] = plan.ids[new], since
        if memory or parent < 0:
            journal.note("returned" if memory else "born", slots)
        else:
            journal.note("split", slots, int(plan.ids[parent]))
