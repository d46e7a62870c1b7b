"""Cells of text as values and as vectors."""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.formats.batch import Rejects
from shoal.formats.decoders.json import JsonDecoder
from shoal.formats.files.csv.numbers import matches, read_numbers
from shoal.formats.files.table import TableBlock
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape


class CsvBlock(TableBlock):
    decimal = "."

    def _values(self, column: Any, is_feature: bool) -> list[Any]:
        numbers, text_rows = read_numbers(column, self.decimal)
        values = numbers.astype(object)
        values[np.isnan(numbers)] = None
        whole = np.flatnonzero(matches(column, r"^-?\d{1,40}$"))
        values[whole] = [int(text) for text in column.take(whole).to_pylist()]
        if not is_feature:  # the zeros of a code such as 007 matter
            text_rows = np.append(text_rows, np.flatnonzero(matches(column, r"^0\d+$")))
        result: list[Any] = values.tolist()
        for row, text in zip(text_rows.tolist(), column.take(text_rows).to_pylist(), strict=True):
            result[row] = text
            if text.startswith("["):
                with suppress(ValueError, RecursionError):
                    result[row] = msgspec.json.decode(text, type=list[float])
        return result

    def _vectors(self, shape: Shape, rejects: Rejects) -> NDArray[np.float64]:
        if shape.vector:
            texts = self._columns[shape.vector].fill_null("").cast(pa.binary()).to_pylist()
            batch = JsonDecoder(InputSettings()).decode(texts, Shape(shape.dimensions))
            rejects.update(batch.rejects | rejects)
            vectors = np.zeros((len(self), shape.dimensions))
            vectors[batch.sources] = batch.vectors
            return vectors
        columns = np.empty((shape.dimensions, len(self)))
        for index, name in enumerate(shape.fields):
            columns[index], text_rows = read_numbers(self._columns[name], self.decimal)
            for row in text_rows.tolist():
                detail = f"{self._columns[name][row].as_py()[:40]!r} in {name!r} is not a number"
                rejects.setdefault(row, BadRecordError("not_a_number", detail))
        return columns.T.copy()
