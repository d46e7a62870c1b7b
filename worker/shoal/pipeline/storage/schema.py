"""Checkpoint format 2. A change to what these types mean needs a new format, and a frozen reader.

Models are the bytes of `Clusterer.to_bytes`, which carry a version of their own.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Struct

from shoal.clustering.results import Example
from shoal.config import InputSettings
from shoal.formats.shape import Shape, contradicting_key
from shoal.pipeline.groups.table import TableUpdate
from shoal.pipeline.labels.texts import TextChanges
from shoal.pipeline.sample import Sample

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Progress(Struct, frozen=True):
    """How far a partition has been read, and as what. `sample` is None once the shape is final."""

    format: str
    next_offset: int
    time: float | None
    shape: Shape | None
    sample: Sample | None
    group_by: str | None = None

    def __post_init__(self) -> None:
        if self.shape is None and self.sample is None:
            raise ValueError("there is neither a shape nor a sample")
        if self.sample and any(record.payload is None for record in self.sample.records):
            raise ValueError("the sample holds a tombstone")

    def conflict_with(self, settings: InputSettings) -> str | None:
        """The setting, if any, that asks for other vectors, and why it cannot be had."""
        if self.format != settings.format:
            return f"input.format: the state was built from {self.format} records"
        if self.group_by != settings.group_by:
            kind = f"a model for each {self.group_by!r}" if self.group_by else "one model"
            return f"input.group_by: the state has {kind}"
        if self.shape and (key := contradicting_key(self.shape, settings)):
            return f"{key}: the state was built from {self.shape}"
        return None


class Groups(Struct, frozen=True, array_like=True):
    """With `input.group_by`, all of the groups or what has changed in them.

    `model` is that of `GroupedClusterer.to_bytes`. It lacks the groups where `groups.store` saves
    them. In an entry it is empty, unless that has the first vector.
    """

    model: bytes
    vectors: Count
    table: TableUpdate


class State(Struct, frozen=True):
    """One partition, whole. `examples` is from `encode_examples`, keyed by row number.

    `texts` are each cluster's, from `input.text`. With `groups`, `model` is empty.
    """

    model: bytes
    examples: bytes
    progress: Progress
    texts: dict[int, list[str]] = {}
    groups: Groups | None = None


class Rows(Struct, frozen=True, array_like=True):
    """A decoded batch, so that replaying it needs no decoder and no Schema Registry.

    `values` are little-endian and row by row, with NaN for a missing reading. `times` are float64.
    """

    dtype: Literal["<f4", "<f8"]
    values: bytes
    times: bytes | None
    categories: dict[Count, list[str | None]]


class Announcement(Struct, frozen=True, array_like=True):
    """A published event: the cluster, whether it is live after it, and its examples' rows."""

    id: Count
    is_live: bool
    example_rows: list[int]


class Entry(Struct, frozen=True, array_like=True):
    """One commit in the journal. Replaying the entries in order over a `State` gives the next.

    `examples` holds only those among these rows, without the times and readings that `rows` has.
    `shape` is None unless it has changed.
    `sample` leaves out its first `sample_start` records, which are stored already.
    """

    rows: list[Rows]
    examples: bytes
    announcements: list[Announcement]
    next_id: Count
    next_offset: int
    time: float | None
    shape: Shape | None
    sample: Sample | None
    sample_start: Count
    texts: TextChanges = {}
    groups: Groups | None = None


class MergeState(Struct, frozen=True):
    """The merged view. `examples` is from `encode_examples`, keyed by merged id.

    `members` maps a partition and its cluster's id to a merged id. `activity` holds each
    partition's vectors, its age, when it went idle, and the horizons that it has missed.
    """

    model: bytes
    shape: Shape | None
    members: dict[int, dict[int, int]]
    activity: dict[int, tuple[int, float, float | None, float]]
    examples: bytes


class _Example(Struct, array_like=True, omit_defaults=True):
    owner: int
    offset: int
    key: str | None
    fields: dict[str, Any]
    partition: int | None
    timestamp: float | None = None
    values: list[float | str | None] | None = None


def encode_examples(examples: Iterable[tuple[int, Example]]) -> bytes:
    """They are JSON, because kept fields can hold integers too large for MessagePack."""
    return msgspec.json.encode(
        [
            _Example(owner, e.offset, e.key, e.fields, partition, e.timestamp, e.values)
            for owner, e in examples
            for partition in [None if e.partition is UNSET else e.partition]
        ]
    )


def decode_examples(data: bytes) -> list[tuple[int, Example]]:
    return [
        (e.owner, Example(e.offset, e.key, e.fields, partition, e.timestamp, e.values))
        for e in msgspec.json.decode(data, type=list[_Example])
        for partition in [UNSET if e.partition is None else e.partition]
    ]
