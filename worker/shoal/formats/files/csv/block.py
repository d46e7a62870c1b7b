"""Cells of text as values and as numbers."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.formats.batch import Batch
from shoal.formats.files.csv.numbers import is_missing, matches, read_numbers
from shoal.formats.files.table import TableBlock, Use
from shoal.formats.shape import Shape


class CsvBlock(TableBlock):
    """`texts` holds the rows that could not be split into the table's columns."""

    decimal = "."
    texts: Mapping[int, str] = {}

    def text(self, position: int) -> bytes | None:
        return self.texts[position].encode() if position in self.texts else None

    def _iso_times(self, path: str) -> NDArray[np.float64] | None:
        """A column as Unix seconds, if Arrow can read all of it. That is far faster."""
        for zone in (None, "UTC") if path in self._columns else ():
            with suppress(pa.ArrowInvalid):
                microseconds = self._columns[path].cast(pa.timestamp("us", zone)).cast(pa.int64())
                return np.asarray(microseconds.to_numpy(zero_copy_only=False) / 1e6)
        return None

    def decode(self, shape: Shape, settings: InputSettings) -> Batch:
        if (times := self._iso_times(settings.time) if settings.time else None) is None:
            return super().decode(shape, settings)
        batch = super().decode(shape, settings.model_copy(update={"time": None}))
        batch.times = times[batch.sources]
        return batch

    def _numbers(self, column: Any) -> NDArray[np.float64]:
        return read_numbers(column, self.decimal)

    def _values(self, column: Any, use: Use) -> list[Any]:
        """Each distinct cell is read once."""
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        cells = whole.dictionary_encode(null_encoding="encode")
        return list(self._read_cells(cells.dictionary, use)[np.asarray(cells.indices)].tolist())

    def _read_cells(self, column: Any, use: Use) -> NDArray[np.object_]:
        """A code such as 007 and a word such as NA stay text, unless they are readings."""
        column = pc.utf8_trim_whitespace(column)
        numbers = np.full(len(column), np.nan) if use == "label" else self._numbers(column)
        values, is_text = numbers.astype(object), ~np.isfinite(numbers)
        digits = np.flatnonzero(matches(column, r"^-?\d{1,40}$"))
        for row, text in zip(digits.tolist(), column.take(digits).to_pylist(), strict=True):
            is_code = use != "reading" and text.startswith("0") and text != "0"
            values[row], is_text[row] = text if is_code else int(text), False

        rows = np.flatnonzero(is_text)
        texts = column.take(rows)
        is_gap = is_missing(texts) if use in ("reading", "open") else matches(texts, "^$")
        values[rows] = texts.to_pylist()
        values[rows[is_gap]] = None
        for row in rows[matches(texts, r"^\[")].tolist():
            if values[row].count(",") < MAX_DIMENSIONS:
                with suppress(ValueError, RecursionError):
                    values[row] = msgspec.json.decode(values[row], type=list[float])
        return values
