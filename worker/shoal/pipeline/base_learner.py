"""Turns what a model reports into messages, and its rows into records' offsets, keys and fields."""

import math
from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shoal import Clusterer, GroupedClusterer
from shoal.clustering.batches import Reasons
from shoal.clustering.results import Change, Cluster, EventKind, Example, Learned, Picture
from shoal.config import Settings
from shoal.formats.batch import Batch
from shoal.formats.messages import Event, Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape
from shoal.pipeline.assignments import encode_assignments
from shoal.pipeline.examples import examples_at, with_record
from shoal.pipeline.labels import ClusterTexts
from shoal.pipeline.outputs import MergedIds, Outputs

_SPARE_EXAMPLES = 1024

Model = TypeVar("Model", Clusterer, GroupedClusterer)


class Memory(NamedTuple):
    """What a learner stores beside its model. `time` is that of the last vector."""

    examples: dict[int, Example]
    texts: dict[int, list[str]]
    time: float | None


class BaseLearner(ABC, Generic[Model]):
    """`records[i]` is the record at position i of a batch. `examples` are by the model's rows."""

    def __init__(
        self, settings: Settings, partition: int, model: Model, memory: Memory | None = None
    ) -> None:
        self.model: Model = model
        self.examples, texts, self.time = memory or Memory({}, {}, None)
        self.texts = ClusterTexts(settings.input.text or "", texts if settings.input.text else None)
        self._settings = settings
        self._partition = partition
        self._topic = settings.input.topic or ""
        self._needs_labels = settings.output.assignments or bool(settings.input.text)
        self._last_offset: int | None = None
        self._most_examples = _SPARE_EXAMPLES

    @property
    def groups(self) -> list[str]:
        return []

    @abstractmethod
    def learn(
        self,
        batch: Batch,
        shape: Shape,
        records: Records,
        outputs: Outputs,
        merged_ids: MergedIds | None = None,
    ) -> list[Change]: ...

    @abstractmethod
    def assign(self, batch: Batch, shape: Shape, reasons: Reasons) -> Learned:
        """By the model as it stands."""

    @abstractmethod
    def snapshot(
        self, shape: Shape | None, next_offset: int, group: str | None = None
    ) -> Snapshot: ...

    @abstractmethod
    def restarted(self, outputs: Outputs) -> Self:
        """Let every cluster expire, and return a new learner that goes on with the next id."""

    @abstractmethod
    def _held_rows(self, batch: Batch | None = None) -> NDArray[np.int64]:
        """The rows that may yet be examples: all of them, or at least those of the batch."""

    def assignments(
        self,
        batch: Batch,
        records: Records,
        learned: Learned,
        reasons: Reasons,
        merged: tuple[NDArray[np.int64], int] | None = None,
    ) -> list[tuple[bytes | None, bytes]]:
        keeps_fields = bool(self._settings.input.kept)
        return encode_assignments(
            self._partition, batch, records, learned, reasons, merged, keeps_fields=keeps_fields
        )

    def settle(self) -> list[Event]:
        """Regroup now, at the end of a file."""
        return [self._event_for(change) for change in self.model.settle()]

    def event(
        self,
        kind: EventKind,
        cluster: Cluster,
        other: int | None = None,
        novel: bool = False,
        group: str | None = None,
    ) -> Event:
        return Event.about(
            self._described(cluster, group),
            kind,
            other,
            topic=self._topic,
            timestamp=self.time,
            partition=self._partition,
            offset=self._last_offset,
            novel=novel,
            group=group,
        )

    def forget_unused_examples(self) -> None:
        held = self._held_rows().tolist()
        self.examples = {row: self.examples[row] for row in held if row in self.examples}
        self._most_examples = 2 * len(self.examples) + _SPARE_EXAMPLES

    def _new_reasons(self) -> Reasons | None:
        return {} if self._settings.output.assignments else None

    def _report(
        self,
        batch: Batch,
        shape: Shape,
        records: Records,
        rows: NDArray[np.int64],
        learned: Learned,
        outputs: Outputs,
    ) -> None:
        """The batch has just been learned. The model knows it as `rows`, which are in order."""
        outputs.vectors += len(rows)
        wanted = np.array(self._shown_rows(learned.changes), np.int64)
        wanted = np.append(self._held_rows(batch), wanted)
        wanted = np.unique(wanted[(wanted >= rows[0]) & (wanted <= rows[-1])])
        wanted = wanted[rows[rows.searchsorted(wanted)] == wanted]
        self.examples |= examples_at(wanted, rows, batch, shape, records, self._settings.input)
        start = 0
        for change in learned.changes:
            end = int(rows.searchsorted(change.row, "right"))
            self._note_texts(batch, learned, start, end)
            self._note_position(batch, records, max(end - 1, 0))
            outputs.events.append(self._event_for(change))
            start = end
        self._note_texts(batch, learned, start, len(rows))
        self._note_position(batch, records, len(rows) - 1)
        if len(self.examples) > self._most_examples:
            self.forget_unused_examples()

    def _snapshot(
        self, picture: Picture, shape: Shape | None, next_offset: int, group: str | None = None
    ) -> Snapshot:
        return Snapshot(
            topic=self._topic,
            partition=self._partition,
            group=group,
            next_offset=next_offset,
            timestamp=self.time,
            vectors=picture.vectors,
            dimensions=shape.dimensions if shape else None,
            features=list(shape.fields) if shape and shape.fields else None,
            scales=picture.scales,
            noise_share=picture.noise_share,
            clusters=[self._described(cluster, group) for cluster in picture.clusters],
            outliers=[
                with_record(outlier, example)
                for outlier in picture.outliers
                if (example := self._example(outlier.offset, group))
            ],
            axes=picture.axes,
        )

    def _shown_rows(self, changes: list[Change]) -> list[int]:
        return [row.offset for change in changes for row in change.cluster.examples]

    def _example(self, row: int, group: str | None) -> Example | None:
        return self.examples.get(row)

    def _described(self, cluster: Cluster, group: str | None) -> Cluster:
        examples = [self._example(row.offset, group) for row in cluster.examples]
        cluster = replace(cluster, examples=list(filter(None, examples)))
        return self.texts.labelled(cluster) if self._settings.input.text else cluster

    def _note_texts(self, batch: Batch, learned: Learned, start: int, end: int) -> None:
        if start < end and (path := self._settings.input.text):
            sources, first_row = batch.sources[start:end], self.model.vectors - len(batch.sources)
            self.texts.observe(
                learned.clusters[start:end],
                first_row + start,
                batch.vectors.shape[1],
                lambda at: batch.kept(int(sources[at]))[path],
            )

    def _note_position(self, batch: Batch, records: Records, row: int) -> None:
        self._last_offset = records[int(batch.sources[row])].offset()
        if batch.times is None:
            return
        if math.isnan(batch.times[row]):
            row = np.flatnonzero(~np.isnan(batch.times[:row])).max(initial=0)
        if not math.isnan(batch.times[row]):
            self.time = float(batch.times[row])

    def _event_for(self, change: Change) -> Event:
        event = self.event(change.kind, change.cluster, change.other, change.novel, change.group)
        self.texts.apply(change)
        return event
