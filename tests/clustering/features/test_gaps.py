"""Readings that are missing now and then, in one cluster, at first, or from some point on."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.features.samples import found, kinds_of, settled
from tests.clustering.streams import cluster_at, ids, labelled

CENTERS = np.array([[0, 0, 5, 5], [9, 0, 0, 9], [0, 9, 9, 0], [9, 9, 3, 1]])


@pytest.fixture
def readings():
    rows, labels = labelled(CENTERS, 8000, 0.4)
    return np.ma.masked_array(rows, False), labels


def test_fields_that_stop_are_named_and_change_no_cluster(readings):
    rows, _ = readings
    rows[4000:, 2:] = np.ma.masked
    model = Clusterer().partial_fit(rows[:4000])
    assert model.stats().diagnosis is None
    assert model.learn(rows[4000:]).changes == []
    diagnosis = model.stats().diagnosis
    assert (diagnosis.problem, "'2', '3'" in diagnosis.advice) == ("missing_feature", True)
    assert {tuple(cluster.center[2:]) for cluster in model.snapshot().clusters} == {(None, None)}
    assert kinds_of(model) == ["number", "number", "missing", "missing"]


@pytest.mark.parametrize("absent", [slice(0, 3000), slice(2000, 4000)], ids=["late", "a pause"])
def test_fields_that_begin_or_return_change_no_cluster(readings, absent):
    rows, _ = readings
    rows[absent, 2:] = np.ma.masked
    model = Clusterer().partial_fit(rows[:1500])
    before = ids(model)
    assert model.learn(rows[1500:]).changes == []
    assert (ids(model), model.stats().diagnosis) == (before, None)
    assert cluster_at(model, CENTERS[1]).center == pytest.approx(CENTERS[1], abs=0.1)


def test_a_field_that_comes_rarely_has_not_stopped(readings):
    rows, labels = readings
    rows[np.arange(len(rows)) % 10 > 0, 3] = np.ma.masked
    assert found(rows, labels) == (4, True)
    assert settled(rows).stats().diagnosis is None


def test_a_cluster_whose_records_lack_a_field_shows_no_value_for_it(readings):
    rows, labels = readings
    rows[labels == 0, 3] = np.ma.masked
    assert found(rows, labels) == (4, True)
    shown = {round(c.center[2]): c.center[3] for c in settled(rows).snapshot().clusters}
    assert shown == pytest.approx({5: None, 0: 9, 9: 0, 3: 1}, abs=0.05)


def test_a_centre_is_the_mean_of_the_readings_alone():
    rows = np.ma.masked_array(np.random.default_rng(0).normal(5, 1, (600, 4)), False)
    rows[:300:2, 0] = np.ma.masked
    model = settled(rows, algorithm="leader", radius=100, scale="none", horizon=None)
    assert model.snapshot().clusters[0].center == pytest.approx(rows.mean(axis=0).tolist())
