"""How a table is laid out, judged by its first rows: dialect, header and decimal mark."""

from collections.abc import Iterator
from typing import NamedTuple

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.errors import InputError
from shoal.formats.files.block import FileOptions
from shoal.formats.files.csv.dialect import (
    DELIMITERS,
    MOST_COLUMNS,
    Dialect,
    Row,
    best_dialect,
    usual_width,
)
from shoal.formats.files.csv.header import column_names, find_header, named_width
from shoal.formats.files.csv.numbers import decimal_mark, is_data
from shoal.formats.records import MAX_RECORD_BYTES

_HEAD_LINES, _HEAD_CHARACTERS = 300, 1 << 17
_FEWEST_HEAD_LINES = 12  # Long lines may pass the size above, up to the size of one record.
_LONGEST_JUDGED_LINE = 32 * MOST_COLUMNS  # A longer line can only be long because of a text.


class Layout(NamedTuple):
    """The data starts after `skipped_lines`, and a row may end after `fewest_cells`.

    `note` tells the user what was assumed.
    """

    dialect: Dialect
    decimal: str
    names: list[str]
    fewest_cells: int
    skipped_lines: int
    starts_with_number: bool
    note: str


def read_layout(lines: Iterator[str], options: FileOptions) -> Layout:
    head = _head(lines)
    if head and head[0].startswith("sep="):  # This is a hint for Excel.
        head[0] = "\n"
    dialect = best_dialect(list(map(_shortened, head)))
    rows = [row for row in dialect.rows(head, lines) if row.cells]
    if not rows:
        raise InputError("is empty")
    width = usual_width(rows)
    if width > MOST_COLUMNS:
        raise InputError(f"has too many columns; a vector has at most {MAX_DIMENSIONS} numbers")
    if dialect.delimiter == "," and width == 2 and _is_one_column(rows, options):
        dialect, width = Dialect(";"), 1
        rows = [row for row in dialect.rows(head) if row.cells]

    fewest = width
    if dialect.delimiter != " " and options.header is not False:
        width = named_width(rows, width)
    for row in rows:
        if len(row.cells) >= fewest:
            row.cells.extend([""] * (width - len(row.cells)))

    names, skipped = find_header(rows, width, dialect.delimiter, options.header)
    data = [row for row in rows if row.line > skipped]
    cells = ((row.line, cell) for row in data for cell in row.cells)
    decimal = options.decimal or decimal_mark(cells, dialect.delimiter)
    starts_with_number = 2 * sum(is_data(row.cells[0]) for row in data) > len(data)

    notes = [f"split at {DELIMITERS[dialect.delimiter]}"] if width > 1 else []
    notes += ["decimal commas"] if decimal == "," else []
    notes += [f"header on line {names.line}" if names else "no header"]
    notes += (
        [f"rows from line {skipped + 1}"] if skipped > (names.last_line if names else 0) else []
    )
    return Layout(
        dialect,
        decimal,
        column_names(names, width),
        fewest,
        skipped,
        starts_with_number,
        ", ".join(notes),
    )


def _head(lines: Iterator[str]) -> list[str]:
    """The first lines. A long comment above the table does not count towards them."""
    head: list[str] = []
    count = size = 0
    for line in lines:
        head.append(line)
        if len(line) > MAX_RECORD_BYTES:
            raise InputError(f"line {len(head)} is over {MAX_RECORD_BYTES} bytes long")
        count += bool(count) or not line.startswith("#")
        size += len(line)
        most = _HEAD_CHARACTERS if count >= _FEWEST_HEAD_LINES else MAX_RECORD_BYTES
        if count == _HEAD_LINES or size > most or len(head) > 20 * _HEAD_LINES:
            break
    return head


def _shortened(line: str) -> str:
    half = _LONGEST_JUDGED_LINE // 2
    return line[:half] + line[-half:] if len(line) > 2 * half else line


def _is_one_column(rows: list[Row], options: FileOptions) -> bool:
    """Under a single name, 1,5 is either one number or two."""
    pairs = [row for row in rows if len(row.cells) == 2]
    is_digits = all(a.lstrip("-").isdecimal() and b.isdecimal() for _, _, (a, b) in pairs)
    is_named = len(rows[0].cells) == 1 and not rows[0].text.startswith("#")
    if is_digits and options.decimal is None and is_named:
        raise InputError(
            f"line {pairs[0].line}: {','.join(pairs[0].cells)} may be one number or two; "
            "pass --decimal , or --decimal ."
        )
    return is_digits and options.decimal == ","
