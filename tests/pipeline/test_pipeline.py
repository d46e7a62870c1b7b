import gc
import logging
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from shoal import Clusterer
from shoal.errors import StateError
from shoal.formats.records import StoredRecord
from shoal.pipeline import Pipeline
from tests.records import CENTERS, blobs, records_of, rounded_centers, run, settings_with

ASSIGNING = settings_with("output.assignments=true")


def tickets(count):
    rows, labels = blobs(count)
    return [
        {"id": at, "text": f"about {label}", "x": x, "y": y}
        for at, ((x, y), label) in enumerate(zip(rows.tolist(), labels, strict=True))
    ]


def test_it_equals_a_clusterer_fed_the_same_rows():
    rows = blobs(2000)[0]
    records = records_of(rows.tolist())
    result, model = run(ASSIGNING, records), Clusterer()
    learned = model.learn(rows, times=[record.milliseconds / 1000 for record in records])
    for ours, theirs in zip(result.snapshot.clusters, model.snapshot().clusters, strict=True):
        assert (ours.id, ours.center, ours.last_seen) == (
            theirs.id,
            theirs.center,
            theirs.last_seen,
        )
    assert [a.cluster for a in result.assignments] == [
        None if cluster < 0 else cluster for cluster in learned.clusters
    ]
    assert [(e.type, e.id, e.offset) for e in result.events] == [
        (change.kind, change.cluster.id, change.row) for change in learned.changes
    ]
    assert result.snapshot.next_offset == 2000


def test_bad_records_become_dead_letters_even_on_a_quiet_topic():
    bad = [b"[1]", b"[1,2,3]", b"[1,null]", b"[1,NaN]", b"[1,1e999]", b"{oops", b""]
    result = run(ASSIGNING, records_of([b"[1,2]", *bad, b"[1,2]"]))
    assert [assignment.offset for assignment in result.assignments] == [0, 8]
    assert [offset for offset, _ in result.dead_letters] == [1, 2, 3, 4, 5, 6, 7]


def test_a_tombstone_is_skipped_and_counted():
    pipeline = Pipeline(settings_with(), 0)
    pipeline.process(records_of([None, [1, 2], None]))
    pipeline.release()
    outputs = pipeline.drain()
    assert (outputs.tombstones, outputs.vectors, outputs.dead_letters) == (2, 1, [])
    assert pipeline.snapshot().next_offset == 3


@pytest.mark.parametrize("odd", [1, 5])
def test_odd_first_records_are_the_dead_letters(odd):
    result = run(ASSIGNING, records_of([[1, 2, 3]] * odd + np.eye(16).tolist() * 100))
    assert result.dead_letters == [(offset, "wrong_dimensions") for offset in range(odd)]
    assert result.vectors == len(result.assignments) == 1600


def test_an_odd_first_record_on_a_slow_topic_is_overturned():
    records = records_of([[1, 2, 3], *blobs(150)[0].tolist()])
    slow = run(ASSIGNING, *([record] for record in records), release=True, restart=True)
    assert slow.dead_letters == [(0, "wrong_dimensions")]
    assert [assignment.offset for assignment in slow.assignments] == list(range(151))
    assert [c.center for c in slow.snapshot.clusters] == [
        c.center for c in run(ASSIGNING, records).snapshot.clusters
    ]


def test_clusters_of_an_overturned_shape_expire_and_their_ids_are_not_reused():
    records = records_of([[1.0, 2.0, float(at % 2)] for at in range(45)] + blobs(300)[0].tolist())
    settings = settings_with("clustering.algorithm=agglomerative", "clustering.horizon=null")
    result = run(settings, records[:45], records[45:], release=True)
    live, ever = set(), set()
    for event in result.events:
        if event.type in ("born", "split"):
            assert event.id not in ever
            ever.add(event.id)
        live ^= {event.id}
    assert live == {cluster.id for cluster in result.snapshot.clusters}


def test_a_counter_is_noticed_on_a_slow_topic_too():
    documents = [{"n": at, "x": x, "y": y} for at, (x, y) in enumerate(blobs(30)[0].tolist())]
    result = run(ASSIGNING, *([record] for record in records_of(documents)), release=True)
    assert result.snapshot.features == ["x", "y"]
    assert result.vectors == result.snapshot.vectors == len(result.assignments) == 30


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_quiet_topic_is_published(count):
    snapshot = run(settings_with(), records_of(blobs(count)[0].tolist())).snapshot
    assert (snapshot.vectors, snapshot.next_offset) == (count, count)


def test_held_records_survive_a_restart_with_their_keys_and_headers():
    odd = StoredRecord(0, b"[1]", b"k", 5, [("trace", b"abc"), ("empty", None)])
    pipeline = Pipeline(settings_with(), 0)
    pipeline.process([odd])
    assert (pipeline.held_back, pipeline.snapshot().next_offset) == (1, 0)
    pipeline = Pipeline.restore(settings_with(), 0, pipeline.state())
    pipeline.process(records_of([[1, 2]] * 100, 1))
    assert [letter.record for letter in pipeline.drain().dead_letters] == [odd]


