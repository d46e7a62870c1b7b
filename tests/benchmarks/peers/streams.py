"""Other ways to read a topic: `python -m tests.benchmarks.peers.streams JOB SERVERS TOPIC COUNT`.

Each prints records per CPU-second of its whole process, start-up left out. The loops check no
errors, keep no state and commit nothing, and the garbage collector is off.
"""

import gc
import sys
import time
from collections import defaultdict
from contextlib import closing
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.benchmarks.data import CLUSTERS, radius
from tests.benchmarks.schemas import deserializer

FETCHING = {"fetch.queue.backoff.ms": 10, "queued.max.messages.kbytes": 16_384}
BATCH = 1000


def loop(servers, topic, count, take, finish=lambda: None):
    config = {"bootstrap.servers": servers, "group.id": "peer", "enable.auto.commit": False}
    config |= FETCHING | {"enable.auto.offset.store": False}
    with closing(Consumer(config)) as consumer:
        partitions = consumer.list_topics(topic, 30).topics[topic].partitions
        began, left = time.process_time(), count
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in partitions])
        while left > 0:
            if records := consumer.consume(min(BATCH, left), 1):
                take(map(Message.value, records))
                left -= len(records)
        finish()
        return count / (time.process_time() - began)


def consume(*source):
    return loop(*source, list)


def decode(*source):
    return loop(*source, lambda values: list(map(orjson.loads, values)))


def kmeans(*source):
    from sklearn.cluster import MiniBatchKMeans

    learn = MiniBatchKMeans(CLUSTERS, compute_labels=False).partial_fit
    return loop(*source, lambda values: learn(np.array(list(map(orjson.loads, values)))))


def relay(servers, topic, count, output):
    """It produces a small record for each, compressed as shoal's are, and without transactions."""
    config = {"bootstrap.servers": servers, "compression.type": "lz4", "linger.ms": 50}
    producer = Producer(
        config | {"queue.buffering.max.messages": 0, "delivery.report.only.error": True}
    )
    producer.list_topics(output, 30)

    def take(values):
        for record in map(orjson.loads, values):
            answer = {"id": record["id"], "cluster": 0, "distance": record["f0"]}
            producer.produce(output, orjson.dumps(answer))
        producer.poll(0)

    return loop(servers, topic, count, take, producer.flush)


def receive(servers, topic, count, form, registry):
    read, context = deserializer(form, registry), SerializationContext(topic, MessageField.VALUE)
    return loop(servers, topic, count, lambda values: [read(value, context) for value in values])


def deserialize(servers, topic, count, form, registry):
    """Only the deserializer is timed: the records are in memory."""
    values = []
    loop(servers, topic, count, values.extend)
    read, context = deserializer(form, registry), SerializationContext(topic, MessageField.VALUE)
    read(values[0], context)
    began = time.process_time()
    for value in values:
        read(value, context)
    return count / (time.process_time() - began)


def quix(servers, topic, count, output=None):
    """At least once, with the models in memory. With an output topic, it labels each record."""
    from quixstreams import Application, message_context
    from river.cluster import DBSTREAM

    models = defaultdict(lambda: DBSTREAM(clustering_threshold=radius(16)))
    clock, seen = [], 0

    def learn(vector):
        nonlocal seen
        seen += 1
        if seen in (1, count):
            clock.append(time.process_time())
        model, features = models[message_context().partition], dict(enumerate(vector))
        model.learn_one(features)
        return output and {"cluster": model.predict_one(features)}

    with TemporaryDirectory() as folder:
        app = Application(
            servers,
            consumer_group=str(uuid4()),
            auto_offset_reset="earliest",
            consumer_extra_config=FETCHING,
            state_dir=folder,
            loglevel="ERROR",
        )
        stream = app.dataframe(app.topic(topic)).apply(learn)
        if output:
            stream.to_topic(app.topic(output))
        app.run(count=count, collect=False)
    return count / (clock[1] - clock[0])


if __name__ == "__main__":
    job, servers, topic, count, *rest = sys.argv[1:]
    jobs = {
        each.__name__: each for each in (consume, decode, kmeans, relay, receive, deserialize, quix)
    }
    gc.disable()
    print(jobs[job](servers, topic, int(count), *rest))
