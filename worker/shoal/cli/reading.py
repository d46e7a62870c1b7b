"""What `replay` and `produce` share: options for a file, a progress bar, and word of bad rows."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

from shoal.errors import InputError

if TYPE_CHECKING:
    from shoal.formats.batch import Batch
    from shoal.formats.files import Block, VectorFile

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


class Reading:
    """Talks on standard error, so that standard output holds only results."""

    def __init__(self, file: "VectorFile") -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.bad_rows = 0
        self._file = file
        self.say("; ".join(filter(None, [file.note, str(file.inference)])))

    def say(self, *lines: str) -> None:
        from shoal.view.text import printable

        print("\n".join(map(printable, lines)), file=sys.stderr)

    def batches(self, verb: str, report: bool = True) -> Iterator[tuple["Block", "Batch"]]:
        """A batch's rejects are reported after the caller, who may add some, is done with it."""
        from rich.progress import Progress

        good_rows = 0
        hidden = not self.console.is_terminal
        with Progress(console=self.console, transient=True, disable=hidden) as progress:
            task = progress.add_task(verb, total=1)
            for block, batch, done in self._file.batches():
                yield block, batch
                good_rows += len(block) - len(batch.rejects)
                bad = [f"{block.place(at)}: {e.detail}" for at, e in sorted(batch.rejects.items())]
                if not good_rows and len(bad) > 1:
                    raise InputError(f"none of the first {len(bad):,} rows can be used; {bad[0]}")
                if bad and report:
                    self.bad_rows += len(bad)
                    self.say(*(f"skipped {problem}" for problem in bad))
                progress.update(task, completed=done)
        if not good_rows:
            raise InputError("no row can be used")

    def sum_up(self) -> None:
        if self.bad_rows:
            rows = "row was" if self.bad_rows == 1 else "rows were"
            self.say(f"{self.bad_rows:,} bad {rows} skipped, as listed above")
