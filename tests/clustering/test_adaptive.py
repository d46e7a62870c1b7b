"""The default finds the right clusters with no settings."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import A, B, C, agreement, around, ids, labelled, spaced

both_horizons = pytest.mark.parametrize("horizon", [1000, 10_000])


def score(rows, labels, **options):
    model = Clusterer(**options).partial_fit(rows)
    return len(ids(model)), agreement(labels[-1000:], model.predict(rows[-1000:]))


@pytest.mark.parametrize("dimensions", [1, 2, 3, 16, 33, 384, 4096])
def test_it_is_useful_after_a_few_hundred_vectors(dimensions):
    rows, labels = labelled(spaced(4, dimensions, 0.2), 300, 0.015)
    assert score(rows, labels) == (4, pytest.approx(1, abs=0.03))


@both_horizons
@pytest.mark.parametrize(
    ("clusters", "dimensions", "noise"), [(2, 2, 0.3), (25, 2, 0), (40, 8, 0.05), (5, 12, 0.5)]
)
def test_any_number_of_blobs_under_noise(horizon, clusters, dimensions, noise):
    centers = spaced(clusters, dimensions, 0.1 * dimensions**0.5)
    rows, labels = labelled(centers, 8000, 0.01, noise)
    assert score(rows, labels, horizon=horizon) == (clusters, pytest.approx(1, abs=0.06))


@both_horizons
@pytest.mark.parametrize("dimensions", [1, 2, 6, 20, 64, 500])
def test_one_gaussian_is_one_cluster(horizon, dimensions):
    rows = np.random.default_rng(0).normal(size=(8000, dimensions))
    model = Clusterer(horizon=horizon).partial_fit(rows)
    assert len(ids(model)) == 1
    assert model.snapshot().noise_share < 0.02


@both_horizons
@pytest.mark.parametrize("shape", ["rings", "moons", "bars"])
def test_any_shape(horizon, shape):
    random = np.random.default_rng(0)
    labels, along = random.integers(0, 2, 8000), random.random(8000)
    x, y = {
        "rings": (1 + labels) * [np.cos(2 * np.pi * along), np.sin(2 * np.pi * along)],
        "moons": (
            labels + np.cos(np.pi * along),
            (1 - 2 * labels) * np.sin(np.pi * along) + labels / 2,
        ),
        "bars": (10 * along, 0.7 * labels),
    }[shape]
    rows = np.column_stack([x, y]) + random.normal(0, 0.05, (8000, 2))
    assert score(rows, labels, horizon=horizon) == (2, pytest.approx(1, abs=0.02))


@both_horizons
def test_any_size_and_weight(horizon):
    random = np.random.default_rng(0)
    labels = random.choice(3, 12_000, p=[0.9, 0.085, 0.015])
    centers, sigmas = np.array([[0, 0, 0], [8, 0, 2], [0, 9, 5]]), np.array([1, 0.2, 0.05])
    rows = centers[labels] + random.normal(size=(12_000, 3)) * sigmas[labels, None]
    assert score(rows, labels, horizon=horizon) == (3, pytest.approx(1, abs=0.04))


def test_clusters_too_close_for_a_valley_are_told_apart_along_their_axis():
    rows, labels = labelled([np.full(20, 0.5), np.full(20, -0.5)], 4000, 1.0)
    assert score(rows, labels) == (2, pytest.approx(0.9, abs=0.1))


def test_unit_vectors_are_not_scaled_and_cosine_ignores_length():
    rows, labels = labelled(np.random.default_rng(1).normal(size=(12, 200)), 3000, 0.8)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    stretched = rows * np.random.default_rng(2).lognormal(0, 2, (3000, 1))
    assert Clusterer().partial_fit(unit.astype(np.float16)).snapshot().scales is None
    assert Clusterer().partial_fit(rows).snapshot().scales is not None
    assert score(unit, labels) == score(stretched, labels, metric="cosine") == (12, 1)
    assert score(stretched, labels)[1] < 0.5


def test_a_column_in_other_units_does_not_rule():
    rows, labels = labelled([A, B, C], 5000, 0.3)
    rows = np.column_stack([rows, np.random.default_rng(1).normal(0, 1e6, 5000)])
    assert score(rows, labels) == (3, pytest.approx(1, abs=0.02))
    assert score(rows, labels, scale="none")[1] < 0.1


@pytest.mark.parametrize("row", [0, 5, 40, 3000])
def test_one_wild_value_flattens_nothing(row):
    rows, labels = labelled([A, B, C], 4500, 0.3)
    rows[row, 0] = 1e30
    assert score(rows, labels) == (3, pytest.approx(1, abs=0.02))


def test_a_feature_that_starts_constant_still_counts():
    rows = np.column_stack([around([A], 4000), np.zeros(4000)])
    rows[2000::2, 2] = np.random.default_rng(1).normal(1e-9, 2e-11, 1000)
    assert len(ids(Clusterer().partial_fit(rows))) == 2


@pytest.mark.parametrize("count", [1000, 20_000])
def test_rounded_readings_do_not_shatter(count):
    random = np.random.default_rng(0)
    assert len(ids(Clusterer().partial_fit(random.normal(0, 2, (count, 2)).round()))) == 1
    rows, labels = labelled([A, B, C], count, 0.7)
    assert score(rows.round(), labels) == (3, pytest.approx(1, abs=0.02))
    for column in (random.normal(20, 0.1, count).round(1), random.integers(1, 6, count)):
        with_column = np.column_stack([rows, column]).astype(np.float32)
        assert score(with_column, labels) == (3, pytest.approx(1, abs=0.02))


def test_the_first_clusters_are_born_and_not_split_from_a_lump():
    changes = Clusterer().learn(around([A, B, C], 1000)).changes
    assert [change.kind for change in changes] == ["born"] * 3


def test_jitter_in_the_last_digit_of_a_constant_is_no_feature():
    rows, labels = labelled([A, B, C], 5000, 0.3)
    constant = np.random.default_rng(0).choice([0.3, 0.1 + 0.2], 5000)
    assert score(np.column_stack([rows, constant]), labels) == (3, pytest.approx(1, abs=0.02))


def test_a_few_exact_values_are_as_many_clusters():
    rows, labels = labelled([A, B, C], 3000, 0.0)
    assert score(rows, labels) == (3, 1)


@pytest.mark.parametrize("algorithm", ["adaptive", "leader"])
def test_strays_are_not_clusters(algorithm):
    rows = around([A, B], 3000)
    rows[[500, 1500, 2900]] = [[200, 200], [-300, 40], [5, -90]]
    assert len(ids(Clusterer(algorithm=algorithm, radius=0.6).partial_fit(rows))) == 2


def test_a_blob_flattened_to_a_line_is_not_cut_at_chance_gaps():
    flattening = np.array([0.02, 1])
    found = [
        len(
            ids(
                Clusterer(scale="none").partial_fit(
                    around([A, 50 * B], 1000, seed=seed) * flattening
                )
            )
        )
        for seed in range(30)
    ]
    assert found == [2] * 30


def test_missing_readings_change_no_cluster():
    rows, labels = labelled(spaced(4, 20, 1), 9000, 0.03)
    mask = np.random.default_rng(1).random(rows.shape) < 0.05
    mask[:500, 3] = mask[4000:7600, 7] = True
    assert score(np.ma.masked_array(rows, mask), labels) == (4, pytest.approx(1, abs=0.01))
    stats = Clusterer().partial_fit(np.ma.masked_array(rows, mask)).stats()
    assert (stats.vectors, stats.missing_readings) == (9000, mask.sum())


def test_a_snapshot_gives_the_moments_and_typical_rows():
    rows, labels = labelled([A, [1000, 5]], 3000, 0.3)
    model = Clusterer(horizon=None).partial_fit(rows, times=np.arange(3000) + 1e9)
    for cluster in model.snapshot().clusters:
        own = np.flatnonzero(labels == (cluster.center[0] > 500))
        assert cluster.center == pytest.approx(rows[own].mean(axis=0).tolist(), abs=0.01)
        assert cluster.radius == pytest.approx(rows[own].var(axis=0).sum() ** 0.5, rel=0.02)
        assert (cluster.weight, cluster.last_seen) == (
            pytest.approx(len(own), rel=0.01),
            own[-1] + 1e9,
        )
        assert len({example.offset for example in cluster.examples} & set(own)) == 3


@pytest.mark.parametrize("code", [-9999, 65535, -99.9, 1e30])
@pytest.mark.parametrize("share", [0.02, 0.3])
@pytest.mark.parametrize("decimals", [1, 9])
def test_a_code_for_no_reading_does_not_flatten_its_feature(code, share, decimals):
    rows, truth = labelled([A, B, C], 20_000, 0.3)
    rows, coded = rows.round(decimals), np.random.default_rng(1).random(len(rows)) < share
    rows[coded, 0] = code
    model = Clusterer().partial_fit(rows)
    assert model.snapshot().scales[0] < 20
    assert agreement(truth[~coded], model.predict(rows[~coded])) > 0.99
    assert not set(model.predict(rows[coded])) & set(model.predict([A, B, C]))


@pytest.mark.parametrize("share", [0.005, 0.05])
def test_noise_is_still_told_beside_a_far_code(share):
    rows, truth = labelled(spaced(6, 2, 0.25), 30_000, 0.015, noise=0.2)
    coded = np.random.default_rng(1).random(len(rows)) < share
    rows[coded, 0] = -9999
    model = Clusterer().partial_fit(rows)
    assert agreement(truth[~coded], model.predict(rows[~coded])) > 0.9


@pytest.mark.parametrize("dimensions", [2, 16])
@pytest.mark.parametrize("horizon", ["auto", None])
def test_a_distant_newcomer_never_gets_an_old_clusters_id(dimensions, horizon):
    random, centers = np.random.default_rng(0), spaced(6, dimensions, 0.25)
    model = Clusterer(horizon=horizon).partial_fit(around(centers[:5], 40_000, sigma=0.01))
    old, which = ids(model), random.choice(6, 4000, p=[0.196] * 5 + [0.02])
    learned = model.learn(random.normal(centers[which], 0.01))
    assert [(change.kind, change.novel) for change in learned.changes] == [("born", True)]
    assert not np.isin(learned.clusters[which == 5], old).any()
