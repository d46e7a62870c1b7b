import pytest

from shoal.clustering.traits import label_of
from shoal.view.traits import Traits
from tests.view.samples import snapshot


def traits(*args, **kwargs):
    last = snapshot(*args, **kwargs)
    return {cluster.id: Traits(last).of(cluster, 8) for cluster in last.clusters}


def test_a_feature_in_large_units_does_not_hide_the_one_that_differs():
    found = traits(
        {1: [200_000.0, 0.01], 2: [200_900.0, 0.09]},
        features=["pressure", "vibration"],
        scales=[50_000.0, 0.1],
    )
    assert label_of(found[1]) == "vibration ↓ 0.01"
    assert label_of(found[2]) == "vibration ↑ 0.09"


def test_the_others_are_averaged_by_weight_without_the_cluster_itself():
    (trait,) = traits({1: [0.0], 2: [10.0], 3: [20.0]}, weights=[50.0, 30.0, 10.0])[1]
    assert (trait.name, trait.value, trait.others) == ("column 0", "0", "12.5")
    assert trait.contrast == pytest.approx(-12.5)


def test_a_lone_cluster_shows_its_centre():
    assert label_of(traits({4: [1.5, 2.0]}, features=["x", "y"])[4]) == "x = 1.5, y = 2"


def test_a_cluster_without_a_centre_has_no_traits():
    assert traits({1: [0.0], 2: [1.0], 3: None}, truncated=True)[3] == []
