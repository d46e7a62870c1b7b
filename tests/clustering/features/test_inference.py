"""With no setting, real columns give the right clusters."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.features.samples import found, kinds_of, room, settled
from tests.clustering.streams import labelled


def three_levels(count=5000):
    return labelled([[17, 50], [21, 50], [25, 50]], count, [0.3, 3.0])


@pytest.mark.parametrize("codes", [[-127], [-200], [0], [327.67], [85, -127], [1e30]], ids=str)
@pytest.mark.parametrize("share", [0.03, 0.3])
def test_an_error_value_flattens_nothing(codes, share):
    (rows, labels), random = three_levels(), np.random.default_rng(1)
    wrong = random.random(len(rows)) < share
    rows[wrong, 0], labels[wrong] = random.choice(codes, wrong.sum()), -1
    assert found(rows.round(2), labels) == (3 + len(codes), True)
    assert settled(rows).snapshot().scales[0] == pytest.approx(10, abs=1)


def test_nor_do_scattered_far_values_or_a_probe_that_starts_broken():
    rows, labels = three_levels()
    rows[:150, 0], labels[:150] = -127, -1
    rows[::40, 0], labels[::40] = np.random.default_rng(1).uniform(400, 4000, 125), -1
    assert found(rows, labels)[1]


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.7, 0.2, 0.07, 0.03], [0.1, 0.1, 0.1, 0.7]])
@pytest.mark.parametrize("columns", [1, 3])
def test_sizes_are_compared_by_ratio_and_shown_in_their_own_units(shares, columns):
    random = np.random.default_rng(0)
    labels = random.choice(4, 5000, p=shares)
    rows = np.ceil(random.lognormal(4 + 2.6 * labels[:, None], 0.3, (5000, columns)))
    assert found(rows, labels) == (4, True)
    model = settled(rows)
    assert kinds_of(model) == ["log"] * columns
    means = [rows[labels == kind, 0].mean() for kind in range(4)]
    centers = sorted(cluster.center[0] for cluster in model.snapshot().clusters)
    assert centers == pytest.approx(means, rel=0.03)


def test_a_cluster_near_zero_is_no_heavy_tail():
    rows = np.abs(labelled([[0.0], [40.0]], 5000, 0.3)[0])
    assert kinds_of(settled(rows)) == kinds_of(settled(np.abs(rows - 40) % 1)) == ["number"]


@pytest.mark.parametrize(("distinct", "times"), [(100, 10), (300, 10), (2000, 10), (150, 50)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_repeats_are_not_structure_but_have_their_weight(distinct, times, shuffled):
    order = np.repeat(np.arange(distinct), times)
    order = np.random.default_rng(0).permutation(order) if shuffled else order
    rows, labels = (each[order] for each in room(distinct))
    assert found(rows, labels) == (3, True)
    weights = [cluster.weight for cluster in settled(rows, horizon=None).snapshot().clusters]
    assert weights == pytest.approx(sorted(np.bincount(labels))[::-1], rel=0.03)


@pytest.mark.parametrize("popularity", [0, 1])
def test_texts_that_come_again_are_still_their_intents(popularity):
    random = np.random.default_rng(0)
    texts, labels = labelled(random.normal(size=(6, 200)), 240, 1.0)
    texts /= np.linalg.norm(texts, axis=1, keepdims=True)
    chances = 1 / np.arange(1, 241) ** popularity
    order = random.choice(240, 1500, p=chances / chances.sum())
    assert found(texts[order], labels[order]) == (6, True)


@pytest.mark.parametrize(("count", "dimensions"), [(2, 1), (5, 2), (12, 64), (30, 8)])
def test_a_stream_of_a_few_distinct_values_gives_those(count, dimensions):
    rows, labels = labelled(np.random.default_rng(2).random((count, dimensions)), 3000, 0.0)
    assert found(rows, labels) == (count, True)


def test_one_exact_value_among_readings_is_a_state():
    rows, labels = room()
    rows[::5], labels[::5] = 0, 3
    assert found(rows, labels) == (4, True)


@pytest.mark.parametrize("share", [0.5, 0.05, 0.005])
def test_unrelated_flags_make_no_clusters(share):
    rows, labels = room()
    rows = np.column_stack([rows, np.random.default_rng(1).random((len(rows), 6)) < share])
    assert found(rows, labels) == (3, True)


def test_a_flag_that_goes_with_other_columns_counts():
    rows, labels = room()
    flags = np.column_stack([labels == 1, np.arange(len(rows)) % 2])
    assert kinds_of(settled(np.column_stack([rows, flags])))[3:] == ["number", "unrelated"]


@pytest.mark.parametrize("sigma", [0.003, 0.006, 0.02])
def test_a_flickering_digit_makes_no_clusters_but_its_collapse_is_an_outlier(sigma):
    rows, labels = room()
    rows = np.column_stack(
        [rows, np.random.default_rng(1).normal(3.305, sigma, len(rows)).round(2)]
    )
    assert found(rows, labels) == (3, True)
    assert settled(rows).assign([[*rows[0, :3], 2.1]]).scores[0] > 1


def test_a_centre_stays_within_the_readings():
    random = np.random.default_rng(0)
    rows = np.column_stack([room()[0], random.integers(1, 9, 3000)])
    rows[rows[:, 0] < 21, 3] = 0
    for count in range(200, 3001, 200):
        centers = np.array(
            [c.center for c in Clusterer().partial_fit(rows[:count]).snapshot().clusters]
        )
        assert (centers >= rows.min(axis=0)).all()


def test_even_values_that_reach_down_to_zero_are_no_heavy_tail():
    rows = np.random.default_rng(0).random((100, 300, 10))
    assert {kind for each in rows for kind in kinds_of(settled(each))} == {"number"}
