"""The library's face."""

from datetime import timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering import storage
from shoal.clustering.describe import noise_share, picture
from shoal.clustering.diagnosis import diagnose
from shoal.clustering.learning.labelling import label_rows
from shoal.clustering.learning.placing import Labels
from shoal.clustering.learning.stream import learn_rows
from shoal.clustering.model import Model, empty_model
from shoal.clustering.results import NOISE, Change, Learned, Picture, Stats
from shoal.clustering.rows import Rows, checked_times
from shoal.clustering.settings import checked_settings
from shoal.clustering.upkeep import maintenance
from shoal.clustering.upkeep.identity import Journal, Memory, apply_changes
from shoal.clustering.upkeep.leaders import merge_overlapping
from shoal.clustering.upkeep.plan import Plan, empty_plan
from shoal.errors import InputError, StateError

_NO_FLOATS = np.empty(0)
_NO_LABELS = Labels(np.empty(0, np.int64), _NO_FLOATS, _NO_FLOATS)


def _labels(count: int) -> Labels:
    return Labels(np.empty(count, np.int64), np.zeros(count), np.zeros(count))


def _from_row(labels: Labels, start: int) -> Labels:
    return Labels._make(array[start:] for array in labels) if start else labels


class Clusterer:
    """An online clusterer, in scikit-learn's manner. It takes the `clustering` settings.

    Its state depends only on the sequence of vectors and times: not on batches, reads or a save
    and restore on the way. One thread at a time may use it.

    >>> import numpy as np
    >>> blobs = np.random.default_rng(0).normal([[0, 0], [10, 10]], 0.5, (500, 2, 2))
    >>> model = Clusterer().partial_fit(blobs.reshape(-1, 2))
    >>> sorted(round(cluster.center[0]) for cluster in model.snapshot().clusters)
    [0, 10]
    >>> model.predict([[1000, 1000]]).tolist()
    [-1]
    """

    def __init__(self, **clustering: Any) -> None:
        self.settings = checked_settings(clustering)
        self.dimensions: int | None = None  # set by the first vector
        self._first_id = 0
        self._model: Model | None = None
        self._memories: list[Memory] = []
        self._plan: Plan | None = None

    @property
    def vectors(self) -> int:
        """How many it has learned."""
        return self._model.status["vectors"].item() if self._model else 0

    @property
    def next_id(self) -> int:
        return self._model.status["next_id"].item() if self._model else self._first_id

    def start_ids_at(self, first_id: int) -> None:
        """Keep clear of the ids that an earlier model gave out."""
        self._first_id = max(first_id, self.next_id)
        if self._model:
            self._model.status["next_id"] = self._first_id

    def partial_fit(self, X: ArrayLike, *, times: ArrayLike | None = None) -> Self:
        """Learn rows. `times` are Unix seconds; a masked value is a missing reading."""
        self._learn(Rows(X, self.dimensions), times, _NO_LABELS, None)
        return self

    def learn(self, X: ArrayLike, *, times: ArrayLike | None = None, label: bool = True) -> Learned:
        """As `partial_fit`, and return where each row stood before, and what changed."""
        rows = Rows(X, self.dimensions)
        labels = _labels(len(rows.values)) if label else _NO_LABELS
        learned = Learned(*labels, [])
        self._learn(rows, times, labels, learned.changes)
        return learned

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each row's cluster id, or -1 for noise."""
        rows = Rows(X, self.dimensions)
        clusters = np.empty(len(rows.values), np.int64)
        self._label(rows, Labels(clusters, _NO_FLOATS, _NO_FLOATS))
        return clusters

    def assign(self, X: ArrayLike) -> Learned:
        """Each row's cluster id, distance and outlier score. Nothing is learned."""
        rows = Rows(X, self.dimensions)
        labels = _labels(len(rows.values))
        self._label(rows, labels)
        return Learned(*labels, [])

    def settle(self) -> list[Change]:
        """Run the next maintenance now, as at the end of a file."""
        if not self._model:
            return []
        changes: list[Change] = []
        for _ in range(2):  # the first holds back clusters that have only just begun
            self._maintain(Journal(self._model, changes))
        return changes

    def snapshot(self) -> Picture:
        return picture(self._model) if self._model else Picture(0, None, 0.0, [])

    def stats(self) -> Stats:
        if not (model := self._model):
            return Stats(0, 0, 0, 0, 0, 0, 0.0, None)
        counts = model.status[["vectors", "outliers", "missing_readings", "pruned", "used"]].item()
        clusters = len(set(model.micro["cluster"][:-1].tolist()) - {NOISE})
        return Stats(*counts, clusters, noise_share(model), diagnose(model, clusters))  # type: ignore[call-arg]

    def unread_features(self) -> list[int]:
        """The columns that have been missing from every row so far."""
        lows = self._model.bounds[0, : self.dimensions] if self._model else np.empty(0)
        return list(np.flatnonzero(lows == np.inf).tolist())

    def example_rows(self) -> NDArray[np.int64]:
        """The numbers of all rows learned so far that may yet be shown as examples."""
        if not self._model:
            return np.empty(0, np.int64)
        micro = self._model.micro[:-1]
        rows: NDArray[np.int64] = micro["examples"].compress(micro["weight"] > 0, axis=0).ravel()
        return rows[rows >= 0]

    def to_bytes(self) -> bytes:
        return storage.encode(
            storage.Stored(self.settings, self._first_id, self._model, self._memories)
        )

    @classmethod
    def from_bytes(cls, data: bytes, **clustering: Any) -> Self:
        """Restore a model. Settings given here replace the stored ones, where its state allows."""
        stored = storage.decode(data, clustering)
        clusterer = cls(**dict(stored.settings))
        _, clusterer._first_id, clusterer._model, clusterer._memories = stored
        clusterer.dimensions = stored.model.rules["dimensions"].item() if stored.model else None
        return clusterer

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def __setstate__(self, _: object) -> None:
        """Compiled code must not get arrays of an unknown layout."""
        raise StateError("this pickle is from shoal 0.1.0: load it there, and store to_bytes()")

    def _label(self, rows: Rows, labels: Labels) -> None:
        if not self._model:
            labels.clusters.fill(NOISE)
            return
        for start, piece in rows.pieces():
            label_rows(self._model, piece, rows.mask is not None, *_from_row(labels, start))

    def _learn(
        self, rows: Rows, times: ArrayLike | None, labels: Labels, changes: list[Change] | None
    ) -> None:
        count, dimensions = rows.values.shape
        seconds = checked_times(times, count)
        if count == 0:
            return
        if times is None and isinstance(self.settings.horizon, timedelta):
            raise InputError("the horizon is a duration, so each row needs a time: pass times=")
        if not self._model:
            self._model, self.dimensions = empty_model(self.settings, dimensions), dimensions
            self._model.status["next_id"] = self._first_id
        model, gaps, report = self._model, rows.mask is not None, changes is not None
        for start, piece in rows.pieces():
            done, own_times = 0, seconds[start:] if start else seconds
            while done < len(piece):
                done, news, due = learn_rows(
                    model, piece, own_times, gaps, done, report, *_from_row(labels, start)
                )
                if news and report:
                    Journal(model, changes).note_vector()
                if due:
                    self._maintain(Journal(model, changes))

    def _maintain(self, journal: Journal) -> None:
        model = journal.model
        plan = self._plan = self._plan or empty_plan(model)
        maintenance.refresh(model)
        while self.settings.algorithm == "leader" and merge_overlapping(model):
            journal.note_departure()
        groups, changes = maintenance.regroup(model, plan)
        if changes:
            apply_changes(model, plan, groups, self._memories, journal)
        maintenance.conclude(model, plan, groups)


def warm_up() -> None:
    """Compile all compiled code now, or load it from the cache."""
    rows = np.eye(3)
    Clusterer(algorithm="leader").partial_fit(rows).predict(rows)
    Clusterer.from_bytes(Clusterer().partial_fit(rows.astype(np.float32)).to_bytes())
