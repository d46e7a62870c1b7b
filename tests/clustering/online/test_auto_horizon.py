"""The default horizon is the longer of 10,000 vectors and 15 minutes."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import A, B, C, around, ids, kinds

START = 1.8e9


def weight(model):
    return sum(cluster.weight for cluster in model.snapshot().clusters)


@pytest.mark.parametrize(("per_second", "remembered"), [(1, 10_000), (50, 45_000)])
def test_it_is_the_longer(per_second, remembered):
    times = START + np.arange(5 * remembered) / per_second
    model = Clusterer().partial_fit(around([A, B], len(times)), times=times)
    assert weight(model) == pytest.approx(remembered, rel=0.02)


@pytest.mark.parametrize("tick", [0.001, 1])
def test_a_burst_twice_a_second_in_a_fast_stream_is_one_lasting_cluster(tick):
    rows, numbers = around([A, B], 400_000), np.arange(400_000)
    burst = numbers % 50_000 < 300
    rows[burst] = around([C], burst.sum(), seed=1)
    times = START + np.floor(numbers / 100_000 / tick) * tick
    model = Clusterer().partial_fit(rows[:160_000], times=times[:160_000])
    assert model.learn(rows[160_000:], times=times[160_000:]).changes == []
    assert len(ids(model)) == 3


def test_a_small_newcomer_is_announced_within_a_hundred_of_its_vectors():
    rows, times = around([A, B], 600_000), START + np.arange(600_000) / 5000
    rows[500_000::200] = around([B / 2 + C / 2], 500, seed=1)
    model = Clusterer().partial_fit(rows[:500_000], times=times[:500_000])
    (change,) = model.learn(rows[500_000:], times=times[500_000:]).changes
    assert change.kind == "born"
    assert change.row < 500_000 + 100 * 200


def test_ten_records_from_the_future_neither_erase_nor_freeze_it():
    times = START + np.arange(400_000) / 50
    times[100_000:100_010] += 3600
    model, rows = Clusterer(), around([A, B], len(times))
    before = weight(model.partial_fit(rows[:100_000], times=times[:100_000]))
    assert model.learn(rows[100_000:110_000], times=times[100_000:110_000]).changes == []
    assert weight(model) > 0.8 * before
    assert weight(model.partial_fit(rows[110_000:], times=times[110_000:])) < 50_000


@pytest.mark.parametrize("moving", [0, 100_000])
def test_it_goes_on_forgetting_when_the_timestamps_stand_still(moving):
    times = START + np.minimum(np.arange(moving + 100_000), moving) / 1000
    rows = np.concatenate([around([A, B, C], moving + 20_000), around([A, B], 80_000, seed=1)])
    model = Clusterer().partial_fit(rows[:20_000], times=times[:20_000])
    assert kinds(model.learn(rows[20_000:], times=times[20_000:]).changes) == ["expired"]
    assert weight(model) < 11_000
