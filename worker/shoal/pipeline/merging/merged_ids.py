"""Each vector's id in the whole topic, found by searching the committed merged model."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.features.frames import Table
from shoal.clustering.merge.merger import Merger
from shoal.formats.shape import Shape
from shoal.pipeline.merging.partitions import columns_for
from shoal.pipeline.storage.codec import decode_merge_state, reporting_corruption

# Whether a vector got an id, and if not, why.
Lookup = Literal["found", "noise", "no_view", "other_shape"]


class MergedModel:
    """The model behind the merged view at offset `view`. Raises `StateError` for a bad `state`.

    `vectors` says how many of each partition's vectors it was made from.
    """

    def __init__(self, state: bytes, view: int) -> None:
        with reporting_corruption():
            saved = decode_merge_state(state)
        self.view = view
        self.vectors = {partition: values[0] for partition, values in saved.activity.items()}
        self._shape = saved.shape
        self._model = Merger.from_bytes(saved.model)
        self._embeddings = self._model.embedding_search()

    @property
    def is_empty(self) -> bool:
        return not self._model.vectors

    def search(self, table: Table, shape: Shape) -> NDArray[np.int64] | None:
        """Each row's id, or -1 for noise. None if the rows lack one of the model's features."""
        if not self._shape or (columns := columns_for(shape, self._shape)) is None:
            return None
        if shape != self._shape:
            categories = {
                at: table.categories[column]
                for at, column in enumerate(columns)
                if column in table.categories
            }
            table = Table(np.asanyarray(table.values)[:, columns], self._shape.fields, categories)
        if self._embeddings and not (table.categories or np.ma.is_masked(table.values)):
            return self._embeddings.predict(np.asarray(table.values))
        return self._model.predict(table)


class MergedIdFinder:
    """One partition's `Pipeline.merged_ids`.

    `latest` gives the merged model, `vectors` the partition's count with the rows in question, and
    `report` is told how many rows had each result.
    """

    def __init__(
        self,
        partition: int,
        latest: Callable[[], MergedModel | None],
        vectors: Callable[[], int],
        report: Callable[[Lookup, int], None],
    ) -> None:
        self._partition = partition
        self._latest, self._vectors, self._report = latest, vectors, report
        self._refused_view: int | None = None

    def __call__(self, table: Table, shape: Shape) -> tuple[NDArray[np.int64], int] | None:
        model, count = self._latest(), np.shape(table.values)[0]
        if model is None or model.is_empty or self._predates_reset(model, count):
            self._report("no_view", count)
            return None
        if (ids := model.search(table, shape)) is None:
            self._report("other_shape", count)
            return None
        found = int(np.count_nonzero(ids >= 0))
        self._report("found", found)
        self._report("noise", count - found)
        return ids, model.view

    def _predates_reset(self, model: MergedModel, count: int) -> bool:
        """A model made from more vectors than the partition has had is from before a reset.

        The same columns may mean something else by now, so it stays refused.
        """
        if model.vectors.get(self._partition, 0) > self._vectors() - count:
            self._refused_view = model.view
        return model.view == self._refused_view
