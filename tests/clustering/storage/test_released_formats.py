"""A model from any release opens whole, and keeps its ids as it goes on learning."""

import msgspec
import numpy as np
import pytest

from shoal import Clusterer, GroupedClusterer
from tests.clustering import storage
from tests.clustering.storage import LEARNED
from tests.clustering.streams import ids

CASES = [
    pytest.param(name, case, id=f"{file.name} {name}")
    for file in sorted(storage.FOLDER.glob("*.gz"))
    for name, case in storage.load(file.read_bytes()).items()
]


@pytest.mark.parametrize(("name", "case"), CASES)
def test_it_opens_with_its_counts_and_clusters(name, case):
    model = Clusterer.from_bytes(case["bytes"])
    assert model.next_id == case["next_id"]
    stats, snapshot = msgspec.to_builtins(model.stats()), msgspec.to_builtins(model.snapshot())
    for count in "vectors", "outliers", "missing_readings", "pruned", "micro_clusters", "clusters":
        assert stats[count] == case["stats"][count]
    assert snapshot["noise_share"] == pytest.approx(case["snapshot"]["noise_share"])
    for now, then in zip(snapshot["clusters"], case["snapshot"]["clusters"], strict=True):
        read = 3 if name == "gaps" else None
        assert now["center"][:read] == pytest.approx(then["center"][:read])
        for field in "id", "radius", "weight", "share", "first_seen", "last_seen":
            assert now[field] == pytest.approx(then[field])
        assert [e["offset"] for e in now["examples"]] == [e["offset"] for e in then["examples"]]
    rows = storage.stream(name)[0][LEARNED - 300 : LEARNED]
    assert np.mean(model.predict(rows) == case["labels"]) > 0.99


@pytest.mark.parametrize(("name", "case"), CASES)
def test_it_keeps_its_ids_as_learning_goes_on(name, case):
    rows, times, labels = storage.stream(name)
    model = Clusterer.from_bytes(case["bytes"])
    before = dict(zip(labels[LEARNED - 300 : LEARNED], case["labels"], strict=True))
    model = Clusterer.from_bytes(model.to_bytes())
    changes = model.learn(rows[LEARNED:], times=times[LEARNED:]).changes
    if name == "agglomerative":  # Each of its vectors is a cluster for a while.
        assert len({*before.values()} & {*ids(model)}) >= 2
        return
    assert [change.kind for change in changes] == (["returned"] if name == "expired" else [])
    after = model.predict(rows[-300:])
    for label, id in before.items():
        assert np.mean(after[labels[-300:] == label] == id) > 0.97


def test_a_column_that_was_never_read_has_no_centre_after_the_migration():
    case = storage.load((storage.FOLDER / "0.2.0.msgpack.gz").read_bytes())["gaps"]
    model = Clusterer.from_bytes(case["bytes"])
    assert model.unread_features() == [3]
    assert [cluster.center[3] for cluster in model.snapshot().clusters] == [None] * 3


def test_groups_open_with_their_clusters_and_go_on():
    files = sorted(storage.FOLDER.glob("groups/*.gz"))
    assert files
    for name, case in (each for file in files for each in storage.load(file.read_bytes()).items()):
        model, (rows, times, _) = GroupedClusterer.from_bytes(case["bytes"]), storage.stream(name)
        assert list(model) == list(case["snapshots"])
        for group, then in case["snapshots"].items():
            now = [(c.id, c.weight, c.radius) for c in model.snapshot(group).clusters]
            before = [(c["id"], c["weight"], c["radius"]) for c in then["clusters"]]
            np.testing.assert_allclose(now, before)
        later = slice(LEARNED, 2 * LEARNED)
        learned = model.learn(rows[later], np.arange(LEARNED) % 2, times=times[later])
        assert np.mean(learned.clusters >= 0) > 0.9
