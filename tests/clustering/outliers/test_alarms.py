"""What is flagged, what is not, and what is said about it."""

import numpy as np
import pandas as pd
import pytest

from shoal import Clusterer
from tests.clustering.features.samples import room
from tests.clustering.streams import A, B, C, around, labelled

NAMES = ["temp", "hum", "pres"]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("dimensions", [1, 3, 4, 16])
def test_a_gaussian_raises_under_one_alarm_in_ten_thousand(dimensions):
    rows = np.random.default_rng(0).normal(size=(200_000, dimensions))
    assert (Clusterer().learn(rows).scores > 1).sum() < 20


@pytest.mark.parametrize("shape", ["ring", "cube", "small clusters"])
def test_other_clean_shapes_raise_under_one_in_five_hundred(shape):
    random, shares = np.random.default_rng(0), 0.6 ** np.arange(10)
    small = random.choice(random.random((10, 8)), 20_000, p=shares / shares.sum())
    rows = {
        "ring": np.cos(2 * np.pi * random.random((20_000, 1)) + [0, np.pi / 2]),
        "cube": random.random((20_000, 8)),
        "small clusters": small,
    }[shape]
    assert (Clusterer().learn(random.normal(rows, 0.02)).scores > 1).sum() < 40


def test_slow_drift_raises_no_alarm():
    rows = around([A], 20_000, sigma=1.0) + np.linspace([0, 0], [20, 0], 20_000)
    assert (Clusterer(horizon=1000).learn(rows).scores > 1).sum() < 10


def test_an_attack_that_repeats_stays_an_outlier():
    rows = around([A, B], 40_000)
    rows[::100] = around([5 * C], 400, sigma=0.01)
    flagged = Clusterer().learn(rows).scores > 1
    assert flagged[2000::100].all()
    assert flagged.sum() < 410


def test_a_fault_is_flagged_until_it_has_lasted_and_is_normal_after_a_horizon():
    model = Clusterer(horizon=2000).partial_fit(around([A], 6000))
    flagged = model.learn(around([A + 3], 4000, seed=1)).scores > 1
    assert flagged[:400].all()
    assert flagged[2000:].sum() < 3


def test_a_whole_file_is_normal_once_it_is_settled_whatever_its_order():
    rows = np.concatenate([around([A], 3000), around([5 * B], 600)])
    model = Clusterer(horizon=None).partial_fit(rows)
    model.settle()
    assert (model.assign(rows).scores > 1).sum() < 3


def test_strangers_among_embeddings_get_no_cluster():
    random = np.random.default_rng(0)
    rows = unit(labelled(random.normal(size=(12, 384)), 5000, 1.5)[0])
    model = Clusterer().partial_fit(rows[:4000])
    strangers, fresh = model.assign(unit(random.normal(size=(200, 384)))), model.assign(rows[4000:])
    assert ((strangers.clusters < 0) & (strangers.scores > 1)).mean() > 0.9
    assert ((fresh.clusters < 0) | (fresh.scores > 1)).mean() < 0.02


def test_an_outlier_says_which_fields_are_off():
    rows, labels = room()
    row = 2000 + np.flatnonzero(labels[2000:] == 1)[0]
    rows[row, 0] = 90
    model, reasons = Clusterer(), {}
    learned = model.learn(pd.DataFrame(rows, columns=NAMES), reasons=reasons)
    assert list(reasons) == np.flatnonzero(learned.scores > 1).tolist()
    first = reasons[row][0]
    assert (first.field, first.value) == ("temp", 90)
    assert 19 < first.expected < 32

    strangest = Clusterer.from_bytes(model.to_bytes()).snapshot().outliers[0]
    assert (strangest.offset, strangest.score) == (row, learned.scores[row])
    assert strangest.reasons == reasons[row]
    assert row in model.example_rows()


def test_a_strange_category_is_named_as_text():
    frame = pd.DataFrame(room()[0], columns=NAMES).assign(state="on")
    model, reasons = Clusterer(features={"state": "category"}).partial_fit(frame), {}
    model.assign(frame[:1].assign(state="burning"), reasons=reasons)
    assert [(r.field, r.value, r.expected) for r in reasons[0]] == [("state", "burning", "on")]


def test_an_outlier_leaves_the_snapshot_after_a_horizon():
    rows = around([A], 4000)
    rows[2000] = 50
    model = Clusterer(horizon=1000).partial_fit(rows[:2900])
    assert [(each.offset, each.reasons) for each in model.snapshot().outliers[:1]] == [(2000, [])]
    assert 2000 not in [each.offset for each in model.partial_fit(rows[2900:]).snapshot().outliers]


def test_the_first_entry_into_a_mode_is_novel_and_neither_warm_up_nor_a_return_is():
    model = Clusterer(horizon=1000)
    spells = [around(modes, 4000, seed=k) for k, modes in enumerate([[A, B], [A, C], [A, B]])]
    told = [(change.kind, change.novel) for change in model.learn(np.concatenate(spells)).changes]
    assert told == [
        *[("born", False)] * 2,
        ("born", True),
        ("expired", False),
        ("returned", False),
        ("expired", False),
    ]


def test_a_late_topic_is_novel_within_forty_of_its_records():
    random = np.random.default_rng(0)
    topics = random.normal(size=(21, 128)) + random.normal(size=128)
    rows = labelled(topics[:20], 8000, 0.9)[0]
    rows[6000::20] = around(topics[20:], 100, 0.9, seed=1)
    (novel,) = [change for change in Clusterer().learn(unit(rows)).changes if change.novel]
    assert 6000 < novel.row < 6000 + 40 * 20


def test_one_far_reading_is_not_blamed_on_the_readings_of_another_mode():
    idle, running = [40, 300, 1.0], [80, 1450, 4.0]
    rows = np.random.default_rng(0).normal([idle, running], [2, 30, 0.1], (1500, 2, 3))
    model, reasons = Clusterer().partial_fit(pd.DataFrame(rows.reshape(-1, 3), columns=NAMES)), {}
    model.assign(pd.DataFrame([[160, *idle[1:]]], columns=NAMES), reasons=reasons)
    assert [(reason.field, reason.expected < 50) for reason in reasons[0]] == [("temp", True)]
