"""`shoal merge` beside a real worker, on Apache Kafka."""

import signal

import pytest

from tests.broker.topics import delete_topic, grow, producer, wait_until
from tests.rig.merging import A, B, C, D, Merging, ids_by_place
from tests.rig.process import fetch


@pytest.fixture
def merging(deploy, tmp_path):
    def create(partitions):
        overrides = {"clustering.horizon": 2000, "output.assignments": False}
        merging = Merging(deploy(partitions, overrides), tmp_path)
        merging.feed([A, B, C])
        return merging

    return create


def born(count):
    return [("born", id) for id in range(count)]


def test_a_new_cluster_on_12_partitions_is_announced_once_and_shown(merging):
    topic = merging(12)
    deployment, merge = topic.deployment, topic.start()
    merge.wait_for_line("waiting for `shoal run`")
    assert (merge.get("/healthz")[0], merge.get("/readyz")[0]) == (200, 503)
    deployment.start()
    topic.view()
    for _ in range(4):
        topic.feed([A, B, C, D], 40)
        view = topic.view()
    assert topic.announced() == born(4)
    assert {record.key() for record in deployment.records("merged")} == {b"merged"}

    deployment.catch_up()
    local = {p: ids_by_place(snapshot) for p, snapshot in deployment.snapshots().items()}
    for cluster in view.clusters:
        place = tuple(map(round, cluster.center))
        expected = {p: ids[place] for p, ids in local.items() if place in ids}
        assert {member.partition: member.id for member in cluster.members} == expected
        assert expected

    assert merge.is_ready()
    assert merge.metric("shoal_events_total", partition="merged", type="born") == 4
    assert merge.metric("shoal_merge_partitions", standing="merged") == 12
    assert deployment.command("watch", "--merged", "--once").count("partition=merged cluster=") == 4
    port = deployment.launch("view", "--port=0").wait_for_line(r"127\.0\.0\.1:(\d+)")[1]
    wait_until(
        lambda: '"partition":' in fetch(port, "/state?source=merged")[1], "the page's examples"
    )
    merge.stop()


@pytest.mark.parametrize(
    "step", ["merged-events written", "merged written", "commit requested", "commit done"]
)
def test_sigkill_while_announcing_neither_loses_nor_doubles_the_event(merging, step):
    topic = merging(2)
    topic.deployment.run_to_end()
    first = topic.start(step)
    before = ids_by_place(topic.view())
    wait_until(lambda: first.metric("shoal_commits_total"))
    first.signal(signal.SIGSTOP)  # so that its next commit is the one with the event
    topic.feed([A, B, C, D])
    topic.deployment.run_to_end()
    first.trap.armed.touch()
    first.signal(signal.SIGCONT)
    assert first.wait() == -signal.SIGKILL
    second = topic.start()
    wait_until(lambda: second.metric("shoal_commits_total"))
    assert ids_by_place(topic.view()) == before | {(10, 10): 3}
    assert topic.announced() == born(4)


def test_a_slow_stream_reaches_the_view_and_seldom_rewrites_its_checkpoint(merging):
    topic = merging(1)
    deployment, merge = topic.deployment, topic.start()
    deployment.start()
    before = topic.view()
    written = len(deployment.records("merged_state"))
    topic.feed([A, B, C], 3)
    assert topic.view().vectors == before.vectors + 3
    assert deployment.checkpoint().journal
    assert len(deployment.records("merged_state")) == written

    merge.kill()
    topic.feed([A, B, C], 3)
    topic.start()
    assert ids_by_place(topic.view()) == ids_by_place(before)
    assert topic.announced() == born(3)


def test_a_second_instance_stands_by_and_a_frozen_one_announces_nothing(merging):
    topic = merging(2)
    topic.deployment.overrides["kafka.transaction.timeout.ms"] = 60_000  # only the group can fence
    topic.deployment.start()
    instances = [topic.start("transaction begun", signal.SIGSTOP) for _ in range(2)]
    topic.view()
    wait_until(lambda: all(each.is_ready() for each in instances))
    wait_until(lambda: sorted(each.metric("shoal_clusters") for each in instances) == [0, 3])
    standby, leader = sorted(instances, key=lambda each: each.metric("shoal_clusters"))
    assert "Standing by" in standby.output

    leader.trap.armed.touch()
    topic.feed([D], partitions=[0])
    topic.view()
    assert not leader.trap.armed.exists()
    leader.signal(signal.SIGCONT)
    leader.wait_for_line("Going back to the last commit")
    topic.feed([A, B, C, D])
    topic.view()
    assert topic.announced() == born(4)


def test_it_goes_on_past_a_silent_partition_a_new_one_and_a_reset(merging, broker):
    topic = merging(2)
    deployment, worker = topic.deployment, topic.deployment.start()
    topic.start()
    before = ids_by_place(topic.view())
    grow(broker, deployment.topic, 3)
    topic.feed([A, B, C], partitions=[0, 2])
    assert [len(cluster.members) for cluster in topic.view().clusters] == [3, 3, 3]

    worker.stop()
    deployment.command("reset", "--to", "latest", "--yes")
    wait_until(lambda: len(topic.announced()) == 6, "the clusters to expire")
    topic.feed([A, B, C])
    deployment.start()
    assert ids_by_place(topic.view()) == before
    assert [kind for kind, _ in topic.announced()] == ["born"] * 3 + ["expired"] * 3 + [
        "returned"
    ] * 3


def test_a_lost_checkpoint_of_its_own_costs_the_ids_and_reuses_none(merging, broker):
    topic = merging(1)
    topic.deployment.run_to_end()
    first = topic.start()
    topic.view()
    first.stop()
    delete_topic(broker, topic.deployment.settings.topic("merged_state"))
    topic.start().wait_for_line("starts again with new ids")
    wait_until(lambda: len(topic.announced()) == 9)
    assert topic.announced() == [*born(3), *(("expired", id) for id in range(3)), *born(6)[3:]]


def test_a_corrupt_checkpoint_of_a_partition_is_reported_and_stops_nothing(merging, broker):
    topic = merging(2)
    topic.deployment.run_to_end()
    merge = topic.start()
    topic.view()
    client = producer(broker)
    client.produce(topic.deployment.settings.topic("state"), b"oops", b"1:0", 1)
    assert client.flush(30) == 0
    merge.wait_for_line("partitions 1 behind: the checkpoint is corrupt")
    assert merge.metric("shoal_merge_partitions", standing="unreadable") == 1
    assert merge.is_ready()
    assert topic.announced() == born(3)


@pytest.mark.parametrize("command", [["merge"], ["check", "--merge"]])
def test_groups_are_refused(deploy, command):
    deployment = deploy(1, {"input.group_by": "key"})
    assert "nothing to merge" in deployment.command(*command, exit_code=2)
