"""Which partitions count in the merged view, with which features, and how much."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

import msgspec

from shoal.clustering.merging.summary import Summary
from shoal.clustering.model import IDLE_AGE
from shoal.clustering.results import Example
from shoal.errors import StateError
from shoal.formats.shape import Shape
from shoal.pipeline.state import State

PartitionStatus = Literal["merged", "empty", "silent", "other_shape", "unreadable"]

_HYSTERESIS = 2.0  # Another shape takes over when it has this many times the weight.


class PartitionModel(NamedTuple):
    summary: Summary
    shape: Shape
    examples: dict[int, Example]
    time: float | None


def read_partition(state: bytes) -> PartitionModel | None:
    """From `Pipeline.state`. None for a partition that has learned nothing."""
    if not state:
        return None
    model, examples, progress = State.from_bytes(state)
    summary = Summary.from_bytes(model)
    if summary is None:
        return None
    if not progress.shape or progress.shape.dimensions != len(summary.stretch):
        raise StateError("the state is corrupt: its shape does not fit its model")
    return PartitionModel(summary, progress.shape, examples, progress.time)


def _has_features(own: Shape, wanted: Shape) -> bool:
    return own == wanted or (bool(wanted.fields) and set(wanted.fields) <= set(own.fields))


def in_shape(part: PartitionModel, shape: Shape) -> Summary | None:
    """None unless it has all of the shape's features. Named ones may be in any order."""
    if part.shape == shape:
        return part.summary
    if not _has_features(part.shape, shape):
        return None
    places = {name: place for place, name in enumerate(part.shape.fields)}
    return part.summary.select([places[name] for name in shape.fields])


def commonest_shape(parts: Collection[PartitionModel], present: Shape | None) -> Shape | None:
    """The shape with the most weight. The present one stays unless clearly outweighed."""
    weights: dict[Shape, float] = defaultdict(float)
    for part in parts:
        shape = part.shape
        if present and present.dimensions == shape.dimensions and _has_features(shape, present):
            shape = present
        weights[shape] += part.summary.weight * (_HYSTERESIS if shape == present else 1)
    return max(weights, key=weights.__getitem__, default=present)


class Activity(msgspec.Struct):
    """A model forgets only as it learns, so a silent partition is aged here, by the others' pace.

    `overtaken` is when they were first seen to go on without it, and `missed` is in horizons.
    """

    vectors: int
    age: float
    overtaken: float | None = None
    missed: float = 0.0

    @property
    def remaining(self) -> float:
        """The share of its weight that still counts."""
        return math.exp(-self.missed) if self.missed <= IDLE_AGE else 0.0


def next_activity(
    previous: Mapping[int, Activity], parts: Mapping[int, PartitionModel], now: float, grace: float
) -> dict[int, Activity]:
    """A partition may be late by `grace` seconds, as in a rebalance, before it is silent."""
    result = {p: Activity(part.summary.vectors, part.summary.age) for p, part in parts.items()}
    known = result.keys() & previous.keys()
    step = max((result[p].age - previous[p].age for p in known), default=0.0)
    for p in known:
        if result[p].vectors == previous[p].vectors:
            activity = result[p] = previous[p]
            if step > 0 and activity.overtaken is None:
                activity.overtaken = now
            if step > 0 and activity.overtaken is not None and now > activity.overtaken + grace:
                activity.missed += step
    return result
