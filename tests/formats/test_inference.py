import random

import pytest

from shoal.config import InputSettings
from shoal.formats.inference import ballot, infer
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape

rng = random.Random(0)


def inferred(documents, **options):
    settings = InputSettings(**options)
    return infer([ballot(document, settings) for document in documents], settings)


def readings(**makers):
    return [
        {"temp": rng.random(), **{name: make(row) for name, make in makers.items()}}
        for row in range(50)
    ]


def test_the_one_array_wins_over_fields():
    documents = [{"score": 0.5, "doc": {"embedding": [1, 2, 3]}, "tags": ["a"]}] * 3
    assert inferred(documents).shape == Shape(3, "doc.embedding")


def test_a_list_of_varying_length_is_not_the_vector():
    documents = readings(codes=lambda row: [7] * (1 + row % 4))
    assert inferred(documents).shape.fields == ("temp",)


def test_two_arrays_need_a_choice():
    documents = [{"accel": [1, 2, 3], "gyro": [4, 5], "temp": 1}] * 3
    with pytest.raises(BadRecordError, match=r"accel, gyro.*input\.vector"):
        inferred(documents)
    assert inferred(documents, vector="gyro").shape == Shape(2, "gyro")
    assert inferred(documents, dimensions=3).shape == Shape(3, "accel")


@pytest.mark.parametrize(
    ("name", "make", "why"),
    [
        ("id", lambda _: rng.randrange(99), "an id"),
        ("deviceID", lambda _: 4, "an id"),
        ("Unnamed: 0", lambda _: rng.randrange(99), "a row index"),
        ("created_at", lambda _: rng.random(), "a time"),
        ("time_ms", lambda _: 1.7e12 + rng.randrange(999), "a time"),
        ("when", lambda row: 1.7e9 + row // 3, "a time"),
        ("sent", lambda row: 1.7e12 + 100 * row + rng.randrange(900), "a time"),
        ("t", lambda row: row / 10, "a time"),
        ("n", lambda row: 4 * row + row % 3, "a counter"),
        ("ok", lambda row: row % 2 == 0, "not a number"),
        ("error", lambda _: None, "empty"),
        ("rare", lambda row: 1.5 if row == 7 else None, "mostly empty"),
    ],
)
def test_bookkeeping_is_left_out(name, make, why):
    inference = inferred(readings(**{name: make}))
    assert (inference.shape.fields, inference.left_out) == (("temp",), {name: why})


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("humid", lambda _: rng.randrange(99)),
        ("response_time", lambda _: rng.random()),
        ("uv_index", lambda _: rng.randrange(11)),
        ("t", lambda _: rng.gauss(20, 1)),
        ("far_from_zero", lambda _: 1e9 + rng.random()),
        ("warming", lambda row: 20 + row / 10),
        ("constant", lambda _: 3),
        ("flaky", lambda row: rng.random() if row % 3 else None),
    ],
)
def test_measurements_are_kept(name, make):
    assert inferred(readings(**{name: make})).shape.fields == ("temp", name)


def test_the_time_and_kept_fields_are_not_features():
    documents = readings(label=lambda row: row % 3, seen=lambda _: rng.random())
    assert inferred(documents, keep=["label"], time="seen").shape.fields == ("temp",)


def test_an_odd_record_adds_no_field():
    documents = [{"foo": 1, "bar": 2}, *readings()[:3]]
    assert inferred(documents).shape.fields == ("temp",)


@pytest.mark.parametrize("shuffled", [False, True])
def test_partitions_agree_despite_gaps_and_key_order(shuffled):
    names = [f"sensor{number}" for number in range(20)]

    def document():
        keys = rng.sample(names, 20) if shuffled else names
        return {name: rng.random() for name in keys if rng.random() > 0.05}

    shapes = {inferred([document() for _ in range(100)]).shape for _ in range(12)}
    assert shapes == {Shape(20, fields=tuple(names))}
