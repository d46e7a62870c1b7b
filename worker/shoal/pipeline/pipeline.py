"""One partition: records in; snapshots, events, assignments, dead letters and state out.

Invariants:
- Every record is learned, a dead letter, a tombstone, skipped, or held in the stored sample.
- Results depend on the records alone: not on batches, reads, or a save and restore.
- The full sample decides the shape. `release` lets a quiet partition run ahead on a provisional
  one. If later records overturn it, the model is rebuilt from the sample, and only the records
  whose fate has changed are reported again.
"""

import logging
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from shoal import Clusterer, GroupedClusterer
from shoal.clustering.results import Stats
from shoal.config import Settings
from shoal.errors import StateError
from shoal.formats.batch import Batch, with_groups
from shoal.formats.decoders import Registry, decoder_for
from shoal.formats.inference import Inference
from shoal.formats.messages import Assignment, Snapshot
from shoal.formats.records import BadRecordError, Record, StoredRecord
from shoal.formats.shape import Shape, configured_shape
from shoal.pipeline.base_learner import Memory
from shoal.pipeline.groups.learner import GroupedLearner
from shoal.pipeline.groups.recovery import GroupRecovery
from shoal.pipeline.learner import Learner, learn_batch, new_learner
from shoal.pipeline.misfit import MisfitDetector
from shoal.pipeline.outputs import DeadLetter, MergedIds, Outputs
from shoal.pipeline.sample import Sample
from shoal.pipeline.storage.codec import encode_state, is_current
from shoal.pipeline.storage.journal import Journal
from shoal.pipeline.storage.recovery import RecoveredGroups, Stored, opened, recover
from shoal.pipeline.storage.schema import Progress, State, encode_examples

log = logging.getLogger(__name__)

_FIELDS_DUE = 100  # vectors, by which a field that has not turned up is probably misspelt
_MATCH_DUE = 1000  # skipped records, by which the same goes for `input.where`


