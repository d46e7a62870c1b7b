"""What consumers have been told, read from the outputs, which outlast a lost checkpoint."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from confluent_kafka import Message
from msgspec import DecodeError
from msgspec.structs import replace

from shoal.formats.messages import Event, Merged, Snapshot

Kind = TypeVar("Kind", Event, Snapshot, Merged)

_AS_LAST_SEEN = ("center", "radius", "weight", "share", "examples")


class Published:
    """Of one partition, or of the merged view."""

    def __init__(self) -> None:
        self.next_id = 0
        self.alive: dict[int, Event] = {}

    def saw(self, cluster_id: int) -> None:
        self.next_id = max(self.next_id, cluster_id + 1)


def read_published(
    events: Iterable[Event], snapshots: Iterable[Snapshot | Merged]
) -> dict[int | None, Published]:
    """By partition, with the merged view under None."""
    published: dict[int | None, Published] = defaultdict(Published)
    for event in events:
        told = published[event.partition]
        told.saw(event.id)
        if event.type in ("merged", "expired"):
            told.alive.pop(event.id, None)
        else:
            told.alive[event.id] = event
    for snapshot in snapshots:
        told = published[snapshot.partition if isinstance(snapshot, Snapshot) else None]
        for cluster in snapshot.clusters:
            told.saw(cluster.id)
            if last := told.alive.get(cluster.id):
                latest = {key: getattr(cluster, key) for key in _AS_LAST_SEEN}
                told.alive[cluster.id] = replace(last, timestamp=snapshot.timestamp, **latest)
    return published


def messages(records: Iterable[Message], kind: type[Kind]) -> Iterator[Kind]:
    for record in records:
        with suppress(DecodeError):  # a stranger's record tells nothing of our ids
            yield kind.from_json(record.value() or b"")


def farewell(last: Event, next_offset: int | None = None) -> Event:
    offset = next_offset - 1 if next_offset else last.offset
    return replace(last, type="expired", other=None, offset=offset)
