"""What a partition writes over a long run, with a dictionary for the compacted state topic."""

from itertools import count

import msgspec
import numpy as np
import pytest

from shoal.formats.records import StoredRecord
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import Position
from shoal.kafka.worker import checkpointer
from shoal.kafka.worker.checkpointer import Checkpointer
from shoal.pipeline import Pipeline
from tests.records import settings_with

# Kafka adds a batch header and a transaction marker to each commit, and a header to each record.
COMMIT_FRAMING, RECORD_FRAMING = 61 + 78, 12
ENCODINGS = {
    "float32": lambda row: row.astype("<f4").tobytes(),
    "json": lambda row: msgspec.json.encode(row.round(6).tolist()),
    "short json": lambda row: msgspec.json.encode(row.round().astype(int).tolist()),
    "kept text": lambda row: msgspec.json.encode(
        {"text": row[:16].tobytes().hex(), "v": row.round(4).tolist()}
    ),
}
OVERRIDES = {"float32": ["input.format=float32"], "kept text": ["input.keep=text"]}


class Run:
    def __init__(self, encoding, dimensions, *overrides):
        self.settings = settings_with(*OVERRIDES.get(encoding, []), *overrides)
        self.pipeline = Pipeline(self.settings, 0)
        self.checkpointer = Checkpointer(self.pipeline, None)
        self.latest, self.written, self.budget, self.states = {}, 0, 0, 0
        self._encode, self._offsets = ENCODINGS[encoding], count()
        self._random = np.random.default_rng(0)
        self._centers = self._random.normal(size=(10, dimensions))

    def commit(self, records):
        rows = self._random.normal(self._random.choice(self._centers, records), 0.2)
        self.commit_values([self._encode(row) for row in rows])

    def commit_values(self, values):
        self.pipeline.process([StoredRecord(next(self._offsets), v, None, 0) for v in values])
        self.pipeline.release()
        position = Position(topic="t" * 100, topic_id="i" * 22, next_offset=0, next_id=0)
        writes = list(self.checkpointer.records(position))
        self.latest.update(writes)
        self.states += writes[0][0] == b"0:0"
        self.written += COMMIT_FRAMING
        self.written += sum(RECORD_FRAMING + len(key) + len(value or b"") for key, value in writes)
        self.budget += 2 * sum(map(len, values)) + 1000

    def restart(self):
        saved, state = checkpoint.read(0, self.latest), self.pipeline.state()
        self.pipeline = Pipeline.restore(self.settings, 0, saved.state, saved.journal)
        self.checkpointer = Checkpointer(self.pipeline, checkpoint.read_head(0, self.latest))
        return state

    @property
    def journal_size(self):
        return checkpoint.read_head(0, self.latest).journal_size


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("dimensions", [16, 384, 1536])
def test_a_slow_stream_stays_within_twice_its_input_and_1_kb_a_commit(encoding, dimensions):
    run = Run(encoding, dimensions, "clustering.capacity=24")
    for commit in count(1):
        run.commit(1 + commit % 2)
        assert run.written <= run.budget
        if commit % 40 == 0:
            assert run.restart() == run.pipeline.state()
        if commit > 100 and run.states > 2:
            break
        assert commit < 3000


def test_a_fast_stream_writes_whole_states_and_keeps_no_journal():
    run = Run("float32", 16)
    for _ in range(3):
        run.commit(60_000)
        assert run.journal_size == 0
    assert run.written < run.budget / 5


def test_a_journal_that_never_pays_for_a_state_is_still_bounded(monkeypatch):
    monkeypatch.setattr(checkpointer, "_ALLOWANCE_PER_INPUT_BYTE", 0)
    run = Run("float32", 200, "clustering.capacity=8", "input.dimensions=200")
    for _ in range(600):
        run.commit(4)
        assert run.journal_size < 5 * len(run.pipeline.state())
    assert 1 < run.states < 30


def test_new_settings_are_stored_with_a_whole_state():
    run = Run("json", 16)
    run.commit(5000)
    run.commit(1)
    assert run.journal_size > 0
    run.settings = settings_with("clustering.horizon=50")
    run.restart()
    for _ in range(3):
        run.commit(1)
    assert run.states == 2
    assert run.restart() == run.pipeline.state()
