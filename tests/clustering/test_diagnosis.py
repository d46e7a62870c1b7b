import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import ALGORITHMS, A, B, C, around, ids, spaced


@pytest.mark.parametrize(("radius", "problem"), [(1e-5, "all_noise"), (50, "one_cluster")])
@pytest.mark.parametrize(
    "centers", [np.array([A, B, C]), 40 * spaced(6, 16, 1)], ids=["narrow", "wide"]
)
def test_a_wrong_radius_is_named_with_one_that_works(radius, problem, centers):
    rows = around(centers, 5000)
    diagnosis = Clusterer(algorithm="leader", radius=radius).partial_fit(rows).stats().diagnosis
    assert diagnosis.problem == problem
    assert f"clustering.radius={diagnosis.suggested_radius}" in diagnosis.advice

    mended = Clusterer(algorithm="leader", radius=diagnosis.suggested_radius).partial_fit(rows)
    assert (len(ids(mended)), mended.stats().diagnosis) == (len(centers), None)


def test_one_cluster_is_named():
    assert Clusterer().partial_fit(around([A], 2000)).stats().diagnosis.problem == "one_cluster"


def test_a_small_pool_is_named_with_a_capacity_that_works():
    rows = around(spaced(30, 8, 0.5), 8000, sigma=0.01)
    diagnosis = Clusterer(capacity=32).partial_fit(rows).stats().diagnosis
    assert (diagnosis.problem, diagnosis.advice[-13:]) == ("pool_too_small", "capacity=1024")
    mended = Clusterer(capacity=1024).partial_fit(rows)
    assert (len(ids(mended)), mended.stats().diagnosis) == (30, None)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_healthy_or_young_model_has_no_diagnosis(algorithm):
    model = Clusterer(algorithm=algorithm)
    for batch in np.split(around([A, B, C], 6000), 60):
        assert model.partial_fit(batch).stats().diagnosis is None
