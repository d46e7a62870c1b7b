import numpy as np
import pytest
from msgspec.structs import replace

from shoal import Clusterer
from shoal.errors import StateError
from shoal.pipeline import Pipeline
from shoal.pipeline.groups.learner import MOST_DETAILED
from shoal.pipeline.groups.table import AGREEING
from tests.fleet import changing_fleet, fleet_records, readings
from tests.records import records_of, run, settings_with

DAY = 86_400


def grouped(*overrides):
    return settings_with("input.group_by=machine", *overrides)


def fed(settings, records):
    pipeline = Pipeline(settings, 0)
    pipeline.process(records)
    pipeline.release()
    return pipeline, pipeline.drain()


@pytest.mark.parametrize("by", ["machine", "key"])
def test_each_group_equals_a_lone_model(by):
    machines = np.random.default_rng(0).integers(4, size=2000)
    records = fleet_records(machines.tolist())
    pipeline, outputs = fed(settings_with(f"input.group_by={by}"), records)
    assert pipeline.snapshot().groups == 4
    ids = []
    for machine in range(4):
        own = np.flatnonzero(machines == machine)
        times = [records[at].milliseconds / 1000 for at in own]
        lone = Clusterer(**dict(pipeline.model.settings))
        lone.partial_fit(readings(machines)[own], times=times)
        snapshot = pipeline.snapshot(f"m{machine}")
        assert (snapshot.group, snapshot.features) == (f"m{machine}", ["x", "y"])
        assert (snapshot.vectors, snapshot.timestamp) == (len(own), times[-1])
        assert [c.center for c in snapshot.clusters] == [c.center for c in lone.snapshot().clusters]
        assert len(snapshot.clusters) == 2
        for example in (example for cluster in snapshot.clusters for example in cluster.examples):
            assert example.offset in own
            assert example.values == readings(machines)[example.offset].tolist()
        ids += [cluster.id for cluster in snapshot.clusters]
    assert len(set(ids)) == len(ids)
    assert all(machines[event.offset] == int(event.group[1:]) for event in outputs.events)


@pytest.mark.parametrize(
    "overrides",
    [
        ["groups.idle=200s"],
        ["groups.max=9"],
        ["groups.max=1", "clustering.algorithm=leader"],
        ["groups.idle=2s"],
        ["groups.max=13", "groups.idle=300s", "input.text=machine"],
    ],
)
def test_results_do_not_depend_on_batches_or_restarts(overrides):
    settings = grouped("output.assignments=true", *overrides)
    records = fleet_records(changing_fleet(1200))
    whole = run(settings, records)
    assert whole.snapshot.groups < len({record.key_bytes for record in records})
    assert all(each.group == records[each.offset].key_bytes.decode() for each in whole.assignments)
    assert run(settings, *(records[at : at + 7] for at in range(0, 1200, 7))) == whole
    assert (
        run(settings, *(records[at : at + 250] for at in range(0, 1200, 250)), restart=True)
        == whole
    )


def test_an_idle_group_expires_at_the_record_that_shows_it():
    records = fleet_records([0, 1] * 100 + [1] * 200)
    pipeline, outputs = fed(grouped("groups.idle=100s"), records)
    live = {event.id for event in outputs.events if event.group == "m0"}
    last = [event for event in outputs.events if event.group == "m0" and event.offset > 198]
    assert {(event.type, event.offset) for event in last} == {("expired", 198 + 101)}
    assert len(last) == 2
    assert all(event.id in live and event.label and event.examples for event in last)
    assert (outputs.expired_groups, outputs.evicted) == (["m0"], 0)
    assert pipeline.grouped.groups == ["m1"]


def test_past_the_most_groups_the_one_idle_longest_goes():
    pipeline, outputs = fed(grouped("groups.max=3"), fleet_records([0, 1, 2, 0, 3, 1]))
    assert (outputs.expired_groups, outputs.evicted) == (["m1", "m2"], 2)
    assert pipeline.grouped.groups == ["m0", "m3", "m1"]
    assert pipeline.snapshot("m1").vectors == 1


