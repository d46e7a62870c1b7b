"""CSV and TSV. Arrow splits the cells; this keeps track of lines, and reads cells as values."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from shoal.config import InputSettings
from shoal.errors import InputError
from shoal.formats.batch import Rejects
from shoal.formats.decoders.json import JsonDecoder
from shoal.formats.files.block import Block, FileOptions, Rows
from shoal.formats.files.csv_layout import NOT_UTF8, Layout, read_layout
from shoal.formats.files.csv_numbers import looks_numeric, matches, read_numbers
from shoal.formats.files.table import TableBlock
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape

_BLOCK_BYTES = 1 << 20
_FEWEST_BLOCK_LINES = 128
_LARGEST_BLOCK_BYTES = 32 << 20
_TOTALS = pa.array(["Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Subtotal"])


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


def csv_rows(path: Path, options: FileOptions) -> Rows:
    layout = read_layout(path, options)
    return Rows(lambda: _Reader(path, layout).blocks(), layout.note)


class _Reader:
    """Arrow reports rows of the wrong width apart from the others. This puts them back in place."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        self._misfits: deque[Any] = deque()
        self._row = self._line = layout.skipped_lines + 1  # the next, as Arrow and an editor count
        self._offset = 0

    def blocks(self) -> Iterator[tuple[Block, float]]:
        layout, size = self._layout, self._path.stat().st_size
        step = min(
            max(_BLOCK_BYTES, _FEWEST_BLOCK_LINES * layout.longest_line), _LARGEST_BLOCK_BYTES
        )
        try:
            with self._open(step) as reader:
                for number, batch in enumerate(reader, 1):
                    yield self._block(batch), min(1.0, number * step / size)
                yield self._block(pa.RecordBatch.from_pylist([], reader.schema)), 1.0
        except pa.ArrowInvalid as error:
            # A row of the wrong width is only an error if its text could not be handed over.
            if "UTF8" in str(error) or "columns, got" in str(error):
                raise InputError(NOT_UTF8) from None
            if "straddl" in str(error):
                cause = f"a quote is never closed, or a row is over {step} bytes long"
                raise InputError(f"at or after line {self._line}, {cause}") from None
            raise InputError(f"cannot be read as CSV: {error}") from None

    def _open(self, block_bytes: int) -> Any:
        def set_aside(row: Any) -> str:
            self._misfits.append(row)
            return "skip"

        layout = self._layout
        return pyarrow.csv.open_csv(
            pa.OSFile(str(self._path)),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=block_bytes,
                skip_rows=layout.skipped_lines,
                column_names=layout.names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _block(self, batch: Any) -> CsvBlock:
        misfits: dict[int, Any] = {}
        while self._misfits and self._misfits[0].number - self._row <= len(batch) + len(misfits):
            misfit = self._misfits.popleft()
            misfits[misfit.number - self._row] = misfit
        count = len(batch) + len(misfits)
        if misfits:
            fits = ~np.isin(np.arange(count), list(misfits))
            batch = batch.take(pa.array(fits.cumsum() - 1, mask=~fits))

        spanning = {row: misfit.text for row, misfit in misfits.items() if "\n" in misfit.text}
        filled = np.zeros(count, bool)
        for column in batch.columns:
            if not filled.all():
                filled |= np.asarray(column.is_valid())
            for row in _rows_with_line_breaks(column):
                spanning[row] = spanning.get(row, "") + column[row].as_py()
        heights = np.ones(count, np.int64)
        heights[list(spanning)] += np.array([text.count("\n") for text in spanning.values()], int)
        lines = self._line + heights.cumsum() - heights
        for row, text in spanning.items():
            self._check_quote_is_closed(text, lines[row])
        self._row, self._line = self._row + count, self._line + int(heights.sum())

        misfits = {
            row: m for row, m in misfits.items() if m.text.strip(f" {self._layout.delimiter}")
        }
        filled[list(misfits)] = True
        positions = filled.cumsum() - 1
        broken = {int(positions[row]): _wrong_width(misfit) for row, misfit in misfits.items()}
        batch = batch if filled.all() else batch.filter(filled)
        for row in np.flatnonzero(pc.is_in(batch.column(0), _TOTALS)).tolist():
            broken[row] = BadRecordError("no_vector", "a row of totals")
        block = CsvBlock(self._offset, batch, lines[filled].tolist(), broken)
        block.decimal = self._layout.decimal
        self._offset += len(block)
        return block

    def _check_quote_is_closed(self, text: str, line: int) -> None:
        """An open quote swallows the rows below it, which would otherwise vanish unreported."""
        below = [row.split(self._layout.delimiter) for row in text.splitlines()[1:4]]
        if below and all(
            len(cells) == len(self._layout.names) > 1 and any(map(looks_numeric, cells))
            for cells in below
        ):
            raise InputError(f"line {line}: a quote is not closed, and takes in the rows below")


def _rows_with_line_breaks(column: Any) -> list[int]:
    data = column.buffers()[2]
    if data is None or b"\n" not in data.to_pybytes():
        return []
    return list(pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist())


def _wrong_width(misfit: Any) -> BadRecordError:
    detail = f"{misfit.expected_columns} cells expected, {misfit.actual_columns} found"
    return BadRecordError("malformed", detail)
