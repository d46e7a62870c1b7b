"""Ids last, and events say what changed and nothing else."""

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import A, B, C, around, cluster_at, ids, kinds, labelled, spaced

HORIZON = 1000

pytestmark = pytest.mark.parametrize("algorithm", ["adaptive", "leader"])


def warmed_up(algorithm, centers):
    model = Clusterer(algorithm=algorithm, horizon=HORIZON, **settings_for(algorithm))
    return model.partial_fit(around(centers, 3 * HORIZON))


def settings_for(algorithm):
    return {"scale": "none", "radius": 1.5} if algorithm == "leader" else {}


def test_ids_keep_their_meaning_through_an_expiry_a_birth_and_a_restart(algorithm):
    model = warmed_up(algorithm, [A, B, C])
    a, b, c = model.predict([A, B, C])
    gone = model.learn(around([B, C], 3 * HORIZON, seed=1)).changes
    new = model.learn(around([B, C, [10, 10]], HORIZON, seed=2)).changes
    model = Clusterer.from_bytes(model.to_bytes())

    assert [(change.kind, change.cluster.id) for change in gone] == [("expired", a)]
    assert kinds(new) == ["born"]
    assert model.predict([B, C, [10, 10]]).tolist() == [b, c, new[0].cluster.id]
    assert new[0].cluster.id > max(a, b, c)


def test_a_merge_a_split_and_two_expiries_are_each_told_once(algorithm):
    model, changes = warmed_up(algorithm, [A, B, C]), []
    a, b, _ = model.predict([A, B, C])
    walk = np.concatenate(
        [np.linspace(1, 0, 100), np.zeros(30), np.linspace(0, 1, 100), np.ones(30)]
    )
    for seed, place in enumerate(walk):
        changes += model.learn(around([A, place * B, C], HORIZON // 5, seed=seed)).changes
    changes += model.learn(around([C], 3 * HORIZON)).changes

    parting = "split" if algorithm == "adaptive" else "born"  # a leader is never divided
    assert kinds(changes) == ["merged", parting, "expired", "expired"]
    assert {changes[0].cluster.id, changes[0].other} == {a, b}
    assert changes[1].other == (changes[0].other if parting == "split" else None)


def test_a_regular_visitor_returns_with_its_id(algorithm):
    model, changes = warmed_up(algorithm, [A, B]), []
    first_seen = cluster_at(model, A).first_seen
    for day in range(7):
        changes += model.learn(around([C], 10 * HORIZON, seed=day)).changes
        changes += model.learn(around([A, B], 10 * HORIZON, seed=day + 7)).changes
    assert model.next_id == 3
    assert [kinds(changes).count(kind) for kind in ("born", "returned", "expired")] == [1, 20, 21]
    assert cluster_at(model, A).first_seen == first_seen


@pytest.mark.parametrize(("dimensions", "noise"), [(2, 0), (8, 0), (3, 0.1), (40, 0.05)])
def test_a_stationary_stream_has_no_event_for_a_hundred_horizons(algorithm, dimensions, noise):
    rows = labelled(spaced(8, dimensions, 0.25), 102 * HORIZON, 0.01, noise)[0]
    model = Clusterer(algorithm=algorithm, horizon=HORIZON, radius=0.03 * (2 + dimensions**0.5))
    before = ids(model.partial_fit(rows[: 2 * HORIZON]))
    assert model.learn(rows[2 * HORIZON :]).changes == []
    assert len(before) == 8


@pytest.mark.parametrize("dimensions", [2, 20])
def test_a_drifting_cluster_keeps_its_id(algorithm, dimensions):
    rows = around(np.eye(dimensions)[:2] * 40, 20 * HORIZON, sigma=0.3 * (2 / dimensions) ** 0.5)
    rows[:, :2] += np.linspace(0, 7, len(rows))[:, None]
    model = Clusterer(algorithm=algorithm, horizon=HORIZON, **settings_for(algorithm))
    before = ids(model.partial_fit(rows[:HORIZON]))
    assert model.learn(rows[HORIZON:]).changes == []
    assert len(before) == 2


def test_a_cluster_expires_within_three_horizons_though_noise_still_lands_in_it(algorithm):
    centers = spaced(3, 3, 0.4)
    model = Clusterer(algorithm=algorithm, horizon=5000)
    gone = model.partial_fit(labelled(centers, 15_000, 0.01, noise=0.05)[0]).predict(centers[:1])[0]
    changes = model.learn(labelled(centers[1:], 15_000, 0.01, noise=0.05, seed=1)[0]).changes
    assert [(change.kind, change.cluster.id) for change in changes] == [("expired", gone)]


def test_a_newcomer_is_announced_soon_under_a_long_horizon(algorithm):
    model = Clusterer(algorithm=algorithm, horizon=10**6, **settings_for(algorithm))
    model.partial_fit(around([A, B], 50_000))
    assert kinds(model.learn(around([A, B, C], 300, seed=1)).changes) == ["born"]


def test_ids_can_start_above_those_of_an_earlier_model(algorithm):
    model = Clusterer(algorithm=algorithm, **settings_for(algorithm))
    model.start_ids_at(40)
    model = Clusterer.from_bytes(model.to_bytes()).partial_fit(around([A, B], 500))
    assert ids(model) == [40, 41]
