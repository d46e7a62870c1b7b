"""Rows held as Arrow columns, which become vectors a column at a time."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Batch, Rejects, finish
from shoal.formats.files.block import Block
from shoal.formats.paths import lookup
from shoal.formats.shape import Shape


class TableBlock(Block):
    """`broken` rows are bad whatever the shape."""

    def __init__(
        self,
        first_offset: int,
        table: Any,
        lines: Sequence[int] | None = None,
        broken: Rejects | None = None,
    ) -> None:
        super().__init__(first_offset, table.num_rows, lines)
        self._columns = dict(zip(table.column_names, table.columns, strict=True))
        self._broken = broken or {}

    @abstractmethod
    def _values(self, column: Any, is_feature: bool) -> list[Any]:
        """A column as Python values."""

    @abstractmethod
    def _vectors(self, shape: Shape, rejects: Rejects) -> NDArray[np.float64] | None:
        """One vector for every row, or None if these columns have no fast way."""

    def documents(self, limit: int | None = None, shape: Shape | None = None) -> list[Any]:
        features = set(shape.fields if shape else self._columns)
        columns = [self._values(c[:limit], name in features) for name, c in self._columns.items()]
        return [
            self._broken.get(position) or dict(zip(self._columns, row, strict=True))
            for position, row in enumerate(zip(*columns, strict=True))
        ]

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        rejects = dict(self._broken)
        are_columns = all(path in self._columns for path in shape.fields or [shape.vector])
        vectors = self._vectors(shape, rejects) if are_columns else None
        if vectors is None:
            return super().decode(shape, settings)
        batch = Batch(vectors, np.arange(len(self)), rejects)
        return finish(batch, shape, settings, cache(self._values_at))

    def _values_at(self, path: str) -> list[Any]:
        name = path if path in self._columns else path.partition(".")[0]
        if name not in self._columns:
            return [None] * len(self)
        values = self._values(self._columns[name], is_feature=False)
        return values if name == path else [lookup({name: value}, path) for value in values]
