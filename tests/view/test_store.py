import numpy as np
import pytest
from msgspec.structs import replace

from shoal.view.chart import MOST_CLUSTERS
from shoal.view.history import MOST_SAMPLES
from shoal.view.past import MOST_EVENTS
from shoal.view.store import SnapshotStore
from tests.view.samples import START, event, merged, snapshot, store_of


def test_a_long_run_with_ever_new_ids_stays_bounded_and_keeps_both_ends():
    store = SnapshotStore()
    for n in range(3000):
        store.add(
            snapshot({n: [0.0], -n - 1: [1.0], n + 5000: [2.0]}, vectors=n + 1, timestamp=START + n)
        )
        store.add(event("born", n))
    scene = store.scene("0")
    ages = [at - START for at in [scene.chart.starts[0], *scene.chart.ends]]
    assert len(ages) == MOST_SAMPLES
    assert ages[0] == 0
    assert ages[-30:] == list(range(2970, 3000))
    assert np.diff(ages).max() < 150
    assert len(scene.chart.clusters) == MOST_CLUSTERS
    assert scene.chart.clusters[2999] == {MOST_SAMPLES - 2: 0.3}
    assert len(scene.gone) == MOST_EVENTS
    assert [e.id for e in scene.events] == list(range(2999, 2999 - MOST_EVENTS, -1))


def test_a_repeated_snapshot_adds_no_sample_and_a_reset_starts_again():
    store = store_of(*(snapshot({1: [0.0]}, vectors=n, timestamp=None) for n in (10, 20, 20)))
    assert (store.scene("0").chart.starts, store.scene("0").chart.ends) == ([10], [20])
    store.add(snapshot({}, vectors=0, timestamp=None))
    store.add(snapshot({2: [0.0]}, vectors=5, timestamp=None))
    store.add(snapshot({2: [0.0]}, vectors=30, timestamp=None))
    chart = store.scene("0").chart
    assert (chart.starts, chart.clusters) == ([5], {2: {0: 0.9}})


def test_the_empty_first_snapshot_does_not_cost_the_chart_its_clock():
    store = store_of(snapshot({}, vectors=0, timestamp=None), snapshot({1: [0.0]}))
    assert store.scene("0").chart.axis == "time"


def test_time_that_runs_backwards_gives_way_to_the_count_of_vectors():
    store = store_of(*(snapshot({1: [0.0]}, vectors=n, timestamp=START - n) for n in (1, 2)))
    chart = store.scene("0").chart
    assert (chart.axis, chart.starts, chart.ends) == ("vectors", [1], [2])


def test_a_cluster_is_charted_only_while_its_records_come_and_a_pause_stays_empty():
    store = SnapshotStore()
    for n, second in enumerate([0, 2, 4, 6, 3600], 1):
        last = snapshot({1: [0.0], 2: [1.0]}, vectors=n, timestamp=START + second)
        last.clusters[1] = replace(last.clusters[1], last_seen=START + min(second, 2))
        store.add(last)
    chart = store.scene("0").chart
    assert ([*chart.clusters[1]], [*chart.clusters[2]]) == ([0, 1, 2, 3], [0])
    assert [start - START for start in chart.starts] == [0, 2, 4, 3598]


@pytest.mark.parametrize("events_first", [True, False])
def test_a_reset_drops_earlier_events_whichever_topic_is_read_first(events_first):
    events = [(event("born", 1), 10), (event("expired", 1), 20), (event("born", 2), 30)]
    snapshots = [(snapshot({1: [0.0]}), 11), (snapshot({}, vectors=0), 20)]
    snapshots.append((snapshot({2: [0.0]}, vectors=50), 31))
    store = SnapshotStore()
    for update, published in events + snapshots if events_first else snapshots + events:
        store.add(update, published)
    scene = store.scene("0")
    assert ([e.id for e in scene.events], scene.gone, scene.reset_at) == ([2], [], 20)


def test_an_id_that_is_born_twice_ends_the_events_before_it():
    store = SnapshotStore()
    for published, update in enumerate([event("born", 0), event("born", 1), event("born", 0)]):
        store.add(update, published)
    store.add(snapshot({0: [0.0]}))
    assert [e.id for e in store.scene("0").events] == [0]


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
