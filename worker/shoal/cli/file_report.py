"""`shoal replay --report`: gathers what the page shows, from the file's rows and their labels."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.results import Example
from shoal.formats.files import Block
from shoal.formats.messages import Event, Snapshot
from shoal.pipeline.replay import Labelled
from shoal.view.findings import Findings
from shoal.view.groups import GroupList
from shoal.view.report import Note, Report, write_report


class FileReport:
    """It takes the final snapshots of the models to show, and then a pass over the file."""

    def __init__(self, snapshots: Iterable[Snapshot], novel: set[int]) -> None:
        self._findings = {snapshot.group: Findings(snapshot) for snapshot in snapshots}
        self._novel = novel
        self._places: dict[int, str] = {}
        self._records: dict[int, Example] = {}
        self._named = self._offsets()

    def add(self, block: Block, labelled: Labelled, events: Iterable[Event] = ()) -> None:
        batch, first = labelled.batch, block[0].offset()
        for event in events:
            if findings := self._findings.get(event.group):
                findings.add_event(event)
        offsets = first + batch.sources
        for group, rows in labelled.rows_by_group(self._findings).items():
            times = None if batch.times is None else batch.times[rows]
            self._findings[group].add_rows(offsets[rows], times, labelled.clusters[rows])
        if batch.groups is None:
            self._findings[None].add_scores(labelled.scores, labelled.outliers)
        else:
            # A group keeps the outliers that it is ranked by. In a large fleet they lack readings.
            found = labelled.examples(np.flatnonzero(np.isin(offsets, self._named)))
            self._records |= {record.offset: record for record in found.values()}

    def find_lines(self, blocks: Iterable[Block]) -> None:
        """Only now is it known which rows are shown."""
        wanted = self._offsets()
        for block in filter(len, blocks):
            first = block[0].offset()
            for offset in wanted[(first <= wanted) & (wanted < first + len(block))].tolist():
                self._places[offset] = block.place(offset - first)

    def write(self, path: Path, title: str, notes: list[Note], groups: GroupList | None) -> None:
        scenes = [
            each.scene(self._places, self._records, self._novel) for each in self._findings.values()
        ]
        write_report(path, Report(scenes, notes, groups), title)

    def _offsets(self) -> NDArray[np.int64]:
        return np.array([at for each in self._findings.values() for at in each.offsets()], np.int64)
