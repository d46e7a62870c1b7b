import io
import shlex
import time

import pytest
from rich.console import Console

from shoal.clustering.results import Outlier, Reason
from shoal.monitoring.activity import Activity
from shoal.view.store import SnapshotStore
from shoal.view.table import cluster_table
from shoal.view.terminal import Selection, plain_lines, screen
from tests.view.samples import event, snapshot, store_of

AWKWARD = '[/b] :smile: "\x1b[2J\n'
SPELLED_OUT = r'[/b] :smile: "\x1b[2J '


def drawn(renderable, width=120):
    console = Console(file=io.StringIO(), width=width)
    console.print(renderable)
    return console.file.getvalue()


def test_the_table_names_what_sets_each_cluster_apart():
    text = drawn(cluster_table(snapshot({7: [1.0, 5.0], 9: [9.0, 5.0]}, features=["x", "y"])))
    rows = [line.replace("█", "").split() for line in text.splitlines()[2:]]
    assert rows[0] == ["7", "45.0%", "100", "0.5", "x", "↓", "1"]
    assert rows[1] == ["9", "45.0%", "100", "0.5", "x", "↑", "9"]
    assert "2 clusters, 1,000 vectors, 10.0% noise" in text


def test_a_snapshot_without_clusters_is_a_table_too():
    assert "0 clusters" in drawn(cluster_table(snapshot({})))


def test_users_text_is_neither_markup_nor_control_codes():
    text = drawn(cluster_table(snapshot({1: [0.0]}, features=[AWKWARD], fields={"a": AWKWARD})))
    assert text.count(SPELLED_OUT) == 2
    assert "\x1b" not in text


@pytest.mark.parametrize("partitions", [1, 2, 64])
@pytest.mark.parametrize(("width", "height"), [(80, 23), (60, 10), (200, 60)])
def test_the_screen_fits_the_terminal(partitions, width, height):
    store = SnapshotStore()
    for partition in range(partitions):
        centers = {n: [float(n)] * 5 for n in range(200)}
        store.add(snapshot(centers, partition=partition, fields={"text": "long " * 99}))
        for id_ in range(10):
            store.add(event("born", id_, partition=partition))
    text = drawn(screen(store, Selection(), "orders", height), width)
    assert len(text.splitlines()) <= height
    assert "200 clusters" in text
    assert "cluster 9 appeared" in text


def test_the_screen_has_labels_novel_clusters_outliers_and_the_age():
    outlier = Outlier(9, timestamp=0.0, score=7.0, reasons=[Reason("x", 80.0, 2.0)])
    store = SnapshotStore()
    store.add(event("born", 1, novel=True, label="lost card"))
    store.add(snapshot({1: [0.0]}, labels={1: "lost card"}, outliers=[outlier]), time.time() - 7300)
    store.note_activity(Activity(has_worker=False))
    text = drawn(screen(store, Selection(), "orders", 30))
    assert "worker stopped, updated 2 h ago" in text
    assert "novel lost card" in text
    assert "novel cluster 1 appeared: lost card" in text
    assert "outlier, score 7.0: x 80, expected 2" in text


def test_groups_are_listed_strangest_first_or_one_is_shown():
    outlier = Outlier(9, timestamp=0.0, score=7.0)
    store = store_of(
        *(snapshot({n: [0.0]}, group=f"m{n}", outliers=[outlier] * (n == 70)) for n in range(99))
    )
    lines = drawn(screen(store, Selection(), "orders", 20)).splitlines()
    assert len(lines) <= 20
    assert lines[4].split() == ["m70", "1", "1,000", "7.0"]
    assert "strangest of 99 groups" in lines[-1]
    assert "group m80" in drawn(screen(store, Selection(group="m80"), "orders", 20))
    assert "Waiting for group m100" in drawn(screen(store, Selection(group="m100"), "orders", 20))


def test_plain_lines_split_into_keys_and_values():
    updates = [snapshot({3: [2.0]}, features=[AWKWARD]), event("split", 4, 3)]
    lines = [line for update in updates for line in plain_lines(update)]
    total, cluster, split = (dict(p.split("=", 1) for p in shlex.split(line)) for line in lines)
    assert (total["partition"], total["clusters"], total["vectors"]) == ("0", "1", "1000")
    assert (cluster["cluster"], cluster["traits"]) == ("3", f"{SPELLED_OUT} = 2")
    assert (split["event"], split["cluster"], split["other"]) == ("split", "4", "3")
