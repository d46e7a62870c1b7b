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
