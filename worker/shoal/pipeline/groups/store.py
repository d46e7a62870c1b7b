"""Saves a partition's groups one at a time, behind a journal of their rows.

A group's state is many times the size of a record, and all groups together may fill the memory. So
each commit stores its rows as an entry, and saves some of the groups that have waited longest.

Invariants:
- A group is its saved state, if any, and then its rows in the pieces from `next_piece` on.
- An entry is deleted once no group needs it.
- A group that has gone leaves a saved state with no model, until the journal has none of its rows.
"""

from collections.abc import Iterable, Iterator
from itertools import filterfalse, repeat, takewhile

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shoal import GroupedClusterer
from shoal.clustering.batches import Reasons
from shoal.clustering.results import Change, EventKind, Learned
from shoal.formats.batch import Batch, as_table
from shoal.formats.shape import Shape
from shoal.pipeline.storage.journal import rows_of
from shoal.pipeline.storage.schema import Count, Rows

# Groups are saved once the journal is four times their size. In a large fleet that would be slow to
# replay, so it is cut at `_LONG_JOURNAL`, as far as saving costs at most five times its own bytes.
_MOST_IN_STATES, _LEAST_IN_STATES = 4, 0.2
_LONG_JOURNAL = 64 << 20
# Saving is spread over commits, so that no transaction is long, but it outruns the journal.
_LEAST_SAVED, _SAVED_PER_JOURNAL_BYTE = 8 << 20, 6
_FIRST_GUESS = 4096  # bytes of a group

Write = tuple[str | int, bytes | None]  # a group's name or an entry's number, and its value


class Told(Struct, frozen=True, array_like=True):
    """A published event, at the record with this offset."""

    offset: int
    group: str
    id: Count
    kind: EventKind


class Piece(Struct, frozen=True, array_like=True):
    """Rows that were learned in one call. `offsets` are int64. An entry is a list of pieces."""

    number: Count
    rows: Rows
    offsets: bytes
    groups: list[str]
    told: list[Told]


class SavedGroup(Struct, frozen=True, array_like=True):
    entry: Count  # the number of the commit that wrote it
    next_piece: Count
    model: bytes


class StoreHead(Struct, frozen=True, array_like=True):
    """The journal is the entries from `first_entry` up to `next_entry`."""

    first_entry: Count = 0
    next_entry: Count = 0
    next_piece: Count = 0
    group_size: Count = _FIRST_GUESS


def learn_groups(
    model: GroupedClusterer,
    batch: Batch,
    shape: Shape | None,
    offsets: NDArray[np.int64],
    label: bool = False,
    reasons: Reasons | None = None,
) -> Learned:
    """The one way that a batch reaches the groups, so that replaying a piece repeats it exactly."""
    assert batch.groups is not None
    table, groups = as_table(batch, shape), batch.groups.tolist()
    return model.learn(
        table, groups, times=batch.times, label=label, reasons=reasons, row_ids=offsets
    )


def told_of(changes: Iterable[Change]) -> list[Told]:
    return [Told(each.row, each.group or "", each.cluster.id, each.kind) for each in changes]


class GroupStore:
    """`unsaved` gives the first entry that each group needs, in order. `urgent` ones cannot wait.

    `entry_sizes` are by number. `gone` gives the last entry that may have rows of a removed group.
    """

    def __init__(self, head: StoreHead | None = None) -> None:
        self.head = head or StoreHead()
        self.unsaved: dict[str, int] = {}
        self.urgent: set[str] = set()
        self.entry_sizes: dict[int, int] = {}
        self.gone: dict[str, int] = {}
        self._next_piece = self.head.next_piece
        self._pieces: list[bytes] = []
        self._removed: dict[str, int] = {}

    def add(self, batch: Batch, offsets: NDArray[np.int64], changes: list[Change]) -> None:
        assert batch.groups is not None
        groups = batch.groups.tolist()
        ids = offsets.astype("<i8", copy=False).tobytes()
        piece = Piece(self._next_piece, rows_of(batch), ids, groups, told_of(changes))
        self._pieces.append(msgspec.msgpack.encode(piece))
        self._next_piece += 1
        self.note_unsaved(groups, self.head.next_entry)

    def note_unsaved(self, groups: list[str], entry: int) -> None:
        self.unsaved.update(zip(filterfalse(self.unsaved.__contains__, groups), repeat(entry)))

    def remove(self, group: str) -> None:
        self.unsaved.pop(group, None)
        self.urgent.discard(group)
        self._removed[group] = self._next_piece

    def writes(self, model: GroupedClusterer) -> Iterator[Write]:
        """All that one commit stores. `head` is then up to date."""
        head, size = self.head, sum(map(len, self._pieces))
        for group, next_piece in self._removed.items():
            self.gone.pop(group, None)
            self.gone[group] = head.next_entry
            yield group, msgspec.msgpack.encode(SavedGroup(head.next_entry, next_piece, b""))
        self._removed = {}
        if size:
            self.entry_sizes[head.next_entry] = size
        room, group_size = max(_LEAST_SAVED, _SAVED_PER_JOURNAL_BYTE * size), head.group_size
        if len(self.unsaved) * group_size <= size:  # Saving all is less than writing the entry.
            self.urgent.update(self.unsaved)
        for group, is_urgent in self._due(group_size):
            if room <= 0 and not is_urgent:
                break
            state = model.group_to_bytes(group)
            yield (
                group,
                msgspec.msgpack.encode(SavedGroup(head.next_entry, self._next_piece, state)),
            )
            del self.unsaved[group]
            self.gone.pop(group, None)
            room -= len(state)
            group_size += (len(state) - group_size) // 8

        next_entry = head.next_entry + bool(size)
        first_entry = next(iter(self.unsaved.values()), next_entry)
        for number in range(head.first_entry, first_entry):
            del self.entry_sizes[number]
            if number < head.next_entry:
                yield number, None
        if size and first_entry < next_entry:
            yield head.next_entry, msgspec.msgpack.encode(list(map(msgspec.Raw, self._pieces)))
        self._pieces = []
        needed = first_entry if first_entry < next_entry else next_entry + 1
        for group in list(takewhile(lambda each: self.gone[each] < needed, self.gone)):
            del self.gone[group]
            yield group, None
        self.head = StoreHead(first_entry, next_entry, self._next_piece, group_size)

    def _due(self, group_size: int) -> list[tuple[str, bool]]:
        """The urgent groups, and then those that need the entries by which the journal is long."""
        states = len(self.unsaved) * group_size
        most = min(_MOST_IN_STATES * states, max(_LONG_JOURNAL, _LEAST_IN_STATES * states))
        excess, last = sum(self.entry_sizes.values()) - most, -1
        for number, size in self.entry_sizes.items():
            if excess <= 0:
                break
            excess, last = excess - size, number
        urgent, self.urgent = self.urgent, set()
        old = takewhile(lambda group: self.unsaved[group] <= last, self.unsaved)
        return [(g, True) for g in sorted(urgent)] + [(g, False) for g in old if g not in urgent]
