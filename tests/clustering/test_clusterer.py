"""The library's door: what it takes, what it refuses, and how it is stored."""

import copy
import os
import pickle
import subprocess
import sys
import zlib

import numpy as np
import pytest

from shoal import Clusterer
from shoal.errors import InputError, SettingsError, StateError
from tests.clustering.streams import A, B, around, ids, spaced


@pytest.fixture
def model():
    return Clusterer().partial_fit(around([A, B], 500))


@pytest.mark.parametrize(
    "setting",
    [
        {"horizon": 0},
        {"horizon": "soon"},
        {"horizon": True},
        {"radius": float("nan")},
        {"cut_percentile": 101},
        {"capacity": 1},
        {"horizen": 5},
    ],
    ids=str,
)
def test_an_impossible_setting_is_named(setting):
    with pytest.raises(SettingsError, match=next(iter(setting))):
        Clusterer(**setting)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1, 2], [1, np.nan]], r"X\[1, 1\] is nan"),
        ([[1, 2], [np.inf, 1]], r"X\[1, 0\] is inf"),
        ([[1e200, 1]], "within"),
        ([[1, None]], "is nan"),
        ([[1, 2, 3]], "3 dimensions, and the model has 2"),
        ([[1, 2], [1]], "all of one length"),
        ([["a", "b"]], "numbers"),
        ([[1j, 2]], "real numbers"),
        ([1, 2], "one row per vector"),
        (np.ma.masked_all((1, 2)), "most of its readings"),
    ],
)
def test_a_bad_batch_is_refused_whole(model, rows, cause):
    before = model.to_bytes()
    for call in (model.partial_fit, model.predict):
        with pytest.raises(InputError, match=cause):
            call(rows)
    assert model.to_bytes() == before


def test_any_array_of_the_same_numbers_gives_the_same_model():
    rows = np.round(around([A, B], 300) * 10) + 100
    frozen = rows.copy()
    frozen.flags.writeable = False
    forms = [
        rows.tolist(),
        rows.astype(">f4"),
        rows.astype(np.int16),
        np.asfortranarray(rows),
        frozen,
    ]
    assert len({Clusterer().partial_fit(form).to_bytes() for form in [rows, *forms]}) == 1


def test_a_new_model_knows_nothing():
    assert Clusterer().partial_fit([]).predict([[1, 2]]).tolist() == [-1]


def test_settling_finds_a_cluster_in_the_last_rows(model):
    model.partial_fit(around([[5, 40]], 15))
    assert [change.kind for change in model.settle()] == ["born"]


def test_a_horizon_can_change_on_restore_and_the_capacity_can_grow(model):
    restored = Clusterer.from_bytes(model.to_bytes(), horizon=100)
    assert ids(restored) == ids(model)
    assert restored.learn(around([A, B], 1000)).changes == []
    clusters = restored.snapshot().clusters
    assert sum(cluster.weight for cluster in clusters) < 110
    with pytest.raises(StateError, match=r"clustering\.capacity is 64.* only grow"):
        Clusterer.from_bytes(model.to_bytes(), capacity=64)
    small = Clusterer(capacity=32).partial_fit(around([A, B], 3000))
    grown = Clusterer.from_bytes(small.to_bytes(), capacity=None)
    assert grown.learn(around([A, B], 3000, seed=1)).changes == []
    assert grown.stats().micro_clusters > 1000


def test_agglomerative_cannot_change_whether_it_lists_every_centroid():
    stored = Clusterer(algorithm="agglomerative").partial_fit(around([A], 50)).to_bytes()
    assert Clusterer.from_bytes(stored, cut_percentile=10).settings.cut_percentile == 10
    with pytest.raises(StateError, match=r"clustering\.cut_percentile"):
        Clusterer.from_bytes(stored, cut_percentile=0)


def test_damaged_bytes_are_refused(model):
    data = model.to_bytes()
    flipped = [
        data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(0, len(data), 997)
    ]
    for damaged in [b"", data[:-1], data[:100], data + b"\0", *flipped]:
        with pytest.raises(StateError):
            Clusterer.from_bytes(damaged)


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_goes_its_own_way(copied):
    rows = around(spaced(3, 4, 0.4), 2000, sigma=0.01)
    model = Clusterer().partial_fit(rows[:1000])
    before, twin = model.to_bytes(), copied(model).partial_fit(rows[1000:])
    assert model.to_bytes() == before
    assert twin.to_bytes() == model.partial_fit(rows[1000:]).to_bytes()


def test_the_library_needs_no_kafka_and_no_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    program = """
import sys, numpy, shoal
from shoal.clustering.features.rows import all_fit
assert shoal.Clusterer().vectors == 0 and not all_fit(numpy.array([[1, numpy.nan]]))
assert "confluent_kafka" not in sys.modules
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    assert subprocess.run([sys.executable, "-c", program], env=environment).returncode == 0


def test_another_kind_of_processor_builds_the_same_bytes():
    """A partition may move to any machine. `generic` has no wide or fused instructions."""
    program = """
import sys, shoal
from tests.clustering.streams import ALGORITHMS, labelled, spaced
for dimensions, clusters in (3, 5), (20, 5), (200, 5), (200, 1):
    rows = labelled(spaced(clusters, dimensions, 0.3), 1500, 0.02, noise=0.1)[0]
    for algorithm in ALGORITHMS:
        model = shoal.Clusterer(algorithm=algorithm, radius=0.05 * dimensions**0.5)
        sys.stdout.buffer.write(model.partial_fit(rows).to_bytes() + model.predict(rows).tobytes())
"""
    here, there = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | processor)
        for processor in ({}, {"NUMBA_CPU_NAME": "generic"})
    )
    assert here
    assert zlib.crc32(here) == zlib.crc32(there)
