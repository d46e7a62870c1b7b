"""What holds of ids and events on data whose clusters overlap."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import around, ids, kinds, spaced


def uneven(count, seed):
    """Draws, with a little jitter, from one set of overlapping and correlated clusters."""
    random = np.random.default_rng(0)
    labels = random.choice(20, 8000, p=random.dirichlet(np.full(20, 3)))
    shapes = random.normal(size=(20, 4, 12))
    rows = random.normal(0, 1.6, (20, 12))[labels] + random.normal(0, 0.4, (8000, 12))
    rows += np.einsum("nk,nkd->nd", random.normal(0, 0.6, (8000, 4)), shapes[labels])
    random = np.random.default_rng(seed)
    return random.normal(random.choice(rows, count), 0.05)


def test_a_steady_stream_is_quiet():
    model = Clusterer().partial_fit(uneven(20_000, 1))
    assert len(ids(model)) > 10
    assert len(model.learn(uneven(150_000, 2)).changes) <= 8


def test_first_and_last_seen_are_those_of_the_records_in_any_order():
    times = 1.8e9 + np.arange(8000) + np.random.default_rng(0).normal(0, 200, 8000)
    model = Clusterer()
    changes = model.learn(uneven(8000, 1), times=times).changes
    assert "split" in kinds(changes)
    for cluster in [*model.snapshot().clusters, *(change.cluster for change in changes)]:
        assert cluster.first_seen <= cluster.last_seen
        assert {cluster.first_seen, cluster.last_seen} <= set(times)


@pytest.mark.parametrize("dimensions", [2, 8])
@pytest.mark.parametrize("seed", range(6))
def test_four_clusters_that_return_together_regain_their_ids(dimensions, seed):
    centers = spaced(5, dimensions, 0.3, seed)
    model = Clusterer(horizon=1000).partial_fit(around(centers, 5000, 0.01, seed))
    before = model.predict(centers).tolist()
    model.partial_fit(around(centers[:1], 20_000, 0.01, seed + 9))
    assert kinds(model.learn(around(centers, 2000, 0.01, seed + 19)).changes) == ["returned"] * 4
    assert model.predict(centers).tolist() == before
