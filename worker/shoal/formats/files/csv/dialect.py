"""How lines are split into cells, and which way of splitting suits a file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.errors import InputError
from shoal.formats.files.csv.numbers import is_data
from shoal.formats.records import MAX_RECORD_BYTES

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MOST_COLUMNS = MAX_DIMENSIONS + 1000  # This leaves room for columns that are not used.

# Database shells and Markdown draw lines such as ---+--- around the names.
_BLANK_OR_RULE = re.compile(r'[\s,;|"]*+(?:[+:]?[-=]{3}[-=+:\s,;|]*+)?')
_SPACE_IN_TIMESTAMP = re.compile(r"(?<=\d) (?=\d\d:\d\d)")


class Row(NamedTuple):
    """`line` is the number of the row's first line. A quoted cell may span several."""

    line: int
    text: str
    cells: list[str]

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n", 0, -1)


class Dialect(NamedTuple):
    """A delimiter of " " stands for any run of spaces and tabs.

    `gaps` are the positions between columns that are lined up. They show which cell is empty, and
    which spaces are part of a text.
    """

    delimiter: str
    gaps: tuple[int, ...] = ()

    def rows(self, lines: Iterable[str], more: Iterable[str] = (), line: int = 1) -> Iterator[Row]:
        """The rows that start in `lines`. The last may go on in `more`."""
        lines = iter(lines)
        for text in lines:
            row = self.row(line, text, chain(lines, more))
            line = row.last_line + 1
            yield row

    def row(self, line: int, text: str, below: Iterable[str] = ()) -> Row:
        """A blank line has no cells. A quote that is open takes further lines from `below`."""
        if _BLANK_OR_RULE.fullmatch(text):
            return Row(line, text, [])
        if '"' in text:
            return self._quoted_row(line, text, () if text.startswith("# ") else below)
        if self.delimiter == " ":
            return Row(line, text, self._lined_up_cells(text) or text.split(None, MOST_COLUMNS))
        return Row(line, text, [cell.strip() for cell in text.split(self.delimiter, MOST_COLUMNS)])

    def _lined_up_cells(self, text: str) -> list[str]:
        if not self.gaps or any(text[gap : gap + 1].strip() for gap in self.gaps):
            return []
        cells = [text[start:end].strip() for start, end in pairwise((0, *self.gaps, None))]
        return [] if any("  " in cell for cell in cells) else cells

    def _quoted_row(self, line: int, first: str, below: Iterable[str]) -> Row:
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for text in chain([first], below):
                taken.append(text)
                yield text.replace("\t", " ").strip() + "\n" if self.delimiter == " " else text

        csv.field_size_limit(MAX_RECORD_BYTES + 1)
        try:
            cells = next(csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            raise InputError(f"line {line}: a quote is never closed") from None
        return Row(line, "".join(taken), [cell.strip() for cell in cells])


def best_dialect(lines: list[str]) -> Dialect:
    """The dialect that puts the most digits into cells that are numbers."""
    marks = [Dialect(mark) for mark in "\t;|," if any(mark in line for line in lines)]
    joined = [_SPACE_IN_TIMESTAMP.sub("_", line) for line in lines]
    spaces = [Dialect(" ", gaps) for gaps in dict.fromkeys([_gaps(joined), _gaps(lines), ()])]
    fits = {dialect: fit for dialect in marks + spaces if (fit := _fit(dialect, lines))}
    # A mark that splits every line evenly is no accident, but commas may be inside its cells.
    count = sum(not _BLANK_OR_RULE.fullmatch(line) for line in lines)
    even = [each for each in marks if each in fits and fits[each].lines >= count]
    marks = even if even and Dialect(",") not in even else marks
    mark = max((each for each in marks if each in fits), key=fits.__getitem__, default=None)
    space = max((each for each in spaces if each in fits), key=fits.__getitem__, default=None)
    # Text has spaces and numbers too, so spaces must also split the lines at least as evenly.
    if mark and space and fits[space].lines >= fits[mark].lines:
        return space if fits[space].digits > fits[mark].digits else mark
    return mark or space or Dialect(",")


def usual_width(rows: list[Row]) -> int:
    """The later rows count double and win a tie, because titles come first."""
    rows = [row for row in rows if not row.text.startswith("#")] or rows
    widths = Counter(len(row.cells) for row in reversed(rows + rows[len(rows) // 2 :]))
    return max(widths, key=widths.__getitem__, default=0)


class _Fit(NamedTuple):
    """Of the rows of the usual width: the lines of all, and the digits and numbers of the later."""

    digits: int
    lines: int
    numbers: int


def _fit(dialect: Dialect, lines: list[str]) -> _Fit | None:
    rows = [row for row in dialect.rows(lines) if row.cells]
    width = usual_width(rows)
    if width < 2:
        return None
    rows = [row for row in rows if len(row.cells) == width]
    later = [row for row in rows if 2 * row.last_line > len(lines)] or rows
    numbers = [cell for row in later for cell in row.cells if is_data(cell)]
    digits = sum(map("".join(numbers).count, "0123456789"))
    return _Fit(digits, sum(row.last_line - row.line + 1 for row in rows), len(numbers))


def _gaps(lines: list[str]) -> tuple[int, ...]:
    """The middle of each run of positions that is blank in all rows, if the rows are padded."""
    lines = [x.rstrip() for x in lines if not (x.startswith("#") or _BLANK_OR_RULE.fullmatch(x))]
    # A title may come first, and a count of the rows last.
    above, body = lines[: len(lines) // 4 + 1], lines[len(lines) // 4 + 1 : -1]
    if not any("  " in line for line in body) or any("\t" in line for line in body):
        return ()
    filled = np.zeros(max(map(len, lines)), bool)

    def with_line(line: str) -> Any:
        characters = np.frombuffer(line.ljust(len(filled)).encode("utf-32-le"), "<u4")
        return filled | (characters != ord(" "))

    def gaps_in(filled: Any) -> tuple[int, ...]:
        at = np.flatnonzero(filled)
        return tuple(((at[:-1] + at[1:]) // 2)[np.diff(at) > 1].tolist())

    for line in body:
        filled = with_line(line)
    for line in reversed(above):  # A name may be wider than its column's numbers.
        wider, before = with_line(line), filled.cumsum()
        if np.array_equal(before[[*gaps_in(wider)]], before[[*gaps_in(filled)]]):
            filled = wider
    return gaps_in(filled)
