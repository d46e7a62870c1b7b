"""The last snapshots of up to hundreds of thousands of groups, and a way to find one."""

import heapq
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from msgspec import Struct

from shoal.formats.messages import Event, Snapshot
from shoal.view.cards import explained
from shoal.view.past import Past

MOST_LISTED = 50
_MOST_OPEN = 64
_MOST_EVENTS = 50_000

Key = tuple[int, str]  # partition and group


class GroupRow(Struct, frozen=True, gc=False):
    """`score` and `reason` are those of the group's strangest recent record, if it has one."""

    partition: int
    group: str
    clusters: int
    vectors: int
    timestamp: float | None
    score: float
    reason: str

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        worst = max(snapshot.outliers, key=lambda outlier: outlier.score, default=None)
        reasons = map(explained, worst.reasons[:1] if worst else [])
        return cls(
            partition=snapshot.partition,
            group=snapshot.group or "",
            clusters=len(snapshot.clusters),
            vectors=snapshot.vectors,
            timestamp=snapshot.timestamp,
            score=worst.score if worst else 0.0,
            reason="".join(f"{field} {value}, expected {usual}" for field, value, usual in reasons),
        )


class GroupList(Struct, frozen=True):
    """`rows` are the strangest of the groups that were `found`, among `total`."""

    rows: list[GroupRow]
    found: int
    total: int


def strangest(rows: Iterable[GroupRow], most: int) -> list[GroupRow]:
    return heapq.nlargest(most, rows, key=lambda row: (row.score, row.vectors))


class _Packed(NamedTuple):
    """A message takes about a tenth of the memory in this form."""

    published: float
    data: bytes

    @classmethod
    def of(cls, message: Snapshot | Event, published: float) -> Self:
        return cls(published, zlib.compress(message.to_json(), 1))


class Groups:
    """Only the first groups and those that were looked at lately are open, and have a history."""

    def __init__(self) -> None:
        self._rows: dict[Key, GroupRow] = {}
        self._snapshots: dict[Key, _Packed] = {}
        self._events: deque[tuple[Key, _Packed]] = deque(maxlen=_MOST_EVENTS)
        self._open: dict[Key, Past] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[Key]:
        return iter(self._rows)

    def add(self, key: Key, message: Snapshot | Event, published: float) -> None:
        past = self._open.get(key)
        if isinstance(message, Event):
            self._events.append((key, _Packed.of(message, published)))
            if past:
                past.add_event(message, published)
            return
        self._rows[key], self._snapshots[key] = GroupRow.of(message), _Packed.of(message, published)
        if past:
            past.add_snapshot(message, published)
        elif len(self._rows) <= _MOST_OPEN:
            self.open(key)

    def remove(self, key: Key) -> None:
        for held in self._rows, self._snapshots, self._open:
            held.pop(key, None)

    def open(self, key: Key) -> Past | None:
        if key not in self._rows:
            return None
        past = self._open.pop(key, None)
        if past is None:
            past = Past()
            for published, data in (packed for own, packed in self._events if own == key):
                past.add_event(Event.from_json(zlib.decompress(data)), published)
            past.add_snapshot(self.snapshot(key), self._snapshots[key].published)
        self._open[key] = past
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]
        return past

    def snapshot(self, key: Key) -> Snapshot:
        return Snapshot.from_json(zlib.decompress(self._snapshots[key].data))

    def find(self, text: str = "", partition: int | None = None) -> GroupList:
        """The groups whose name holds the text. One with just that name comes first."""
        text = text.casefold()
        rows = [row for row in self._rows.values() if partition in (None, row.partition)]
        found = [row for row in rows if text in row.group.casefold()] if text else rows
        exact = [row for row in found if row.group.casefold() == text] if text else []
        others = [row for row in strangest(found, MOST_LISTED) if row not in exact]
        return GroupList([*exact, *others][:MOST_LISTED], len(found), len(rows))
