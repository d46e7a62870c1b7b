"""A file's rows through the worker's learner: as one whole, or as the worker would see them."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal import GroupedClusterer
from shoal.clustering.batches import Reasons
from shoal.clustering.results import NOISE, Example, Outlier
from shoal.config import Settings
from shoal.errors import SettingsError
from shoal.formats.batch import Batch
from shoal.formats.messages import Assignment, Event, Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape
from shoal.pipeline.examples import examples_at
from shoal.pipeline.learner import feature_report, new_learner
from shoal.pipeline.outputs import Outputs


def settings_for_file(settings: Settings, name: str, *, as_stream: bool) -> Settings:
    """A whole file forgets nothing unless a horizon, or a time for idle groups, is given."""
    clustering, groups = settings.clustering, settings.groups
    if not as_stream and "idle" not in groups.model_fields_set:
        groups = groups.model_copy(update={"idle": timedelta.max})
    if not as_stream and "horizon" not in clustering.model_fields_set:
        clustering = clustering.model_copy(update={"horizon": None})
    source = settings.input.model_copy(update={"topic": settings.input.topic or name})
    return settings.model_copy(
        update={"input": source.without_keys(), "clustering": clustering, "groups": groups}
    )


def require_time(settings: Settings) -> None:
    """For a file whose rows have no time."""
    if isinstance(settings.clustering.horizon, timedelta):
        raise SettingsError(
            "clustering.horizon: a duration needs input.time, as rows have no other"
        )


@dataclass
class Labelled:
    """A batch with each row's cluster and score. `messages` gives them as assignments.

    `examples` gives the records of some rows, which must be in order.
    """

    batch: Batch
    clusters: NDArray[np.int64]
    distances: NDArray[np.float64]
    scores: NDArray[np.float64]
    reasons: Reasons
    messages: Callable[[], list[bytes]]
    examples: Callable[[NDArray[np.int64]], dict[int, Example]]

    def rows_by_group(self, groups: Collection[str | None]) -> dict[str | None, NDArray[np.int64]]:
        """Of those among the `groups` that the batch has."""
        if self.batch.groups is None:
            return {None: np.arange(len(self.clusters))}
        found = defaultdict(list)
        for row, group in enumerate(self.batch.groups.tolist()):
            if group in groups:
                found[group].append(row)
        return {group: np.array(rows) for group, rows in found.items()}

    def outliers(self, rows: NDArray[np.int64]) -> list[Outlier]:
        return [
            Outlier(
                example.offset,
                fields=example.fields,
                values=example.values,
                timestamp=math.nan if example.timestamp is None else example.timestamp,
                score=float(self.scores[row]),
                reasons=self.reasons.get(row, []),
            )
            for row, example in self.examples(np.sort(rows)).items()
        ]


class Replay:
    """With `every`, a snapshot falls due each time that many more vectors have been learned.

    With groups, each that has had a row since the last gets one.
    With `label`, each row gets its assignment just before it is learned.
    """

    def __init__(
        self, settings: Settings, shape: Shape, every: int | None = None, *, label: bool = False
    ) -> None:
        output = settings.output.model_copy(update={"assignments": label})
        settings = settings.model_copy(update={"output": output})
        self._learner = new_learner(settings, 0)
        self._shape = shape
        self._input = settings.input
        self._changed: dict[str, None] = {}
        self._every = every
        self.next_offset = 0

    def learn(
        self, batch: Batch, rows: Records, count: int, outputs: Outputs
    ) -> Iterator[Snapshot]:
        """Adds to the `outputs`, and yields the snapshots that fall due."""
        start, model = 0, self._learner.model
        while start < len(batch.sources):
            if self._every and model.vectors and model.vectors % self._every == 0:
                yield from self.snapshots(self._changed)
                self._changed = {}
            step = self._every - model.vectors % self._every if self._every else count
            part = batch.select(slice(start, start + step))
            self._learner.learn(part, self._shape, rows, outputs)
            if self._every and part.groups is not None:
                self._changed |= dict.fromkeys(part.groups.tolist())
            self.next_offset = rows[int(part.sources[-1])].offset() + 1
            start += step
        self.next_offset = rows[count - 1].offset() + 1

    def settle(self) -> list[Event]:
        return self._learner.settle()

    def label(self, batch: Batch, rows: Records) -> Labelled:
        """By the model as it stands. The batch must have rows."""
        reasons: Reasons = {}
        labels = self._learner.assign(batch, self._shape, reasons)

        def messages() -> list[bytes]:
            return [text for _, text in self._learner.assignments(batch, rows, labels, reasons)]

        examples = partial(self._examples, batch, rows)
        return Labelled(
            batch, labels.clusters, labels.distances, labels.scores, reasons, messages, examples
        )

    def as_assigned(self, batch: Batch, rows: Records, outputs: Outputs) -> Labelled:
        """As `learn` labelled the batch."""
        messages = [text for _, text in outputs.assignments]
        assigned = msgspec.json.Decoder(Assignment).decode_lines(b"\n".join(messages))
        return Labelled(
            batch,
            np.array(
                [NOISE if each.cluster is None else each.cluster for each in assigned], np.int64
            ),
            np.array([each.distance for each in assigned]),
            np.array([each.outlier_score for each in assigned]),
            {row: each.reasons for row, each in enumerate(assigned) if each.reasons},
            lambda: messages,
            partial(self._examples, batch, rows),
        )

    def snapshots(self, groups: Iterable[str] | None = None) -> Iterator[Snapshot]:
        """The one snapshot, or with `input.group_by` those of the `groups`, by default of all."""
        model = self._learner.model
        chosen: list[str | None] = [None]
        if isinstance(model, GroupedClusterer):
            chosen = [group for group in (model if groups is None else groups) if group in model]
        return (self._learner.snapshot(self._shape, self.next_offset, group) for group in chosen)

    def features(self) -> list[str]:
        return feature_report(self._learner.model, self._shape)

    def advice(self) -> str | None:
        diagnosis = self._learner.model.stats().diagnosis
        return diagnosis.advice if diagnosis else None

    def _examples(
        self, batch: Batch, records: Records, rows: NDArray[np.int64]
    ) -> dict[int, Example]:
        every = np.arange(len(batch.sources))
        return examples_at(rows, every, batch, self._shape, records, self._input)
