"""Assignments as a file: JSON Lines, or CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import msgspec

_NUMBERS = ("offset", "cluster", "distance", "outlier_score")


class AssignmentWriter:
    """A file that `is_table` takes columns, and any other messages. `texts` name more columns."""

    def __init__(self, file: BinaryIO, texts: Sequence[str]) -> None:
        self._file = file
        self._dialect = {"csv": "excel", "tsv": "excel-tab"}.get(str(file.name).lower()[-3:])
        self.is_table = self._dialect is not None
        if self.is_table:
            self._write_rows([[*_NUMBERS, *map(_cell, texts)]])

    def write_messages(self, messages: list[bytes]) -> None:
        self._file.write(b"\n".join([*messages, b""]))

    def write_columns(self, numbers: Iterable[list[Any]], texts: Iterable[Iterable[Any]]) -> None:
        self._write_rows(zip(*map(_digits, numbers), *(map(_cell, c) for c in texts), strict=True))

    def _write_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, self._dialect or "excel", lineterminator="\r\n").writerows(rows)
        self._file.write(text.getvalue().encode())


def _digits(numbers: list[Any]) -> list[str]:
    """As the messages have them. That is also much faster than `repr`."""
    return msgspec.json.encode(numbers)[1:-1].decode().replace("null", "").split(",")


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return msgspec.json.encode(value).decode()
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
