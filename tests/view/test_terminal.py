import io
import shlex

import pytest
from rich.console import Console

from shoal.view.store import SnapshotStore
from shoal.view.table import cluster_table
from shoal.view.terminal import plain_lines, screen
from tests.view.samples import event, snapshot

AWKWARD = '[/b] :smile: "\x1b[2J\n'
SPELLED_OUT = r'[/b] :smile: "\x1b[2J\n'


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
    text = drawn(screen(store, store.snapshots(), "orders", height), width)
    assert len(text.splitlines()) <= height
    assert "200 clusters" in text
    assert "cluster 9 was born" in text


def test_plain_lines_split_into_keys_and_values():
    updates = [snapshot({3: [2.0]}, features=[AWKWARD]), event("split", 4, 3)]
    lines = [line for update in updates for line in plain_lines(update)]
    total, cluster, split = (dict(p.split("=", 1) for p in shlex.split(line)) for line in lines)
    assert (total["partition"], total["clusters"], total["vectors"]) == ("0", "1", "1000")
    assert (cluster["cluster"], cluster["traits"]) == ("3", f"{SPELLED_OUT} = 2")
    assert (split["event"], split["cluster"], split["other"]) == ("split", "4", "3")
