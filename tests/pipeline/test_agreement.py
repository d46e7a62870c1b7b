from itertools import combinations, product

import numpy as np
import pytest

from shoal.pipeline.agreement import Agreement, Detection


def agreement_of(labels, clusters=None, scores=None):
    agreement = Agreement()
    for row in zip(labels, clusters or [0] * len(labels), scores or [0] * len(labels), strict=True):
        agreement.add(*row)
    return agreement


def index_by_every_pair(labels, clusters):
    pairs = [
        (labels[a] == labels[b], clusters[a] is not None and clusters[a] == clusters[b])
        for a, b in combinations(range(len(labels)), 2)
    ]
    same_class, same_cluster = np.array(pairs).T
    rand = np.mean(same_class == same_cluster)
    p, q = same_class.mean(), same_cluster.mean()
    by_chance = p * q + (1 - p) * (1 - q)
    return (rand - by_chance) / (1 - by_chance)


@pytest.mark.parametrize("confusion", [0, 0.3, 1])
@pytest.mark.parametrize("noise", [0, 0.2, 1])
def test_the_index_equals_a_look_at_every_pair(confusion, noise):
    random = np.random.default_rng(0)
    classes = random.integers(4, size=150)
    found = np.where(random.random(150) < confusion, random.integers(6, size=150), classes)
    clusters = [None if random.random() < noise else cluster for cluster in found.tolist()]
    labels = list(map(str, classes))
    agreement = agreement_of(labels, clusters)
    assert agreement.adjusted_rand_index() == pytest.approx(index_by_every_pair(labels, clusters))
    assert agreement.noise == clusters.count(None)


@pytest.mark.parametrize(
    ("labels", "clusters", "index"),
    [
        ("aabc", [0, 0, 1, 1], 4 / 7),
        ("aabb", [0, 1, 0, 1], -0.5),
        ("aabb", [0, 0, None, None], 4 / 7),
        ("aaa", [5, 5, 5], 1),
        ("abc", [None] * 3, 1),
        ("a", [0], 1),
        pytest.param("ab" * 100_000, [0, 1] * 100_000, 1, id="many rows"),
    ],
)
def test_known_indices(labels, clusters, index):
    assert agreement_of(labels, clusters).adjusted_rand_index() == pytest.approx(index)


@pytest.mark.parametrize("words", [("0", "1"), ("false", "true")])
def test_detection_equals_plain_counting_with_ties_and_scores_of_exactly_one(words):
    random = np.random.default_rng(1)
    marks = (random.random(300) < 0.2).tolist()
    scores = [round(random.random() * 1.2 + 0.4 * mark, 1) for mark in marks]
    anomalous = [score for score, mark in zip(scores, marks, strict=True) if mark]
    normal = [score for score, mark in zip(scores, marks, strict=True) if not mark]
    assert 1.0 in anomalous
    found = sum(score > 1 for score in anomalous)
    wins = [(a > b) + (a == b) / 2 for a, b in product(anomalous, normal)]

    detection = agreement_of([words[mark] for mark in marks], scores=scores).detection()
    assert detection.precision == found / sum(score > 1 for score in scores)
    assert detection.recall == found / len(anomalous)
    assert detection.auc == pytest.approx(np.mean(wins))


def test_without_anomalies_or_outliers_the_measures_are_undefined():
    detection = agreement_of("00").detection()
    assert (detection.precision, detection.recall, detection.auc) == (None, None, None)


def test_a_third_label_makes_them_classes():
    assert agreement_of("0120").detection() is None


def test_rows_without_a_label_are_only_counted():
    agreement = agreement_of(["0", None, "0", "1"], [3, 3, 3, 4], [0, 9, 0, 2])
    assert (agreement.unlabelled, agreement.adjusted_rand_index()) == (1, 1)
    assert agreement.detection() == Detection(anomalies=1, outliers=1, found=1, auc=1)
