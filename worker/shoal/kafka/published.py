"""The cluster ids that consumers have seen.

They are read from the output topics, which remain when a checkpoint is lost.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from confluent_kafka import Message
from msgspec import DecodeError
from msgspec.structs import replace

from shoal.formats.messages import Event, Merged, Snapshot

Kind = TypeVar("Kind", Event, Snapshot, Merged)

_UPDATED_BY_SNAPSHOTS = ("center", "radius", "weight", "share", "examples", "label")


class Published:
    """The next free id and the live clusters of one partition, or of the merged view."""

    def __init__(self) -> None:
        self.next_id = 0
        self.alive: dict[int, Event] = {}

    def note_id(self, cluster_id: int) -> None:
        self.next_id = max(self.next_id, cluster_id + 1)


def read_published(
    events: Iterable[Event], snapshots: Iterable[Snapshot | Merged]
) -> dict[int | None, Published]:
    """By partition, with the merged view under None."""
    published: dict[int | None, Published] = defaultdict(Published)
    for event in events:
        known = published[event.partition]
        known.note_id(event.id)
        if event.type in ("merged", "expired"):
            known.alive.pop(event.id, None)
        else:
            known.alive[event.id] = event
    for snapshot in snapshots:
        known = published[snapshot.partition if isinstance(snapshot, Snapshot) else None]
        for cluster in snapshot.clusters:
            known.note_id(cluster.id)
            if last := known.alive.get(cluster.id):
                latest = {key: getattr(cluster, key) for key in _UPDATED_BY_SNAPSHOTS}
                known.alive[cluster.id] = replace(last, timestamp=snapshot.timestamp, **latest)
    return published


def groups_with_snapshots(records: Iterable[Message]) -> dict[int, set[str]]:
    groups: dict[int, set[str]] = defaultdict(set)
    for record in records:
        partition, _, group = (record.key() or b"").decode(errors="replace").partition(":")
        if group and partition.isdecimal():
            own = groups[int(partition)]
            own.add(group) if record.value() else own.discard(group)
    return groups


def messages(records: Iterable[Message], kind: type[Kind]) -> Iterator[Kind]:
    for record in records:
        with suppress(DecodeError):  # Another program's record says nothing about our ids.
            yield kind.from_json(record.value() or b"")


def expiry_event(last: Event, next_offset: int | None = None) -> Event:
    """The `expired` event for a cluster, made from the last event about it."""
    offset = next_offset - 1 if next_offset else last.offset
    return replace(last, type="expired", other=None, offset=offset)
