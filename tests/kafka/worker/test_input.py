"""Inputs that are not a plain log. Each goes on correctly, or stops and names what mends it."""

import signal

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition

from tests.broker.topics import (
    COMPACT_AT_ONCE,
    create_topic,
    delete_topic,
    producer,
    read,
    wait_until,
)


def move_offset(deployment, offset):
    group, moved = deployment.settings.group, TopicPartition(deployment.topic, 0, offset)
    request = ConsumerGroupTopicPartitions(group, [moved])
    deployment.broker.admin.alter_consumer_group_offsets([request])[group].result()


def test_transactional_input(deploy, broker):
    deployment = deploy()
    upstream = producer(broker, **{"transactional.id": f"upstream-{deployment.topic}"})
    upstream.init_transactions(30)
    deployment.start()
    for end in ["commit", "abort"] * 3:
        upstream.begin_transaction()
        for key, value in deployment.stream.take(0, 300):
            upstream.produce(deployment.topic, value, key)
        upstream.flush()
        getattr(upstream, f"{end}_transaction")(30)
    wait_until(lambda: deployment.ends() == {0: 1806}, "the last marker")

    deployment.assert_as_if_unbroken()
    assert deployment.committed() == {0: 1806}
    assert deployment.snapshots()[0].vectors < 900


def test_compacted_input_with_the_checkpoint_in_a_gap(deploy, broker):
    deployment = deploy(1, {}, COMPACT_AT_ONCE)
    deployment.feed(400)
    deployment.run_to_end()
    learned = deployment.snapshots()[0].vectors
    deployment.send([(b"same", b"[1,2,3,4]")] * 500)

    def compacted():
        deployment.send([(b"same", b"[1,2,3,4]")])
        return 400 not in (record.offset() for record in read(broker, deployment.topic))

    wait_until(compacted, "compaction")
    deployment.feed(90)
    deployment.run_to_end()
    assert learned + 85 < deployment.snapshots()[0].vectors < learned + 500


@pytest.mark.parametrize("while_running", [False, True])
def test_input_that_expired_unread(deploy, broker, while_running):
    deployment = deploy(2, {"kafka.session.timeout.ms": 30_000})
    deployment.feed(500)
    worker = deployment.start()
    deployment.catch_up()
    if while_running:
        worker.signal(signal.SIGSTOP)
        deployment.feed(1)  # answers the fetch that is under way
        deployment.send([(None, b"[1,2,3,4]")] * 60_000)
    else:
        worker.stop()
        deployment.feed(1000)
    start = deployment.ends()[0] - 200
    (answer,) = broker.admin.delete_records([TopicPartition(deployment.topic, 0, start)]).values()
    answer.result()
    worker.signal(signal.SIGCONT)
    worker = worker if while_running else deployment.start()

    assert worker.wait() == 1
    assert f"{start - deployment.committed()[0]} offsets expired" in worker.output
    before = deployment.snapshots()
    healthy = deployment.committed()[1]
    deployment.run_advised_reset(worker.output, "keep the models")
    assert deployment.committed() == {0: start, 1: healthy}
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors >= before[0].vectors + 190


@pytest.mark.parametrize("while_running", [False, True])
def test_input_that_was_recreated(deploy, broker, while_running):
    deployment = deploy(1, {"kafka.session.timeout.ms": 30_000})
    deployment.feed(500)
    worker = deployment.start()
    deployment.catch_up()
    learned = deployment.stream.vectors
    worker.signal(signal.SIGSTOP) if while_running else worker.stop()
    delete_topic(broker, deployment.topic)
    create_topic(broker, deployment.topic)
    deployment.reconnect()
    deployment.feed(1500)  # more than before, so that the old offset is in range
    worker.signal(signal.SIGCONT)
    worker = worker if while_running else deployment.start()

    assert worker.wait() == 1
    assert "deleted and recreated" in worker.output
    assert deployment.snapshots()[0].vectors == learned
    deployment.run_advised_reset(worker.output, "keep the models")
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == deployment.stream.vectors


def test_input_that_was_deleted(deploy, broker):
    deployment = deploy()
    worker = deployment.start()
    wait_until(worker.is_ready)
    delete_topic(broker, deployment.topic)
    assert worker.wait() == 1
    assert f"topic {deployment.topic} does not exist" in worker.output.splitlines()[-1]


def test_an_offset_moved_by_an_operator_can_be_undone_or_accepted(deploy):
    deployment = deploy()
    deployment.feed(500)
    deployment.run_to_end()
    deployment.feed(500)
    move_offset(deployment, 100)
    complaint = deployment.command("run", exit_code=1)
    assert "moved to 100, but the model is at 500" in complaint
    deployment.run_advised_reset(complaint, "undo it")
    deployment.start()
    deployment.assert_as_if_unbroken()

    learned = deployment.stream.vectors
    deployment.send([(None, b"[1,2,3,4]")] * 50)
    move_offset(deployment, 1040)
    deployment.run_advised_reset(deployment.command("run", exit_code=1), "accept the move")
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == learned + 10


def test_expired_offsets_resume_from_the_checkpoint(deploy, broker):
    deployment = deploy()
    deployment.feed(500)
    deployment.run_to_end()
    group = deployment.settings.group
    broker.admin.delete_consumer_groups([group])[group].result()
    deployment.feed(500)
    deployment.start()
    deployment.assert_as_if_unbroken()
