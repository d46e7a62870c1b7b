"""pandas and polars frames are read by column name."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from shoal import Clusterer
from shoal.errors import InputError
from tests.clustering.features.samples import room

NAMES = ["temp", "hum", "pres"]
both = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def columns(count=600):
    return dict(zip(NAMES, room(count)[0].T, strict=True))


@both
def test_columns_may_come_in_any_order_and_with_others_beside_them(frame):
    data = columns()
    model = Clusterer.from_bytes(Clusterer().partial_fit(frame(data)).to_bytes())
    expected = model.predict(room(600)[0])
    assert len(set(expected) - {-1}) == 3
    shuffled = frame({"note": ["x"] * 600} | dict(reversed(data.items())))
    np.testing.assert_array_equal(model.predict(shuffled), expected)
    with pytest.raises(InputError, match="lacks the columns 'hum'"):
        model.predict(frame({"temp": [1.0], "humidity": [1.0], "pres": [1.0]}))


@both
def test_text_needs_a_setting_and_null_is_a_missing_reading(frame):
    data = columns() | {"mode": ["heat", "cool", None] * 200, "count": [3, None] * 300}
    with pytest.raises(InputError, match=r"'mode' does not hold numbers.*category"):
        Clusterer().partial_fit(frame(data))
    model = Clusterer(features={"mode": "category"}).partial_fit(frame(data))
    assert model.stats().missing_readings == 200 + 300
    values = {value for c in model.snapshot().clusters for value in c.categories["mode"]}
    assert values == {"heat", "cool"}
    assert [use.name for use in model.features()] == list(data)


def test_nullable_and_categorical_columns_of_pandas():
    data = pd.DataFrame(columns()).astype({"hum": "Float64"})
    data.loc[::3, "hum"] = pd.NA
    data["mode"] = pd.Categorical(["heat", None] * 300)
    model = Clusterer(features={"mode": "category"}).partial_fit(data)
    assert model.stats().missing_readings == 200 + 300


def test_times_with_a_zone_are_the_same_instants():
    rows, seconds = room(200)[0], 1_800_000_000 + np.arange(200)
    dates = [datetime.fromtimestamp(second, UTC) for second in seconds]
    forms = [
        [date.astimezone(timezone(timedelta(hours=9))) for date in dates],
        pd.Series(dates).dt.tz_convert("Europe/Paris"),
        pd.DatetimeIndex(dates).tz_convert("America/Lima"),
        pl.Series(dates).dt.convert_time_zone("Asia/Tokyo"),
    ]
    expected = Clusterer(horizon="1m").partial_fit(rows, times=seconds).to_bytes()
    for times in forms:
        assert Clusterer(horizon="1m").partial_fit(rows, times=times).to_bytes() == expected