def test_the_wrong_format_fails_at_once_and_says_why():
    pipeline = Pipeline(settings_with(), 0)
    pipeline.process(records_of([b"\0\0\0\0\1\x04\x9a\x99"] * 100))
    assert (pipeline.has_learned, pipeline.failures) == (False, 100)
    assert "Avro" in pipeline.first_failure.detail


def test_missing_readings_lose_no_record():
    rng = np.random.default_rng(0)
    rows = blobs(3000, np.tile(CENTERS, 10))[0]
    present = rng.random(rows.shape) > 0.05
    present[1000:2000, 7] = False
    documents = [
        {f"s{at}": value for at, value in enumerate(row) if mask[at]}
        for row, mask in zip(rows.tolist(), present, strict=True)
    ]
    result = run(settings_with(), records_of(documents))
    assert (result.vectors, result.snapshot.dimensions) == (3000, 20)
    assert rounded_centers(result.snapshot) == [(0, 0), (0, 10), (10, 0)]


def test_kept_fields_reach_assignments_examples_and_events():
    documents = tickets(1500)
    settings = settings_with("input.keep=id,text", "output.assignments=true")
    result = run(settings, records_of(documents, 1000))
    examples = [e for x in [*result.snapshot.clusters, *result.events] for e in x.examples]
    assert examples
    for item in [*examples, *result.assignments]:
        assert item.fields == {key: documents[item.offset - 1000][key] for key in ("id", "text")}
    assert all(example.key == f"key-{example.offset}" for example in examples)


def test_long_kept_fields_are_cut_so_that_messages_fit():
    documents = [ticket | {"text": "é" * 50_000} for ticket in tickets(300)]
    result = run(settings_with("input.keep=text", "output.assignments=1"), records_of(documents))
    assert result.assignments[0].fields["text"] == "é" * 8000 + "…"
    assert result.snapshot.clusters[0].examples[0].fields["text"] == "é" * 250 + "…"


def test_the_choice_of_fields_and_a_missing_time_are_logged_once(caplog):
    with caplog.at_level(logging.INFO, "shoal"):
        records = records_of(tickets(300))
        run(settings_with("input.time=when"), records[:150], records[150:])
    choice, warning = caplog.messages
    assert "using 2 fields: x, y; leaving out id (an id); text (text)" in choice
    assert "input.time" in warning


DIRTY = [
    [b"{oops", None, {"x": 1}, {"x": "?", "y": 1}][at // 37 % 4] if at % 37 == 0 else ticket
    for at, ticket in enumerate(tickets(700))
]


@hypothesis_settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sets(st.integers(1, 120) | st.integers(1, 699), max_size=6), st.booleans())
def test_batches_and_restarts_change_nothing(cuts, restart):
    settings = settings_with("input.keep=text", "output.assignments=1", "clustering.capacity=32")
    records = records_of(DIRTY)
    batches = [records[start:end] for start, end in pairwise([0, *sorted(cuts), len(records)])]
    assert run(settings, *batches, restart=restart) == run(settings, records)


def test_releasing_early_changes_nothing_while_the_shape_holds():
    records = records_of([b"{oops" if at % 9 == 4 else [at % 3, 1] for at in range(200)])
    slow = run(ASSIGNING, *([record] for record in records), release=True)
    assert slow == run(ASSIGNING, records)


@pytest.mark.parametrize(
    "change",
    ["input.fields=y,x", "input.vector=v", "input.dimensions=3", "input.format=float32"],
)
def test_a_setting_that_the_state_cannot_follow_is_named(change):
    state = run(settings_with(), records_of(tickets(200))).state
    with pytest.raises(StateError, match=f"^{change.partition('=')[0]}: "):
        Pipeline.restore(settings_with(change), 0, state)


@pytest.mark.parametrize("count", [5, 200])
def test_the_inferred_fields_may_be_pinned_later(count):
    documents = tickets(count + 200)
    state = run(settings_with(), records_of(documents[:count])).state
    pipeline = Pipeline.restore(settings_with("input.fields=x,y", "input.keep=id"), 0, state)
    pipeline.process(records_of(documents[count:], count))
    assert pipeline.snapshot().vectors == count + 200


def test_a_fresh_state_keeps_its_first_id_under_any_input_settings():
    state = Pipeline(settings_with(), 0, first_id=40).state()
    pipeline = Pipeline.restore(settings_with("input.format=float64"), 0, state)
    pipeline.process(records_of(map(bytes, blobs(500)[0])))
    assert min(cluster.id for cluster in pipeline.snapshot().clusters) == 40


def test_a_field_that_no_record_has_is_named(caplog):
    pipeline = Pipeline(settings_with("input.fields=[x, y, hieght]"), 0)
    pipeline.process(records_of(tickets(300)))
    assert pipeline.unread_fields == ["hieght"]
    assert "hieght" in caplog.text


def test_a_bad_record_leaves_nothing_for_the_garbage_collector():
    """The worker collects rarely, and a cycle through an exception would hold the whole batch."""
    pipeline, rows = Pipeline(settings_with(), 0), blobs(1000)[0].tolist()
    pipeline.process(records_of(rows))
    records = records_of([*rows, b"{oops", [1, "two"]], len(rows))
    gc.collect()
    gc.disable()
    try:
        pipeline.process(records)
        assert len(pipeline.drain().dead_letters) == 2
        assert gc.collect() == 0
    finally:
        gc.enable()
