"""Which of a CSV file's first rows are a title, the header and data."""

from itertools import pairwise
from typing import NamedTuple

from shoal.errors import InputError
from shoal.formats.files.csv_numbers import MISSING, looks_numeric


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


def find_header(rows: list[Row], width: int, is_there: bool | None) -> tuple[Row | None, int]:
    """The header, if any, and the index of the first row of data."""
    if is_there is False:
        return None, 0
    first = _first_data_row(rows, width)
    header = _header_among(rows[:first], width, rows[first:])
    if header is None and first < len(rows) and (is_there or _is_ruler(rows[first:])):
        header, first = rows[first], first + 1
    if header is None and first:
        _check_is_title(rows[first - 1], rows[first:], width)
    return header, first


def is_data(cell: str) -> bool:
    return looks_numeric(cell) or (cell.startswith("[") and looks_numeric(cell[1:].lstrip()[:2]))


def _first_data_row(rows: list[Row], width: int) -> int:
    """The first row with numbers, rather than text, in the columns that usually hold them."""
    full = [row.cells for row in rows if len(row.cells) == width]
    body = full[len(full) // 2 :]
    numeric = [at for at in range(width) if 2 * sum(is_data(r[at]) for r in body) >= len(body)]
    for index, (_, _, cells) in enumerate(rows):
        if len(cells) == width:
            filled = [cells[at] for at in numeric if cells[at].lower() not in MISSING]
            if filled and 2 * sum(map(is_data, filled)) >= len(filled):
                return index
        elif len(cells) > 1 and all(map(is_data, cells)):
            return index
    return len(rows)


def _header_among(rows: list[Row], width: int, data: list[Row]) -> Row | None:
    """The fullest row in the last paragraph above the data. Whatever is above it is a title."""
    fitting = [row._replace(cells=_aligned(row.cells, width, data)) for row in rows]
    fitting = [
        row
        for row in fitting
        if len(row.cells) == width and 2 * sum(c.lower() not in MISSING for c in row.cells) >= width
    ]
    fitting = [row for row in fitting if not row.cells[0].startswith("# ")] or fitting[-1:]
    starts = [at + 1 for at, (a, b) in enumerate(pairwise(fitting)) if b.line > a.last_line + 1]
    paragraph = fitting[starts[-1] if starts else 0 :]
    if width == 1:
        return paragraph[-1] if paragraph else None
    return max(paragraph, key=lambda row: sum(map(bool, row.cells)), default=None)


def _aligned(cells: list[str], width: int, data: list[Row]) -> list[str]:
    """A header may be a cell off: by a leading #, a trailing delimiter or unnamed row names."""
    if len(cells) == width + 1:
        if cells[0] == "#":
            return cells[1:]
        return cells if cells[-1] else cells[:-1]
    if len(cells) == width - 1 and len(cells) > 1 and data:
        if not any(row.cells[-1] for row in data):
            return [*cells, ""]
        firsts = [row.cells[0] for row in data[:3]]
        if firsts == ["1", "2", "3"] or not any(map(is_data, firsts)):  # R's row names
            return ["", *cells]
    return cells


def _check_is_title(above: Row, data: list[Row], width: int) -> None:
    """Names that do not match the cells below are a sign that those are being split wrongly."""
    has_names = len(above.cells) > 1 and all(above.cells) and not above.cells[0].startswith("#")
    if has_names and data and data[0].line == above.last_line + 1 and len(above.cells) != width:
        raise InputError(
            f"line {above.line} has {len(above.cells)} names, but most rows have {width} cells; "
            "if that line is no header, pass --no-header"
        )


def _is_ruler(rows: list[Row]) -> bool:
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


def column_names(header: Row | None, width: int) -> list[str]:
    if header is None:
        return [f"column_{number}" for number in range(1, width + 1)]
    cells = [header.cells[0].removeprefix("# "), *header.cells[1:]]  # as numpy.savetxt writes it
    names: dict[str, None] = {}
    for number, cell in enumerate((cells + [""] * width)[:width], 1):
        name = cell or ("index" if number == 1 else f"column_{number}")
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)
