"""Records, clusters and events in the words and digits that the views show."""

from collections.abc import Mapping
from typing import Self

from msgspec import Struct

from shoal.clustering.results import Cluster, EventKind, Example, Outlier, Reason
from shoal.clustering.traits import Trait, number
from shoal.formats.messages import Event, Member, MergedCluster
from shoal.view.text import kept_fields, printable, reading
from shoal.view.traits import Traits

Places = Mapping[int, str]  # By offset, where a file has the row: "line 7".

_MOST_TRAITS = 8
_LONGEST_FIELD = 600
_PHRASES = {
    "born": "appeared",
    "merged": "merged into {other}",
    "split": "split from {other}",
    "expired": "expired",
    "returned": "returned",
}


class RecordCard(Struct, frozen=True):
    """An example, or with a `score` an outlier. A reason is a field, its value and the expected."""

    place: str
    key: str | None
    timestamp: float | None
    fields: list[tuple[str, str]]
    readings: list[tuple[str, str]]
    score: float | None
    reasons: list[tuple[str, str, str]]

    @classmethod
    def of(cls, record: Example, names: list[str], places: Places, *, timed: bool = True) -> Self:
        """An outlier of a model that is not `timed` has a count of rows in place of a time."""
        place = places.get(record.offset, f"offset {record.offset}")
        if isinstance(record.partition, int):
            place = f"partition {record.partition}, {place}"
        fields = kept_fields(record, _LONGEST_FIELD, lines=True)
        kept = dict(fields)
        values = zip(names, record.values or [], strict=False)
        return cls(
            place=place,
            key=None if record.key is None else printable(record.key),
            timestamp=record.timestamp if timed else None,
            fields=fields,
            readings=[(name, reading(value)) for name, value in values if name not in kept],
            score=record.score if isinstance(record, Outlier) else None,
            reasons=[*map(explained, record.reasons)] if isinstance(record, Outlier) else [],
        )


def explained(reason: Reason) -> tuple[str, str, str]:
    value, usual = reason.value, reason.expected
    if isinstance(value, float) and isinstance(usual, float):
        return printable(reason.field), reading(value), number(usual, beside=value)
    return printable(reason.field), reading(value), reading(usual)


class EventCard(Struct, frozen=True):
    type: EventKind
    id: int
    phrase: str
    label: str
    novel: bool
    timestamp: float | None
    place: str | None

    @classmethod
    def of(cls, event: Event, label: str, places: Places) -> Self:
        offset = event.offset
        return cls(
            type=event.type,
            id=event.id,
            phrase=phrase(event),
            label=label,
            novel=event.novel,
            timestamp=event.timestamp,
            place=None if offset is None else places.get(offset, f"offset {offset}"),
        )


def phrase(event: Event) -> str:
    return _PHRASES[event.type].format(other=event.other)


class ClusterCard(Struct, frozen=True):
    """`unshown` counts the features that `traits` leaves out."""

    id: int
    label: str
    novel: bool
    share: float
    weight: str
    radius: str
    seen: tuple[float, float] | None
    traits: list[Trait]
    unshown: int
    categories: list[tuple[str, list[tuple[str, float]]]]
    examples: list[RecordCard]
    members: list[Member]
    points: list[tuple[float, float, float]]

    @classmethod
    def of(cls, cluster: Cluster | Event, traits: Traits, places: Places, *, novel: bool) -> Self:
        """A cluster that has gone may be known only from its last event."""
        whole = cluster if isinstance(cluster, Cluster) else None
        shown = traits.of(cluster, _MOST_TRAITS)
        return cls(
            id=cluster.id,
            label=traits.label(cluster),
            novel=novel,
            share=cluster.share,
            weight=number(cluster.weight),
            radius=number(cluster.radius),
            seen=(whole.first_seen, whole.last_seen) if whole else None,
            traits=shown,
            unshown=sum(v is not None for v in cluster.center or []) - len(shown) if shown else 0,
            categories=[
                (printable(name), [(printable(value), share) for value, share in shares.items()])
                for name, shares in (whole.categories if whole else {}).items()
            ],
            examples=[RecordCard.of(each, traits.names, places) for each in cluster.examples],
            members=cluster.members if isinstance(cluster, MergedCluster) else [],
            points=whole.points if whole else [],
        )
