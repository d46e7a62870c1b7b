import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from shoal.cli.options import Config, GroupBy, Overrides, Text, Time, settings_from
from shoal.cli.reading import Decimal, Encoding, File, Header
from shoal.errors import SettingsError


def _output(help_text: str) -> Any:
    return typer.Option(metavar="OUT", dir_okay=False, help=help_text)


def replay(
    file: File,
    config: Config = None,
    overrides: Overrides = None,
    group_by: GroupBy = None,
    text: Text = None,
    time: Time = None,
    as_stream: Annotated[
        bool, typer.Option("--as-stream", help="Learn and forget exactly as the worker would.")
    ] = False,
    assignments: Annotated[
        Path | None, _output("Write each row's cluster: CSV for a .csv name, else JSON Lines.")
    ] = None,
    snapshots: Annotated[Path | None, _output("Write snapshots on the way, as JSON Lines.")] = None,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Rows between snapshots.")] = 1000,
    report: Annotated[Path | None, _output("Write the clusters as one HTML page.")] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Leave this column out, and say how well the result agrees with it.",
        ),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    header: Header = None,
) -> None:
    """Cluster a file without Kafka: a table on stderr, and the last snapshot on stdout."""
    from shoal.cli.file_run import FileRun
    from shoal.cli.truth import TruthReport
    from shoal.formats.files import FileOptions, open_rows

    title = file.name.encode(errors="replace").decode() if str(file) != "-" else "stdin"
    settings = settings_from(config, overrides, group_by=group_by, text=text, time=time)
    truth_report = None if truth is None else TruthReport(truth)
    _check_outputs([file, config], assignments=assignments, snapshots=snapshots, report=report)
    with ExitStack() as stack:
        rows = stack.enter_context(open_rows(file, FileOptions(encoding, decimal, header)))
        run = FileRun(rows, settings, title, truth, as_stream=as_stream)
        if truth_report:
            run.listeners.append(truth_report.add)
        if assignments:
            run.write_assignments(stack.enter_context(assignments.open("wb")))
        run.learn(stack.enter_context(snapshots.open("wb")) if snapshots else None, every)
        run.finish(report)
    run.sum_up(sys.stdout.buffer)
    if truth_report:
        run.reading.say(*truth_report.lines())


def _check_outputs(inputs: list[Path | None], **outputs: Path | None) -> None:
    """This runs before the work, so that none of it is lost and no input is overwritten."""
    taken = [path for path in inputs if path]
    for option, path in outputs.items():
        if path is None:
            continue
        if not path.parent.is_dir():
            raise SettingsError(f"--{option}: there is no folder {path.parent}")
        for other in taken:
            is_link = path.exists() and other.exists() and path.samefile(other)
            if is_link or path.resolve() == other.resolve():
                raise SettingsError(f"--{option}: would overwrite {other}")
        taken.append(path)
