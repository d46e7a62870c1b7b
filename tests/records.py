"""Records, settings and whole runs of a pipeline, without Kafka."""

import json
from typing import NamedTuple

import numpy as np

from shoal.config import load_settings
from shoal.formats.messages import Assignment, Snapshot
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline

CENTERS = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])
START_MILLISECONDS = 1_700_000_000_000


class Result(NamedTuple):
    snapshot: Snapshot
    events: list
    assignments: list
    dead_letters: list
    vectors: int
    state: bytes


def blobs(count, centers=CENTERS, seed=0):
    """Rows from tight blobs, and the blob of each."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(len(centers), size=count)
    return rng.normal(centers[labels], 0.3), labels


def settings_with(*overrides):
    return load_settings(None, ["input.topic=features", *overrides])


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def records_of(values, first_offset=0):
    """Bytes and None are sent as they are, and all else as JSON. Records are a second apart."""
    return [
        StoredRecord(at, encoded(value), b"key-%d" % at, START_MILLISECONDS + 1000 * at)
        for at, value in enumerate(values, first_offset)
    ]


def run(settings, *batches, restart=False, release=False, registry=None):
    """The topic goes quiet after the last batch, and with `release` after each."""
    pipeline, drained = Pipeline(settings, 0, registry=registry), []
    for batch in batches:
        pipeline.process(batch)
        if release:
            pipeline.release()
        drained.append(pipeline.drain())
        if restart:
            pipeline = Pipeline.restore(settings, 0, pipeline.state(), registry=registry)
    pipeline.release()
    drained.append(pipeline.drain())
    return Result(
        pipeline.snapshot(),
        [event for outputs in drained for event in outputs.events],
        [Assignment.from_json(value) for outputs in drained for _, value in outputs.assignments],
        [(d.record.offset(), d.reason) for outputs in drained for d in outputs.dead_letters],
        sum(outputs.vectors for outputs in drained),
        pipeline.state(),
    )


def rounded_centers(snapshot):
    return sorted(tuple(round(value) for value in c.center[:2]) for c in snapshot.clusters)


class Journalled:
    """A pipeline that stores each commit in its journal if it can."""

    def __init__(self, settings, registry=None):
        self._settings = settings
        self.pipeline = Pipeline(settings, 0, registry=registry)
        self.rewrite()

    def rewrite(self):
        self.state, self.journal = self.pipeline.state(), []
        self.pipeline.start_journal(10**9)

    def commit(self, records, release=True):
        self.pipeline.process(records)
        if release:
            self.pipeline.release()
        if self.pipeline.journal:
            self.journal.append(self.pipeline.journal_entry())
            self.pipeline.start_journal(10**9)
        else:
            self.rewrite()

    def restore(self, settings=None):
        return Pipeline.restore(settings or self._settings, 0, self.state, self.journal)
