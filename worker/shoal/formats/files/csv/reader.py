"""A text table as blocks of columns, with the line of each row.

Arrow splits a chunk of lines at once. A chunk that it cannot take as it stands, because of a
comment, padding or a row of another width, is first put in order line by line.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from shoal.errors import InputError
from shoal.formats.batch import Rejects
from shoal.formats.files.block import Block, FileOptions, Rows
from shoal.formats.files.csv.block import CsvBlock
from shoal.formats.files.csv.dialect import Row
from shoal.formats.files.csv.layout import Layout, read_layout
from shoal.formats.files.csv.numbers import is_data, looks_numeric, read_numbers
from shoal.formats.records import MAX_RECORD_BYTES, BadRecordError

_CHUNK_CHARACTERS = 1 << 20
_CHUNK_CHARACTERS_PER_COLUMN = 1 << 10  # Each column of a chunk has a fixed cost to spread.
_TOTAL = re.compile(r"total|sum", re.IGNORECASE)


class _Chunk(NamedTuple):
    """A `broken` row is empty in `table`, and has its text in `texts`."""

    table: Any
    lines: Any
    broken: Rejects
    texts: dict[int, str]


def csv_rows(path: Path, options: FileOptions) -> Rows:
    with _text_file(path) as file:
        layout = read_layout(_lines(file), options)
    return Rows(_Reader(path, layout).blocks, layout.note)


@contextmanager
def _text_file(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(
            "is not UTF-8 text; save it as UTF-8, or name its encoding, as in --encoding cp1252"
        ) from None


def _lines(file: TextIO) -> Iterator[str]:
    """Each line with its line end. One past the size limit is cut just after the limit."""
    while line := file.readline(MAX_RECORD_BYTES + 1):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = file.readline(_CHUNK_CHARACTERS)
        yield line if line.endswith("\n") else line + "\n"


class _Reader:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path
        self._layout = layout
        self._delimiter = layout.dialect.delimiter
        self._width = len(layout.names)

    def blocks(self) -> Iterator[tuple[Block, float]]:
        offset = 0
        for chunk, done in self._chunks():
            if done == 1 and (row := self._row_of_totals(chunk)) is not None:
                chunk.broken[row] = BadRecordError("no_vector", "the totals of the rows above")
            block = CsvBlock(offset, chunk.table, chunk.lines, chunk.broken)
            block.decimal, block.texts = self._layout.decimal, chunk.texts
            offset += len(block)
            yield block, done

    def _chunks(self) -> Iterator[tuple[_Chunk, float]]:
        size = max(_CHUNK_CHARACTERS, self._width * _CHUNK_CHARACTERS_PER_COLUMN)
        file_size, line = self._path.stat().st_size, self._layout.skipped_lines + 1
        with _text_file(self._path) as file:
            for _ in islice(_lines(file), self._layout.skipped_lines):
                pass
            while text := file.read(size):
                text += _rest_of_row(text, _lines(file))
                regular = self._regular_chunk(text, line)
                chunk, line = regular or self._irregular_chunk(text, _lines(file), line)
                yield chunk, min(1.0, file.buffer.tell() / file_size)

    def _regular_chunk(self, text: str, line: int) -> tuple[_Chunk, int] | None:
        """The chunk and the number of the line after it, if Arrow can take the text as it is."""
        has_comment = "#" in text and (text.startswith("#") or "\n#" in text)
        has_padded_quote = '"' in text and re.search(f'[{self._delimiter}] "(?!")', text)
        is_padded = self._delimiter == " " and ("\t" in text or bool(self._layout.dialect.gaps))
        if has_comment or has_padded_quote or is_padded or len(text) > MAX_RECORD_BYTES:
            return None
        try:
            table = self._parse(text)
        except pa.ArrowInvalid:
            return None
        if (table.columns[-1][-1].as_py() or "").endswith("\n"):  # Its quote may still be open.
            return None
        spanning = [c for c in table.columns if _has_line_break(c)] if '"' in text else []
        breaks = [np.asarray(pc.count_substring(c, "\n").fill_null(0)) for c in spanning]
        heights = sum(breaks, np.ones(table.num_rows, np.int64))
        lines = line + heights.cumsum() - heights
        for column, counts in zip(spanning, breaks, strict=True):
            for number, cell in zip(
                lines[counts > 0], column.filter(counts > 0).to_pylist(), strict=True
            ):
                self._check_quote_is_closed(cell, number)
        filled = _filled_rows(table)
        table = table if filled.all() else table.filter(filled)
        return _Chunk(table, lines[filled], {}, {}), line + int(heights.sum())

    def _irregular_chunk(self, text: str, more: Iterator[str], line: int) -> tuple[_Chunk, int]:
        """The chunk and the number of the line after it. Its last row may go on in `more`."""
        chunk, clean, numbers = _Chunk(None, [], {}, {}), list[str](), list[int]()
        lines = (each + "\n" for each in text.split("\n")[:-1])
        for first in lines:
            if self._is_plain(first):
                clean.append(first)
                numbers.append(line)
                line += 1
                continue
            row = self._layout.dialect.row(line, first, chain(lines, more))
            line = row.last_line + 1
            if not any(row.cells) or self._is_comment(row):
                continue
            try:
                clean.append(self._joined(self._cells(row)))
            except BadRecordError as error:
                clean.append(self._joined([""] * self._width))
                chunk.broken[len(numbers)] = error.detached()
                chunk.texts[len(numbers)] = row.text.rstrip("\n")
            numbers.append(row.line)
        return chunk._replace(table=self._parse("".join(clean)), lines=numbers), line

    def _joined(self, cells: list[str]) -> str:
        text = self._delimiter.join(cells)
        if '"' in text or "\n" in text or text.count(self._delimiter) >= self._width:
            text = '"' + f'"{self._delimiter}"'.join([c.replace('"', '""') for c in cells]) + '"'
        return text + "\n"

    def _is_plain(self, line: str) -> bool:
        """A quick test that spares most lines from being split twice."""
        return (
            line.count(self._delimiter) == self._width - 1
            and self._delimiter != " "
            and line[0].isalnum()
            and '"' not in line
            and len(line) <= MAX_RECORD_BYTES
        )

    def _is_comment(self, row: Row) -> bool:
        """A row may start with #, as with an order's number or a spreadsheet's #N/A."""
        if not row.text.startswith("#"):
            return False
        rest = row.cells[0][1:].strip()
        if self._layout.starts_with_number and (not rest or looks_numeric(rest)):
            return True
        return len(row.cells) != self._width or not any(map(is_data, row.cells))

    def _cells(self, row: Row) -> list[str]:
        if len(row.text) > MAX_RECORD_BYTES:
            raise BadRecordError("too_large", f"the row is over {MAX_RECORD_BYTES} bytes long")
        for cell in row.cells if row.last_line > row.line else []:
            self._check_quote_is_closed(cell, row.line)
        cells = row.cells
        if self._delimiter == " " and not self._layout.dialect.gaps and len(cells) < self._width:
            single = row.text.rstrip("\n").split(" ", self._width)  # Two spaces enclose a gap.
            cells = single if len(single) == self._width and '"' not in row.text else cells
        if not self._layout.fewest_cells <= len(cells) <= self._width:
            raise BadRecordError("malformed", f"{self._width} cells expected, {len(cells)} found")
        return cells + [""] * (self._width - len(cells))

    def _check_quote_is_closed(self, cell: str, line: int) -> None:
        """An open quote takes in the rows below it, which would otherwise vanish unreported."""
        if cell.count(self._delimiter) < self._width - 1:
            return
        below = [row.cells for row in self._layout.dialect.rows(cell.strip().split("\n", 4)[1:4])]
        if below and all(len(c) == self._width > 1 and any(map(looks_numeric, c)) for c in below):
            raise InputError(f"line {line}: a quote is not closed, and takes in the rows below")

    def _parse(self, text: str) -> Any:
        schema = pa.schema([(name, pa.string()) for name in self._layout.names])
        if not text:
            return schema.empty_table()
        # Arrow's threads abort the process if they release a Python object while it exits, so
        # they get memory of their own, and no callback.
        copy = pa.BufferOutputStream()
        size = copy.write(text.encode())
        return pyarrow.csv.read_csv(
            copy.getvalue(),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=size, column_names=schema.names),
            pyarrow.csv.ParseOptions(
                delimiter=self._delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=schema, null_values=[""], strings_can_be_null=True
            ),
        ).combine_chunks()

    def _row_of_totals(self, chunk: _Chunk) -> int | None:
        """The last row, if it is called a total and holds the sum of a column above it."""
        row = next((at for at in reversed(range(len(chunk.lines))) if at not in chunk.broken), None)
        if row is None or not _TOTAL.search(label := chunk.table.column(0)[row].as_py() or ""):
            return None
        if chunk.table.column(0).to_pylist().count(label) > 1:
            return None
        last = self._sums_of(chunk.table.slice(row, 1))
        # Cells are often shown with fewer digits than were summed.
        is_sum = np.isclose(self._sums - last, last, rtol=1e-3, atol=0) & (last != 0)
        return row if is_sum.any() else None

    @cached_property
    def _sums(self) -> Any:
        return sum(self._sums_of(chunk.table) for chunk, _ in self._chunks())

    def _sums_of(self, table: Any) -> Any:
        columns = [read_numbers(column, self._layout.decimal) for column in table.columns]
        return np.array([column[np.abs(column) < 1e100].sum() for column in columns])


def _rest_of_row(text: str, lines: Iterator[str]) -> str:
    """What probably completes the last row. A stray quote can mislead this, which does no harm."""
    rest = "" if text.endswith("\n") else next(lines, "\n")
    if '"' in text and (text.count('"') + rest.count('"')) % 2:
        for line in lines:
            rest += line
            if line.count('"') % 2 or len(rest) > len(text) // 16:
                break
    return rest


def _has_line_break(column: Any) -> bool:
    data = column.chunk(0).buffers()[2]
    return data is not None and b"\n" in data.to_pybytes()


def _filled_rows(table: Any) -> NDArray[np.bool_]:
    filled = np.zeros(table.num_rows, bool)
    for column in table.columns:
        filled |= np.asarray(column.is_valid())
        if filled.all():
            break
    return filled
