"""What `replay` and `produce` share: a file's options, a progress bar and reports of bad rows."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

from shoal.errors import InputError

if TYPE_CHECKING:
    from shoal.formats.batch import Batch
    from shoal.formats.files import Block, VectorFile

_LONGEST_LINE = 2000
_MOST_RUNS = 50
_PANEL = "Reading a text file"
File = Annotated[
    Path, typer.Argument(help="CSV, TSV, JSON Lines, Parquet or .npy; - is standard input.")
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="If not UTF-8: utf-16, cp1252, ...", rich_help_panel=_PANEL),
]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option(help="The decimal mark, if the file leaves doubt.", rich_help_panel=_PANEL),
]
Header = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row names the columns, if the file leaves doubt.",
        rich_help_panel=_PANEL,
    ),
]


@dataclass
class _Run:
    """Bad rows that follow each other. `end` is the offset after the last."""

    first: str
    last: str
    count: int
    end: int
    detail: str

    def __str__(self) -> str:
        if self.count == 1:
            return f"{self.first}: {self.detail}"
        return f"{self.first} to {self.last}, {self.count:,} rows; the first: {self.detail}"


class Reading:
    """Reports on standard error, so that standard output holds only results.

    The caller adds to `sent_anyway` the positions of the current block's bad rows that it sent.
    """

    def __init__(self, file: "VectorFile") -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.sent_anyway: set[int] = set()
        self._file = file
        self._bad_rows = self._sent_bad_rows = self._unselected_rows = 0
        self._runs: list[_Run] = []
        self._missing: Counter[str] = Counter()
        self._first_missing: dict[str, str] = {}
        self.say("; ".join(filter(None, [file.note, str(file.inference)])))

    def say(self, *lines: str) -> None:
        from shoal.view.text import printable

        for line in lines:
            print(printable(line, _LONGEST_LINE), file=sys.stderr)

    def batches(self, verb: str, report: bool = True) -> Iterator[tuple["Block", "Batch"]]:
        """A batch's rejects are reported after the caller, who may add some, is done with it."""
        from rich.progress import Progress

        good_rows = unselected_rows = 0
        hidden = not self.console.is_terminal
        with Progress(console=self.console, transient=True, disable=hidden) as progress:
            task = progress.add_task(verb, total=1)
            for block, batch, done in self._file.batches():
                # A mistake in the settings is caught before a block of dead letters is sent.
                _check_some_are_usable(block, batch, good_rows + unselected_rows)
                yield block, batch
                _check_some_are_usable(block, batch, good_rows + unselected_rows)
                good_rows += len(block) - len(batch.rejects) - batch.skipped
                unselected_rows += batch.skipped
                if report:
                    self._report(block, batch)
                progress.update(task, completed=done)
        if not good_rows:
            raise InputError("no row can be used")

    @property
    def bad_rows(self) -> int:
        """How many were skipped."""
        return self._bad_rows

    def bad_places(self) -> list[str]:
        """Where the first skipped rows are, and what is wrong with them."""
        rest = self._bad_rows - sum(run.count for run in self._runs)
        return [*map(str, self._runs), *([f"and {rest:,} more, further down"] if rest else [])]

    def remarks(self) -> list[str]:
        from shoal.formats.shape import listed
        from shoal.view.text import counted

        lines = []
        if self._missing:
            fields = [
                f"{name} {count:,} (first at {self._first_missing[name]})"
                for name, count in self._missing.most_common()
            ]
            lines.append(f"missing readings, which were empty or not numbers: {listed(fields)}")
        if self._unselected_rows:
            lines.append(f"input.where skipped {counted(self._unselected_rows, 'row')}")
        return lines

    def sum_up(self) -> None:
        self.say(*self.remarks())
        for count, fate in [(self._sent_bad_rows, "sent"), (self._bad_rows, "skipped")]:
            if count:
                rows = "row was" if count == 1 else "rows were"
                self.say(f"{count:,} bad {rows} {fate}, as listed above")

    def _report(self, block: "Block", batch: "Batch") -> None:
        import numpy as np

        for position, error in sorted(batch.rejects.items()):
            if position in self.sent_anyway:
                self.say(f"sent {block.place(position)} to become a dead letter: {error.detail}")
            else:
                self.say(f"skipped {block.place(position)}: {error.detail}")
                self._note_bad_row(block, position, error.detail)
        self._sent_bad_rows += len(self.sent_anyway)
        self._bad_rows += len(batch.rejects) - len(self.sent_anyway)
        self._unselected_rows += batch.skipped
        self.sent_anyway.clear()
        if np.ma.is_masked(batch.vectors):
            missing = np.ma.getmaskarray(batch.vectors)
            for column in np.flatnonzero(missing.any(axis=0)).tolist():
                name, first = self._file.shape.fields[column], missing[:, column].argmax()
                self._missing[name] += int(missing[:, column].sum())
                self._first_missing.setdefault(name, block.place(int(batch.sources[first])))

    def _note_bad_row(self, block: "Block", position: int, detail: str) -> None:
        offset, place = block[position].offset(), block.place(position)
        if self._runs and (run := self._runs[-1]).end == offset:
            run.last, run.count, run.end = place, run.count + 1, offset + 1
        elif len(self._runs) < _MOST_RUNS:
            self._runs.append(_Run(place, place, 1, offset + 1, detail))


def _check_some_are_usable(block: "Block", batch: "Batch", earlier_rows: int) -> None:
    if not earlier_rows and len(batch.rejects) == len(block) > 1:
        first = f"{block.place(0)}: {batch.rejects[0].detail}"
        raise InputError(f"none of the first {len(block):,} rows can be used; {first}")