@pytest.mark.parametrize("wild_from", [0, 150])
def test_a_few_wild_timestamps_end_no_group(wild_from):
    seconds = np.arange(300.0)
    seconds[wild_from : wild_from + AGREEING - 1] += 9000 * DAY
    _, outputs = fed(grouped(), fleet_records([0, 1, 2] * 50 + [0] * 150, seconds))
    assert not outputs.expired_groups


def test_after_a_long_silence_only_the_groups_that_are_back_stay():
    seconds = np.arange(300.0) + 8 * DAY * (np.arange(300) >= 150)
    pipeline, outputs = fed(grouped(), fleet_records([0, 1, 2] * 50 + [0] + [1] * 149, seconds))
    assert outputs.expired_groups == ["m2"]
    assert pipeline.snapshot("m0").vectors == 51


def test_in_a_large_fleet_examples_are_offsets():
    settings = settings_with("input.group_by=key", "input.keep=machine")
    records = fleet_records([0] * 200 + list(range(MOST_DETAILED + 20)) * 8)
    pipeline, outputs = fed(settings, records)
    assert outputs.events[0].examples[0].fields == {"machine": "m0"}
    examples = [e for cluster in pipeline.snapshot("m0").clusters for e in cluster.examples]
    assert {(records[e.offset].key_bytes, e.key, e.values) for e in examples} == {
        (b"m0", "m0", None)
    }
    pieces = [records[at : at + 130] for at in range(0, len(records), 130)]
    assert run(settings, *pieces, restart=True) == run(settings, records)


def test_a_record_without_a_group_is_a_dead_letter():
    bad = [None, "", [1], {"a": 1}, "x" * 201]
    documents = [{"machine": name, "x": 1.5, "y": 2.5} for name in [7, 7.0, "7", True, *bad]]
    pipeline, outputs = fed(grouped(), records_of(documents))
    assert [letter.reason for letter in outputs.dead_letters] == ["no_group"] * len(bad)
    assert pipeline.grouped.groups == ["7", "true"]


def test_packed_records_take_the_group_from_the_key():
    rows = readings([0] * 400).astype("<f4").reshape(4, -1)
    keys = [b"a", b"\x00\x00\x00\x07", None, b"a"]
    records = [
        replace(r, key_bytes=k) for r, k in zip(records_of(map(bytes, rows)), keys, strict=True)
    ]
    settings = settings_with("input.group_by=key", "input.format=float32", "input.dimensions=2")
    pipeline, outputs = fed(settings, records)
    assert [(d.record.offset(), d.reason) for d in outputs.dead_letters] == [(2, "no_group")]
    assert [pipeline.snapshot(g).vectors for g in ("a", "0x00000007")] == [200, 100]


def test_a_shape_that_is_overturned_ends_the_groups_that_it_began():
    odd = records_of([{"machine": "odd", "v": [1.5, 2.5, 3.5]}] * 3)
    pipeline, _ = fed(grouped(), odd)
    pipeline.process(fleet_records([0, 1] * 100, first_offset=3))
    assert pipeline.drain().expired_groups == ["odd"]
    assert pipeline.grouped.groups == ["m0", "m1"]


@pytest.mark.parametrize(
    ("before", "after"), [("null", "key"), ("key", "null"), ("key", "machine")]
)
def test_the_grouping_of_a_stored_state_cannot_change(before, after):
    state = run(settings_with(f"input.group_by={before}"), fleet_records([0, 1] * 60)).state
    with pytest.raises(StateError, match=r"input\.group_by"):
        Pipeline.restore(settings_with(f"input.group_by={after}"), 0, state)


def test_a_field_that_no_group_has_is_noticed():
    pipeline, _ = fed(grouped("input.fields=x,y,z"), fleet_records([0, 1] * 60))
    assert pipeline.unread_fields == ["z"]
