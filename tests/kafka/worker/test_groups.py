"""A model for each group, on Kafka: faults, restores, `check` and `reset`."""

import signal

import pytest

from shoal.kafka.checkpoint import GROUP_MARK
from tests.broker.topics import producer, wait_until
from tests.kafka.worker.test_faults import trigger_trap
from tests.rig.outcome import stored_records
from tests.rig.stream import FleetStream

GROUPED = {"input.group_by": "key", "groups.max": 6, "clustering.capacity": 16}


@pytest.fixture
def fleet(deploy):
    deployment = deploy(2, GROUPED)
    deployment.stream = FleetStream()
    return deployment


def live(events):
    ids = set()
    for event in events:
        (ids.remove if event.type in ("merged", "expired") else ids.add)(
            (event.partition, event.group, event.id)
        )
    return ids


def shown(deployment):
    snapshots = deployment.group_snapshots().values()
    return {(s.partition, s.group, cluster.id) for s in snapshots for cluster in s.clusters}


def test_sigkill_at_several_steps_of_a_commit_and_of_a_restore(fleet):
    for step in "chunk written", "snapshots written", "commit done":
        victim = fleet.start_with_trap(step)
        for count in 1500, 20, 20:
            fleet.feed(count)
            fleet.catch_up()
        trigger_trap(fleet, victim)
        assert victim.wait() == -signal.SIGKILL
    assert fleet.start_with_trap("state half read", armed=True).wait() == -signal.SIGKILL

    worker = fleet.start()
    fleet.feed(1300)
    fleet.catch_up()
    wait_until(lambda: worker.metric("shoal_groups_expired_total", cause="max") > 0)
    assert worker.metric("shoal_groups") == 12
    assert "machine-" not in worker.get("/metrics")[1]
    fleet.assert_as_if_unbroken()
    assert shown(fleet) == live(fleet.events())


def test_reset_ends_one_group_or_all(fleet):
    fleet.feed(3000)
    fleet.run_to_end()
    before, (partition, group) = fleet.group_snapshots(), max(fleet.group_snapshots())
    assert before.pop((partition, group)).clusters
    assert "no partition holds nobody" in fleet.command("reset", "--group=nobody", exit_code=2)
    fleet.overrides["clustering.horizon"] += 1
    assert "other settings" in fleet.command("reset", f"--group={group}", "--yes", exit_code=2)
    fleet.overrides["clustering.horizon"] -= 1
    fleet.overrides["input.group_by"] = None
    assert "a model for each 'key'" in fleet.command("check", exit_code=1)
    fleet.overrides |= GROUPED
    assert f"the model of {group} ends" in fleet.command("reset", f"--group={group}", "--yes")
    assert fleet.group_snapshots() == before
    assert shown(fleet) == live(fleet.events())

    fleet.command("reset", "--keep-models", "--to=latest", "--yes")
    fleet.send([(group.encode(), b"[1, 2, 3, 4]")], partition)
    fleet.run_to_end()
    after = fleet.group_snapshots()
    assert after.pop((partition, group)).vectors == 1
    assert after == before

    fleet.command("reset", "--yes")
    assert not fleet.group_snapshots()
    assert not live(fleet.events())
    stored = stored_records(fleet.broker, fleet.settings)
    assert not [key for key, value in stored.items() if value and GROUP_MARK in key]


def test_a_damaged_group_stops_the_worker(fleet):
    fleet.feed(6000)
    fleet.run_to_end()
    stored = stored_records(fleet.broker, fleet.settings)
    key = max(key for key, value in stored.items() if value and key.startswith(b"0:groups:0:g"))
    writer = producer(fleet.broker)
    writer.produce(fleet.settings.topic("state"), stored[key][:-1], key, 0)
    assert writer.flush(30) == 0
    assert "the checkpoint is corrupt" in fleet.command("run", exit_code=1)


def test_check_says_when_the_topic_is_not_partitioned_by_the_group(deploy):
    deployment = deploy(2, {"input.group_by": "machine"})
    for partition in 0, 1:
        deployment.send([(None, b'{"machine": %d, "x": 1.5}' % partition)] * 5, partition)
    assert "the keys do not follow machine" in deployment.command("check")
    deployment.send([(None, b'{"machine": 0, "x": 1.5}')], 1)
    assert "group 0 is in partitions 0 and 1" in deployment.command("check", exit_code=1)
