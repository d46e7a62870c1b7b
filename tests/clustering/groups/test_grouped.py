"""Each group is a model of its own, whatever the others do and however it is stored."""

import pickle
import struct
import tracemalloc
import zlib

import numpy as np
import pandas as pd
import pytest

from shoal import Clusterer, GroupedClusterer
from shoal.errors import InputError, StateError


def fleet(machines, count, dimensions=4, seed=0):
    """Rows, groups, times and modes. Each machine has its own units, and moves halfway."""
    rng = np.random.default_rng(seed)
    machine, mode = rng.integers(machines, size=count), rng.integers(3, size=count)
    centers = rng.normal(0, 12, (machines, 4, dimensions))
    mode[(mode == 2) & (np.arange(count) > count // 2)] = 3
    rows = rng.normal(centers[machine, mode]) * rng.uniform(0.1, 100, (machines, 1))[machine]
    rows[rng.random(count) < 0.002] *= 30
    return rows, np.char.add("m", machine.astype(str)), 1.7e9 + np.arange(count), mode


def same_up_to_ids(first, second):
    pairs = set(zip(first.tolist(), second.tolist(), strict=True))
    return len(pairs) == len(set(first)) == len(set(second)) and all(
        (a < 0) == (b < 0) for a, b in pairs
    )


def described(picture):
    clusters = [
        (c.center, c.radius, c.weight, c.first_seen, c.categories) for c in picture.clusters
    ]
    return picture.vectors, picture.noise_share, clusters, [o.score for o in picture.outliers]


@pytest.mark.parametrize(
    ("dimensions", "settings"),
    [
        (4, {}),
        (4, {"horizon": 300}),
        (20, {"horizon": "20m", "capacity": 200}),
        (140, {"metric": "cosine"}),
        (4, {"algorithm": "leader", "horizon": 300}),
        (4, {"algorithm": "agglomerative", "cut_percentile": 0, "capacity": 8}),
        (4, {"features": {0: "category", 1: {"missing": [-127]}}}),
    ],
)
def test_each_group_equals_a_lone_model_across_batches_and_restores(dimensions, settings):
    rows, groups, times, modes = fleet(4, 6000, dimensions)
    if "features" in settings:
        rows[:, 0], rows[:, 1] = modes, np.where(times % 7 == 0, -127, rows[:, 1])
    model, parts = GroupedClusterer(**settings), []
    for at in np.split(np.arange(len(rows)), [1, 2, 50, 51, 1003, 4100]):
        parts.append(model.learn(rows[at], groups[at], times=times[at]))
        model = pickle.loads(pickle.dumps(model))
    unbroken = GroupedClusterer(**settings).partial_fit(rows, groups, times=times)
    assert model.to_bytes() == unbroken.to_bytes()
    clusters, _, scores = (np.concatenate([part[k] for part in parts]) for k in range(3))
    changes = [change for part in parts for change in part.changes]
    assert [change.row for change in changes] == sorted(change.row for change in changes)
    for group in model:
        own, lone = groups == group, Clusterer(**dict(model.settings))
        learned = lone.learn(rows[own], times=times[own])
        assert same_up_to_ids(clusters[own], learned.clusters)
        assert not set(clusters[own]) & set(clusters[~own]) - {-1}
        np.testing.assert_array_equal(scores[own], learned.scores)
        assert [(c.kind, c.row) for c in changes if c.group == group] == [
            (c.kind, np.flatnonzero(own)[c.row]) for c in learned.changes
        ]
        assert described(model.snapshot(group)) == described(lone.snapshot())
        assert model[group].snapshot() == model.snapshot(group)
        assert same_up_to_ids(model.predict(rows, groups)[own], lone.predict(rows[own]))
        assert set(groups[model.example_rows([group])]) == {group}


def test_each_machine_gets_its_own_modes_from_a_few_hundred_records():
    rows, groups, _, modes = fleet(40, 24_000, 8)
    rows, groups, modes = rows[:12_000], groups[:12_000], modes[:12_000]
    model = GroupedClusterer().partial_fit(rows, groups)
    assert np.mean([len(model.snapshot(group).clusters) == 3 for group in model]) >= 0.9
    assert model.stats().clusters == sum(len(model.snapshot(group).clusters) for group in model)


def test_a_group_of_200_records_takes_under_15_kb():
    rows, groups, *_ = fleet(300, 60_000, 8)
    GroupedClusterer().partial_fit(rows[:2000], groups[:2000])
    tracemalloc.start()
    model = GroupedClusterer().partial_fit(rows, groups)
    held = tracemalloc.get_traced_memory()[0]
    size = len(model)
    del model
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 5000 < held / size < 15_000
    assert left < held / 10


def test_a_removed_group_expires_and_begins_anew_with_other_ids():
    rows, groups, *_ = fleet(3, 1500)
    model = GroupedClusterer().partial_fit(rows, groups)
    ids, other, stats = {c.id for c in model.snapshot("m1").clusters}, model["m2"], model.stats()
    assert {(c.kind, c.group, c.cluster.id) for c in model.remove("m1")} == {
        ("expired", "m1", id) for id in ids
    }
    assert ("m1" in model, len(model), model.stats().outliers) == (False, 2, stats.outliers)
    assert set(model.predict(rows, ["m1"] * len(rows))) == {-1}
    model.partial_fit(rows[groups == "m1"], groups[groups == "m1"])
    assert min(c.id for c in model.snapshot("m1").clusters) > max(ids)
    assert model.snapshot("m2") == other.snapshot()
    with pytest.raises(KeyError):
        model["m9"]


def test_groups_that_were_stored_apart_open_under_new_settings():
    rows, groups, *_ = fleet(3, 3000)
    old = GroupedClusterer(horizon=400).partial_fit(rows, groups)
    changed = {"horizon": 200, "capacity": 100, "features": {0: "ignore"}}
    shared = GroupedClusterer.from_bytes(old.to_bytes(groups=False), **changed).to_bytes()
    new = GroupedClusterer.from_bytes(shared)
    for group in old:
        new.restore_group(group, old.group_to_bytes(group))
        assert (
            new[group].to_bytes()
            == Clusterer.from_bytes(old[group].to_bytes(), **changed).to_bytes()
        )
    with pytest.raises(StateError, match="algorithm"):
        GroupedClusterer.from_bytes(shared, algorithm="leader")


def test_damage_to_a_group_is_refused_or_harmless_and_spoils_no_other():
    rows, groups, *_ = fleet(2, 1000)
    model, rng, refused = GroupedClusterer().partial_fit(rows, groups), np.random.default_rng(0), 0
    data, other = model.group_to_bytes("m0"), model.snapshot("m1")
    for _ in range(300):
        damaged = bytearray(data[:-4])
        damaged[rng.integers(8, 1500)] = rng.choice([0x7F, 0xFF])
        try:
            model.restore_group("m0", bytes(damaged) + struct.pack("<I", zlib.crc32(damaged)))
        except StateError:
            refused += 1
        model.partial_fit(rows[:20], ["m0"] * 20)
    assert refused > 30
    assert model.snapshot("m1") == other
    with pytest.raises(StateError, match="corrupt"):
        GroupedClusterer.from_bytes(model.to_bytes()[:-100])


def test_frames_take_a_column_of_any_type_as_groups_and_name_reasons():
    rows, groups, *_ = fleet(2, 2000)
    frame, numbers = pd.DataFrame(rows, columns=list("abcd")), pd.Series(groups == "m1").astype(int)
    model, reasons = GroupedClusterer().partial_fit(frame, numbers), {}
    assert (sorted(model), 1 in model, 1.0 in model) == (["0", "1"], True, True)
    model.assign(frame[:2].assign(c=1e6), numbers[:2], reasons=reasons)
    assert [reasons[row][0].field for row in range(2)] == ["c", "c"]


@pytest.mark.parametrize(
    "groups", [["a"], "ab", ["a", None], [1.0, np.nan], ["a", pd.NA], ["a", pd.NaT], None]
)
def test_bad_groups_are_refused_before_anything_is_learned(groups):
    model = GroupedClusterer()
    with pytest.raises(InputError, match="groups"):
        model.partial_fit([[1.0], [2.0]], groups)
    assert (len(model), model.vectors) == (0, 0)
