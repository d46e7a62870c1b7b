"""A file's rows through the worker's learner: as one whole, or as the worker would see them."""

from collections.abc import Iterator
from datetime import timedelta

from shoal.clustering.clusterer import Reasons
from shoal.config import Settings
from shoal.errors import SettingsError
from shoal.formats.batch import Batch
from shoal.formats.messages import Event, Snapshot
from shoal.formats.records import Records
from shoal.formats.shape import Shape
from shoal.pipeline.learner import feature_report, new_learner
from shoal.pipeline.outputs import Outputs


def settings_for_file(settings: Settings, name: str, as_stream: bool, label: bool) -> Settings:
    """A whole file forgets nothing unless a horizon is given, and is labelled afterwards."""
    clustering = settings.clustering
    if isinstance(clustering.horizon, timedelta) and not settings.input.time:
        raise SettingsError(
            "clustering.horizon: a duration needs input.time, as rows have no other"
        )
    if not as_stream and "horizon" not in clustering.model_fields_set:
        clustering = clustering.model_copy(update={"horizon": None})
    return settings.model_copy(
        update={
            "input": settings.input.model_copy(update={"topic": settings.input.topic or name}),
            "clustering": clustering,
            "output": settings.output.model_copy(update={"assignments": as_stream and label}),
        }
    )


class Replay:
    """With `every`, a snapshot falls due each time that many more vectors have been learned."""

    def __init__(self, settings: Settings, shape: Shape, every: int | None = None) -> None:
        self._learner = new_learner(settings, 0)
        self._shape = shape
        self._every = every
        self._next_offset = 0

    def learn(self, batch: Batch, rows: Records, count: int) -> Iterator[Outputs | Snapshot]:
        start, model = 0, self._learner.model
        while start < len(batch.sources):
            if self._every and model.vectors and model.vectors % self._every == 0:
                yield self.snapshot()
            step = self._every - model.vectors % self._every if self._every else count
            part, outputs = batch.select(slice(start, start + step)), Outputs()
            self._learner.learn(part, self._shape, rows, outputs)
            self._next_offset = rows[int(part.sources[-1])].offset() + 1
            start += step
            yield outputs
        self._next_offset = rows[count - 1].offset() + 1

    def settle(self) -> list[Event]:
        return self._learner.settle()

    def label(self, batch: Batch, rows: Records) -> list[bytes]:
        """Assignments by the model as it stands."""
        if not len(batch.sources):
            return []
        reasons: Reasons = {}
        labels = self._learner.assign(batch, self._shape, reasons)
        return [message for _, message in self._learner.assignments(batch, rows, labels, reasons)]

    def snapshot(self) -> Snapshot:
        return self._learner.snapshot(self._shape, self._next_offset)

    def features(self) -> list[str]:
        return feature_report(self._learner.model, self._shape)

    def advice(self) -> str | None:
        diagnosis = self._learner.model.stats().diagnosis
        return diagnosis.advice if diagnosis else None
