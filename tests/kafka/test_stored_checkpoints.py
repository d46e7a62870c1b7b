"""Only what users see is compared, so that these tests hold whatever becomes of the model."""

from functools import partial
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from shoal.config import load_settings
from shoal.formats.messages import Merged, Snapshot
from shoal.formats.records import StoredRecord
from shoal.kafka import checkpoint
from shoal.kafka.group_records import GroupRecords
from shoal.pipeline import Pipeline
from shoal.pipeline.groups.recovery import GroupRecovery
from shoal.pipeline.merging import MergedView
from tests.kafka import stored
from tests.rig.stream import Stream

CASES = {
    f"{release} {case.name}": case
    for release in ["0.2.0", "0.3.0"]
    for case in stored.load(release)
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def restore(case, partition):
    saved = checkpoint.read(partition, case.records)
    return Pipeline.restore(
        load_settings(None, case.overrides), partition, saved.state, saved.journal
    )


def learn_more(case, pipeline, count):
    start = pipeline.next_offset
    pipeline.process(stored.records(case.name, pipeline.partition, start, start + count))
    return pipeline.drain()


def assert_same(now, then):
    assert (now.vectors, now.dimensions, now.features, now.timestamp) == (
        then.vectors,
        then.dimensions,
        then.features,
        then.timestamp,
    )
    assert_same_places(now, then, radii=0.01)
    before = {cluster.id: cluster for cluster in then.clusters}
    for cluster in now.clusters:
        assert cluster.weight == pytest.approx(before[cluster.id].weight, rel=0.01)


def assert_same_places(now, then, radii=1):
    centers = {cluster.id: np.array(cluster.center) for cluster in now.clusters}
    assert centers.keys() == {cluster.id for cluster in then.clusters}
    for cluster in then.clusters:
        assert np.linalg.norm(centers[cluster.id] - cluster.center) <= radii * cluster.radius + 1e-6


def assert_true_examples(snapshot):
    """Each cluster has examples, and they name its own records."""
    for cluster in snapshot.clusters:
        assert cluster.examples
        for example in cluster.examples:
            kind = int(np.argmax(cluster.center[: stored.CLUSTERS]))
            assert (example.offset % stored.CLUSTERS, example.key) == (
                kind,
                f"key-{example.offset}",
            )
            assert example.fields == ({"note": f"état {kind}"} if snapshot.features else {})


@each_case
def test_a_workers_checkpoint_opens_and_keeps_its_ids(case):
    for then in map(Snapshot.from_json, case.snapshots):
        pipeline = restore(case, then.partition)
        assert pipeline.snapshot().next_offset == then.next_offset
        assert_same(pipeline.snapshot(), then)
        assert_true_examples(pipeline.snapshot())

        converted = Pipeline.restore(
            load_settings(None, case.overrides), then.partition, pipeline.state()
        )
        is_format_1 = checkpoint.read_head(then.partition, case.records).version == 1
        assert (pipeline.differs_from_stored, converted.differs_from_stored) == (is_format_1, False)
        outputs = learn_more(case, converted, 6000)
        now = converted.snapshot()
        assert now.vectors + len(outputs.dead_letters) == converted.next_offset
        if case.name == "undecided shape":
            assert [letter.record.offset() for letter in outputs.dead_letters] == [0]
        else:
            assert len(then.clusters) == stored.CLUSTERS
            assert (outputs.events, outputs.dead_letters) == ([], [])
            assert_same_places(now, then)


@each_case
def test_the_merges_checkpoint_opens_and_keeps_its_ids(case):
    settings, then = load_settings(None, case.overrides), Merged.from_json(case.merged)
    view = MergedView.restore(settings, checkpoint.read(0, case.merge_records).state)
    view = MergedView.restore(settings, view.state())
    for p, offset in then.next_offsets.items():
        saved = checkpoint.read(p, case.records)
        view.take(p, saved.state, offset, saved.journal)
    assert view.merge(0) == []
    assert_same(view.snapshot(), then)
    assert_true_examples(view.snapshot())
    members = {cluster.id: cluster.members for cluster in then.clusters}
    assert {cluster.id: cluster.members for cluster in view.snapshot().clusters} == members

    pipelines = [restore(case, p) for p in then.next_offsets]
    for round in range(1, 5) if then.clusters else ():
        for pipeline in pipelines:
            learn_more(case, pipeline, 900)
            view.take(pipeline.partition, pipeline.state(), pipeline.next_offset)
        assert view.merge(round) == []
        assert_same_places(view.snapshot(), then)


def test_groups_open_from_their_saved_states_and_their_journal():
    (case,) = stored.load("0.3.0-groups", stored.GroupsCase)
    log = [StoredRecord(at, value, key, 0) for at, (key, value) in enumerate(case.log)]
    reader = SimpleNamespace(
        earliest=lambda *_: {0: 0},
        stable_ends=lambda *_: {0: len(log)},
        scan=lambda _, ranges: (log[at] for at in ranges[0]),
    )
    saved = checkpoint.read(0, dict(case.log))
    pipeline = Pipeline.restore(load_settings(None, case.overrides), 0, saved.state, saved.journal)
    begin = partial(GroupRecovery, pipeline.model, pipeline.shape, new_ids=True)
    recovery = GroupRecords(0).read(reader, "state", begin)
    assert recovery.store.entry_sizes
    pipeline.recover_groups(recovery)
    groups = [each for each in map(Snapshot.from_json, case.snapshots) if each.group]
    assert len(groups) == stored.CLUSTERS
    for then in groups:
        assert_same(pipeline.snapshot(then.group), then)


class FirstCase(msgspec.Struct):
    """0.1.0 stored each algorithm on a `Stream`, whose clusters come and go, with no merge."""

    overrides: list[str]
    records: dict[bytes, bytes | None]
    snapshot: bytes


def test_checkpoints_of_the_first_release_open_and_go_on():
    for case in stored.load("0.1.0", FirstCase):
        pipeline, then = restore(case, 0), Snapshot.from_json(case.snapshot)
        assert_same(pipeline.snapshot(), then)
        start = pipeline.next_offset
        pairs = list(enumerate(Stream().take(0, start + 500)))[start:]
        pipeline.process([StoredRecord(n, value, key, 1000 * n) for n, (key, value) in pairs])
        assert pipeline.snapshot().vectors > then.vectors + 480
