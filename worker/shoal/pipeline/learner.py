"""The learner of a partition that has one model, and the choice between it and that for groups."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from shoal import Clusterer, GroupedClusterer
from shoal.clustering.batches import Reasons
from shoal.clustering.results import Change, Learned
from shoal.config import Settings
from shoal.formats.batch import Batch, as_table
from shoal.formats.messages import Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape, listed
from shoal.pipeline.base_learner import BaseLearner
from shoal.pipeline.groups.learner import GroupedLearner
from shoal.pipeline.outputs import MergedIds, Outputs

_TAKEN_FOR = {
    "number": "taken for numbers",
    "log": "compared by ratio (log)",
    "category": "taken for categories",
    "ignore": "ignored",
    "unrelated": "not counted, as their few levels go with no other field",
    "constant": "constant so far",
    "missing": "without readings",
}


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


def feature_report(model: Clusterer | GroupedClusterer, shape: Shape | None) -> list[str]:
    """What each field is taken for, as a line for each kind. Plain columns of an array get none."""
    if isinstance(model, GroupedClusterer):  # Each group decides that for itself.
        return []
    names: dict[str, list[str]] = {}
    for use in model.features():
        if use.kind != "number" or (shape and shape.fields):
            names.setdefault(use.kind, []).append(use.name)
    return [f"{_TAKEN_FOR[kind]}: {listed(names[kind])}" for kind in _TAKEN_FOR if kind in names]


class Learner(BaseLearner[Clusterer]):
    """The model knows rows by their numbers."""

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
        rows, reasons = self.model.vectors + np.arange(len(batch.sources)), self._new_reasons()
        learned = learn_batch(self.model, batch, shape, label=self._needs_labels, reasons=reasons)
        self._report(batch, shape, records, rows, learned, outputs)
        if reasons is not None:
            merged = merged_ids(as_table(batch, shape), shape) if merged_ids else None
            outputs.assignments += self.assignments(batch, records, learned, reasons, merged)
        return learned.changes

    def assign(self, batch: Batch, shape: Shape, reasons: Reasons) -> Learned:
        return self.model.assign(as_table(batch, shape), reasons=reasons)

    def snapshot(self, shape: Shape | None, next_offset: int, group: str | None = None) -> Snapshot:
        return self._snapshot(self.model.snapshot(), shape, next_offset)

    def restarted(self, outputs: Outputs) -> Self:
        outputs.events += [self.event("expired", each) for each in self.model.snapshot().clusters]
        model = Clusterer(**dict(self._settings.clustering))
        model.start_ids_at(self.model.next_id)
        return type(self)(self._settings, self._partition, model)

    def _held_rows(self, batch: Batch | None = None) -> NDArray[np.int64]:
        return self.model.example_rows()


def new_learner(settings: Settings, partition: int, first_id: int = 0) -> Learner | GroupedLearner:
    clustering = dict(settings.clustering)
    learner = (
        GroupedLearner(settings, partition, GroupedClusterer(**clustering))
        if settings.input.group_by
        else Learner(settings, partition, Clusterer(**clustering))
    )
    learner.model.start_ids_at(first_id)
    return learner
