import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import centers_of, labelled, spaced

PUBLISHED = {"algorithm": "agglomerative", "horizon": None, "cut_percentile": 0, "scale": "none"}


def plain_agglomerative(rows, slots):
    """Guedalia, London and Werman's rule, with every distance computed anew."""
    centroids, counts = [], []
    for row in rows:
        if len(centroids) == slots:
            stacked = np.array(centroids)
            distances = np.linalg.norm(stacked[:, None] - stacked, axis=2)
            distances[np.tril_indices(slots)] = np.inf
            a, b = np.unravel_index(distances.argmin(), distances.shape)
            centroids[a] = np.average([centroids[a], centroids[b]], 0, [counts[a], counts[b]])
            counts[a] += counts.pop(b)
            del centroids[b]
        centroids.append(row)
        counts.append(1)
    return sorted(zip(map(list, centroids), counts, strict=True))


@pytest.mark.parametrize("dimensions", [1, 2, 16, 30, 100])
@pytest.mark.parametrize(("slots", "count"), [(2, 50), (8, 5), (8, 700), (70, 400)])
def test_it_is_the_published_rule(dimensions, slots, count):
    rows = labelled(spaced(4, dimensions, 0.1), count, 0.05, noise=0.2, seed=slots)[0]
    model = Clusterer(**PUBLISHED, capacity=slots).partial_fit(rows)
    found = sorted((cluster.center, cluster.weight) for cluster in model.snapshot().clusters)
    expected = plain_agglomerative(rows, slots)
    assert [weight for _, weight in found] == [weight for _, weight in expected]
    np.testing.assert_allclose(centers_of(model), [center for center, _ in expected], atol=1e-12)


def test_identical_centroids_are_the_closest_pair_and_empty_slots_are_none():
    model = Clusterer(**PUBLISHED, capacity=3).partial_fit([[5, 5], [0.001, 0]])
    assert centers_of(model).tolist() == [[0.001, 0], [5, 5]]
    model.partial_fit([[5, 5], [0, 0]])
    heaviest = model.snapshot().clusters[0]
    assert (heaviest.center, heaviest.weight) == ([5, 5], 2)


@pytest.mark.parametrize("seed", range(5))
def test_four_slots_find_a_tight_cluster_that_two_means_misses(seed):
    random = np.random.default_rng(seed)
    tight = np.array([3.5, 0.0])
    rows = np.vstack([random.normal(0, 1, (2000, 2)), random.normal(tight, 0.25, (200, 2))])
    rows = random.permutation(rows)

    means = np.array([[-0.5, 0.0], [0.5, 0.0]])
    for _ in range(50):
        side = np.linalg.norm(rows[:, None] - means, axis=2).argmin(axis=1)
        means = np.array([rows[side == k].mean(axis=0) for k in (0, 1)])
    found = centers_of(Clusterer(**PUBLISHED, capacity=4).partial_fit(rows))

    assert np.linalg.norm(found - tight, axis=1).min() < 0.75
    assert np.linalg.norm(means - tight, axis=1).min() > 1
    assert np.bincount(side).min() > 1.5 * 200  # the smaller side has cut into the wide one
