import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from shoal.cli.options import Config, Overrides, settings_from
from shoal.cli.reading import Decimal, Encoding, File, Header, Reading
from shoal.errors import InputError, SettingsError

_MOST_TABLE_ROWS = 50


def _output(help_text: str) -> Any:
    return typer.Option(metavar="OUT", dir_okay=False, help=help_text)


def replay(
    file: File,
    config: Config = None,
    overrides: Overrides = None,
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
    from shoal.cli.truth import TruthReport
    from shoal.formats.assignment_files import AssignmentWriter
    from shoal.formats.files import Block, FileOptions, VectorFile, open_rows
    from shoal.formats.messages import Event, Snapshot
    from shoal.pipeline.replay import Replay, settings_for_file
    from shoal.view.report import write_report
    from shoal.view.store import SnapshotStore
    from shoal.view.table import cluster_table

    title = file.name.encode(errors="replace").decode() if str(file) != "-" else "stdin"
    settings = settings_from(config, overrides)
    needs_labels = assignments is not None or truth is not None
    settings = settings_for_file(settings, title, as_stream, label=needs_labels)
    truth_report = None if truth is None else TruthReport(truth)
    _check_outputs([file, config], assignments=assignments, snapshots=snapshots, report=report)
    with ExitStack() as stack:
        rows = stack.enter_context(open_rows(file, FileOptions(encoding, decimal, header)))
        vectors = VectorFile(rows, settings.input, truth)
        if complaint := vectors.inference.complaint:
            raise InputError(complaint)
        # If the truth is an item of the vector's array, the model must ignore it too.
        clustering = settings.clustering.model_copy(update={"features": vectors.settings.features})
        settings = settings.model_copy(update={"clustering": clustering})
        reading, store = Reading(vectors), SnapshotStore()
        run = Replay(settings, vectors.shape, every if snapshots or report else None)
        snapshot_file = snapshots and stack.enter_context(snapshots.open("wb"))
        labels = assignments and AssignmentWriter(
            stack.enter_context(assignments.open("wb")), settings.input.keep
        )

        def publish(*messages: Snapshot | Event) -> None:
            for message in messages:
                if report:
                    store.add(message)
                if snapshot_file and isinstance(message, Snapshot):
                    snapshot_file.write(message.to_json() + b"\n")

        def assigned(block: Block, messages: list[bytes]) -> None:
            if labels:
                labels.write(messages)
            if truth_report and messages:
                truth_report.add(block, messages)

        for block, batch in reading.batches("learning"):
            messages: list[bytes] = []
            for result in run.learn(batch, block, len(block)):
                if isinstance(result, Snapshot):
                    publish(result)
                    continue
                publish(*result.events)
                messages += [message for _, message in result.assignments]
            assigned(block, messages)
        if not as_stream:
            publish(*run.settle())
            if needs_labels:
                for block, batch in reading.batches("labelling", report=False):
                    assigned(block, run.label(batch, block))
        publish(last := run.snapshot())

    if report:
        write_report(report, store, title)
    most = _MOST_TABLE_ROWS if len(last.clusters) > _MOST_TABLE_ROWS else None
    reading.console.print(cluster_table(last, most=most))
    if features := run.features():
        reading.say(*features)
    if advice := run.advice():
        reading.say(advice)
    reading.sum_up()
    if truth_report:
        reading.say(*truth_report.lines())
    sys.stdout.buffer.write(last.to_json() + b"\n")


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
