"""Which of a table's first rows hold its names, and where its data starts."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from shoal.errors import InputError
from shoal.formats.files.csv.dialect import Dialect, Row
from shoal.formats.files.csv.numbers import MISSING, is_data

_COMMENT_MARK = re.compile(r"#+|(%+|//)(?=\s)")
_LABEL = re.compile(r"^\s*(fields\b:?|\w+:)\s", re.IGNORECASE)  # Zeek writes "#fields".
_DATE_OR_TIME = re.compile(r"\d[-/:]\d")
_NAME = re.compile(r"[^\W\d]")
# Lines of units and types may follow the names. A comment further up is more likely to be prose.
_MOST_HEADER_LINES = 5


class Header(NamedTuple):
    """`names` is None if there are none. The data starts after line `last_line`."""

    names: Row | None
    last_line: int


def find_header(rows: list[Row], width: int, delimiter: str, is_there: bool | None) -> Header:
    if is_there is False:
        return Header(None, rows[0].line - 1)
    first, numeric = _first_data_row(rows, width)
    above, data = rows[:first], rows[first:]
    plain = [row for row in above if not _COMMENT_MARK.match(row.text)]
    comments = [row for row in above[-_MOST_HEADER_LINES:] if row not in plain]
    if delimiter == " ":
        plain = [
            row
            if len(row.cells) == width and all(row.cells[1:])
            else _split_again(row, [row.text], width, delimiter) or row
            for row in plain
        ]
    uncommented = [_uncommented(row, width, delimiter) for row in comments]
    names = _best_names(plain, width, data) or _best_names(
        [*filter(None, uncommented)], width, data
    )
    if names is None and data and (is_there or _counts_columns(data)):
        return Header(data[0], data[0].last_line)
    if names is None:
        if data and plain and plain[-1].last_line + 1 == data[0].line:
            _check_is_title(plain[-1], width)
        return Header(None, (data or rows)[0].line - 1)
    below = [row for row in above if row.line > names.line]
    if len(below) < _MOST_HEADER_LINES:
        below = [row for row in below if _belongs_to_data(row, width, numeric)]
    data = below or data
    return Header(names, data[0].line - 1 if data else names.last_line)


def named_width(rows: list[Row], width: int) -> int:
    """More than `width` if the header names last columns that most rows leave off."""
    for above, row in pairwise(rows):
        if len(row.cells) >= width and any(map(is_data, row.cells)):
            is_header = all(map(_NAME.match, above.cells)) and not _COMMENT_MARK.match(above.text)
            if is_header and len(above.cells) > width > 1:
                return len(above.cells)
            if len(row.cells) == width:
                break
    return width


def column_names(header: Row | None, width: int) -> list[str]:
    if header is None:
        return [f"column_{number}" for number in range(1, width + 1)]
    names: dict[str, None] = {}
    for number, cell in enumerate((header.cells + [""] * width)[:width], 1):
        name = cell or ("index" if number == 1 else f"column_{number}")
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def _first_data_row(rows: list[Row], width: int) -> tuple[int, list[int]]:
    """The index of the first row with readings, and the columns that usually hold numbers."""
    full = {
        index: tuple(at for at, cell in enumerate(row.cells) if is_data(cell))
        for index, row in enumerate(rows)
        if len(row.cells) == width
    }
    body = [columns for columns in list(full.values())[len(full) // 2 :] if columns]
    if not body:
        return min(full, default=0) + 1, []
    counts = Counter(at for columns in body for at in columns)
    numeric = [at for at, count in counts.items() if 2 * count >= len(body)]
    # Details of the export may hold numbers too, but seldom in just the columns that the data does.
    typical = next((index for index in full if full[index] in body), 0)
    # A header that comes again, as in files that were joined, counts where it first stood.
    named = {
        rows[i].text: i for i in reversed(full) if i < typical and _names_each(rows[i], numeric)
    }
    for index in range(max(named.values(), default=0), len(rows)):
        cells = rows[index].cells
        if index in full:
            filled = [cells[at] for at in numeric if cells[at].lower() not in MISSING]
            if filled and 2 * sum(map(is_data, filled)) >= len(filled):
                return index, numeric
        elif len(cells) > 1 and all(map(is_data, cells)):
            return index, numeric
    return len(rows), numeric


def _names_each(row: Row, columns: list[int]) -> bool:
    cells = {row.cells[at].lower() for at in columns}.difference(MISSING)
    return len(cells) == len(columns) > 1 and all(map(_NAME.match, cells))


def _belongs_to_data(row: Row, width: int, numeric: list[int]) -> bool:
    """Whether a row between the names and the first full row is data, and not a line of units."""
    if _COMMENT_MARK.match(row.text):
        return False
    if len(row.cells) != width:
        return any(map(is_data, row.cells))
    readings = [row.cells[at].lower() for at in numeric if at or len(numeric) == 1]
    has_data = any(map(is_data, readings)) or any(map(_DATE_OR_TIME.search, row.cells))
    return has_data or set(readings) <= set(MISSING[1:])


def _uncommented(row: Row, width: int, delimiter: str) -> Row | None:
    text = _COMMENT_MARK.sub("", row.text, count=1)
    return _split_again(row, [text, _LABEL.sub("", text)], width, delimiter)


def _split_again(row: Row, texts: list[str], width: int, delimiter: str) -> Row | None:
    """Names need not be separated as the numbers are, and may have single spaces inside them."""
    for text in texts:
        as_data = Dialect(delimiter).row(row.line, text).cells
        for cells in (as_data, re.split(r"\s\s+|\t", text.strip()), re.findall(r"[^\s,;]+", text)):
            if len(cells) == width:
                return row._replace(cells=[cell.rstrip(",;") for cell in cells])
    return None


def _best_names(rows: list[Row], width: int, data: list[Row]) -> Row | None:
    """The row with the most distinct names in the last paragraph. On a tie, units come second."""
    fitting = [row._replace(cells=_aligned(row.cells, width, data)) for row in rows]
    fitting = [
        row
        for row in fitting
        if len(row.cells) == width and 2 * sum(c.lower() not in MISSING for c in row.cells) >= width
    ]
    starts = [at + 1 for at, (a, b) in enumerate(pairwise(fitting)) if b.line > a.last_line + 1]
    paragraph = fitting[starts[-1] if starts else 0 :]
    if width == 1:
        return paragraph[-1] if paragraph else None
    return max(paragraph, key=_distinct_names, default=None)


def _distinct_names(row: Row) -> int:
    return len({*filter(_NAME.match, row.cells)}) + (not row.cells[0])


def _aligned(cells: list[str], width: int, data: list[Row]) -> list[str]:
    """A header may be one cell off, because of a trailing delimiter or unnamed row names."""
    if len(cells) == width + 1 and not cells[-1]:
        return cells[:-1]
    if len(cells) == width - 1 and len(cells) > 1 and data:
        if not any(row.cells[-1] for row in data):
            return [*cells, ""]
        firsts = [row.cells[0] for row in data[:3]]
        if firsts in (["0", "1", "2"], ["1", "2", "3"]) or not any(map(is_data, firsts)):
            return ["", *cells]
    return cells


def _check_is_title(row: Row, width: int) -> None:
    """Names that do not match the cells below are a sign that those are being split wrongly."""
    if len(row.cells) not in (1, width) and all(row.cells):
        raise InputError(
            f"line {row.line} has {len(row.cells)} names, but most rows have {width} cells; "
            "if that line is no header, pass --no-header"
        )


def _counts_columns(rows: list[Row]) -> bool:
    """Whether the first row names its columns by number: 0,1,2 from pandas, or a run of years."""
    places = [at for at, cell in enumerate(rows[0].cells) if is_data(cell)]
    if len(places) < 2 or not all(rows[0].cells[at].isdecimal() for at in places):
        return False
    numbers = [float(rows[0].cells[at]) for at in places]
    below = [cell for row in rows[1:] for cell in row.cells[places[0] :] if is_data(cell)]
    has_fractions = any("." in cell or "," in cell for cell in below)
    if numbers == list(range(len(numbers))):
        return has_fractions or len(numbers) > 3
    steps = {b - a for a, b in pairwise(numbers)}
    return has_fractions and len(numbers) > 3 and len(steps) == 1 and min(steps) > 0
