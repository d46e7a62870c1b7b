"""Replays a journal over a stored state, under the settings that are stored with the model.

The release that wrote the journal gets back the very same state. A later release may learn other
clusters from the same rows. `recover` then keeps the ids true to what consumers were told.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from msgspec.structs import replace

from shoal import Clusterer, GroupedClusterer
from shoal.clustering.results import Cluster, EventKind
from shoal.config import InputSettings
from shoal.errors import StateError
from shoal.formats.batch import Batch
from shoal.pipeline.examples import times_and_readings
from shoal.pipeline.groups.table import GroupTable
from shoal.pipeline.labels.texts import apply_text_changes
from shoal.pipeline.learner import learn_batch
from shoal.pipeline.storage.codec import decode_entry, decode_state, reporting_corruption
from shoal.pipeline.storage.journal import announcements, batches_of, progress_after
from shoal.pipeline.storage.schema import Entry, State, decode_examples

Correction = tuple[EventKind, Cluster]


class Stored:
    """What a stored partition has beside its models."""

    def __init__(self, saved: State) -> None:
        with reporting_corruption():
            self.examples = dict(decode_examples(saved.examples))
        self.progress, self.texts = saved.progress, saved.texts
        self.is_exact = True

    def _take(self, journal: Sequence[bytes]) -> list[Entry]:
        with reporting_corruption():
            entries = [decode_entry(data) for data in journal]
            for entry in entries:
                self.progress = progress_after(self.progress, entry)
                self.examples.update(decode_examples(entry.examples))
                apply_text_changes(self.texts, entry.texts)
        return entries


class RecoveredGroups(Stored):
    """A partition with `input.group_by`. Its rows are not in this journal: see `groups.store`."""

    def __init__(self, saved: State, journal: Sequence[bytes], clustering: dict[str, Any]) -> None:
        super().__init__(saved)
        entries = self._take(journal)
        updates = list(filter(None, [saved.groups, *(entry.groups for entry in entries)]))
        data = next((update.model for update in reversed(updates) if update.model), b"")
        self.model, self.table = GroupedClusterer.from_bytes(data), GroupTable()
        stored = self.model.settings
        if clustering and GroupedClusterer(**clustering).settings != stored:
            self.model = GroupedClusterer.from_bytes(data, **clustering)
        self.has_same_settings = self.model.settings == stored
        if entries:
            self.model.set_counts(vectors=updates[-1].vectors, next_id=entries[-1].next_id)
        for update in updates:
            self.table.apply(update.table)


class Recovered(Stored):
    """A partition with one model. `is_exact` stays true while replay repeats published events."""

    def __init__(self, state: bytes) -> None:
        super().__init__(saved := opened(state))
        if saved.groups:
            raise StateError("input.group_by: the state has a model for each group")
        self.model = Clusterer.from_bytes(saved.model)

    def replay(self, journal: Sequence[bytes]) -> None:
        """Apply the next entries. Raises `StateError`, after which this object is unusable."""
        entries = self._take(journal)
        with reporting_corruption():
            replayed = []
            for batch in batches_of(entries, self.dimensions):
                self._complete_examples(batch)
                learned = learn_batch(self.model, batch, self.progress.shape, label=False)
                replayed += announcements(learned.changes)
        self.is_exact &= replayed == [each for entry in entries for each in entry.announcements]
        if self.model.vectors and self.model.dimensions != self.dimensions:
            raise StateError("the state is corrupt: its shape does not fit its model")

    @property
    def dimensions(self) -> int:
        return self.progress.shape.dimensions if self.progress.shape else 0

    def _complete_examples(self, batch: Batch) -> None:
        """Of the batch that the model is about to learn."""
        first, shape = self.model.vectors, self.progress.shape
        rows = [row for row in self.examples if 0 <= row - first < len(batch.sources)]
        if rows and shape:
            settings = InputSettings().with_features(self.model.settings.features)
            details = times_and_readings(batch, np.array(rows) - first, shape, settings)
            for row, (time, values) in zip(rows, details, strict=True):
                self.examples[row] = replace(self.examples[row], timestamp=time, values=values)


def opened(state: bytes) -> State:
    with reporting_corruption():
        return decode_state(state)


def conflict_of(state: bytes, settings: InputSettings) -> str | None:
    """The input setting, if any, that a state cannot follow. Raises `StateError`."""
    saved = opened(state)
    stored = RecoveredGroups(saved, (), {}) if saved.groups else Recovered(state)
    return stored.progress.conflict_with(settings)


def recover(state: bytes, journal: Sequence[bytes]) -> tuple[Recovered, list[Correction]]:
    """The partition, and the events that bring consumers in line with it. Raises `StateError`.

    Ids in the state keep their meaning. Those given out since are kept if the replay gives them to
    the same clusters. If it does not, they expire, and their clusters are born under new ids.
    """
    recovered = Recovered(state)
    recovered.replay(journal)
    if recovered.is_exact:
        return recovered, []

    before, entries = Recovered(state), [decode_entry(data) for data in journal]
    next_id = entries[-1].next_id
    live: dict[int, list[int]] = {cluster.id: [] for cluster in before.model.snapshot().clusters}
    for announcement in (each for entry in entries for each in entry.announcements):
        if announcement.is_live:
            live[announcement.id] = announcement.example_rows
        else:
            live.pop(announcement.id, None)

    rows = [row for examples in live.values() for row in examples]
    labels = dict(_labels(recovered, entries, before.model.vectors, rows))
    for id in range(before.model.next_id, min(recovered.model.next_id, next_id)):
        votes = [labels[row] == id for row in live.get(id, []) if row in labels]
        if 2 * sum(votes) <= len(votes):
            recovered = before
            recovered.model.start_ids_at(next_id)
            recovered.replay(journal)
            recovered.is_exact = False
            break
    recovered.model.start_ids_at(next_id)

    now = {cluster.id: cluster for cluster in recovered.model.snapshot().clusters}
    recovered.texts = {id: texts for id, texts in recovered.texts.items() if id in now}
    corrections: list[Correction] = [
        ("expired", unknown_cluster(id)) for id in live if id not in now
    ]
    corrections += [
        ("returned" if id < next_id else "born", now[id]) for id in now if id not in live
    ]
    return recovered, corrections


def _labels(
    recovered: Recovered, entries: list[Entry], first_row: int, rows: list[int]
) -> Iterator[tuple[int, int]]:
    """Those of the rows that are in the journal, each with the cluster that it falls in now."""
    model = copy(recovered.model)
    for batch in batches_of(entries, recovered.dimensions):
        numbers = first_row + batch.sources
        if (wanted := np.isin(numbers, rows)).any():
            chosen, shape = batch.select(wanted), recovered.progress.shape
            clusters = learn_batch(model, chosen, shape, label=True).clusters
            yield from zip(numbers[wanted].tolist(), clusters.tolist(), strict=True)
        first_row += len(numbers)


def unknown_cluster(id: int) -> Cluster:
    """A cluster that consumers know, and the model does not."""
    return Cluster(id, None, 0.0, 0.0, 0.0, 0.0, 0.0, [])
