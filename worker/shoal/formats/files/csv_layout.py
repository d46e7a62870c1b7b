"""How a CSV file is laid out, judged by its first rows: delimiter, header and decimal mark."""

import csv
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.errors import InputError
from shoal.formats.files.block import FileOptions
from shoal.formats.files.csv_header import Row, column_names, find_header, is_data
from shoal.formats.files.csv_numbers import decimal_mark
from shoal.formats.records import MAX_RECORD_BYTES

NOT_UTF8 = "is not UTF-8 text; save it as UTF-8, or name its encoding, as in --encoding cp1252"

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_MOST_COLUMNS = MAX_DIMENSIONS + 1000  # room for columns that are left out
_HEAD_LINES = 200
_FEWEST_HEAD_LINES = 12
_HEAD_CHARACTERS = 1 << 17


class Layout(NamedTuple):
    """The data starts after `skipped_lines`. `note` tells the user what was assumed."""

    delimiter: str
    decimal: str
    names: list[str]
    skipped_lines: int
    longest_line: int
    note: str


def read_layout(path: Path, options: FileOptions) -> Layout:
    lines = _head(path)
    if lines and lines[0].startswith("sep="):  # a hint for Excel
        lines[0] = "\n"
    delimiter, rows = _split_best(lines)
    if not rows:
        raise InputError("is empty")
    width = _usual_width(rows)
    if width > _MOST_COLUMNS:
        raise InputError(f"has {width} columns; a vector has at most {MAX_DIMENSIONS} numbers")
    if delimiter == " " and any("" in row.cells[:-1] for row in rows[len(rows) // 2 :]):
        raise InputError("has columns lined up with spaces; `awk '{$1=$1};1'` leaves one each")
    if delimiter == "," and width == 2 and _may_be_one_column(rows, options):
        delimiter, rows, width = ";", _split(lines, ";"), 1

    header, first = find_header(rows, width, options.header)
    start = rows[min(first, len(rows) - 1)]
    cells = ((row.line, cell) for row in rows[first:] for cell in row.cells)
    decimal = options.decimal or decimal_mark(cells, delimiter)

    notes = [f"split at {_DELIMITERS[delimiter]}"] if width > 1 else []
    notes += ["decimal commas"] if decimal == "," else []
    notes += [f"header on line {header.line}" if header else f"no header, from line {start.line}"]
    skipped = header.last_line if header else start.line - 1
    names = column_names(header, width)
    return Layout(delimiter, decimal, names, skipped, max(map(len, lines)), ", ".join(notes))


def _head(path: Path) -> list[str]:
    lines: list[str] = []
    size = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for line in islice(iter(lambda: file.readline(MAX_RECORD_BYTES), ""), _HEAD_LINES):
                lines.append(line)
                size += len(line)
                if len(line) >= MAX_RECORD_BYTES:
                    raise InputError(f"line {len(lines)} is over {MAX_RECORD_BYTES} bytes long")
                if size > _HEAD_CHARACTERS and len(lines) >= _FEWEST_HEAD_LINES:
                    break
    except UnicodeDecodeError:
        raise InputError(NOT_UTF8) from None
    return lines


def _split(lines: list[str], delimiter: str) -> list[Row]:
    """The rows that are not blank."""
    csv.field_size_limit(_FEWEST_HEAD_LINES * MAX_RECORD_BYTES)
    reader, rows, line = csv.reader(lines, delimiter=delimiter), [], 1
    for cells in reader:
        if any(map(str.strip, cells)):
            rows.append(Row(line, reader.line_num, [cell.strip() for cell in cells]))
        line = reader.line_num + 1
    return rows


def _split_best(lines: list[str]) -> tuple[str, list[Row]]:
    """The delimiter that gives the most numbers. Text has spaces too, so they come last."""
    splits = {mark: _split(lines, mark) for mark in _DELIMITERS if any(mark in x for x in lines)}
    wide = [mark for mark, rows in splits.items() if _usual_width(rows) > 1]
    if not wide:
        return ",", _split(lines, ",")
    best = max(
        [mark for mark in wide if mark != " "] or wide,
        key=lambda mark: sum(is_data(cell) for row in splits[mark] for cell in row.cells),
    )
    return best, splits[best]


def _usual_width(rows: list[Row]) -> int:
    """On a tie the later rows win, since titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return max(widths, key=widths.__getitem__, default=0)


def _may_be_one_column(rows: list[Row], options: FileOptions) -> bool:
    """Under a single name, 1,5 is either one number or two."""
    pairs = [row for row in rows if len(row.cells) == 2]
    is_digits = all(a.lstrip("-").isdecimal() and b.isdecimal() for _, _, (a, b) in pairs)
    if is_digits and options.decimal is None and len(rows[0].cells) == 1:
        raise InputError(
            f"line {pairs[0].line}: {','.join(pairs[0].cells)} may be one number or two; "
            "pass --decimal , or --decimal ."
        )
    return is_digits and options.decimal == ","
