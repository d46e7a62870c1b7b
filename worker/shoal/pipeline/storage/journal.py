"""Collects what a pipeline learns between two commits, and makes one journal entry of it."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Literal

import numpy as np
from msgspec.structs import replace

from shoal.clustering.results import Change, Example
from shoal.formats.batch import Batch
from shoal.pipeline.labels.texts import TextChanges
from shoal.pipeline.storage.codec import encode_entry
from shoal.pipeline.storage.schema import (
    Announcement,
    Entry,
    Groups,
    Progress,
    Rows,
    encode_examples,
)

# An entry of plain floats is a little larger than its input, and is not worth compressing.
_COMPRESS_ABOVE = 1.1


class Journal:
    """It starts at a stored `progress`, where the examples of `stored_rows` are stored too.

    Past `max_bytes` of vectors a whole state is smaller than an entry, so the pipeline drops its
    journal. Nothing is copied or encoded before `entry`, so a fast stream pays nothing for it.
    """

    def __init__(self, progress: Progress, stored_rows: set[int], max_bytes: int) -> None:
        self.input_bytes = 0
        self._shape, self._sample = progress.shape, progress.sample
        self._sampled = len(progress.sample.records) if progress.sample else 0
        self._stored_rows = stored_rows
        self._free_bytes = max_bytes
        self._batches: list[Batch] = []
        self._changes: list[Change] = []

    def add(self, batch: Batch, changes: list[Change]) -> bool:
        """Returns False once it is full."""
        if len(batch.sources):
            self._free_bytes -= batch.vectors.nbytes
            # The copy leaves out `kept`, which would hold on to the parsed records.
            self._batches.append(
                Batch(batch.vectors, batch.sources, times=batch.times, categories=batch.categories)
            )
            self._changes += changes
        return self._free_bytes >= 0

    def entry(
        self,
        progress: Progress,
        examples: Mapping[int, Example],
        next_id: int,
        texts: TextChanges,
        groups: Groups | None,
    ) -> bytes:
        sample = progress.sample
        start = self._sampled if sample is self._sample else 0
        new = {row: each for row, each in examples.items() if row not in self._stored_rows}
        if not groups:
            new = {row: replace(each, timestamp=None, values=None) for row, each in new.items()}
        entry = Entry(
            rows=[rows_of(batch) for batch in self._batches],
            examples=encode_examples(new.items()),
            announcements=announcements(self._changes),
            next_id=next_id,
            next_offset=progress.next_offset,
            time=progress.time,
            shape=None if progress.shape == self._shape else progress.shape,
            sample=sample and replace(sample, records=sample.records[start:]),
            sample_start=start,
            texts=texts,
            groups=groups,
        )
        return encode_entry(entry, _COMPRESS_ABOVE * self.input_bytes)


def announcements(changes: Iterable[Change]) -> list[Announcement]:
    return [
        Announcement(
            change.cluster.id,
            change.kind not in ("merged", "expired"),
            [example.offset for example in change.cluster.examples],
        )
        for change in changes
    ]


def progress_after(progress: Progress, entry: Entry) -> Progress:
    stored = progress.sample.records[: entry.sample_start] if progress.sample else []
    sample = entry.sample and replace(entry.sample, records=stored + entry.sample.records)
    shape = entry.shape or progress.shape
    return replace(
        progress, next_offset=entry.next_offset, time=entry.time, shape=shape, sample=sample
    )


def batches_of(entries: Iterable[Entry], dimensions: int) -> Iterator[Batch]:
    """Rows of the same layout are joined, because one large batch is much quicker to learn."""
    every = (rows for entry in entries for rows in entry.rows)
    layouts = groupby(every, lambda rows: (rows.dtype, rows.times is None, sorted(rows.categories)))
    for _, run in layouts:
        yield batch_of(list(run), dimensions)


def batch_of(run: list[Rows], dimensions: int) -> Batch:
    values = bytearray().join(rows.values for rows in run)
    vectors = np.frombuffer(values, run[0].dtype).reshape(-1, dimensions)
    if (missing := np.isnan(vectors)).any():
        vectors = np.ma.MaskedArray(vectors, missing)
    batch = Batch(vectors, np.arange(len(vectors)))
    if run[0].times is not None:
        batch.times = np.frombuffer(bytearray().join(rows.times or b"" for rows in run), "<f8")
    for column in sorted(run[0].categories):
        cells = [cell for rows in run for cell in rows.categories[column]]
        batch.categories[column] = np.array(cells, object)
    return batch


def rows_of(batch: Batch) -> Rows:
    dtype: Literal["<f4", "<f8"] = "<f4" if batch.vectors.itemsize == 4 else "<f8"
    return Rows(
        dtype,
        np.ma.filled(batch.vectors, np.nan).astype(dtype, copy=False).tobytes(),
        None if batch.times is None else batch.times.astype("<f8", copy=False).tobytes(),
        {column: cells.tolist() for column, cells in batch.categories.items()},
    )
