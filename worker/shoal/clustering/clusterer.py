"""The library's public class."""

import threading
from datetime import timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering import storage
from shoal.clustering.describe import noise_share, picture
from shoal.clustering.diagnosis import diagnose, feature_uses, unread_columns
from shoal.clustering.features.frames import Table
from shoal.clustering.features.layout import Layout
from shoal.clustering.features.rows import Rows, checked_times
from shoal.clustering.features.state import apply_settings
from shoal.clustering.maintenance import maintain
from shoal.clustering.model import Model, State, make_room, new_model
from shoal.clustering.online.labelling import label_rows
from shoal.clustering.online.learning import DUE, FULL, NEWS, learn_rows
from shoal.clustering.online.placing import Labels
from shoal.clustering.online.pool import allow_gaps
from shoal.clustering.online.workspace import workspace_for
from shoal.clustering.outliers.report import named_reasons, recent_outliers
from shoal.clustering.outliers.state import REASONS, ROW
from shoal.clustering.results import (
    NOISE,
    OUTLIER_THRESHOLD,
    Change,
    FeatureUse,
    Learned,
    Picture,
    Reason,
    Stats,
)
from shoal.clustering.settings import ClusteringSettings, checked_settings
from shoal.clustering.storage.conversion import counted_texts
from shoal.clustering.storage.new_settings import check_layout_change, ignore_columns
from shoal.clustering.tracking.events import EventLog
from shoal.errors import InputError

_NO_FLOATS, _NO_ROWS = np.empty(0), np.empty((0, 3 * REASONS))
_NO_LABELS = Labels(np.empty(0, np.int64), _NO_FLOATS, _NO_FLOATS, _NO_ROWS)
Reasons = dict[int, list[Reason]]  # by row of the batch

_SPARE_TEXTS = 1024  # category values that are held beyond those that the pool has room to count


def _labels(rows: Rows, explained: bool) -> Labels:
    count = rows.count
    reasons = np.empty((count, 3 * REASONS)) if explained and rows.layout.names else _NO_ROWS
    return Labels(np.empty(count, np.int64), np.zeros(count), np.zeros(count), reasons)


def _explain(
    rows: Rows, labels: Labels, texts: dict[float, str], reasons: Reasons | None, start: int = 0
) -> None:
    if reasons is not None and len(labels.reasons):
        for row in np.flatnonzero(labels.scores > OUTLIER_THRESHOLD).tolist():
            reasons[start + row] = named_reasons(rows.layout, texts, labels.reasons[row])


def _from_row(labels: Labels, start: int) -> Labels:
    return Labels._make(array[start:] for array in labels) if start else labels


