"""Upgrading from 0.2.0, whose workers cannot read today's checkpoints, on Apache Kafka."""

import pytest
from confluent_kafka import Consumer

from shoal.formats.messages import Assignment
from tests.broker.topics import wait_until
from tests.rig.merging import A, B, C, Merging, ids_by_place

OLD = "0.2.0"
STANDING_BY = "Standing by until the present members"


@pytest.fixture
def topic(deploy, tmp_path):
    # The sessions are long enough for a busy machine, since no test here waits for one to end.
    overrides = {"clustering.horizon": 5000, "kafka.session.timeout.ms": 10_000}
    topic = Merging(deploy(2, overrides), tmp_path)
    topic.feed([A, B, C], 600)
    return topic


def test_a_rolling_upgrade_loses_nothing_doubles_nothing_and_keeps_the_ids(topic):
    deployment = topic.deployment

    def advance():
        topic.feed([A, B, C], 200)
        deployment.catch_up()
        return ids_by_place(topic.view())

    old = [deployment.launch("run", release=OLD) for _ in range(2)]
    old_merge = deployment.launch("merge", release=OLD)
    wait_until(lambda: [each.metric("shoal_partitions") for each in old] == [1, 1])
    merged_ids = advance()
    ids = {p: ids_by_place(snapshot) for p, snapshot in deployment.snapshots().items()}
    events = deployment.events()
    assert len(merged_ids) == len(ids[0]) == len(ids[1]) == 3

    new_merge = deployment.launch("merge")
    new_merge.wait_for_line(STANDING_BY)
    wait_until(new_merge.is_ready)
    old_merge.stop()
    assert advance() == merged_ids
    for leaver in old:
        new = deployment.start()
        new.wait_for_line(STANDING_BY)
        wait_until(new.is_ready)
        assert advance() == merged_ids
        topic.feed([A, B, C], 200)
        leaver.stop()
    assert advance() == merged_ids

    assert "another program uses" in deployment.command("run", release=OLD, exit_code=1)
    assert advance() == merged_ids
    assert not any("reset" in each.output for each in deployment.processes)

    for each in deployment.processes:
        if each.running:
            each.stop()
    deployment.settle()
    snapshots, ends = deployment.snapshots(), deployment.ends()
    assert {p: ids_by_place(snapshot) for p, snapshot in snapshots.items()} == ids
    assert {p: snapshot.vectors for p, snapshot in snapshots.items()} == ends
    assert deployment.events() == events
    assert topic.announced() == [("born", id) for id in range(3)]
    assigned = [Assignment.from_json(r.value()) for r in deployment.records("assignments")]
    for p, end in ends.items():
        assert [a.offset for a in assigned if a.partition == p] == list(range(end))


def test_a_canary_changes_nothing_and_a_later_rollback_takes_a_reset(topic):
    deployment = topic.deployment
    old = deployment.launch("run", release=OLD)
    deployment.catch_up()
    canary = deployment.start()
    canary.wait_for_line(STANDING_BY)
    canary.stop()
    assert old.metric("shoal_rebalances_total") == 1
    old.stop()

    topic.feed([A, B, C])
    deployment.run_to_end()
    before = ids_by_place(deployment.snapshots()[0])
    deployment.command("reset", "--yes", release=OLD)
    old = deployment.launch("run", release=OLD)
    deployment.catch_up()
    old.stop()
    after = ids_by_place(deployment.snapshots()[0])
    assert after.keys() == before.keys()
    assert min(after.values()) > max(before.values())


def test_a_group_of_another_program_is_not_waited_for(deploy, broker, new_topic):
    deployment = deploy()
    config = {
        "bootstrap.servers": broker.servers,
        "group.id": deployment.settings.group,
        "partition.assignment.strategy": "range",
    }
    with Consumer(config) as stranger:
        stranger.subscribe([new_topic()])
        wait_until(lambda: stranger.poll(0.1) or stranger.assignment())
        assert "pick another --name" in deployment.command("run", exit_code=1)
