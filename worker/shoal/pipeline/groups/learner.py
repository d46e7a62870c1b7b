"""The learner of a partition that has a model for each group.

The model knows rows by their records' offsets, so an example needs nothing beside it. Its readings
and kept fields would take many times the room of the model, so only a small fleet has them.
"""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter
from typing import Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shoal import GroupedClusterer
from shoal.clustering.batches import Reasons
from shoal.clustering.results import Change, Example, Learned, Picture
from shoal.config import Settings
from shoal.formats.batch import Batch, as_table
from shoal.formats.messages import Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape
from shoal.pipeline.base_learner import BaseLearner, Memory
from shoal.pipeline.groups.store import GroupStore, learn_groups
from shoal.pipeline.groups.table import GroupTable, Removal
from shoal.pipeline.outputs import MergedIds, Outputs
from shoal.pipeline.storage.schema import Groups

MOST_DETAILED = 100  # groups


class GroupedLearner(BaseLearner[GroupedClusterer]):
    """`store` is told of every change, if the groups are saved one by one."""

    def __init__(
        self,
        settings: Settings,
        partition: int,
        model: GroupedClusterer,
        memory: Memory | None = None,
        table: GroupTable | None = None,
    ) -> None:
        super().__init__(settings, partition, model, memory)
        self.table = table or GroupTable()
        self.store: GroupStore | None = None
        self._is_detailed = self.table.most_held <= MOST_DETAILED
        self._stored_vectors = 0
        if not self._is_detailed:
            self.examples = {}

    @property
    def groups(self) -> list[str]:
        return list(self.table.last_seen)

    def learn(
        self,
        batch: Batch,
        shape: Shape,
        records: Records,
        outputs: Outputs,
        merged_ids: MergedIds | None = None,
    ) -> list[Change]:
        count = len(batch.sources)
        if not count or batch.groups is None:
            return []
        offsets, groups = _offsets(batch, records), batch.groups.tolist()
        times = np.full(count, np.nan) if batch.times is None else batch.times
        held, changes = len(self.table.last_seen), []
        new = self.table.unknown(groups) if self._is_detailed else set()
        removals, cuts = self.table.admit(groups, times, offsets, self._settings.groups)
        crowded = None
        if self._is_detailed and self.table.most_held > MOST_DETAILED:
            cuts.add(crowded := _first_crowded(groups, new, removals, held))
        positions = [removal.position for removal in removals]
        for start, end in pairwise(sorted({0, *cuts, count})):
            if start == crowded:
                self._is_detailed, self.examples = False, {}
            first, later, last = (bisect_left(positions, at) for at in (start, start + 1, end))
            part = batch if end - start == count else batch.select(slice(start, end))
            rows, reasons = offsets[start:end], self._new_reasons()
            ended = self._remove(removals[first:later], offsets, outputs)
            learned = learn_groups(self.model, part, shape, rows, self._needs_labels, reasons)
            if self.store:
                self.store.add(part, rows, learned.changes)
            ended += self._remove(removals[later:last], offsets, outputs)
            own = sorted(ended + learned.changes, key=attrgetter("row"))
            self._report(part, shape, records, rows, learned._replace(changes=own), outputs)
            if reasons is not None:
                outputs.assignments += self.assignments(part, records, learned, reasons)
            changes += own
        return changes

    def assign(self, batch: Batch, shape: Shape, reasons: Reasons) -> Learned:
        assert batch.groups is not None
        return self.model.assign(as_table(batch, shape), batch.groups.tolist(), reasons=reasons)

    def remove(self, groups: Iterable[str], outputs: Outputs) -> None:
        """End groups that the stream itself has not ended."""
        for group in groups:
            self.table.remove(group)
            outputs.events += map(self._event_for, self._drop(group, outputs))

    def restarted(self, outputs: Outputs) -> Self:
        self.remove(self.groups, outputs)
        model = GroupedClusterer(**dict(self._settings.clustering))
        model.start_ids_at(self.model.next_id)
        learner = type(self)(self._settings, self._partition, model)
        learner.store = self.store
        return learner

    def stored(self, *, whole: bool) -> Groups:
        """Or else what has changed. What the groups share is fixed by the first row."""
        model, table = self.model, self.table
        has_model = whole or not self._stored_vectors
        data = model.to_bytes(groups=self.store is None) if has_model else b""
        return Groups(data, model.vectors, table.whole() if whole else table.changes())

    def mark_stored(self) -> None:
        self.table.mark_stored()
        self._stored_vectors = self.model.vectors

    def snapshot(self, shape: Shape | None, next_offset: int, group: str | None = None) -> Snapshot:
        """Without a group it is the partition's own, which has no clusters."""
        if group is None:
            whole = self._snapshot(Picture(self.model.vectors, None, 0.0, []), shape, next_offset)
            return replace(whole, groups=len(self.table.last_seen))
        picture = self.model.snapshot(group)
        snapshot = self._snapshot(picture, shape, next_offset, group)
        return replace(snapshot, timestamp=self.time and self.model.last_seen(group))

    def _held_rows(self, batch: Batch | None = None) -> NDArray[np.int64]:
        if not self._is_detailed:
            return np.empty(0, np.int64)
        if batch is None or batch.groups is None:
            return self.model.example_rows()
        return self.model.example_rows([g for g in set(batch.groups.tolist()) if g in self.model])

    def _shown_rows(self, changes: list[Change]) -> list[int]:
        return super()._shown_rows(changes) if self._is_detailed else []

    def _example(self, row: int, group: str | None) -> Example:
        is_key = self._settings.input.group_path is None
        return self.examples.get(row) or Example(row, group if is_key else None)

    def _remove(
        self, removals: list[Removal], offsets: NDArray[np.int64], outputs: Outputs
    ) -> list[Change]:
        changes: list[Change] = []
        for position, group, is_evicted in removals:
            outputs.evicted += is_evicted
            row = int(offsets[position])
            changes += [replace(change, row=row) for change in self._drop(group, outputs)]
        return changes

    def _drop(self, group: str, outputs: Outputs) -> list[Change]:
        outputs.expired_groups.append(group)
        if self.store:
            self.store.remove(group)
        return self.model.remove(group)


def _offsets(batch: Batch, records: Records) -> NDArray[np.int64]:
    first, last = int(batch.sources[0]), int(batch.sources[-1])
    start = records[first].offset()
    if records[last].offset() - start == last - first:
        return np.asarray(batch.sources + (start - first), np.int64)
    return np.array([records[source].offset() for source in batch.sources.tolist()], np.int64)


def _first_crowded(groups: list[str], new: set[str], removals: list[Removal], held: int) -> int:
    """The position of the row whose group is one more than `MOST_DETAILED`."""
    absent, pending = set(new), removals[::-1]
    for position, group in enumerate(groups):
        while pending and pending[-1].position == position:
            absent.add(pending.pop().group)
            held -= 1
        held += group in absent
        absent.discard(group)
        if held > MOST_DETAILED:
            break
    return position
