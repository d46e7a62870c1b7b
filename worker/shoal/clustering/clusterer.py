"""The library's public class."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering import batches, storage
from shoal.clustering.base import BaseClusterer
from shoal.clustering.batches import NO_LABELS, SPARE_TEXTS, Reasons
from shoal.clustering.describe import example_rows, noise_share, picture
from shoal.clustering.diagnosis import diagnose, feature_uses, unread_columns
from shoal.clustering.features.frames import Table
from shoal.clustering.features.rows import Rows
from shoal.clustering.maintenance import SETTLING, maintain
from shoal.clustering.model import Model
from shoal.clustering.online.labelling import label_rows
from shoal.clustering.online.learning import learn_rows
from shoal.clustering.online.placing import Labels
from shoal.clustering.online.pool import allow_gaps
from shoal.clustering.online.workspace import workspace_for
from shoal.clustering.results import (
    NOISE,
    Change,
    FeatureUse,
    Learned,
    Picture,
    Stats,
)
from shoal.clustering.settings import checked_settings
from shoal.clustering.storage.conversion import counted_texts


class Clusterer(BaseClusterer):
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
        super().__init__(checked_settings(clustering))

    @property
    def vectors(self) -> int:
        """How many it has learned."""
        return model.clock.vectors if (model := self._state.model) else 0

    def partial_fit(self, X: ArrayLike | Table, *, times: ArrayLike | None = None) -> Self:
        """Learn rows. `times` are Unix seconds or dates; a masked value is a missing reading."""
        with self._lock:
            self._learn(batches.checked(self._state, X), times, NO_LABELS, None, None)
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
            rows = batches.checked(self._state, X)
            labels = batches.new_labels(rows, reasons is not None) if label else NO_LABELS
            learned = Learned(*labels[:3], [])
            self._learn(rows, times, labels, learned.changes, reasons)
        return learned

    def predict(self, X: ArrayLike | Table) -> NDArray[np.int64]:
        """Each row's cluster id, or -1 for noise."""
        with self._lock:
            rows = batches.checked(self._state, X)
            clusters = np.empty(rows.count, np.int64)
            self._label(rows, NO_LABELS._replace(clusters=clusters), {})
        return clusters

    def assign(self, X: ArrayLike | Table, *, reasons: Reasons | None = None) -> Learned:
        """Each row's cluster id, distance and outlier score. Nothing is learned."""
        with self._lock:
            rows = batches.checked(self._state, X)
            labels, texts = (
                batches.new_labels(rows, reasons is not None),
                dict(self._state.category_texts),
            )
            self._label(rows, labels, texts)
            batches.explain(rows, labels, texts, reasons)
        return Learned(*labels[:3], [])

    def settle(self) -> list[Change]:
        """Run the next maintenance now, as at the end of a file."""
        changes: list[Change] = []
        with self._lock:
            if model := self._state.model:
                for _ in range(SETTLING):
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
            return example_rows(self._state)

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

    def _label(self, rows: Rows, labels: Labels, texts: dict[float, str]) -> None:
        if not (model := self._state.model):
            labels.clusters.fill(NOISE)
            return
        for start, piece in rows.pieces(texts):
            own = batches.between(labels, start, start + len(piece))
            label_rows(model, workspace_for(model), piece, rows.gaps, *own)

    def _learn(
        self,
        rows: Rows,
        times: ArrayLike | None,
        labels: Labels,
        changes: list[Change] | None,
        reasons: Reasons | None,
    ) -> None:
        state, seconds = self._state, batches.seconds(self._state, rows, times)
        if not (rows.count or state.model):
            return
        model = state.model
        if not model or rows.layout is not state.layout:
            model = batches.adopt(state, rows.layout)
        if rows.gaps:
            allow_gaps(model.pool)
        workspace, report = workspace_for(model), changes is not None
        for start, piece in rows.pieces(state.category_texts):
            done, own_times = 0, seconds[start:] if start else seconds
            own = batches.between(labels, start, start + len(piece))
            while done < len(piece):
                done, why = learn_rows(
                    model, workspace, piece, own_times, rows.gaps, done, report, *own
                )
                if why:
                    batches.attend(state, model, workspace, why, changes)
            batches.explain(rows, own, state.category_texts, reasons, start)
            if len(texts := state.category_texts) > SPARE_TEXTS + model.pool.tallies.size:
                counted = counted_texts(state)
                texts.clear()
                texts.update(counted)

    def _maintain(self, model: Model, changes: list[Change] | None, final: bool = False) -> None:
        maintain(self._state, model, changes, final)
