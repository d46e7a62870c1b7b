"""Checkpoints on the broker: compacted, large, damaged, or made with other settings."""

import numpy as np
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from shoal.formats.messages import Snapshot
from tests.broker.topics import COMPACT_AT_ONCE, create_topic, delete_topic, producer, wait_until
from tests.rig.outcome import stored_records, unbroken

EVERY_VECTOR_A_CLUSTER = {
    "input.format": "float32",
    "clustering.algorithm": "agglomerative",
    "clustering.horizon": "null",
    "clustering.cut_percentile": 0,
    "clustering.scale": "none",
    "kafka.transaction.timeout.ms": None,
    "kafka.session.timeout.ms": None,
}


def wide_records(count, dimensions, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, dimensions)).astype("<f4")
    return [(None, row.tobytes()) for row in vectors]


def overwrite(deployment, key, value):
    client = producer(deployment.broker)
    client.produce(deployment.settings.topic("state"), value, key, 0)
    assert client.flush(30) == 0


def test_restore_after_compaction(deploy, broker):
    deployment = deploy()
    state = deployment.settings.topic("state")
    create_topic(broker, state, 1, COMPACT_AT_ONCE)
    worker = deployment.start()
    deployment.feed(1000)

    def compacted():
        deployment.feed(20)
        deployment.catch_up()
        offsets = [record.offset() for record in deployment.records("state")]
        return offsets and len(offsets) < offsets[-1] / 2.5 and deployment.checkpoint().journal

    wait_until(compacted, "compaction")
    worker.stop()
    assert len(stored_records(broker, deployment.settings)) > 3
    deployment.feed(500)
    deployment.start()
    deployment.assert_as_if_unbroken()


def test_restore_past_aborted_records_and_an_open_transaction(deploy, broker):
    deployment = deploy()
    deployment.feed(1000)
    deployment.run_to_end()
    config = {"transactional.id": f"dead-{deployment.topic}", "transaction.timeout.ms": 2000}
    dead = producer(broker, **config)
    dead.init_transactions(30)
    for end in (dead.abort_transaction, lambda: None):
        dead.begin_transaction()
        for _ in range(500):
            dead.produce(deployment.settings.topic("state"), b"never committed", b"0:head", 0)
        dead.flush()
        end()
    deployment.feed(500)
    deployment.start()
    deployment.assert_as_if_unbroken()


def test_4096_dimensions_and_a_full_pool_pass_default_limits(deploy):
    deployment = deploy(1, EVERY_VECTOR_A_CLUSTER)
    deployment.send(wide_records(300, 4096))
    deployment.run_to_end()
    deployment.send(wide_records(100, 4096, seed=1))
    deployment.start()
    deployment.assert_as_if_unbroken()

    snapshot = deployment.snapshots()[0]
    assert not snapshot.truncated
    assert len(snapshot.clusters) == deployment.settings.clustering.capacity_for(4096)
    assert {len(cluster.center) for cluster in snapshot.clusters} == {4096}


@pytest.mark.parametrize("lowered_while_running", [False, True])
def test_messages_are_cut_to_a_small_limit(deploy, broker, lowered_while_running):
    deployment = deploy(1, EVERY_VECTOR_A_CLUSTER | {"input.dimensions": 1536})
    small = [deployment.settings.topic(role) for role in ("snapshots", "dead_letters")]
    for topic in small:
        limit = "1000000" if lowered_while_running else "300000"
        create_topic(broker, topic, 1, {"max.message.bytes": limit})
    worker = deployment.start()
    wait_until(worker.is_ready)
    for topic in small if lowered_while_running else ():
        entry = ConfigEntry(
            "max.message.bytes", "300000", incremental_operation=AlterConfigOpType.SET
        )
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        broker.admin.incremental_alter_configs([resource])[resource].result()
    junk = np.random.default_rng(0).bytes(900_001)
    deployment.send([*wide_records(300, 1536), (b"big", junk)])
    deployment.catch_up()
    assert worker.metric("shoal_snapshot_truncated") == 1
    worker.stop()

    snapshot = Snapshot.from_json(deployment.records("snapshots")[-1].value())
    assert (snapshot.truncated, snapshot.vectors) == (True, 300)
    assert snapshot.clusters[0].center is not None
    assert snapshot.clusters[-1].center is None
    (letter,) = deployment.records("dead_letters")
    assert dict(letter.headers())["shoal.truncated"] == b"900004"
    assert junk.startswith(letter.value())


def test_a_slow_stream_writes_little_and_needs_no_old_input(deploy, broker):
    deployment = deploy(1, {"input.format": "float32", "clustering.horizon": None})
    records = wide_records(21, 1536)
    worker = deployment.start()
    for record in records[:20]:
        deployment.send([record])
        deployment.catch_up()
    worker.kill()
    written = sum(len(r.key()) + len(r.value() or b"") for r in deployment.records("state"))
    assert written < 20 * (2 * 4 * 1536 + 1000)

    deployment.send(records[20:])
    expected = unbroken(broker, deployment.settings, deployment.ends())
    (deleted,) = broker.admin.delete_records([TopicPartition(deployment.topic, 0, 20)]).values()
    assert deleted.result().low_watermark == 20
    deployment.start()
    deployment.assert_as_if_unbroken(expected)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (b"0:0", b"scribble", "chunks fail their checksum"),
        (b"0:0", None, "chunk 0 is missing"),
        (b"0:head", b"scribble", "head fails its checksum"),
    ],
)
def test_a_damaged_checkpoint_stops_the_worker_until_reset(deploy, key, value, cause):
    deployment = deploy(2)
    deployment.feed(1000)
    deployment.run_to_end()
    before = deployment.snapshots()
    overwrite(deployment, key, value)
    complaint = deployment.command("run", exit_code=1)
    assert cause in complaint
    assert cause in deployment.command("reset", "--keep-models", "--yes", exit_code=1)

    deployment.run_advised_reset(complaint, "start its model again")
    deployment.run_to_end()
    after = deployment.snapshots()
    assert after[1] == before[1]
    assert after[0].vectors == before[0].vectors
    assert min(c.id for c in after[0].clusters) > max(c.id for c in before[0].clusters)


def test_a_state_topic_replaced_under_a_worker_stops_it(deploy, broker):
    deployment = deploy()
    deployment.feed(500)
    worker = deployment.start()
    deployment.catch_up()
    state = deployment.settings.topic("state")
    delete_topic(broker, state)
    create_topic(broker, state, 1, {"cleanup.policy": "compact"})
    deployment.feed(10)
    assert worker.wait() == 1
    assert "checkpoint is missing" in worker.output


def test_a_state_topic_that_would_delete_checkpoints_is_refused(deploy, broker):
    deployment = deploy()
    create_topic(
        broker, deployment.settings.topic("state"), 1, {"cleanup.policy": "compact,delete"}
    )
    assert "should have cleanup.policy=compact" in deployment.command("run", exit_code=1)


def test_changed_settings_apply_or_are_named(deploy):
    deployment = deploy()
    deployment.feed(1000)
    deployment.run_to_end()
    deployment.overrides["clustering.horizon"] = 100_000
    deployment.feed(2000)
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == deployment.stream.vectors
    assert sum(cluster.weight for cluster in deployment.snapshots()[0].clusters) > 1500

    deployment.overrides["clustering.metric"] = "cosine"
    complaint = deployment.command("run", exit_code=1)
    assert "clustering.metric" in complaint
    deployment.run_advised_reset(complaint, "start all models again")
    deployment.run_to_end()
    assert deployment.snapshots()[0].vectors == deployment.stream.vectors
