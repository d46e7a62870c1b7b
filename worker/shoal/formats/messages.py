"""The public messages. Read one with `Snapshot.from_json(record.value())`.

Times are Unix seconds of record time. Readers ignore fields that they do not know.
"""

from typing import Any, Self

import msgspec

from shoal.clustering.results import Cluster, EventKind, Example, Outlier, Reason

VERSION = 1


class Message(msgspec.Struct, frozen=True, kw_only=True):
    @classmethod
    def from_json(cls, data: bytes | str) -> Self:
        return msgspec.json.decode(data, type=cls)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class Snapshot(Message, frozen=True, kw_only=True):
    """The clusters of one partition, heaviest first, after all records before `next_offset`.

    With `input.group_by` each `group` has its own. The partition's then only counts its `groups`.
    """

    version: int = VERSION
    topic: str
    partition: int
    group: str | None = None
    groups: int | None = None
    next_offset: int
    timestamp: float | None
    vectors: int
    dimensions: int | None
    features: list[str] | None
    scales: list[float] | None = None
    noise_share: float
    truncated: bool = False
    clusters: list[Cluster]
    outliers: list[Outlier] = []
    axes: list[int] | None = None


class Event(Message, frozen=True, kw_only=True):
    """Cluster `id` appears (`born`, `returned`, `split`) or goes (`merged`, `expired`).

    `other` is the cluster that it split from or merged into, which lives on. `partition` and
    `offset` name the record that brought the change about; both are null in the merged view.
    A cluster that is born or splits off is `novel` if its vectors have only lately begun to come.
    """

    version: int = VERSION
    type: EventKind
    id: int
    other: int | None
    topic: str
    partition: int | None
    offset: int | None
    timestamp: float | None
    center: list[float | None] | None
    radius: float
    weight: float
    share: float
    examples: list[Example]
    novel: bool = False
    label: str = ""
    group: str | None = None

    @classmethod
    def about(
        cls,
        cluster: Cluster,
        kind: EventKind,
        other: int | None,
        *,
        topic: str,
        timestamp: float | None,
        partition: int | None = None,
        offset: int | None = None,
        novel: bool = False,
        group: str | None = None,
    ) -> Self:
        return cls(
            type=kind,
            id=cluster.id,
            other=other,
            topic=topic,
            partition=partition,
            offset=offset,
            timestamp=timestamp,
            center=cluster.center,
            radius=cluster.radius,
            weight=cluster.weight,
            share=cluster.share,
            examples=cluster.examples,
            novel=novel,
            label=cluster.label,
            group=group,
        )


class Assignment(Message, frozen=True, kw_only=True):
    """Where a vector stood just before it was learned. `index` is its row in a packed record.

    Only an outlier with named fields has `reasons`. With `output.merged`, `merged_cluster` is its
    id in the whole topic, by the merged view at offset `merged_view`.
    """

    partition: int
    offset: int
    index: int = 0
    cluster: int | None
    distance: float
    outlier_score: float
    fields: dict[str, Any] = {}
    reasons: list[Reason] = []
    group: str | None = None
    merged_cluster: int | None = None
    merged_view: int | None = None


class Member(msgspec.Struct, frozen=True):
    """A partition's cluster that is part of a merged one."""

    partition: int
    id: int


class MergedCluster(Cluster, frozen=True, kw_only=True):
    members: list[Member]


class Merged(Message, frozen=True, kw_only=True):
    """The clusters of the whole topic. `next_offsets` says how far each partition is covered."""

    version: int = VERSION
    topic: str
    next_offsets: dict[int, int]
    timestamp: float | None
    vectors: int
    dimensions: int | None
    features: list[str] | None
    scales: list[float] | None = None
    noise_share: float
    truncated: bool = False
    clusters: list[MergedCluster]
    outliers: list[Outlier] = []
    axes: list[int] | None = None
