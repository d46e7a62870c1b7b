import random

import pytest

from shoal.config import InputSettings
from shoal.formats.inference import infer, profile
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape

rng = random.Random(0)


def inferred(documents, **options):
    settings = InputSettings(**options)
    return infer([profile(document, settings) for document in documents], settings)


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


def test_two_long_arrays_need_a_choice():
    documents = [{"accel": [1] * 30, "gyro": [4] * 20, "temp": 1}] * 3
    with pytest.raises(BadRecordError, match=r"accel, gyro.*input\.vector"):
        inferred(documents)
    assert inferred(documents, vector="gyro").shape == Shape(20, "gyro")
    assert inferred(documents, dimensions=30).shape == Shape(30, "accel")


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
        ("x", lambda row: (250 + row) % 256, "a counter"),
        ("x", lambda row: 1000 * (row % 4) + row // 4, "a counter"),
        ("x", lambda row: 20240101 + rng.randrange(28), "a time"),
        ("uplink_counter", lambda _: rng.randrange(9999), "a counter"),
        ("ok", lambda row: row % 2 == 0, "true or false"),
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
        ("odometer", lambda row: 52_000 + 3 * row),
        ("day_length", lambda row: 9 + row // 20),
        ("hour", lambda _: rng.randrange(24)),
        ("NO", lambda _: rng.randrange(99)),
        ("offset", lambda _: rng.gauss(0, 1)),
        ("geiger_counter", lambda _: rng.randrange(9)),
        ("heap_used", lambda row: 1.5e9 + row // 2),
        ("flaky", lambda row: rng.random() if row % 3 else None),
    ],
)
def test_measurements_are_kept(name, make):
    assert inferred(readings(**{name: make})).shape.fields == ("temp", name)


@pytest.mark.parametrize("name", ["income", "response_time"])
@pytest.mark.parametrize("spread", [10, 1000, 10**6])
def test_a_sorted_column_is_kept(name, spread):
    for _ in range(20):
        values = sorted(round(rng.gauss(5 * spread, spread)) for _ in range(1000))
        assert name in inferred(readings(**{name: values.__getitem__})).shape.fields


@pytest.mark.parametrize("levels", [2, 3, 5, 10, 40])
@pytest.mark.parametrize("drift", [0, 0.1, 0.25])
def test_whole_readings_are_kept(levels, drift):
    for _ in range(20):
        documents = readings(
            device=lambda row: f"d{row % 3}", x=lambda row: rng.randrange(levels) + int(drift * row)
        )
        assert "x" in inferred(documents).shape.fields


@pytest.mark.parametrize("step", [lambda: 1, lambda: 60, lambda: rng.randrange(900)])
@pytest.mark.parametrize("devices", [2, 20])
def test_a_counter_of_each_device_is_left_out(step, devices):
    totals, documents = [rng.randrange(10**5) for _ in range(devices)], []
    for device in rng.choices(range(devices), k=100):
        totals[device] += step()
        documents.append({"from": f"d{device}", "x": totals[device], "temp": rng.random()})
    assert inferred(documents).left_out["x"] == "a counter"


@pytest.mark.parametrize(
    ("names", "in_order"),
    [
        (["year", "month", "day", "hour"], False),
        (["pickup_year", "pickup_month", "pickupDay", "pickup_hour"], False),
        (["Jahr", "Monat", "Tag", "Stunde"], True),
    ],
)
def test_a_date_split_over_columns_is_left_out(names, in_order):
    def document(row):
        hours = row if in_order else rng.randrange(600)
        date = dict(zip(names, [2024, 3, 1 + hours // 24, hours % 24], strict=True))
        return date | {name: rng.randrange(1, 9) for name in ("wind", "rain_day", "rain_hour")}

    assert inferred(map(document, range(100))).shape.fields == ("wind", "rain_day", "rain_hour")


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
