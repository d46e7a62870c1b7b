"""Rows held as Arrow columns, which become vectors a column at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Batch, Rejects, finish, without_rejects
from shoal.formats.decoders.json import JsonDecoder
from shoal.formats.files.block import Block
from shoal.formats.paths import lookup
from shoal.formats.selection import matches
from shoal.formats.shape import Shape, columns_of_kind

# What a column is needed as. A label is only compared, as a category, a group or a filter.
# Before the shape is known, the use of the other columns is open.
Use = Literal["reading", "label", "other", "open"]


class TableBlock(Block):
    """`broken` rows are bad whatever the shape. Decoding reads no column that is not used."""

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
    def _values(self, column: Any, use: Use) -> list[Any]:
        """A column as Python values."""

    @abstractmethod
    def _numbers(self, column: Any) -> NDArray[np.float64] | None:
        """A column as numbers with NaN for a missing one, or None if it has no fast way."""

    def _arrays(self, column: Any, dimensions: int) -> NDArray[np.float64] | None:
        """A column as one vector a row, or None if it has no fast way."""
        if not is_text(column.type) or column.null_count:
            return None
        texts = column.cast(pa.binary()).to_pylist()
        batch = JsonDecoder(InputSettings()).decode(texts, Shape(dimensions))
        return None if batch.rejects else batch.vectors.astype(np.float64)

    def candidates(self, settings: InputSettings) -> Sequence[int]:
        positions: Sequence[int] = range(len(self))
        for path, wanted in settings.where.items():
            values = self._values_at(path, "label")
            positions = [at for at in positions if matches(values[at], wanted)]
        return positions

    def size(self, position: int) -> int:
        return self._mean_size

    @cached_property
    def _mean_size(self) -> int:
        return int(sum(column.nbytes for column in self._columns.values()) // len(self))

    def documents(
        self, positions: Sequence[int], settings: InputSettings, shape: Shape | None = None
    ) -> list[Any]:
        taken, labels = pa.array(positions, pa.int64()), _labels(settings, shape)
        uses: dict[str, Use] = dict.fromkeys(shape.fields if shape else (), "reading")
        uses |= dict.fromkeys(labels, "label")
        columns = [
            self._values(column.take(taken), uses.get(name, "other" if shape else "open"))
            for name, column in self._columns.items()
        ]
        rows = zip(*columns, strict=True) if columns else [()] * len(positions)
        return [
            self._broken.get(position) or dict(zip(self._columns, row, strict=True))
            for position, row in zip(positions, rows, strict=True)
        ]

    def values_at(self, path: str) -> list[Any]:
        return self._values_at(path, "other")

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        vectors = self._vectors(shape, settings)
        if vectors is None:
            used = copy(self)
            used._columns = self._holding([*shape.fields, shape.vector, *settings.extras])
            return Block.decode(used, shape, settings)
        labels = _labels(settings, shape)
        values_at = cache(
            lambda path: self._values_at(path, "label" if path in labels else "other")
        )
        batch = without_rejects(Batch(vectors, np.arange(len(self)), dict(self._broken)))
        return finish(batch, shape, settings, values_at)

    def _vectors(self, shape: Shape, settings: InputSettings) -> NDArray[np.float64] | None:
        if not shape.fields:
            column = self._columns.get(shape.vector)
            return None if column is None else self._arrays(column, shape.dimensions)
        unread = {*columns_of_kind("category", shape, settings)}
        unread.update(columns_of_kind("ignore", shape, settings))
        columns = np.zeros((shape.dimensions, len(self)))
        for index, path in enumerate(shape.fields):
            if index not in unread:
                numbers = self._numbers(self._columns[path]) if path in self._columns else None
                if numbers is None:
                    return None
                columns[index] = numbers
        return columns.T.copy()

    def _values_at(self, path: str, use: Use) -> list[Any]:
        if path in self._columns:
            return self._values(self._columns[path], use)
        values = [None] * len(self)
        for name, column in self._holding([path]).items():
            inner = (lookup({name: value}, path) for value in self._values(column, "other"))
            values = [new if old is None else old for old, new in zip(values, inner, strict=True)]
        return values

    def _holding(self, paths: Iterable[str]) -> dict[str, Any]:
        """The columns that these paths name or lead into."""
        names = {path.rsplit(".", cut)[0] for path in paths for cut in range(path.count(".") + 1)}
        return {name: column for name, column in self._columns.items() if name in names}


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _labels(settings: InputSettings, shape: Shape | None) -> set[str]:
    names = {name for name, feature in settings.features.items() if feature.kind == "category"}
    if shape and shape.fields:
        names.update(shape.fields[at] for at in columns_of_kind("category", shape, settings))
    return names.union(settings.where, filter(None, [settings.group_path]))
