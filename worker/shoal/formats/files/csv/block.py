"""Cells of text as values and as numbers."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.formats.files.csv.numbers import is_missing, matches, read_numbers
from shoal.formats.files.table import TableBlock, Use


class CsvBlock(TableBlock):
    """`texts` holds the rows that could not be split into the table's columns."""

    decimal = "."
    texts: Mapping[int, str] = {}

    def text(self, position: int) -> bytes | None:
        return self.texts[position].encode() if position in self.texts else None

    def _numbers(self, column: Any) -> NDArray[np.float64]:
        return read_numbers(column, self.decimal)

    def _values(self, column: Any, use: Use) -> list[Any]:
        """A code such as 007 and a word such as NA stay text, unless they are readings."""
        column = pc.utf8_trim_whitespace(column)
        values = np.array(column.to_pylist(), object)
        if use != "label":
            numbers = self._numbers(column)
            is_number = np.isfinite(numbers)
            if use != "reading":
                is_number &= ~matches(column, r"^0\d+$")
            values[is_number] = numbers[is_number]
        is_whole = matches(
            column, r"^-?\d{1,40}$" if use == "reading" else r"^(0|-?[1-9]\d{0,39})$"
        )
        values[is_whole] = [int(text) for text in column.filter(is_whole).to_pylist()]
        values[is_missing(column) if use in ("reading", "open") else matches(column, "^$")] = None
        for row in np.flatnonzero(matches(column, r"^\[")).tolist():
            if values[row].count(",") >= MAX_DIMENSIONS:
                continue
            with suppress(ValueError, RecursionError):
                values[row] = msgspec.json.decode(values[row], type=list[float])
        return list(values.tolist())
