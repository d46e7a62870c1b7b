import numpy as np

from shoal.view.history import MOST_CLUSTERS, MOST_SAMPLES
from shoal.view.store import MOST_EVENTS, SnapshotStore
from tests.view.samples import START, event, merged, snapshot


def store_of(*updates):
    store = SnapshotStore()
    for update in updates:
        store.add(update)
    return store


def test_a_long_run_with_ever_new_ids_stays_bounded_and_keeps_both_ends():
    store = SnapshotStore()
    for n in range(3000):
        store.add(snapshot({n: [0.0], -n - 1: [1.0]}, vectors=n + 1, timestamp=START + n))
        store.add(event("born", n))
    scene = store.scene("0")
    ages = [at - START for at in scene.shares.at]
    assert len(ages) == MOST_SAMPLES
    assert ages[0] == 0
    assert ages[-30:] == list(range(2970, 3000))
    assert np.diff(ages).max() < 150
    assert len(scene.shares.clusters) == MOST_CLUSTERS
    assert scene.shares.clusters[2999][-2:] == [0, 0.45]
    assert [e.id for e in scene.events] == list(range(2999, 2999 - MOST_EVENTS, -1))


def test_a_repeated_snapshot_adds_no_sample_and_a_reset_starts_again():
    store = store_of(*(snapshot({1: [0.0]}, vectors=n, timestamp=None) for n in (10, 20, 20)))
    assert store.scene("0").shares.at == [10, 20]
    store.add(snapshot({}, vectors=0, timestamp=None))
    store.add(snapshot({2: [0.0]}, vectors=5, timestamp=None))
    shares = store.scene("0").shares
    assert (shares.at, shares.clusters) == ([5], {2: [0.9]})


def test_the_empty_first_snapshot_does_not_cost_the_chart_its_clock():
    store = store_of(snapshot({}, vectors=0, timestamp=None), snapshot({1: [0.0]}))
    assert store.scene("0").shares.timed


def test_time_that_runs_backwards_gives_way_to_the_count_of_vectors():
    store = store_of(*(snapshot({1: [0.0]}, vectors=n, timestamp=START - n) for n in (1, 2)))
    shares = store.scene("0").shares
    assert (shares.timed, shares.at) == (False, [1, 2])


def test_sources_are_kept_apart_with_the_merged_view_first():
    store = store_of(
        snapshot({1: [0.0]}, partition=10),
        snapshot({2: [0.0]}, partition=2),
        merged({3: [0.0]}),
        event("merged", 4, 3, partition=None),
        event("born", 9, partition=7),
    )
    assert list(store.snapshots()) == ["merged", "2", "10"]
    assert [(e.id, e.phrase) for e in store.scene("merged").events] == [(4, "merged into 3")]
    assert store.scene("2").events == []
    assert store.scene("7") is None


def test_a_snapshot_with_too_many_clusters_to_draw_still_counts_them():
    scene = store_of(snapshot({n: [float(n)] for n in range(1000)})).scene("0")
    assert (len(scene.clusters), scene.cluster_count) == (MOST_CLUSTERS, 1000)
