"""Numbers as spreadsheets write them: with decimal commas, thousands separators and padding."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shoal.errors import InputError

_NOT_FINITE = ("nan", "inf", "-inf", "infinity", "-infinity")
MISSING = (
    "",
    "-",
    "--",
    ".",
    "?",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "null",
    "none",
    r"\n",
    *_NOT_FINITE,
)

_SPACES = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_CURRENCIES = "$€£¥"
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NUMBER_LIKE = re.compile(
    rf"[(+\-{_MINUS}]?[{_CURRENCIES}]? ?[.,]?\d++([.,{_SPACES}]\d{{3}}(?!\d))*+(\.\d*+|,\d++)?"
    rf"([eEdD][+-]?\d+)?[{_SPACES}]?[%{_CURRENCIES}]?[)-]?"
)
_ARRAY_START = re.compile(r"[\[{(]\s*[+-]?\.?\d")
_EITHER_WAY = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")


def looks_numeric(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_data(cell: str) -> bool:
    """Whether the cell is a number or an array of them."""
    return looks_numeric(cell) or (
        cell.endswith(("]", "}", ")")) and bool(_ARRAY_START.match(cell))
    )


def decimal_mark(cells: Iterable[tuple[int, str]], delimiter: str) -> str:
    """From cells and their lines. 0,5 and 1.234,5 settle it; 1,234 could be read either way."""
    votes = {".": 0, ",": 0}
    doubts: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        marks = re.findall(r"[.,]", cell) if looks_numeric(cell) else []
        if marks and _EITHER_WAY.fullmatch(cell):
            doubts.setdefault(marks[0], (line, cell))
        elif marks and marks.count(marks[-1]) == 1:
            votes[marks[-1]] += 1
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Spreadsheets turn to semicolons where the comma is taken as the decimal mark.
    usual, unusual = (",", ".") if delimiter == ";" else (".", ",")
    if unusual in doubts:
        line, cell = doubts[unusual]
        raise InputError(
            f"line {line}: {cell} may have a decimal mark or a thousands separator; "
            "pass --decimal , or --decimal ."
        )
    return usual


def read_numbers(cells: Any, decimal: str) -> NDArray[np.float64]:
    """The numbers, with NaN for each cell that holds none."""
    with suppress(pa.ArrowInvalid):
        # Beside decimal commas a point separates thousands, so it is made to fail the cast.
        plain = cells if decimal == "." else pc.replace_substring(cells, ".", "_")
        return _floats(plain, decimal)
    cells = pc.utf8_trim_whitespace(cells)
    numbers = np.full(len(cells), np.nan)
    is_plain = matches(cells, _PLAIN.replace(r"\.", re.escape(decimal)))
    numbers[is_plain] = _floats(cells.filter(is_plain), decimal)
    rows = np.flatnonzero(~is_plain & np.asarray(cells.is_valid()))
    numbers[rows] = _read_formatted_numbers(cells.take(rows), decimal)
    return numbers


def _read_formatted_numbers(cells: Any, decimal: str) -> NDArray[np.float64]:
    mark = re.escape(decimal)
    is_full_width = matches(cells, "[\uff10-\uff19]")  # East Asian keyboards type such digits.
    if is_full_width.any():
        cells = pc.if_else(is_full_width, pc.utf8_normalize(cells, "NFKC"), cells)
    text = pc.replace_substring(pc.utf8_trim(cells, "\"'"), _MINUS, "-")
    divisor = np.where(matches(text, "%$"), 100, 1)
    for pattern, replacement in [
        (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),  # Accountants write negative numbers like this.
        (f"[{_SPACES}]?[%{_CURRENCIES}]$|^([+-]?)[{_CURRENCIES}][{_SPACES}]?", r"\1"),
        (r"[dD]([+-]\d+)$", r"e\1"),  # Fortran writes exponents like this.
    ]:
        text = pc.replace_substring_regex(text, pattern, replacement)
    separator = f"[{_SPACES}{'.' if decimal == ',' else ','}]"
    is_grouped = matches(text, rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+({mark}\d*)?$")
    text = pc.if_else(is_grouped, pc.replace_substring_regex(text, separator, ""), text)
    is_number = matches(text, _PLAIN.replace(r"\.", mark))
    numbers = np.full(len(cells), np.nan)
    numbers[is_number] = _floats(text.filter(is_number), decimal)
    numbers /= divisor
    return numbers


def is_missing(cells: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))


def matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _floats(cells: Any, decimal: str) -> NDArray[np.float64]:
    cells = cells if decimal == "." else pc.replace_substring(cells, ",", ".")
    return np.asarray(cells.cast(pa.float64()))
