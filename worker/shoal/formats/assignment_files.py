"""Assignments as a file: JSON Lines, or CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import msgspec

from shoal.formats.messages import Assignment

_COLUMNS = ("offset", "cluster", "distance", "outlier_score")


class AssignmentWriter:
    def __init__(self, file: BinaryIO, keep: Sequence[str], *, grouped: bool = False) -> None:
        self._grouped = grouped
        self._file = file
        self._dialect = {"csv": "excel", "tsv": "excel-tab"}.get(str(file.name).lower()[-3:])
        if self._dialect:
            self._write_rows([[*_COLUMNS, *(["group"] if grouped else []), *map(_cell, keep)]])

    def write(self, messages: list[bytes]) -> None:
        lines = b"\n".join([*messages, b""])
        if not self._dialect:
            self._file.write(lines)
            return
        self._write_rows(
            (
                a.offset,
                a.cluster,
                a.distance,
                a.outlier_score,
                *([_cell(a.group)] if self._grouped else []),
                *map(_cell, a.fields.values()),
            )
            for a in msgspec.json.Decoder(Assignment).decode_lines(lines)
        )

    def _write_rows(self, rows: Iterable[Sequence[Any]]) -> None:
        text = io.StringIO()
        csv.writer(text, self._dialect or "excel", lineterminator="\r\n").writerows(rows)
        self._file.write(text.getvalue().encode())


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return msgspec.json.encode(value).decode()
    # A spreadsheet would run such text as a formula.
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
