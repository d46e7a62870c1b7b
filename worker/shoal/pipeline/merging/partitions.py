"""The partitions' models, and which of them count in the merged view, with what weight."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from shoal.clustering.merge.summary import Summary
from shoal.clustering.online.pool import IDLE_AGE
from shoal.clustering.results import Example, Outlier
from shoal.errors import StateError
from shoal.formats.shape import Shape
from shoal.pipeline.examples import with_record
from shoal.pipeline.storage.codec import decode_state, reporting_corruption
from shoal.pipeline.storage.recovery import Recovered
from shoal.pipeline.storage.schema import Progress, decode_examples

PartitionStatus = Literal["merged", "empty", "silent", "other_shape", "unreadable"]

_HYSTERESIS = 2.0  # Another shape takes over when it has this many times the weight.


class PartitionModel(NamedTuple):
    summary: Summary
    shape: Shape
    examples: dict[int, Example]
    time: float | None
    outliers: list[Outlier]
    texts: dict[int, list[str]]


class PartitionReader:
    """Reads the successive checkpoints of one partition, and replays each journal entry once."""

    def __init__(self) -> None:
        self._recovered: Recovered | None = None
        self._entries = 0
        self._digest = 0

    def read(self, state: bytes, journal: Sequence[bytes]) -> PartitionModel | None:
        """None for a partition that has learned nothing. Raises `StateError`."""
        recovered, self._recovered = self._recovered, None
        if not state:
            return None
        if not journal:  # A fast stream never has one, and needs no model in memory here.
            with reporting_corruption():
                saved = decode_state(state)
                examples = dict(decode_examples(saved.examples))
            return _summarize(saved.model, examples, saved.progress, saved.texts)
        if not recovered or self._digest != hash((state, *journal[: self._entries])):
            recovered, self._entries = Recovered(state), 0
        recovered.replay(journal[self._entries :])
        self._recovered, self._entries = recovered, len(journal)
        self._digest = hash((state, *journal))
        model = recovered.model.to_bytes()
        return _summarize(model, recovered.examples, recovered.progress, recovered.texts)


def _summarize(
    model: bytes, examples: dict[int, Example], progress: Progress, texts: dict[int, list[str]]
) -> PartitionModel | None:
    summary = Summary.from_bytes(model)
    if summary is None:
        return None
    if not progress.shape or progress.shape.dimensions != summary.dimensions:
        raise StateError("the state is corrupt: its shape does not fit its model")
    outliers = [
        with_record(each, examples[each.offset])
        for each in summary.outliers()
        if each.offset in examples
    ]
    return PartitionModel(summary, progress.shape, examples, progress.time, outliers, texts)


def _has_features(own: Shape, wanted: Shape) -> bool:
    return own == wanted or (bool(wanted.fields) and set(wanted.fields) <= set(own.fields))


def columns_for(own: Shape, wanted: Shape) -> Sequence[int] | None:
    """Where each wanted feature is, or None if one is missing. Named ones may be in any order."""
    if own == wanted:
        return range(own.dimensions)
    if not _has_features(own, wanted):
        return None
    places = {name: place for place, name in enumerate(own.fields)}
    return [places[name] for name in wanted.fields]


def in_shape(part: PartitionModel, shape: Shape) -> Summary | None:
    """None unless it has all of the shape's features."""
    if part.shape == shape:
        return part.summary
    columns = columns_for(part.shape, shape)
    return part.summary.select(list(columns)) if columns else None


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
    """A model forgets only as it learns, so the merge ages a silent partition at the others' pace.

    `idle_since` is when the others were first seen to advance without it.
    """

    vectors: int
    age: float
    idle_since: float | None = None
    missed_horizons: float = 0.0

    @property
    def remaining(self) -> float:
        """The share of its weight that still counts."""
        return math.exp(-self.missed_horizons) if self.missed_horizons <= IDLE_AGE else 0.0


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
            if step > 0 and activity.idle_since is None:
                activity.idle_since = now
            if step > 0 and activity.idle_since is not None and now > activity.idle_since + grace:
                activity.missed_horizons += step
    return result
