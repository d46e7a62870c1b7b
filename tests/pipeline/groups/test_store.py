import pytest

from shoal.errors import StateError
from shoal.pipeline import Pipeline
from shoal.pipeline.groups.recovery import GroupRecovery, ReplayDiffersError
from shoal.pipeline.groups.store import GroupStore
from tests.fleet import changing_fleet, fleet_records
from tests.records import Journalled, settings_with

SETTINGS = ["input.group_by=machine", "input.fields=x,y", "groups.idle=400s"]


class Stored(Journalled):
    """`values` stand in for a compacted topic, and `written` counts the bytes sent to it."""

    def __init__(self, settings):
        super().__init__(settings)
        self.store = self.pipeline.grouped.store = GroupStore()
        self.values, self.written, self.events = {}, 0, []
        self.rewrite()

    def commit(self, records):
        super().commit(records)
        self.events += self.pipeline.drain().events
        for name, value in self.store.writes(self.pipeline.model):
            self.written += len(value or b"")
            self.values.pop(name) if value is None else self.values.update({name: value})

    def restore(self, settings=None, new_ids=False):
        pipeline, head = super().restore(settings), self.store.head
        recovery = GroupRecovery(pipeline.model, pipeline.shape, head, new_ids=new_ids)
        for name, value in self.values.items():
            if isinstance(name, str):
                recovery.take_group(name, value)
        for number in range(head.first_entry, head.next_entry):
            recovery.take_entry(number, self.values[number])
        pipeline.recover_groups(recovery)
        return pipeline

    def restart(self, *arguments):
        self.pipeline = self.restore(*arguments)
        self.store = self.pipeline.grouped.store
        self.rewrite()


def pictures(pipeline):
    return [pipeline.snapshot(group) for group in [None, *pipeline.grouped.groups]]


@pytest.mark.parametrize("algorithm", ["adaptive", "leader"])
def test_a_restart_after_any_commit_changes_nothing(algorithm):
    settings = settings_with(
        *SETTINGS, f"clustering.algorithm={algorithm}", "clustering.capacity=8"
    )
    records, stored, unbroken = (
        fleet_records(changing_fleet(9000)),
        Stored(settings),
        Pipeline(settings, 0),
    )
    partly_saved = 0
    for start in range(0, len(records), 450):
        stored.commit(records[start : start + 450])
        unbroken.process(records[start : start + 450])
        partly_saved += (
            len(set(stored.store.unsaved.values())) > 2 and stored.store.head.first_entry > 0
        )
        stored.restart()
        assert pictures(stored.pipeline) == pictures(unbroken)
    assert stored.events == unbroken.drain().events
    assert partly_saved > 3
    # Nothing stays of the groups that went before the journal's start.
    assert not {"m4", "m5", "m6"} & stored.values.keys()


def test_writes_follow_the_input_and_spare_the_groups_that_rest():
    stored = Stored(settings_with(*SETTINGS[:2]))
    stored.commit(fleet_records(list(range(12)) * 300))
    records = fleet_records([0, 1] * 10_000, first_offset=3600)
    for start in range(0, 16_000, 400):
        stored.commit(records[start : start + 400])
    resting, before = dict(stored.values), stored.written
    for start in range(16_000, 20_000, 20):
        stored.commit(records[start : start + 20])
    assert stored.written - before < 2.5 * sum(len(record.payload) for record in records[16_000:])
    assert all(stored.values[f"m{m}"] is resting[f"m{m}"] for m in range(2, 12))
    assert pictures(stored.restore()) == pictures(stored.pipeline)


def test_where_new_settings_find_other_clusters_the_events_stay_true():
    stored = Stored(settings_with(*SETTINGS))
    records = fleet_records(changing_fleet(3000))
    for start in range(0, 3000, 100):
        stored.commit(records[start : start + 100])
    changed, next_id = (
        settings_with(*SETTINGS, "clustering.clusters=3"),
        stored.pipeline.model.next_id,
    )
    with pytest.raises(ReplayDiffersError):
        stored.restore(changed)
    stored.restart(changed, True)
    told = len(stored.events)
    stored.commit([])

    live = set()
    for event in stored.events:
        is_going = event.type in ("merged", "expired")
        assert ((event.group, event.id) in live) == is_going
        live ^= {(event.group, event.id)}
    assert live == {(s.group, c.id) for s in pictures(stored.pipeline) for c in s.clusters}
    assert min(event.id for event in stored.events[told:] if event.type == "born") >= next_id
    assert pictures(stored.restore(changed)) == pictures(stored.pipeline)


def test_a_missing_group_is_an_error():
    stored = Stored(settings_with(*SETTINGS))
    stored.commit(fleet_records([0, 1] * 2000))
    del stored.values["m1"]
    with pytest.raises(StateError, match="corrupt"):
        stored.restore()
