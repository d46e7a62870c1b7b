"""Numbers as spreadsheets write them: with decimal commas, thousands separators and padding."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shoal.errors import InputError

MISSING = ("", "-", "--", ".", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")

_SPACES = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_CURRENCIES = "$€£¥"
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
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


def read_numbers(cells: Any, decimal: str) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The numbers, NaN where there is none, and the rows that hold text and not a mere gap."""
    try:
        plain = cells
        if decimal == ",":  # a point would be a thousands separator, so make it fail the cast
            plain = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
        return _floats(plain), np.empty(0, np.intp)
    except pa.ArrowInvalid:
        return _read_dressed_numbers(cells, decimal)


def _read_dressed_numbers(cells: Any, decimal: str) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    numbers = np.full(len(cells), np.nan)
    mark = re.escape(decimal)
    is_plain = matches(cells, rf"^-?\d+({mark}\d+)?$")
    numbers[is_plain] = _floats(pc.replace_substring(cells.filter(is_plain), ",", "."))

    rows = np.flatnonzero(~is_plain)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.take(rows).fill_null("")))
    is_gap = np.asarray(pc.is_in(text, pa.array(MISSING)))
    divisor = np.where(matches(text, "%$"), 100, 1)
    text = pc.replace_substring(text, _MINUS, "-")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as in accounts
    units = f"[{_SPACES}]?[%{_CURRENCIES}]$|^([+-]?)[{_CURRENCIES}][{_SPACES}]?"
    text = pc.replace_substring_regex(text, units, r"\1")
    separator = f"[{_SPACES}{'.' if decimal == ',' else ','}]"
    is_grouped = matches(text, rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+({mark}\d*)?$")
    text = pc.if_else(is_grouped, pc.replace_substring_regex(text, separator, ""), text)
    is_number = matches(text, _PLAIN.replace(r"\.", mark))
    readable = _floats(pc.replace_substring(text.filter(is_number), ",", "."))
    numbers[rows[is_number]] = readable / divisor[is_number]
    return numbers, rows[~is_number & ~is_gap]


def matches(cells: Any, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _floats(cells: Any) -> NDArray[np.float64]:
    return np.asarray(cells.cast(pa.float64()))
