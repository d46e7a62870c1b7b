"""A run of records that is read in one parse gives what each gives when it is parsed in full."""

import numpy as np
import pytest

from shoal.formats.decoders import decoder_for
from shoal.formats.decoders.protobuf import shortcuts_for
from shoal.formats.shape import Shape
from tests.formats.schemas import proto_class
from tests.fuzz.targets import TwoSchemas
from tests.records import settings_with

PREFIX = b"\0\0\0\0\2\0"
SHAPE = Shape(20, "values")
ROWS = np.random.default_rng(0).normal(size=(5, 20)).tolist()


def body(row, **others):
    return proto_class("Reading")(values=row, **others).SerializeToString()


GOOD = [PREFIX + body(row, x=at, place={"height": at}) for at, row in enumerate(ROWS)]


def outcome(values, in_full=False):
    settings = settings_with("input.format=protobuf", "input.registry.url=http://127.0.0.1")
    decoder = decoder_for(settings.input, TwoSchemas())
    if in_full:
        decoder.shortcut = lambda values, *_: [None] * len(values)
    decoder.prepare(values)
    batch = decoder.decode(values, SHAPE)
    reasons = {at: error.reason for at, error in batch.rejects.items()}
    return batch.vectors.tolist(), batch.sources.tolist(), reasons


def test_usual_records_are_read_in_one_piece():
    rows = shortcuts_for(TwoSchemas().schema(2), SHAPE, ()).run(GOOD)
    assert [np.frombuffer(row).tolist() for row in rows] == ROWS
    assert outcome(GOOD * 30) == (ROWS * 30, list(range(150)), {})


@pytest.mark.parametrize(
    "odd",
    [
        [PREFIX + body(ROWS[0]) * 2, PREFIX],
        [PREFIX + body(ROWS[0]) + b"\n\0" + body(ROWS[1]), PREFIX, PREFIX],
        [GOOD[0][:-20], PREFIX + GOOD[0][-20:]],
        [PREFIX + body(ROWS[0][:7]) + body(ROWS[0][7:])],
        [PREFIX[:5] + b"\2\2" + body(ROWS[0])],
        [PREFIX[:3], b""],
    ],
)
def test_no_record_affects_its_neighbours(odd):
    for values in (odd + GOOD, GOOD + odd + GOOD, GOOD + odd):
        assert outcome(values) == outcome(values, in_full=True)


def test_damage_at_any_byte_costs_the_same_records():
    for at in range(len(GOOD[1])):
        values = [GOOD[0], GOOD[1][:at] + b"\x0b" + GOOD[1][at + 1 :], GOOD[2]]
        assert outcome(values) == outcome(values, in_full=True)
