import time
from datetime import date, datetime

import pytest

from shoal.formats.records import BadRecordError
from shoal.formats.times import event_time

NEW_YEAR = 1_704_067_200


@pytest.fixture(autouse=True)
def far_from_greenwich(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-01",
        "2024-01-01 00:00:00",
        "2024/01/01 00:00",
        "2024-01-01T00:00:00.000000000Z",
        "2023-12-31T19:00:00-05:00",
        *("20240101", 20240101, 20240101.0, "202401010000", 20240101000000, "20240101T000000Z"),
        "2024-01-01T01:00:00+01:00[Europe/Paris]",
        "2024-01-01T01:00[Europe/Paris]",
        "2024-01-01T00:00Z[UTC]",
        "2024-01-01 00:00:00.000 UTC",
        "2024-01-01 01:00:00 +0100 CET",
        "Mon, 01 Jan 2024 00:00:00 GMT",
        str(NEW_YEAR),
        *(NEW_YEAR * unit for unit in (1, 1.0, 10**3, 10**6, 10**9)),
        date(2024, 1, 1),
        datetime(2024, 1, 1),
    ],
)
def test_every_spelling_gives_the_same_time(value):
    assert event_time(value) == NEW_YEAR


@pytest.mark.parametrize("value", ["01/02/2024", True, [], 1e30, 10**400, float("inf")])
def test_anything_else_is_refused(value):
    with pytest.raises(BadRecordError):
        event_time(value)


@pytest.mark.parametrize(
    ("value", "doubt"),
    [
        ("01/02/2024 10:00", "day or the month"),
        ("01022024", "day or the month"),
        ("2024010112", "epoch seconds or a date"),
        ("2024-01-01 00:00 CST", "abbreviation"),
        ("2024-01-01T00:00[Nowhere/Land]", "unknown time zone"),
    ],
)
def test_what_is_ambiguous_is_named(value, doubt):
    with pytest.raises(BadRecordError, match=doubt):
        event_time(value)