class Clusterer:
    """An online clusterer, in scikit-learn's manner. It takes the `clustering` settings.

    Its state depends only on the sequence of vectors and times: not on batches, reads or a save
    and restore on the way. Any thread may call any method, and the calls take turns.

    >>> import numpy as np
    >>> blobs = np.random.default_rng(0).normal([[0, 0], [10, 10]], 0.5, (500, 2, 2))
    >>> model = Clusterer().partial_fit(blobs.reshape(-1, 2))
    >>> sorted(round(cluster.center[0]) for cluster in model.snapshot().clusters)
    [0, 10]
    >>> model.predict([[1000, 1000]]).tolist()
    [-1]
    """

    def __init__(self, **clustering: Any) -> None:
        self._state = State(checked_settings(clustering))
        self._lock = threading.RLock()

    @property
    def settings(self) -> ClusteringSettings:
        return self._state.settings

    @property
    def dimensions(self) -> int | None:
        """The number of columns, which the first vector sets."""
        return layout.columns if (layout := self._state.layout) else None

    @property
    def vectors(self) -> int:
        """How many it has learned."""
        return model.clock.vectors if (model := self._state.model) else 0

    @property
    def next_id(self) -> int:
        return model.next_id if (model := self._state.model) else self._state.first_id

    def start_ids_at(self, first_id: int) -> None:
        """Keep clear of the ids that an earlier model gave out."""
        with self._lock:
            self._state.first_id = max(int(first_id), self.next_id)
            if model := self._state.model:
                model.next_id = self._state.first_id

    def partial_fit(self, X: ArrayLike | Table, *, times: ArrayLike | None = None) -> Self:
        """Learn rows. `times` are Unix seconds or dates; a masked value is a missing reading."""
        with self._lock:
            self._learn(self._checked(X), times, _NO_LABELS, None, None)
        return self

    def learn(
        self,
        X: ArrayLike | Table,
        *,
        times: ArrayLike | None = None,
        label: bool = True,
        reasons: Reasons | None = None,
    ) -> Learned:
        """As `partial_fit`, and return where each row stood before, and what changed.

        If the columns have names, a dictionary given as `reasons` gets those of each outlier.
        """
        with self._lock:
            rows = self._checked(X)
            labels = _labels(rows, reasons is not None) if label else _NO_LABELS
            learned = Learned(*labels[:3], [])
            self._learn(rows, times, labels, learned.changes, reasons)
        return learned

    def predict(self, X: ArrayLike | Table) -> NDArray[np.int64]:
        """Each row's cluster id, or -1 for noise."""
        with self._lock:
            rows = self._checked(X)
            clusters = np.empty(rows.count, np.int64)
            self._label(rows, _NO_LABELS._replace(clusters=clusters), {})
        return clusters

    def assign(self, X: ArrayLike | Table, *, reasons: Reasons | None = None) -> Learned:
        """Each row's cluster id, distance and outlier score. Nothing is learned."""
        with self._lock:
            rows = self._checked(X)
            labels, texts = _labels(rows, reasons is not None), dict(self._state.category_texts)
            self._label(rows, labels, texts)
            _explain(rows, labels, texts, reasons)
        return Learned(*labels[:3], [])

    def settle(self) -> list[Change]:
        """Run the next maintenance now, as at the end of a file."""
        changes: list[Change] = []
        with self._lock:
            if model := self._state.model:
                for _ in range(2):  # The first holds back clusters that have only just begun.
                    self._maintain(model, changes, final=True)
        return changes

    def snapshot(self) -> Picture:
        with self._lock:
            model = self._state.model
            return picture(self._state, model) if model else Picture(0, None, 0.0, [])

    def stats(self) -> Stats:
        with self._lock:
            model, layout = self._state.model, self._state.layout
            if not (model and layout):
                return Stats(0, 0, 0, 0, 0, 0.0, 0, 0.0, None)
            pool = model.pool
            clusters = len(set(pool.micro["cluster"].tolist()) - {NOISE})
            return Stats(
                vectors=model.clock.vectors,
                outliers=model.outliers,
                missing_readings=model.features.missing_readings,
                pruned=pool.pruned,
                micro_clusters=pool.used,
                pool_fill=pool.used / pool.capacity,
                clusters=clusters,
                noise_share=noise_share(pool),
                diagnosis=diagnose(model, layout, clusters),
            )

    def features(self) -> list[FeatureUse]:
        """What each column is taken for, as of the last maintenance."""
        with self._lock:
            model, layout = self._state.model, self._state.layout
            return feature_uses(model, layout) if model and layout else []

    def unread_features(self) -> list[int]:
        """The columns that have been missing from every row so far."""
        with self._lock:
            return unread_columns(model) if (model := self._state.model) else []

    def example_rows(self) -> NDArray[np.int64]:
        """The numbers of all rows learned so far that may yet be shown as examples."""
        with self._lock:
            if not (model := self._state.model):
                return np.empty(0, np.int64)
            micro = model.pool.micro
            rows = micro["examples"].compress(micro["weight"] > 0, axis=0).ravel()
            return np.append(rows[rows >= 0], recent_outliers(model)[:, ROW].astype(np.int64))

    def to_bytes(self) -> bytes:
        with self._lock:
            return storage.encode(self._state)

    @classmethod
    def from_bytes(cls, data: bytes, **clustering: Any) -> Self:
        """Restore a model. Settings given here replace the stored ones, where its state allows."""
        clusterer = cls()
        clusterer._state = storage.decode(data, clustering)
        return clusterer

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def _checked(self, X: ArrayLike | Table) -> Rows:
        known = self._state.layout
        rows = Rows(X, self._state.settings, known)
        if known and rows.layout is not known:  # Its columns are named for the first time.
            check_layout_change(known, rows.layout)
        return rows

    def _label(self, rows: Rows, labels: Labels, texts: dict[float, str]) -> None:
        if not (model := self._state.model):
            labels.clusters.fill(NOISE)
            return
        for start, piece in rows.pieces(texts):
            label_rows(model, workspace_for(model), piece, rows.gaps, *_from_row(labels, start))

    def _adopt(self, layout: Layout) -> Model:
        state = self._state
        if state.model:
            apply_settings(state.model.features, layout)
            ignore_columns(state.model, layout.ignored)
        state.layout = layout
        state.model = state.model or new_model(state.settings, layout, state.first_id)
        return state.model

    def _learn(
        self,
        rows: Rows,
        times: ArrayLike | None,
        labels: Labels,
        changes: list[Change] | None,
        reasons: Reasons | None,
    ) -> None:
        state, seconds = self._state, checked_times(times, rows.count)
        if not (rows.count or state.model):
            return
        if times is None and rows.count and isinstance(state.settings.horizon, timedelta):
            raise InputError("the horizon is a duration, so each row needs a time: pass times=")
        model = (
            state.model if state.model and rows.layout is state.layout else self._adopt(rows.layout)
        )
        if rows.gaps:
            allow_gaps(model.pool)
        workspace, report = workspace_for(model), changes is not None
        for start, piece in rows.pieces(state.category_texts):
            done, own_times = 0, seconds[start:] if start else seconds
            while done < len(piece):
                done, why = learn_rows(
                    model, workspace, piece, own_times, rows.gaps, done, report,
                    *_from_row(labels, start),
                )  # fmt: skip
                if why & NEWS:
                    events = EventLog(state, changes)
                    events.add_departure(workspace)
                    if model.rules.lists_all:
                        events.add_newest(model.pool)
                if why & FULL:
                    make_room(model)
                if why & DUE:
                    self._maintain(model, changes)
            end = start + len(piece)
            own = (
                Labels._make(array[start:end] for array in labels)
                if reasons is not None
                else labels
            )
            _explain(rows, own, state.category_texts, reasons, start)
            if len(texts := state.category_texts) > _SPARE_TEXTS + model.pool.tallies.size:
                counted = counted_texts(state)
                texts.clear()
                texts.update(counted)

    def _maintain(self, model: Model, changes: list[Change] | None, final: bool = False) -> None:
        state = self._state
        maintain(model, workspace_for(model), state, EventLog(state, changes), final)


def warm_up() -> None:
    """Compile all compiled code now, or load it from the cache."""
    rows = np.ma.masked_equal(np.tile(np.eye(3, dtype=np.float32), (5, 1)) + 1, 2)
    for algorithm in "adaptive", "leader":
        model = Clusterer(algorithm=algorithm).partial_fit(rows.data).partial_fit(rows)
        for use in model.settle, model.snapshot, model.stats:
            use()
        model.predict(rows)
