"""`shoal replay`'s passes over a file: one to learn it, and one to label it for what needs that."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shoal.cli.file_report import FileReport
from shoal.cli.reading import Reading
from shoal.clustering.results import NOISE
from shoal.config import Settings
from shoal.errors import InputError
from shoal.formats.assignment_files import AssignmentWriter
from shoal.formats.files import Block
from shoal.formats.files.block import Rows
from shoal.formats.files.evident_time import TimedFile
from shoal.formats.inference.result import with_reasons
from shoal.formats.messages import Event, Snapshot
from shoal.formats.shape import listed
from shoal.pipeline.examples import MOST_KEPT_IN_ASSIGNMENT, shortened
from shoal.pipeline.outputs import Outputs
from shoal.pipeline.replay import Labelled, Replay, require_time, settings_for_file
from shoal.view.groups import GroupList, GroupRow, strangest
from shoal.view.report import MOST_GROUPS, Note
from shoal.view.table import cluster_table, group_table
from shoal.view.text import counted, printable

_MOST_TABLE_ROWS, _MOST_TABLE_GROUPS = 50, 20
_LONGEST_NOTE = 2000
_OPENING = 0.1  # of a file


class FileRun:
    """Call `learn`, `finish` and `sum_up` in turn. The `listeners` get every row's label."""

    def __init__(
        self, rows: Rows, settings: Settings, title: str, truth: str | None, *, as_stream: bool
    ) -> None:
        self.listeners: list[Callable[[Block, Labelled], None]] = []
        settings = settings_for_file(settings, title, as_stream=as_stream)
        self._file = file = TimedFile(rows, settings.input, truth)
        if complaint := file.inference.complaint:
            raise InputError(complaint)
        for key in "text", "group_by":
            if (path := getattr(settings.input, key)) and not file.has_value(path):
                names = [*(file.shape.fields or [file.shape.vector]), *file.inference.left_out]
                if path in names:
                    raise InputError(f"input.{key}: {path!r} is empty in the first rows")
                has = listed(names)
                raise InputError(f"input.{key}: no {path!r} in the first rows, which have {has}")
        if not file.time:
            require_time(settings)
        # If the truth is an item of the vector's array, the model must ignore it too.
        clustering = settings.clustering.model_copy(update={"features": file.settings.features})
        self._settings = settings.model_copy(update={"clustering": clustering})
        self._rows, self._title, self._as_stream = rows, title, as_stream
        self._novel_at: dict[int, int] = {}  # by id, the offset at which it appeared
        self._untimed = self._expired = 0
        self.reading = Reading(file)
        self.reading.say(*filter(None, [self._file.time_note]))

    def write_assignments(self, file: BinaryIO) -> None:
        """Have each row's label written, as soon as it is known."""
        keep, is_grouped = self._settings.input.kept, bool(self._settings.input.group_by)
        writer = AssignmentWriter(file, ["group", *keep] if is_grouped else keep)

        def write(block: Block, labelled: Labelled) -> None:
            if not writer.is_table:
                writer.write_messages(labelled.messages())
                return
            batch, clusters = labelled.batch, np.ma.masked_equal(labelled.clusters, NOISE)
            numbers = (
                block[0].offset() + batch.sources,
                clusters,
                labelled.distances,
                labelled.scores,
            )
            sources = batch.sources.tolist() if keep else []
            kept = [shortened(batch.kept(at), MOST_KEPT_IN_ASSIGNMENT).values() for at in sources]
            groups = [] if batch.groups is None else [batch.groups]
            writer.write_columns([c.tolist() for c in numbers], [*groups, *zip(*kept, strict=True)])

        self.listeners.append(write)

    def learn(self, snapshots: BinaryIO | None, every: int) -> None:
        """With a file for `snapshots`, one is written after `every` so many rows, and the last."""
        label = self._as_stream and bool(self.listeners)
        self._run = Replay(
            self._settings, self._file.shape, every if snapshots else None, label=label
        )
        for block, batch in self.reading.batches("learning"):
            outputs = Outputs()
            for snapshot in self._run.learn(batch, block, len(block), outputs):
                _write(snapshot, snapshots)
            self._note_novel(outputs.events)
            self._expired += len(outputs.expired_groups)
            if batch.times is not None:
                self._untimed += int(np.isnan(batch.times).sum())
            if label and len(batch.sources):
                self._tell(block, self._run.as_assigned(batch, block, outputs))
        if not self._as_stream:
            self._note_novel(self._run.settle())
        for snapshot in self._run.snapshots() if snapshots else ():
            _write(snapshot, snapshots)

    def finish(self, report_path: Path | None) -> None:
        """Label a whole file by the final model, and write the report."""
        groups = self._strangest(self._run.snapshots(), MOST_GROUPS) if report_path else None
        shown = self._run.snapshots([row.group for row in groups.rows] if groups else None)
        report = FileReport(shown, self._novel()) if report_path else None
        if not self._as_stream:
            self.listeners += [report.add] if report else []
            for block, batch in (
                self.reading.batches("labelling", report=False) if self.listeners else ()
            ):
                if len(batch.sources):
                    self._tell(block, self._run.label(batch, block))
        elif report:
            # The report needs the final snapshot first. A second run repeats the first exactly.
            again = Replay(self._settings, self._file.shape, label=True)
            for block, batch in self.reading.batches("labelling", report=False):
                list(again.learn(batch, block, len(block), outputs := Outputs()))
                then = again.as_assigned(batch, block, outputs)
                if (was_noise := then.clusters == NOISE).any():  # as a cluster's first rows are
                    then.clusters[was_noise] = self._run.label(
                        batch.select(was_noise), block
                    ).clusters
                report.add(block, then, outputs.events)
        if report and report_path:
            report.find_lines(block for block, _ in self._rows.blocks())
            report.write(report_path, self._title, self._notes(), groups)

    def sum_up(self, out: BinaryIO) -> None:
        """Write the last snapshots, and say what was found."""
        written = (_write(snapshot, out) for snapshot in self._run.snapshots())
        if groups := self._strangest(written, _MOST_TABLE_GROUPS):
            table = group_table(groups, most=_MOST_TABLE_GROUPS)
        else:
            (last,) = written
            table = cluster_table(last, most=_MOST_TABLE_ROWS, novel=self._novel())
        self.reading.console.print(table)
        self.reading.say(
            *self._run.features(), *filter(None, [self._run.advice()]), *self._losses()
        )
        self.reading.sum_up()

    def _strangest(self, snapshots: Iterable[Snapshot], most: int) -> GroupList | None:
        """Without groups it is None, and the snapshots are left unread."""
        if not self._settings.input.group_by:
            return None
        rows = [*map(GroupRow.of, snapshots)]
        return GroupList(strangest(rows, most), len(rows), len(rows))

    def _note_novel(self, events: list[Event]) -> None:
        self._novel_at |= {event.id: event.offset or 0 for event in events if event.novel}

    def _novel(self) -> set[int]:
        """To the reader of a whole file, what appears near its top has been there all along."""
        opening = 0 if self._settings.input.group_by else _OPENING * self._run.next_offset
        return {id_ for id_, offset in self._novel_at.items() if offset >= opening}

    def _tell(self, block: Block, labelled: Labelled) -> None:
        for listener in self.listeners:
            listener(block, labelled)

    def _losses(self) -> list[str]:
        counts = {
            "rows without a readable time": self._untimed,
            "groups given up, by groups.idle or groups.max": self._expired,
        }
        return [f"{what}: {count:,}" for what, count in counts.items() if count]

    def _notes(self) -> list[Note]:
        inference, bad = self._file.inference, self.reading.bad_rows
        skipped = f"{counted(bad, 'row')} of the file could not be used."
        left_out = [with_reasons({path: why}) for path, why in inference.left_out.items()]
        notes = [
            _note(bad and skipped, self.reading.bad_places(), warning=True),
            _note(self._run.advice(), warning=True),
            _note(self._file.note),
            _note(f"using {inference.shape}", self._run.features()),
            _note(left_out and "columns left out", left_out),
            *map(
                _note,
                [self._file.time_note, *self._losses(), *inference.notes, *self.reading.remarks()],
            ),
        ]
        return [note for note in notes if note]


def _write(snapshot: Snapshot, file: BinaryIO | None) -> Snapshot:
    if file:
        file.write(snapshot.to_json() + b"\n")
        file.flush()  # The table on a terminal comes after it.
    return snapshot


def _note(text: object, items: list[str] | None = None, *, warning: bool = False) -> Note | None:
    if not text:
        return None
    sentence = printable(str(text), _LONGEST_NOTE)
    if not sentence.startswith("input."):
        sentence = sentence[0].upper() + sentence[1:]
    return Note(sentence, [printable(item, _LONGEST_NOTE) for item in items or []], warning)