class Pipeline:
    """`failures` counts this object's dead letters, and `first_failure` is the first of them.

    `inference` is the latest that this object made. `refusal` says why the latest sample gave none,
    and `is_refused` that a full one has given none.
    `journal` collects the changes since `start_journal`. It is None if only a whole `state` can
    store them. The same holds after a restore that `differs_from_stored`, as with new settings.
    """

    def __init__(
        self,
        settings: Settings,
        partition: int,
        *,
        first_id: int = 0,
        registry: Registry | None = None,
        always_sample: bool = False,
    ) -> None:
        self.partition = partition
        self.next_offset = 0
        # Raw bytes always give numbers, so only a sample can show that they are the right ones.
        is_raw = settings.input.format in ("float32", "float64")
        self.shape = None if is_raw or always_sample else configured_shape(settings.input)
        self.inference: Inference | None = None
        self.refusal: str | None = None
        self.is_refused = False
        self.failures = 0
        self.first_failure: DeadLetter | None = None
        self.journal: Journal | None = None
        self.differs_from_stored = False
        self.merged_ids: MergedIds | None = None
        self._settings = settings
        self._decoder = decoder_for(settings.input, registry)
        self._learner = new_learner(settings, partition, first_id)
        self._sample = None if self.shape else Sample(by_current_rules=True)
        self._outputs = Outputs()
        self._misfit = MisfitDetector(self._decoder)
        self._warned_of_time = False
        self._skipped = 0
        self._unread: set[int] | None = None  # with groups: columns that no row here has had

    @classmethod
    def restore(
        cls,
        settings: Settings,
        partition: int,
        state: bytes,
        journal: Sequence[bytes] = (),
        *,
        registry: Registry | None = None,
    ) -> Self:
        """Settings that have changed apply from the end of the journal on.

        Raises `StateError` if the state is corrupt, or names the setting that cannot change.
        """
        pipeline, saved = cls(settings, partition, registry=registry), opened(state)
        stored, is_same = (
            pipeline._restore_groups(saved, journal)
            if saved.groups
            else pipeline._restore_model(state, journal)
        )
        progress, learner = stored.progress, pipeline._learner
        pipeline.next_offset = progress.next_offset
        conflict = progress.conflict_with(settings.input)
        if conflict and learner.model.vectors:
            raise StateError(conflict)
        if conflict:
            pipeline._learner = new_learner(settings, partition, learner.model.next_id)
        if progress.shape and not conflict:
            pipeline.shape, pipeline._sample = progress.shape, progress.sample
            if isinstance(learner, Learner):
                # A model without names takes them now, so a setting it cannot follow stops here.
                no_rows = Batch(np.empty((0, progress.shape.dimensions)), np.empty(0, np.intp))
                learn_batch(learner.model, no_rows, progress.shape, label=False)
        elif progress.sample and progress.sample.records:
            pipeline._sample = progress.sample
        is_same = is_same and pipeline._progress() == progress
        pipeline.differs_from_stored = not (is_same and stored.is_exact and is_current(state))
        return pipeline

    def _restore_model(self, state: bytes, journal: Sequence[bytes]) -> tuple[Stored, bool]:
        """Also returns whether the settings are those that were stored."""
        stored, corrections = recover(state, journal)
        model, clustering = stored.model, dict(self._settings.clustering)
        if dict(model.settings) != clustering:
            model = Clusterer.from_bytes(model.to_bytes(), **clustering)
        self._learner = Learner(self._settings, self.partition, model, _memory_of(stored))
        self._outputs.events += [self._learner.event(*each) for each in corrections]
        return stored, model is stored.model

    def _restore_groups(self, saved: State, journal: Sequence[bytes]) -> tuple[Stored, bool]:
        settings = self._settings
        stored = RecoveredGroups(saved, journal, dict(settings.clustering))
        memory = _memory_of(stored)
        self._learner = GroupedLearner(settings, self.partition, stored.model, memory, stored.table)
        return stored, stored.has_same_settings and bool(settings.input.text or not stored.texts)

    @property
    def model(self) -> Clusterer | GroupedClusterer:
        """For reading only."""
        return self._learner.model

    @property
    def grouped(self) -> GroupedLearner | None:
        """With `input.group_by`. It is another once the model has been rebuilt."""
        return self._learner if isinstance(self._learner, GroupedLearner) else None

    def recover_groups(self, recovery: GroupRecovery) -> None:
        """Finish a restore whose groups were saved one by one. Raises `StateError`."""
        learner = self.grouped
        assert learner
        for kind, cluster, group in recovery.finish(learner.groups):
            self._outputs.events.append(learner.event(kind, cluster, group=group))
            learner.table.unpublished[group] = 0.0
            self.differs_from_stored = True
            if kind == "expired":
                learner.texts.forget([cluster.id])
        learner.store = recovery.store

    def remove_groups(self, groups: Sequence[str]) -> None:
        if learner := self.grouped:
            learner.remove(groups, self._outputs)

    @property
    def has_learned(self) -> bool:
        return self.model.vectors > 0

    @property
    def held_back(self) -> int:
        """How many records wait for the shape to be inferred."""
        return len(self._sample.records) - self._sample.released if self._sample else 0

    @property
    def unread_fields(self) -> list[str]:
        """The fields in `input.fields` that no learned record has had."""
        fields, model = self.shape.fields if self.shape else None, self.model
        if not fields or isinstance(model, GroupedClusterer):
            return [field for j, field in enumerate(fields or ()) if j in (self._unread or ())]
        return [fields[j] for j in model.unread_features()]

    def process(self, records: Sequence[Record]) -> None:
        """Raises `RegistryUnavailableError` with nothing consumed."""
        if not records:
            return
        values = [record.value() for record in records]
        held = [record.payload for record in self._sample.records] if self._sample else []
        self._decoder.prepare(held + values if held else values)
        self.next_offset = records[-1].offset() + 1
        if self.journal:
            self.journal.input_bytes += sum(map(len, filter(None, values)))
        if not all(values):
            self._outputs.tombstones += values.count(None)
            records = [r for r, value in zip(records, values, strict=True) if value is not None]
            values = [value for value in values if value is not None]
        taken = 0
        while self._sample is not None and taken < len(records):
            self._hold(self._sample, records[taken])
            taken += 1
        if self.shape and taken < len(records):
            if taken:
                records, values = records[taken:], values[taken:]
            self._learn(records, values, self.shape, self._outputs)

    def release(self) -> bool:
        """Handle the held records now, as no more are in sight. True if anything has changed.

        Raises `RegistryUnavailableError` with nothing changed.
        """
        waiting = self.held_back
        if self._sample and waiting:
            self._decoder.prepare([record.payload for record in self._sample.records])
            self._decide(self._sample)
        return self.held_back != waiting

    def drain(self) -> Outputs:
        outputs, self._outputs = self._outputs, Outputs()
        outputs.misfit = self._misfit.advice or (None if self.has_learned else self.refusal)
        self._skipped, before = self._skipped + outputs.skipped, self._skipped
        if before < _MATCH_DUE <= self._skipped and not (self.has_learned or self.held_back):
            log.warning("partition %d: no record so far matches input.where", self.partition)
        return outputs

    def snapshot(self, group: str | None = None) -> Snapshot:
        waiting = self._sample.records[self._sample.released :] if self._sample else []
        covered = waiting[0].position if waiting else self.next_offset
        return self._learner.snapshot(self.shape, covered, group)

    def stats(self) -> Stats:
        return self.model.stats()

    def state(self) -> bytes:
        self._learner.forget_unused_examples()
        examples = encode_examples(sorted(self._learner.examples.items()))
        texts = dict(sorted(self._learner.texts.held.items()))
        groups = self.grouped.stored(whole=True) if self.grouped else None
        model = b"" if groups else self.model.to_bytes()
        return encode_state(State(model, examples, self._progress(), texts, groups))

    def start_journal(self, max_bytes: int) -> None:
        """Call it when all so far has been stored."""
        self._learner.texts.take_changes()
        if self.grouped:
            self.grouped.mark_stored()
        self.journal = Journal(self._progress(), set(self._learner.examples), max_bytes)

    def journal_entry(self) -> bytes:
        assert self.journal
        self._learner.forget_unused_examples()
        examples, texts = self._learner.examples, self._learner.texts.take_changes()
        groups = self.grouped.stored(whole=False) if self.grouped else None
        return self.journal.entry(self._progress(), examples, self.model.next_id, texts, groups)

    def _progress(self) -> Progress:
        given, time = self._settings.input, self._learner.time
        return Progress(
            given.format, self.next_offset, time, self.shape, self._sample, given.group_by
        )

    def _hold(self, sample: Sample, record: Record) -> None:
        try:
            self._outputs.skipped += not sample.add(record, self._decoder)
        except BadRecordError as error:
            self._reject([DeadLetter(record, error.reason, error.detail)], self._outputs)
        if sample.is_full:
            self._decide(sample)

    def _decide(self, sample: Sample) -> None:
        if self.shape and sample.keeps_its_shape:
            self._release(sample, self.shape)
            return
        try:
            inference = sample.infer(self._decoder)
        except BadRecordError as error:
            self._refuse(sample, error)
            return
        # After a refusal, the few records that follow may be of one kind only by chance.
        if not sample.is_full and (inference.tied or self.is_refused):
            return
        self.inference, self.refusal = inference, None
        if inference.shape != self.shape:
            log.info("partition %d: %s", self.partition, inference)
            self._rebuild(sample, inference.shape)
        if inference.complaint and sample.is_full:
            log.warning("partition %d: %s", self.partition, inference.complaint)
        self._release(sample, inference.shape)

    def _refuse(self, sample: Sample, error: BadRecordError) -> None:
        """No shape fits the sample. A provisional one stands; without one, its records wait.

        If the sample is full, they become dead letters, and sampling starts anew.
        """
        if not self.refusal:
            log.warning("partition %d: %s", self.partition, error.detail)
        self.refusal = error.detail
        if self.shape:
            self._release(sample, self.shape)
        elif sample.is_full:
            letters = [DeadLetter(record, error.reason, error.detail) for record in sample.records]
            self._reject(letters, self._outputs)
            self._sample, self.is_refused = Sample(by_current_rules=True), True

    def _release(self, sample: Sample, shape: Shape) -> None:
        records = sample.records[sample.released :]
        letters = self._learn(records, _payloads(records), shape, self._outputs)
        sample.rejected += [letter.record.offset() for letter in letters]
        sample.released = len(sample.records)
        if sample.is_full:
            self._sample = None

    def _rebuild(self, sample: Sample, shape: Shape) -> None:
        """Learn the released records again, in a new model of another shape."""
        self.shape = shape
        if not sample.released:
            return
        self._learner = self._learner.restarted(self._outputs)
        self.journal = self._unread = None
        records, again = sample.records[: sample.released], Outputs()
        self._learn(records, _payloads(records), shape, again)

        before = set(sample.rejected)
        sample.rejected = [letter.record.offset() for letter in again.dead_letters]
        self._outputs.events += again.events
        self._outputs.expired_groups += again.expired_groups
        self._outputs.vectors += len(before.difference(sample.rejected))
        self._outputs.dead_letters += [
            letter for letter in again.dead_letters if letter.record.offset() not in before
        ]
        self._outputs.assignments += [
            pair for pair in again.assignments if Assignment.from_json(pair[1]).offset in before
        ]

    def _learn(
        self, records: Sequence[Record], values: Sequence[bytes], shape: Shape, outputs: Outputs
    ) -> list[DeadLetter]:
        # Before decoding, which would push the records out of the processor's cache.
        seconds = None if self._settings.input.time else _timestamps(records)
        batch = self._decoder.decode(values, shape)
        if seconds is not None:
            batch.times = seconds[batch.sources]
        elif not self._warned_of_time and batch.times is not None and np.isnan(batch.times).any():
            self._warned_of_time = True
            log.warning("partition %d: records lack the field in input.time", self.partition)
        if self.grouped:
            batch = self._with_groups(batch, records)
        outputs.skipped += batch.skipped
        self._misfit.observe(batch, values, shape)
        before = self.model.vectors
        changes = self._learner.learn(batch, shape, records, outputs, self.merged_ids)
        if self.grouped:
            self.journal = self.journal if self.grouped.store else None
        elif self.journal and not self.journal.add(batch, changes):
            self.journal = None
        if before < _FIELDS_DUE <= self.model.vectors and (unread := self.unread_fields):
            log.warning(
                "partition %d: no record so far has %s in input.fields", self.partition, unread
            )
        rejects = sorted(batch.rejects.items())
        letters = [DeadLetter(records[at], e.reason, e.detail) for at, e in rejects]
        self._reject(letters, outputs)
        return letters

    def _with_groups(self, batch: Batch, records: Sequence[Record]) -> Batch:
        if batch.groups is None:
            batch = with_groups(batch, [record.key() for record in records])
        if len(batch.sources) and self._unread != set():
            unread = set(np.flatnonzero(np.ma.getmaskarray(batch.vectors).all(axis=0)).tolist())
            self._unread = unread & (self._unread or unread)
        return batch

    def _reject(self, letters: list[DeadLetter], outputs: Outputs) -> None:
        outputs.dead_letters += letters
        self.failures += len(letters)
        if letters and self.first_failure is None:
            self.first_failure = letters[0]


def _memory_of(stored: Stored) -> Memory:
    return Memory(stored.examples, stored.texts, stored.progress.time)


def _payloads(records: Sequence[StoredRecord]) -> list[bytes]:
    return [record.payload or b"" for record in records]


def _timestamps(records: Sequence[Record]) -> NDArray[np.float64]:
    milliseconds = np.fromiter([record.timestamp()[1] for record in records], np.int64)
    return np.where(milliseconds < 0, np.nan, milliseconds / 1000)
