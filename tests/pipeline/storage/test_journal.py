from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from msgspec.structs import replace

from shoal.errors import StateError
from shoal.formats.batch import Batch
from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedView
from shoal.pipeline.storage import recovery
from shoal.pipeline.storage.codec import decode_entry, encode_entry
from shoal.pipeline.storage.journal import batches_of
from tests.fuzz.targets import TwoSchemas, avro_values
from tests.records import CENTERS, Journalled, blobs, records_of, settings_with


def documents(count):
    """With missing readings and times, kept fields, bad records and tombstones."""
    for at, (x, y) in enumerate(blobs(count)[0].tolist()):
        document = {"x": x, "y": y, "z": None if at % 5 == 0 else x - y, "note": [f"é{at}", 10**30]}
        if at % 37 > 34:
            yield [b"{oops", None][at % 2]
        else:
            yield document | ({"at": 1.7e9 + at} if at % 7 else {})


INPUTS = {
    "named": (["input.keep=note", "input.time=at"], list(documents(400))),
    "duration": (["input.fields=x,y,z", "clustering.horizon=2m"], list(documents(400))),
    "category": (["input.fields=x,y,at", "clustering.features.at=category"], list(documents(400))),
    "overturned": ([], [[1, 2, 3]] * 4 + blobs(396)[0].tolist()),
    "no shape": ([], [{"text": "a"}] * 150 + blobs(250)[0].tolist()),
    "packed": (
        ["input.format=float32", "input.dimensions=2", "clustering.algorithm=leader"],
        [rows.astype("<f4").tobytes() for rows in blobs(1200)[0].reshape(400, -1)],
    ),
}


@pytest.mark.parametrize("name", INPUTS)
@hypothesis_settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(st.sets(st.integers(1, 12) | st.integers(1, 399), max_size=12), st.booleans())
def test_replay_gives_the_very_same_state(name, cuts, release):
    overrides, values = INPUTS[name]
    settings, records = settings_with("clustering.capacity=32", *overrides), records_of(values)
    run = Journalled(settings)
    for start, end in pairwise([0, *sorted(cuts), len(records)]):
        run.commit(records[start:end], release=release)
        restored = run.restore()
        assert restored.state() == run.pipeline.state()
        assert (restored.differs_from_stored, restored.drain().events) == (False, [])
    assert run.journal or name == "overturned"


def test_a_batch_comes_back_with_its_masks_times_and_categories():
    run = Journalled(settings_with("input.fields=a,b"))
    vectors = np.ma.masked_equal(np.array([[1, 0], [-9, 0]], np.float32), -9)
    categories = {1: np.array(["é", None], object)}
    batch = Batch(vectors, np.arange(2), times=np.array([5, np.nan]), categories=categories)
    run.pipeline.journal.add(batch, [])
    (back,) = batches_of([decode_entry(run.pipeline.journal_entry())] * 2, 2)
    assert (back.vectors.dtype, back.vectors.tolist()) == (np.float32, [[1, 0], [None, 0]] * 2)
    assert back.categories[1].tolist() == ["é", None] * 2
    np.testing.assert_array_equal(back.times, [5, np.nan] * 2)


def test_replay_needs_no_registry():
    settings = settings_with("input.format=avro", "input.registry.url=http://127.0.0.1")
    run = Journalled(settings, TwoSchemas())
    run.commit(records_of(avro_values() * 20))
    unusable = object()
    restored = Pipeline.restore(settings, 0, run.state, run.journal, registry=unusable)
    assert restored.model.vectors == 20


def test_new_settings_apply_after_the_journal():
    run = Journalled(settings_with("clustering.horizon=100"))
    run.commit(records_of(blobs(1000)[0].tolist()))
    longer = settings_with("clustering.horizon=100000")
    restored = run.restore(longer)
    assert restored.state() == Pipeline.restore(longer, 0, run.pipeline.state()).state()
    assert restored.differs_from_stored
    assert sum(cluster.weight for cluster in restored.snapshot().clusters) < 110
    with pytest.raises(StateError, match="metric"):
        run.restore(settings_with("clustering.metric=cosine"))


def test_the_merge_sees_the_journal_and_replays_each_entry_once(monkeypatch):
    settings, replayed, learn_batch = settings_with(), [], recovery.learn_batch

    def counting(model, batch, shape, **options):
        replayed.append(len(batch.sources))
        return learn_batch(model, batch, shape, **options)

    monkeypatch.setattr(recovery, "learn_batch", counting)
    run, following, direct = Journalled(settings), MergedView(settings), MergedView(settings)
    records = records_of(blobs(1000)[0].tolist())
    for end in range(100, 1001, 100):
        run.commit(records[end - 100 : end])
        if end == 500:
            run.rewrite()
            continue
        following.take(0, run.state, end, run.journal)
        direct.take(0, run.pipeline.state(), end)
        assert following.merge(0) == direct.merge(0)
        assert following.snapshot() == direct.snapshot()
    assert replayed == [100] * 9


class TestALaterModel:
    """Changed rows or announcements stand in for a release that learns the journal differently."""

    @pytest.fixture
    def run(self):
        """Two clusters are in the state. A third and then a fourth are born in the journal."""
        run, centers = Journalled(settings_with()), np.array([*CENTERS, [10, 10]])
        for count in (2, 3, 4):
            if count == 3:
                run.rewrite()
            rows = blobs(900, centers[:count], seed=count)[0].tolist()
            run.commit(records_of(rows, run.pipeline.next_offset))
        assert self.places(run.pipeline)[2] == (0, 10)
        assert sorted(self.places(run.pipeline)) == [0, 1, 2, 3]
        return run

    def places(self, pipeline):
        return {c.id: tuple(map(round, c.center)) for c in pipeline.snapshot().clusters}

    def restore(self, run, edit):
        entries = edit([decode_entry(data) for data in run.journal])
        run.journal = [encode_entry(entry, 0) for entry in entries]
        restored = run.restore()
        assert restored.differs_from_stored
        assert restored.model.next_id >= run.pipeline.model.next_id
        return restored, sorted((event.type, event.id) for event in restored.drain().events)

    def test_the_same_clusters_keep_their_ids(self, run):
        def fewer_examples(entry):
            told = [replace(a, example_rows=a.example_rows[:1]) for a in entry.announcements]
            return replace(entry, announcements=told)

        restored, events = self.restore(run, lambda entries: map(fewer_examples, entries))
        assert (events, self.places(restored)) == ([], self.places(run.pipeline))

    def test_a_cluster_that_it_does_not_find_expires(self, run):
        restored, events = self.restore(run, lambda e: [e[0], replace(e[1], rows=[])])
        assert (events, sorted(self.places(restored))) == ([("expired", 3)], [0, 1, 2])

    def test_a_cluster_that_only_it_finds_is_born(self, run):
        _, events = self.restore(run, lambda e: [e[0], replace(e[1], announcements=[], next_id=3)])
        assert events == [("born", 3)]

    def test_no_id_comes_to_mean_another_cluster(self, run):
        def swapped(entry):
            return replace(
                entry, announcements=[replace(a, id=5 - a.id) for a in entry.announcements]
            )

        restored, events = self.restore(run, lambda entries: map(swapped, entries))
        assert events == [("born", 4), ("born", 5), ("expired", 2), ("expired", 3)]
        before = self.places(run.pipeline)
        assert self.places(restored) == {0: before[0], 1: before[1], 4: before[2], 5: before[3]}
