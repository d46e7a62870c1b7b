"""Plain Kafka clients, as a user's own programs would use them."""

import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic

COMPACT_AT_ONCE = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}


def wait_until(condition, what="the condition", timeout=60):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return value


def partition_count(broker, topic):
    found = broker.admin.list_topics(topic, timeout=30).topics[topic]
    return sum(partition.leader >= 0 for partition in found.partitions.values())


def create_topic(broker, topic, partitions=1, config=None):
    broker.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
    wait_until(lambda: partition_count(broker, topic) == partitions, f"topic {topic}")


def grow(broker, topic, partitions):
    broker.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
    wait_until(lambda: partition_count(broker, topic) == partitions)


def delete_topic(broker, topic):
    broker.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: topic not in broker.admin.list_topics(timeout=30).topics)


def producer(broker, **config):
    base = {"bootstrap.servers": broker.servers, "enable.idempotence": True, "log_level": 0}
    quick = {"retry.backoff.ms": 20, "topic.metadata.refresh.fast.interval.ms": 20}
    return Producer(base | quick | config)


def send(broker, topic, values, partition=0):
    client = producer(broker, **{"queue.buffering.max.messages": 0})
    client.list_topics(topic, timeout=30)
    for value in values:
        client.produce(topic, value, partition=partition)
    assert client.flush(60) == 0


def read(broker, topic, isolation="read_committed"):
    return list(scan(broker, topic, isolation))


def scan(broker, topic, isolation="read_committed"):
    """Every record that is in the topic now, in order within each partition."""
    config = {
        "bootstrap.servers": broker.servers,
        "group.id": "test-reader",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": isolation,
        "fetch.wait.max.ms": 10,
        "fetch.queue.backoff.ms": 10,
        "log_level": 0,
    }
    unread = set(range(partition_count(broker, topic)))
    with Consumer(config) as consumer:
        consumer.list_topics(topic, timeout=30)  # or the first fetch waits for a retry
        consumer.assign([TopicPartition(topic, p, OFFSET_BEGINNING) for p in unread])
        while unread:
            for record in consumer.consume(10_000, 0.02):
                if record.error() is None:
                    yield record
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(record.partition())
