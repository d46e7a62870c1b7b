import numpy as np
import pytest

from shoal.view.layout import Layout
from tests.view.samples import snapshot


def place(layout, centers, scales=None):
    lists = {id_: list(map(float, center)) for id_, center in centers.items()}
    shapes = layout.shapes(snapshot(lists).clusters, scales)
    return {id_: np.array(shape[0][:2]) for id_, shape in shapes.items()}


def distances(points):
    points = np.array(list(points))
    return np.linalg.norm(points[:, None] - points, axis=2)


def test_a_plane_inside_many_dimensions_keeps_its_distances_in_any_units():
    random = np.random.default_rng(0)
    flat = random.normal(size=(12, 2))
    basis, _ = np.linalg.qr(random.normal(size=(50, 2)))
    units = 10 ** random.uniform(-3, 6, 50)
    centers = dict(enumerate((flat @ basis.T + 1e6) * units))
    places = place(Layout(), centers, scales=units.tolist())
    assert distances(places.values()) == pytest.approx(distances(flat), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_map_holds_still_when_clusters_jitter_change_order_come_and_go(seed):
    random = np.random.default_rng(seed)
    centers = random.normal(size=(20, 6))
    layout = Layout()
    before = place(layout, dict(enumerate(centers[:19])))
    width = distances(before.values()).max()
    moved = centers + random.normal(0, 0.01, centers.shape)
    after = place(layout, {int(id_): moved[id_] for id_ in random.permutation(range(1, 20))})
    steps = [np.linalg.norm(after[id_] - before[id_]) for id_ in range(1, 19)]
    assert np.median(steps) < 0.05 * width


def test_clusters_that_arrive_one_by_one_do_not_stay_on_a_line():
    layout, corners = Layout(), np.eye(3)
    for count in (1, 2, 3):
        places = place(layout, dict(enumerate(corners[:count])))
    assert distances(places.values()) == pytest.approx(distances(corners), abs=0.01)


def test_identical_centres_share_a_place():
    places = place(Layout(), {1: [1, 1, 1], 2: [1, 1, 1]})
    assert places[1].tolist() == places[2].tolist() == [0, 0]
