"""Cuts messages down to their topic's size limit, so that none can make a commit fail for ever."""

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import json
from msgspec.structs import replace

from shoal.formats.messages import Assignment, Event, Merged, Snapshot
from shoal.formats.records import StoredRecord
from shoal.kafka.transactions import Headers
from shoal.pipeline import DeadLetter

AnySnapshot = TypeVar("AnySnapshot", Snapshot, Merged)

_PER_HEADER = 10  # Kafka stores the lengths of the name and the value.
_LONGEST_DETAIL = 1000


def fit_snapshot(snapshot: AnySnapshot, room: int) -> tuple[bytes, bool]:
    """Return the JSON, and whether it was truncated. The lightest clusters are cut first."""
    whole = snapshot.to_json()
    if len(whole) <= room:
        return whole, False
    for smaller in _smaller(replace(snapshot, truncated=True), room):
        if len(text := smaller.to_json()) <= room:
            break
    return text, True


def _smaller(snapshot: AnySnapshot, room: int) -> Iterator[AnySnapshot]:
    """Ever smaller: without points, centres, examples, outliers, names and then clusters."""
    clusters, nothing_listed = list(snapshot.clusters), list[Any]()
    excess = len(snapshot.to_json()) - room
    for field, nothing in (
        ("points", nothing_listed),
        ("center", None),
        ("examples", nothing_listed),
    ):
        for at in reversed(range(len(clusters))):
            if excess > 0:
                bare = replace(clusters[at], **{field: nothing})
                excess -= len(json.encode(clusters[at])) - len(json.encode(bare))
                clusters[at] = bare
    yield replace(snapshot, clusters=clusters)
    yield (snapshot := replace(snapshot, clusters=clusters, outliers=[]))
    for count in range(len(clusters), -1, -1):
        yield replace(snapshot, features=None, clusters=clusters[:count])


def fit_event(event: Event, room: int) -> bytes:
    for smaller in (event, replace(event, center=None), replace(event, center=None, examples=[])):
        if len(text := smaller.to_json()) <= room:
            break
    return text


def fit_assignment(key: bytes | None, text: bytes, room: int) -> tuple[bytes | None, bytes]:
    """Drop the kept fields and reasons, and then the key. Both can be looked up by the offset."""
    if len(key or b"") + len(text) > room:
        text = replace(Assignment.from_json(text), fields={}, reasons=[]).to_json()
    return (key if len(key or b"") + len(text) <= room else None), text


def fit_dead_letter(
    letter: DeadLetter, topic: str, partition: int, room: int
) -> tuple[bytes | None, bytes | None, Headers]:
    """The key, value and headers. `shoal.truncated` holds the original size if any was cut."""
    record = StoredRecord.copy_of(letter.record)
    key, value = record.key(), record.value()
    theirs: Headers = [*(record.headers() or [])]
    ours: Headers = [
        ("shoal.reason", letter.reason),
        ("shoal.detail", letter.detail.encode(errors="replace")[:_LONGEST_DETAIL]),
        ("shoal.topic", topic),
        ("shoal.partition", str(partition)),
        ("shoal.offset", str(record.offset())),
        ("shoal.timestamp", str(record.timestamp()[1])),
    ]
    size = len(key or b"") + len(value or b"") + _size(theirs)
    if size + _size(ours) <= room:
        return key, value, theirs + ours
    ours.append(("shoal.truncated", str(size)))
    key = key and key[: room // 4]
    headers = theirs + ours if _size(theirs) <= room // 4 else ours
    return key, value and value[: room - len(key or b"") - _size(headers)], headers


def _size(headers: Headers) -> int:
    return sum(len(name.encode()) + len(value or b"") + _PER_HEADER for name, value in headers)
