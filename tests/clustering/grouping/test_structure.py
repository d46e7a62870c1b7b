"""Data that is hard to group, and data that must not be divided."""

import numpy as np
import pytest

from shoal import Clusterer
from shoal.errors import SettingsError
from tests.clustering.features.samples import found, settled
from tests.clustering.streams import A, B, C, agreement, around, ids, kinds, labelled, spaced


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_a_hundred_blobs_that_touch():
    centers = [(x + y % 2 / 2, 0.87 * y) for x in range(10) for y in range(10)]
    rows, labels = labelled(centers, 10_000, 0.15)
    model = settled(rows)
    assert len(ids(model)) == 100
    assert agreement(labels, model.predict(rows)) > 0.95


def test_a_hundred_and_fifty_topics_fit_the_pool():
    rows, labels = labelled(np.random.default_rng(1).normal(size=(150, 128)), 9000, 1.0)
    assert found(unit(rows), labels) == (pytest.approx(150, abs=2), True)
    assert settled(unit(rows)).stats().diagnosis is None


def test_wordings_of_one_topic_are_one_cluster():
    random = np.random.default_rng(1)
    topics = np.repeat(random.normal(size=(30, 128)), 4, axis=0)
    rows, wordings = labelled(topics + random.normal(0, 0.6, topics.shape), 6000, 0.1)
    assert found(unit(rows), wordings // 4) == (30, True)


@pytest.mark.parametrize("shape", ["bar", "cube", "square", "ring", "skewed"])
@pytest.mark.parametrize("count", [1500, 40_000])
def test_one_shape_is_one_cluster(shape, count):
    random = np.random.default_rng(0)
    along = random.random((count, 1))
    rows = {
        "bar": 10 * along + random.normal(0, 0.3, (count, 8)),
        "cube": random.random((count, 8)),
        "square": random.random((count, 2)),
        "ring": np.cos(2 * np.pi * along + [0, np.pi / 2]) + random.normal(0, 0.05, (count, 2)),
        "skewed": random.lognormal(0, 0.6, (count, 4)),
    }[shape]
    assert len(ids(settled(rows))) == 1


def test_a_wandering_reading_is_not_cut_wherever_it_lingered():
    random, rows = np.random.default_rng(0), np.zeros((6000, 2))
    for row in range(1, len(rows)):
        rows[row] = 0.999 * rows[row - 1] + random.normal(size=2)
    assert 2 * len(ids(settled(rows))) <= len(ids(settled(random.permutation(rows))))


@pytest.mark.parametrize("wanted", [1, 2, 6, 9, 20])
def test_a_given_number_is_met(wanted):
    rows, labels = labelled(spaced(6, 5, 0.5), 4000, 0.03)
    model = settled(rows, clusters=wanted)
    assert len(ids(model)) == wanted
    # Whole blobs are joined, or single blobs are divided.
    pairs = set(zip(labels.tolist(), model.predict(rows).tolist(), strict=True))
    assert len({pair for pair in pairs if pair[1] >= 0}) == max(wanted, 6)


def test_a_given_number_changes_on_a_live_model_with_its_events():
    model = Clusterer().partial_fit(around([A, B, C, 3 * B], 12_000))
    for seed, (wanted, told) in enumerate([(2, ["merged"] * 2), (4, ["split"] * 2), (None, [])]):
        model = Clusterer.from_bytes(model.to_bytes(), clusters=wanted)
        assert kinds(model.learn(around([A, B, C, 3 * B], 10, seed=seed)).changes) == told
        assert model.learn(around([A, B, C, 3 * B], 12_000, seed=seed + 5)).changes == []
    assert len(ids(model)) == 4


def test_only_adaptive_takes_a_number():
    with pytest.raises(SettingsError, match=r"clusters: only the `adaptive`"):
        Clusterer(algorithm="leader", clusters=3)
