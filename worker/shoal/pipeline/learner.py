"""Feeds a clusterer, and translates its row numbers into records' offsets, keys and fields."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal import Clusterer
from shoal.clustering.clusterer import Reasons
from shoal.clustering.features.frames import Table
from shoal.clustering.results import NOISE, Change, Cluster, EventKind, Example, Learned
from shoal.config import Settings
from shoal.formats.batch import Batch
from shoal.formats.messages import Assignment, Event, Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape, columns_of_kind, listed
from shoal.pipeline.examples import (
    MOST_KEPT_IN_ASSIGNMENT,
    MOST_KEPT_IN_EXAMPLE,
    key_text,
    readings,
    shortened,
    with_examples,
    with_records,
)
from shoal.pipeline.labels import ClusterTexts
from shoal.pipeline.outputs import MergedIds, Outputs

_SPARE_EXAMPLES = 1024
_TAKEN_FOR = {
    "number": "taken for numbers",
    "log": "compared by ratio (log)",
    "category": "taken for categories",
    "ignore": "ignored",
    "unrelated": "not counted, as their few levels go with no other field",
    "constant": "constant so far",
    "missing": "without readings",
}


def new_model(settings: Settings, first_id: int = 0) -> Clusterer:
    model = Clusterer(**dict(settings.clustering))
    model.start_ids_at(first_id)
    return model


def as_table(batch: Batch, shape: Shape | None) -> Table:
    return Table(batch.vectors, shape.fields or None if shape else None, batch.categories)


def learn_batch(
    model: Clusterer,
    batch: Batch,
    shape: Shape | None,
    *,
    label: bool,
    reasons: Reasons | None = None,
) -> Learned:
    """The one way that a batch reaches a model, so that replaying a journal repeats it exactly."""
    return model.learn(as_table(batch, shape), times=batch.times, label=label, reasons=reasons)


def feature_report(model: Clusterer, shape: Shape | None) -> list[str]:
    """What each field is taken for, as a line for each kind. Plain columns of an array get none."""
    names: dict[str, list[str]] = {}
    for use in model.features():
        if use.kind != "number" or (shape and shape.fields):
            names.setdefault(use.kind, []).append(use.name)
    return [f"{_TAKEN_FOR[kind]}: {listed(names[kind])}" for kind in _TAKEN_FOR if kind in names]


class Learner:
    """`records[i]` is the record at position i of a batch. `time` is that of the last vector."""

    def __init__(
        self,
        settings: Settings,
        partition: int,
        model: Clusterer,
        examples: dict[int, Example] | None = None,
        time: float | None = None,
        texts: dict[int, list[str]] | None = None,
    ) -> None:
        self.model = model
        self.examples = examples or {}
        self.time = time
        self.texts = ClusterTexts(settings.input.text or "", texts if settings.input.text else None)
        self._settings = settings
        self._partition = partition
        self._topic = settings.input.topic or ""
        self._last_offset: int | None = None

    def learn(
        self,
        batch: Batch,
        shape: Shape,
        records: Records,
        outputs: Outputs,
        merged_ids: MergedIds | None = None,
    ) -> list[Change]:
        if not len(batch.sources):
            return []
        first_row, label = self.model.vectors, self._settings.output.assignments
        reasons: Reasons = {}
        text = self._settings.input.text
        learned = learn_batch(
            self.model, batch, shape, label=label or bool(text), reasons=reasons if label else None
        )
        outputs.vectors += len(batch.sources)

        held = self.model.example_rows()
        shown = [row.offset for change in learned.changes for row in change.cluster.examples]
        wanted = np.append(held, shown) if shown else held
        self._note_examples(
            np.unique(wanted[wanted >= first_row]), first_row, batch, shape, records
        )
        start = 0
        for change in learned.changes:
            end = change.row - first_row + 1
            self._note_texts(batch, learned, first_row, start, end)
            self._note_position(batch, records, max(end - 1, 0))
            outputs.events.append(self._event_for(change))
            start = end
        self._note_texts(batch, learned, first_row, start, len(batch.sources))
        self._note_position(batch, records, len(batch.sources) - 1)
        if len(self.examples) > len(held) + _SPARE_EXAMPLES:
            self.forget_unused_examples()
        if label:
            merged = merged_ids(as_table(batch, shape), shape) if merged_ids else None
            outputs.assignments += self.assignments(batch, records, learned, reasons, merged)
        return learned.changes

    def assignments(
        self,
        batch: Batch,
        records: Records,
        learned: Learned,
        reasons: Reasons,
        merged: tuple[NDArray[np.int64], int] | None = None,
    ) -> list[tuple[bytes | None, bytes]]:
        encode, partition, keep = msgspec.json.encode, self._partition, self._settings.input.kept
        merged_ids, view = merged or (np.full(len(batch.sources), NOISE), None)
        columns = batch.sources, learned.clusters, learned.distances, learned.scores, merged_ids
        result: list[tuple[bytes | None, bytes]] = []
        previous, index, fields = -1, 0, {}
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for source, cluster, distance, score, merged_id in rows:
            index += 1
            if source != previous:
                record = records[source]
                previous, index, key, offset = source, 0, record.key(), record.offset()
                if keep:
                    fields = shortened(batch.kept(source), MOST_KEPT_IN_ASSIGNMENT)
            assignment = Assignment(
                partition=partition,
                offset=offset,
                index=index,
                cluster=None if cluster == NOISE else cluster,
                distance=distance,
                outlier_score=score,
                fields=fields,
                reasons=reasons.get(len(result), []),
                merged_cluster=None if merged_id == NOISE else merged_id,
                merged_view=view,
            )
            result.append((key, encode(assignment)))
        return result

    def settle(self) -> list[Event]:
        """Regroup now, at the end of a file."""
        return [self._event_for(change) for change in self.model.settle()]

    def expiry_events(self) -> list[Event]:
        """An `expired` event for every cluster, for when the model is given up."""
        return [self.event("expired", cluster) for cluster in self.model.snapshot().clusters]

    def snapshot(self, shape: Shape | None, next_offset: int) -> Snapshot:
        summary = self.model.snapshot()
        return Snapshot(
            topic=self._topic,
            partition=self._partition,
            next_offset=next_offset,
            timestamp=self.time,
            vectors=summary.vectors,
            dimensions=shape.dimensions if shape else None,
            features=list(shape.fields) if shape and shape.fields else None,
            scales=summary.scales,
            noise_share=summary.noise_share,
            clusters=[self._described(cluster) for cluster in summary.clusters],
            outliers=with_records(summary.outliers, self.examples),
            axes=summary.axes,
        )

    def forget_unused_examples(self) -> None:
        held = self.model.example_rows().tolist()
        self.examples = {row: self.examples[row] for row in held if row in self.examples}

    def _note_examples(
        self, rows: NDArray[np.int64], first_row: int, batch: Batch, shape: Shape, records: Records
    ) -> None:
        if not len(rows):
            return
        settings, places = self._settings.input, rows - first_row
        times = [math.nan] * len(rows) if batch.times is None else batch.times[places].tolist()
        values = readings(batch, places, columns_of_kind("ignore", shape, settings))
        columns = rows.tolist(), batch.sources[places].tolist(), times, values
        previous, keep = -1, settings.kept
        for row, source, time, own in zip(*columns, strict=True):
            if source != previous:  # The rows of a packed record share these.
                previous, record = source, records[source]
                offset, key = record.offset(), key_text(record.key())
                fields = shortened(batch.kept(source), MOST_KEPT_IN_EXAMPLE) if keep else {}
            timestamp = None if math.isnan(time) else time
            self.examples[row] = Example(offset, key, fields, timestamp=timestamp, values=own)

    def _note_texts(
        self, batch: Batch, learned: Learned, first_row: int, start: int, end: int
    ) -> None:
        if start < end and (path := self._settings.input.text):
            sources = batch.sources[start:end]
            self.texts.observe(
                learned.clusters[start:end],
                first_row + start,
                lambda at: batch.kept(int(sources[at]))[path],
            )

    def _described(self, cluster: Cluster) -> Cluster:
        cluster = with_examples(cluster, self.examples)
        return self.texts.labelled(cluster) if self._settings.input.text else cluster

    def _note_position(self, batch: Batch, records: Records, row: int) -> None:
        self._last_offset = records[int(batch.sources[row])].offset()
        if batch.times is None:
            return
        if math.isnan(batch.times[row]):
            row = np.flatnonzero(~np.isnan(batch.times[:row])).max(initial=0)
        if not math.isnan(batch.times[row]):
            self.time = float(batch.times[row])

    def _event_for(self, change: Change) -> Event:
        event = self.event(change.kind, change.cluster, change.other, change.novel)
        self.texts.apply(change)
        return event

    def event(
        self, kind: EventKind, cluster: Cluster, other: int | None = None, novel: bool = False
    ) -> Event:
        return Event.about(
            self._described(cluster),
            kind,
            other,
            topic=self._topic,
            timestamp=self.time,
            partition=self._partition,
            offset=self._last_offset,
            novel=novel,
        )
