import numpy as np
import pytest

from shoal import Clusterer
from shoal.clustering.features.frames import Table
from shoal.clustering.plane import MOST_POINTS
from tests.records import blobs


def named(rows, names, categories=None):
    return Table(rows, tuple(names), categories or {})


def test_a_label_names_the_fields_that_set_a_cluster_apart():
    rows, _ = blobs(900, np.array([[0.0, 5, 0], [50, 5, 0], [0, 5, 50], [0, 5, -50]]))
    rows[:, 1] = 5
    model = Clusterer().partial_fit(named(rows, ["amount", "same", "items"]))
    labels = {round(c.center[0] + c.center[2], -1): c.label for c in model.snapshot().clusters}
    assert labels[-50].startswith("items ↓ -50")
    assert any(c.label.startswith("amount ↑ 50") for c in model.snapshot().clusters)
    assert not any("same" in label for label in labels.values())


def test_a_category_is_a_trait():
    rows, which = blobs(900, np.zeros((2, 2)))
    countries = np.array(["FR", "JP"], object)[which]
    model = Clusterer(features={"country": "category"})
    model.partial_fit(named(rows, ["amount", "country"], {1: countries}))
    labels = sorted(cluster.label for cluster in model.snapshot().clusters)
    assert labels == ["country = FR", "country = JP"]


@pytest.mark.parametrize("algorithm", ["adaptive", "leader", "agglomerative"])
def test_every_change_has_a_label_and_so_has_an_expired_cluster(algorithm):
    rows = np.vstack([blobs(600)[0], blobs(3000, np.array([[10.0, 10.0]]))[0]])
    model = Clusterer(algorithm=algorithm, horizon=300, capacity=32)
    changes = model.learn(named(rows, ["x", "y"])).changes
    assert {"merged", "expired"} & {change.kind for change in changes}
    assert all(change.cluster.label[:2] in ("x ", "y ") for change in changes)


@pytest.mark.parametrize("names", [None, "{}", "emb_{}"])
def test_numbered_columns_of_an_embedding_are_no_traits(names):
    rows, _ = blobs(400, np.random.default_rng(0).normal(size=(3, 384)))
    table = named(rows, map(names.format, range(384))) if names else rows
    assert {c.label for c in Clusterer().partial_fit(table).snapshot().clusters} == {""}


def test_a_few_unnamed_columns_are_called_by_their_numbers():
    clusters = Clusterer().partial_fit(blobs(600)[0]).snapshot().clusters
    assert any(cluster.label.startswith("column 1 ↑ 10") for cluster in clusters)


def rings(count):
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, count), rng.normal(rng.choice([2, 6], count), 0.1)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


@pytest.mark.parametrize("columns", [2, 5])
def test_the_points_of_rings_are_rings(columns):
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(columns, 2)))[0].T
    model = Clusterer(scale="none", horizon=None).partial_fit(rings(8000) @ turn)
    model.settle()
    picture = model.snapshot()
    assert picture.axes == ([0, 1] if columns == 2 else None)
    radii = []
    for cluster in picture.clusters:
        x, y, shares = np.array(cluster.points).T
        assert shares.sum() == pytest.approx(1, abs=0.02)
        assert np.hypot(x, y).std() < 0.1 * np.hypot(x, y).mean()
        radii.append(np.hypot(x, y).mean())
    assert max(radii) / min(radii) == pytest.approx(3, rel=0.1)


def test_points_are_bounded_and_no_cluster_is_without():
    model = Clusterer(capacity=512).partial_fit(blobs(4000)[0])
    clusters = model.snapshot().clusters
    assert model.stats().micro_clusters > 1.2 * MOST_POINTS
    assert all(cluster.points for cluster in clusters)
    assert sum(len(cluster.points) for cluster in clusters) <= MOST_POINTS + len(clusters)


def test_rings_are_told_apart_by_their_radius():
    model = Clusterer(horizon=None).partial_fit(rings(8000))
    model.settle()
    labels = sorted(cluster.label[:17] for cluster in model.snapshot().clusters)
    assert labels[0] == "central, radius 2"
    assert labels[1] in ("central, radius 5", "central, radius 6")
