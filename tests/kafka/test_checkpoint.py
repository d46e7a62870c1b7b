from zlib import crc32

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal.errors import NewerFormatError, StateError
from shoal.kafka import checkpoint
from shoal.kafka.checkpoint import CHUNK_SIZE, Checkpoint, Position, Writer

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
pieces = st.tuples(st.sampled_from([b"a", b"b"]), st.sampled_from([1, CHUNK_SIZE - 1, CHUNK_SIZE]))
blobs = st.lists(pieces, max_size=4).map(lambda runs: b"".join(b * n for b, n in runs))
journals = st.lists(blobs, max_size=3).map(tuple)


def at(offset):
    return Position(topic="features", topic_id="abc", next_offset=offset, next_id=3)


def with_checksum(text):
    return b"%08x" % crc32(text) + text


@seeded
@given(st.lists(st.tuples(blobs, journals, journals), min_size=1, max_size=4))
def test_the_latest_record_of_each_key_is_the_last_checkpoint(history):
    latest = {}

    def writer():
        return Writer(4, checkpoint.read_head(4, latest))

    for state, journal, appended in history:
        latest.update(writer().rewrite(Checkpoint(at(0), state, journal)))
        assert checkpoint.read(4, latest) == Checkpoint(at(0), state, journal)
        for offset, entry in enumerate(appended, 1):
            latest.update(writer().append(at(offset), entry, 0))
            journal += (entry,)
            assert checkpoint.read(4, latest) == Checkpoint(at(offset), state, journal)
    kept = sum(len(value or b"") for value in latest.values())
    assert kept < len(state) + sum(map(len, journal)) + 250
    assert checkpoint.read(5, latest) is None


@seeded
@given(blobs, journals, st.data())
def test_any_damage_is_noticed(state, journal, data):
    latest = dict(Writer(0).rewrite(Checkpoint(at(7), state, journal)))
    key = data.draw(st.sampled_from(sorted(latest)))
    value = latest[key]
    i = data.draw(st.integers(0, len(value) - 1))
    replacement = data.draw(st.binary(max_size=3).filter(lambda new: new != value[i : i + 1]))
    latest[key] = value[:i] + replacement + value[i + 1 :]
    with pytest.raises(StateError, match="corrupt"):
        checkpoint.read(0, latest)


@seeded
@given(
    st.sampled_from([b'"version":1,"size"', b'"version":2,"state_size":1,"chunks"']),
    st.binary(max_size=50) | st.integers(-5, 2**70).map(lambda size: b"%d" % size),
)
def test_a_head_with_a_right_checksum_cannot_make_the_reader_crash_or_allocate(field, size):
    fields = b'"topic":"t","topic_id":null,"next_offset":0,"next_id":0,"checksum":1'
    head = with_checksum(b"{%s,%s:%s}" % (fields, field, size))
    with pytest.raises(StateError):
        checkpoint.read(0, {b"0:head": head, b"0:0": b"x"})


def test_a_newer_format_is_named():
    with pytest.raises(NewerFormatError, match="format 3; upgrade"):
        checkpoint.read(0, {b"0:head": with_checksum(b'{"version":3}')})
