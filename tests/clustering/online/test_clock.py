"""Decay follows record time, whatever is wrong with it."""

import numpy as np
import pytest

from shoal import Clusterer
from shoal.errors import InputError
from tests.clustering.streams import A, B, around, cluster_at, ids, kinds

START, YEARS = 1.8e9, 10 * 365 * 86_400


def clock(count):
    return START + np.arange(count) / 10


def total_weight(model):
    return sum(cluster.weight for cluster in model.snapshot().clusters)


@pytest.mark.parametrize("horizon", [1000, "100s"])
def test_weight_falls_by_e_per_horizon(horizon):
    times = clock(6000)
    model = Clusterer(horizon=horizon).partial_fit(around([A, B], 5000), times=times[:5000])
    before = cluster_at(model, A).weight
    assert total_weight(model) == pytest.approx(1000, rel=0.03)
    model.partial_fit(around([B], 1000, seed=1), times=times[5000:])
    assert cluster_at(model, A).weight == pytest.approx(before / np.e, rel=0.02)


@pytest.mark.parametrize(
    ("rows", "shift"),
    [
        (slice(0, 1), YEARS),
        (slice(3000, 3001), YEARS),
        (slice(3000, 3001), -START),
        (slice(3000, 3050), -YEARS),
        (slice(3000, None), -86_400),
        (slice(3000, 3050), np.nan),
        (slice(0, None, 2), -3600),
    ],
    ids=[
        "first ahead",
        "one ahead",
        "one at zero",
        "a spell behind",
        "set back",
        "missing",
        "two clocks",
    ],
)
def test_wrong_times_neither_erase_the_model_nor_stop_its_decay(rows, shift):
    stream, times = around([A, B], 9000), clock(9000)
    times[rows] += shift
    model = Clusterer(horizon="100s").partial_fit(stream[:2900], times=times[:2900])
    assert model.learn(stream[2900:3100], times=times[2900:3100]).changes == []
    assert total_weight(model) == pytest.approx(1000, rel=0.07)
    assert total_weight(model.partial_fit(stream[3100:], times=times[3100:])) == pytest.approx(
        1000, rel=0.03
    )


@pytest.mark.parametrize("lateness", ["jitter", "backlogs", "skewed clocks"])
def test_late_records_do_not_age_the_model_again(lateness):
    random, rows, times = np.random.default_rng(0), around([A, B], 20_000), clock(20_000)
    times -= {
        "jitter": random.uniform(0, 100, 20_000),
        "backlogs": np.maximum(300 - np.arange(20_000) % 1000, 0) / 3,
        "skewed clocks": np.repeat(random.choice([0, 60, 200], 1000), 20),
    }[lateness]
    model = Clusterer(horizon="100s").partial_fit(rows[:8000], times=times[:8000])
    assert model.learn(rows[8000:], times=times[8000:]).changes == []
    assert total_weight(model) == pytest.approx(1000, rel=0.15)


def test_a_real_gap_is_believed_and_the_clusters_return_after_it():
    model = Clusterer(horizon="100s").partial_fit(around([A, B], 2000), times=clock(2000))
    before = ids(model)
    changes = model.learn(around([A, B], 500, seed=1), times=clock(500) + YEARS).changes
    assert total_weight(model) < 500
    assert ids(model) == before
    assert "born" not in kinds(changes)


def test_datetimes_are_times_and_a_duration_needs_some():
    rows, seconds = around([A], 50), np.arange(50) + 1_800_000_000
    by_date = Clusterer(horizon="1m").partial_fit(rows, times=seconds.astype("datetime64[s]"))
    assert by_date.to_bytes() == Clusterer(horizon="1m").partial_fit(rows, times=seconds).to_bytes()
    with pytest.raises(InputError, match="times="):
        Clusterer(horizon="1m").partial_fit(rows)
