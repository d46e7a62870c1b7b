"""How a CSV file is laid out, judged by its first rows: delimiter, header and decimal mark."""

import csv
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from shoal.errors import InputError
from shoal.formats.files.block import FileOptions
from shoal.formats.files.csv_numbers import MISSING, decimal_mark, looks_numeric
from shoal.formats.records import MAX_RECORD_BYTES

NOT_UTF8 = "is not UTF-8 text; save it as UTF-8, or name its encoding, as in --encoding cp1252"

_DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_HEAD_LINES = 200
_FEWEST_HEAD_LINES = 12
_HEAD_CHARACTERS = 1 << 17


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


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
    if delimiter == "," and width == 2 and _may_be_one_column(rows, options):
        delimiter, rows, width = ";", _split(lines, ";"), 1

    first = _first_data_row(rows, width)
    header = _header_among(rows[:first], width)
    has_numbers_as_names = first < len(rows) and (options.header or _is_ruler(rows[first:]))
    if header is None and has_numbers_as_names:
        header, first = rows[first], first + 1
    if options.header is False:
        header = None
    start = rows[0 if options.header is False else min(first, len(rows) - 1)]
    cells = ((row.line, cell) for row in rows[first:] for cell in row.cells)
    decimal = options.decimal or decimal_mark(cells, delimiter)

    notes = [f"split at {_DELIMITERS[delimiter]}"] if width > 1 else []
    notes += ["decimal commas"] if decimal == "," else []
    notes += [f"header on line {header.line}" if header else f"no header, from line {start.line}"]
    skipped = header.last_line if header else start.line - 1
    names = _names(header, width, rows[first:])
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
        key=lambda mark: sum(_is_data(cell) for row in splits[mark] for cell in row.cells),
    )
    return best, splits[best]


def _usual_width(rows: list[Row]) -> int:
    """On a tie the later rows win, since titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows))
    return max(widths, key=widths.__getitem__, default=0)


def _is_data(cell: str) -> bool:
    return looks_numeric(cell) or (cell.startswith("[") and looks_numeric(cell[1:].lstrip()[:2]))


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


def _first_data_row(rows: list[Row], width: int) -> int:
    """The first row with numbers, rather than text, in the columns that usually hold them."""
    full = [row.cells for row in rows if len(row.cells) == width]
    body = full[len(full) // 2 :]
    numeric = [at for at in range(width) if 2 * sum(_is_data(r[at]) for r in body) >= len(body)]
    for index, (_, _, cells) in enumerate(rows):
        if len(cells) == width:
            filled = [cells[at] for at in numeric if cells[at].lower() not in MISSING]
            if filled and 2 * sum(map(_is_data, filled)) >= len(filled):
                return index
        elif len(cells) > 1 and all(map(_is_data, cells)):
            return index
    return len(rows)


def _header_among(rows: list[Row], width: int) -> Row | None:
    """The fullest row in the last paragraph above the data. Whatever is above it is a title."""
    fitting = [row for row in rows if abs(len(row.cells) - width) <= (len(row.cells) > 1)]
    fitting = [row for row in fitting if 2 * sum(map(bool, row.cells)) >= width]
    starts = [at + 1 for at, (a, b) in enumerate(pairwise(fitting)) if b.line > a.last_line + 1]
    paragraph = fitting[starts[-1] if starts else 0 :]
    if width == 1:
        return paragraph[-1] if paragraph else None
    return max(paragraph, key=lambda row: sum(map(bool, row.cells)), default=None)


def _is_ruler(rows: list[Row]) -> bool:
    """Whether the first row names its columns by number: 0,1,2 from pandas, or a run of years."""
    places = [at for at, cell in enumerate(rows[0].cells) if _is_data(cell)]
    if len(places) < 2 or not all(rows[0].cells[at].isdecimal() for at in places):
        return False
    numbers = [float(rows[0].cells[at]) for at in places]
    below = [cell for row in rows[1:] for cell in row.cells[places[0] :] if _is_data(cell)]
    has_fractions = any("." in cell or "," in cell for cell in below)
    if numbers == list(range(len(numbers))):
        return has_fractions or len(numbers) > 3
    steps = {b - a for a, b in pairwise(numbers)}
    return has_fractions and len(numbers) > 3 and len(steps) == 1 and min(steps) > 0


def _names(header: Row | None, width: int, data: list[Row]) -> list[str]:
    if header is None:
        return [f"column_{number}" for number in range(1, width + 1)]
    cells = [header.cells[0].removeprefix("# "), *header.cells[1:]]  # as numpy.savetxt writes it
    if len(cells) > width and cells[0] == "#":
        cells = cells[1:]
    if len(cells) < width and any(row.cells[-1] for row in data):  # R leaves row names unnamed
        cells = ["" if data[0].cells[0] == "1" else "column_1", *cells]
    names: dict[str, None] = {}
    for number, cell in enumerate([*cells, ""][:width], 1):
        name = cell or ("index" if number == 1 else f"column_{number}")
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)
