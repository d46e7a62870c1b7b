from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal.errors import StateError
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import CHUNK_SIZE, Checkpoint

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
pieces = st.tuples(st.sampled_from([b"a", b"b"]), st.sampled_from([1, CHUNK_SIZE - 1, CHUNK_SIZE]))
states = st.lists(pieces, max_size=5).map(lambda runs: b"".join(b * n for b, n in runs))


def holding(state):
    return Checkpoint(topic="features", topic_id="abc", next_offset=7, next_id=3, state=state)


def sealed(text):
    return b"%08x" % crc32(text) + text


@seeded
@given(st.lists(states, min_size=1, max_size=6))
def test_the_latest_record_of_each_key_is_the_last_checkpoint(history):
    latest, stored = {}, b""
    for state in history:
        latest.update(checkpoint.write(4, holding(state), stored))
        stored = state
        assert checkpoint.read(4, latest) == holding(state)
    assert sum(len(value or b"") for value in latest.values()) < len(stored) + 200
    assert checkpoint.read(5, latest) is None


def test_only_changed_chunks_are_written():
    old = bytes(3 * CHUNK_SIZE)
    new = old[:CHUNK_SIZE] + b"x" + old[CHUNK_SIZE + 1 :]
    assert [key for key, _ in checkpoint.write(0, holding(new), old)] == [b"0:1", b"0:head"]


def test_a_few_checkpoints_worth_of_the_latest_records_always_suffice():
    size, writer, log = 10 * CHUNK_SIZE, checkpoint.Writer(0, b""), []
    for commit in range(200):
        new = holding(bytes([commit]) + bytes(size - 1))
        log += writer.records(new)
        assert checkpoint.read(0, dict(log[-100:])) == new
    assert sum(len(value) for _, value in log) < 1.3 * 200 * CHUNK_SIZE


@seeded
@given(states, st.data())
def test_any_damage_is_noticed(state, data):
    latest = dict(checkpoint.write(0, holding(state), b""))
    key = data.draw(st.sampled_from(sorted(latest)))
    value = latest[key]
    at = data.draw(st.integers(0, len(value) - 1))
    replacement = data.draw(st.binary(max_size=3).filter(lambda new: new != value[at : at + 1]))
    latest[key] = value[:at] + replacement + value[at + 1 :]
    with pytest.raises(StateError, match="corrupt"):
        checkpoint.read(0, latest)


@seeded
@given(st.binary(max_size=50) | st.integers(-5, 2**70).map(lambda size: b"%d" % size))
def test_a_well_sealed_head_cannot_make_the_reader_crash_or_allocate(size):
    fields = b'"version":1,"topic":"t","topic_id":null,"next_offset":0,"next_id":0,"checksum":1'
    with pytest.raises(StateError):
        checkpoint.read(0, {b"0:head": sealed(b'{%s,"size":%s}' % (fields, size)), b"0:0": b"x"})


def test_a_newer_format_is_named():
    with pytest.raises(StateError, match="format 2, which needs a newer release"):
        checkpoint.read(0, {b"0:head": sealed(b'{"version":2}')})
