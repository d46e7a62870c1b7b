"""A quick, seeded stand-in for `python -m tests.fuzz`, on the same targets."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS

PIECES = st.binary(max_size=4) | st.sampled_from([b"[", b"]", b'"', b",", b"\n", b"null", b"1e99"])
EDITS = st.lists(st.tuples(st.integers(0, 1 << 16), PIECES, st.booleans()), max_size=3)


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_neither_crashes_nor_poisons(name):
    @settings(derandomize=True, max_examples=100, deadline=None, database=None)
    @given(st.sampled_from(TARGETS[name].seeds()), EDITS)
    def check(seed, edits):
        data = bytearray(seed)
        for place, piece, overwrite in edits:
            at = place % len(data)
            data[at : at + overwrite * len(piece)] = piece
        TARGETS[name].check(bytes(data))

    check()
