"""The faster ways to an answer give the very answer of the plain way."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import labelled, spaced


@pytest.mark.parametrize("dimensions", [5, 16, 24, 100])
@pytest.mark.parametrize(("sigma", "noise"), [(0.01, 0), (0.01, 0.3), (0.08, 0.02)])
@pytest.mark.parametrize("clusters", [6, 21])
def test_predict_agrees_with_assign_in_and_around_clusters(dimensions, sigma, noise, clusters):
    centers, random = spaced(clusters, dimensions, 0.4), np.random.default_rng(1)
    rows = labelled(centers, 6000, sigma, noise)[0]
    model = Clusterer().partial_fit(rows)
    pull = random.random((3000, 1))
    between = pull * rows[:3000] + (1 - pull) * rows[3000:]
    beyond = rows[:3000] + pull * random.normal(0, 10 * sigma, (3000, dimensions))
    asked = random.permutation(np.vstack([rows, between, beyond]))

    expected = model.assign(asked).clusters
    assert len(set(expected)) > 3
    np.testing.assert_array_equal(model.predict(asked), expected)


def test_a_core_ends_before_a_cluster_that_lies_within_its_reach():
    random, axis = np.random.default_rng(0), np.eye(8)[0]
    wide, tight = random.normal(0, 1, (3000, 8)), random.normal(7 * axis, 0.05, (3000, 8))
    model = Clusterer(scale="none").partial_fit(random.permutation(np.vstack([wide, tight])))
    asked = np.vstack([wide, np.linspace(0, 8, 500)[:, None] * axis])
    expected = model.assign(asked).clusters
    assert len(set(expected) - {-1}) == 2
    np.testing.assert_array_equal(model.predict(asked), expected)


@pytest.mark.parametrize("dimensions", [1, 2, 16, 24, 100])
@pytest.mark.parametrize("horizon", [30, 5000])
@pytest.mark.parametrize("far", [0, 3e6])
def test_leaders_that_jostle_are_the_same_in_blocks_and_one_by_one(dimensions, horizon, far):
    """One vector a call leaves no leader time to move. Far out, float32 rounds coarsely."""
    random = np.random.default_rng(dimensions)
    rows = random.normal(0, 0.01, (3000, dimensions))
    rows[:, 0] += random.uniform(0, 3, len(rows)) + far * (random.random(len(rows)) < 0.3)
    settings = {"algorithm": "leader", "radius": 0.6, "scale": "none", "horizon": horizon}
    whole, single = Clusterer(**settings), Clusterer(**settings)
    distances = whole.learn(rows).distances
    assert [single.learn([row]).distances[0] for row in rows] == distances.tolist()
    assert single.to_bytes() == whole.to_bytes()


@pytest.mark.parametrize("capacity", [8, 256])
def test_leaders_founded_and_evicted_within_a_block_are_seen(capacity):
    rows = labelled(spaced(5, 2, 0.2), 3000, 0.02, noise=0.1)[0]
    rows[1::2] = rows[::2] + 0.001  # a stray's twin follows at once
    settings = {"algorithm": "leader", "radius": 0.09, "scale": "none", "capacity": capacity}
    single = Clusterer(**settings)
    for row in rows:
        single.partial_fit([row])
    assert single.to_bytes() == Clusterer(**settings).partial_fit(rows).to_bytes()


def nearest_and_found(model, rows):
    """Each row's exact distance, and the one that learning found for it in the same state."""
    data = model.to_bytes()
    found = [Clusterer.from_bytes(data).learn([row]).distances[0] for row in rows]
    return model.assign(rows).distances, np.array(found)


@pytest.mark.parametrize("dimensions", [12, 100])
def test_the_search_in_bytes_finds_a_slot_about_as_near_as_the_nearest(dimensions):
    random = np.random.default_rng(0)
    rows = labelled(spaced(6, dimensions, 0.4), 4150, 0.06)[0]
    model = Clusterer().partial_fit(rows[:4000])
    assert model._state.model.pool.grid_density > 0
    far = rows[:40] + random.normal(0, 3, (40, dimensions))
    exact, found = nearest_and_found(model, np.vstack([rows[4000:], far]))
    assert np.quantile(found / exact, 0.9) < 1.01
    assert (found / exact).max() < 1.06


def test_clusters_much_finer_than_a_byte_are_searched_exactly():
    random = np.random.default_rng(0)
    centers = np.repeat(random.random((2, 12)), 2, axis=0) + random.normal(0, 0.002, (4, 12))
    rows = labelled(centers, 4050, 0.0001)[0]
    exact, found = nearest_and_found(Clusterer().partial_fit(rows[:4000]), rows[4000:])
    np.testing.assert_allclose(found, exact, rtol=1e-3)


def test_outliers_are_the_same_whether_or_not_scores_are_asked_for():
    rows = labelled(spaced(6, 48, 0.4), 6000, 0.03, noise=0.003)[0]
    scored, unscored = Clusterer(), Clusterer().partial_fit(rows)
    assert (scored.learn(rows).scores > 1).sum() == unscored.stats().outliers > 5
    assert scored.to_bytes() == unscored.to_bytes()


def test_rare_clusters_far_beyond_the_grid_are_searched_exactly():
    random = np.random.default_rng(0)
    rows = random.normal(random.choice(random.normal(0, 3, (40, 16)), 20_000))
    rare = np.flatnonzero(random.random(len(rows)) < 0.006)
    rows[rare] = random.normal(size=(len(rare), 16))
    rows[rare, 0] += random.choice([60, 120, 180], len(rare))
    model = Clusterer().partial_fit(rows)
    assert model._state.model.pool.grid_density > 0
    exact, found = nearest_and_found(model, random.normal(rows[rare[:60]], 0.5))
    assert (found / exact).max() < 1.06
