"""Brings a partition's groups back from their saved states and the journal.

Groups were saved at different times, so the replay skips some rows, and with them some new ids.
It is handed the ids that were published. If it finds other clusters than were published, as under
new settings or a later release, it has to start again with ids that nobody has seen.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, repeat
from operator import itemgetter

import msgspec
import numpy as np

from shoal import GroupedClusterer
from shoal.clustering.results import Cluster, EventKind
from shoal.errors import StateError
from shoal.formats.shape import Shape
from shoal.pipeline.groups.store import (
    GroupStore,
    Piece,
    SavedGroup,
    StoreHead,
    Told,
    learn_groups,
    told_of,
)
from shoal.pipeline.storage.codec import reporting_corruption
from shoal.pipeline.storage.journal import batch_of
from shoal.pipeline.storage.recovery import unknown_cluster

_GOING = ("merged", "expired")


class ReplayDiffersError(Exception):
    """The model is unusable. Recover again, in another, with `new_ids`."""


class GroupRecovery:
    """Give it all saved groups, then the entries in order, and `finish`. Raises `StateError`.

    `model` has no groups yet.
    """

    def __init__(
        self, model: GroupedClusterer, shape: Shape | None, head: StoreHead, *, new_ids: bool
    ) -> None:
        self.store = GroupStore(head)
        self._model, self._shape, self._new_ids = model, shape, new_ids
        self._next_id, self._vectors = model.next_id, model.vectors
        self._next_pieces: dict[str, int] = {}
        # For each group and id: whether consumers take it to be live, and whether it is.
        self._live: dict[str, dict[int, list[bool]]] = defaultdict(dict)

    def take_group(self, group: str, data: bytes) -> None:
        with reporting_corruption():
            saved = msgspec.msgpack.decode(data, type=SavedGroup)
        self._next_pieces[group] = saved.next_piece
        if saved.model:
            self._model.restore_group(group, saved.model)
        else:
            self.store.gone[group] = saved.entry

    def take_entry(self, number: int, data: bytes) -> None:
        with reporting_corruption():
            pieces = msgspec.msgpack.decode(data, type=list[msgspec.Raw])
            self.store.entry_sizes[number] = sum(map(len, pieces))
            for piece in pieces:
                self._replay(number, msgspec.msgpack.decode(piece, type=Piece))

    def finish(self, groups: list[str]) -> Iterator[tuple[EventKind, Cluster, str]]:
        """Yields the events that bring consumers in line. `groups` are those that must be there."""
        model = self._model
        if len(model) != len(groups) or not all(map(model.__contains__, groups)):
            raise StateError("the state is corrupt: its groups are not those that it lists")
        model.set_counts(vectors=self._vectors, next_id=max(model.next_id, self._next_id))
        self.store.gone = dict(sorted(self.store.gone.items(), key=itemgetter(1)))
        for group, ids in self._live.items():
            self.store.urgent.add(group)
            now = {cluster.id: cluster for cluster in model.snapshot(group).clusters}
            for id, (was_told, is_live) in ids.items():
                if was_told and not is_live:
                    yield "expired", unknown_cluster(id), group
                elif is_live and not was_told:
                    yield "returned" if id < self._next_id else "born", now[id], group

    def _replay(self, entry: int, piece: Piece) -> None:
        starts = np.fromiter(map(self._next_pieces.get, piece.groups, repeat(0)), np.int64)
        is_needed = starts <= piece.number
        if not is_needed.any():
            return
        batch = batch_of([piece.rows], self._shape.dimensions if self._shape else 0)
        batch.groups = np.array(piece.groups, object)
        batch, offsets = batch.select(is_needed), np.frombuffer(piece.offsets, "<i8")[is_needed]
        self.store.note_unsaved(np.array(piece.groups, object)[is_needed].tolist(), entry)
        told = [t for t in piece.told if self._next_pieces.get(t.group, 0) <= piece.number]
        first_ids = {} if self._new_ids else _first_ids(told)
        ids_at = {int(offsets.searchsorted(offset)): id for offset, id in first_ids.items()}
        replayed: list[Told] = []
        for start, end in pairwise(sorted({0, *ids_at, len(offsets)})):
            if start in ids_at:
                self._model.set_counts(vectors=self._vectors, next_id=ids_at[start])
            part = batch.select(slice(start, end))
            learned = learn_groups(self._model, part, self._shape, offsets[start:end])
            replayed += told_of(learned.changes)
        if self._new_ids:
            self._follow(told, 0)
            self._follow(replayed, 1)
        elif replayed != told:
            raise ReplayDiffersError

    def _follow(self, events: list[Told], side: int) -> None:
        for event in events:
            is_going = event.kind in _GOING
            self._live[event.group].setdefault(event.id, [is_going, is_going])[side] = not is_going


def _first_ids(told: list[Told]) -> dict[int, int]:
    """By offset, where a run of consecutive new ids begins."""
    first_ids: dict[int, int] = {}
    expected = None
    for event in told:
        if event.kind in ("born", "split"):
            if event.id != expected:
                first_ids.setdefault(event.offset, event.id)
            expected = event.id + 1
    return first_ids
