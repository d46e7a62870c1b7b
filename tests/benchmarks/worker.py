"""`shoal run` on Apache Kafka, with its default settings, beside other ways to read the topic."""

import numpy as np

from tests.benchmarks.data import realistic
from tests.benchmarks.lab import as_json, as_objects
from tests.benchmarks.processes import ask_peer
from tests.benchmarks.report import comparison, heading
from tests.benchmarks.schemas import serialized
from tests.benchmarks.timing import ROUNDS

COLUMNS = "input", "vectors/s", "beside", "vectors/s", "ratio", "target"
LOOP = "a MiniBatchKMeans loop"


def ours(lab, topic, *settings):
    return topic.records / min(lab.work(topic, *settings).cpu_seconds for _ in range(ROUNDS))


def theirs(lab, job, topic, *arguments, most=None):
    source = lab.broker.servers, topic.name, min(topic.records, most or topic.records)
    rounds = 1 if job == "quix" else ROUNDS  # which is slow to start
    return max(ask_peer(lab.peers, "streams", job, *source, *arguments) for _ in range(rounds))


def with_schema(lab, form, rows, records):
    """A topic in that format, and the settings to read it."""
    topic = lab.topic(serialized(form, lab.registry, rows), records)
    # Readers look a schema up under their own topic's subject.
    serialized(form, lab.registry, rows[:1], topic.name)
    return topic, (f"input.format={form}", f"input.registry.url={lab.registry}")


def arrays(lab):
    topic = lab.topic(as_json(realistic(200_000, 16)), 2_000_000)
    comparison("JSON, 16", ours(lab, topic), LOOP, theirs(lab, "kmeans", topic, most=1_000_000), 2)


def named_fields(lab):
    topic = lab.topic(as_objects(realistic(100_000, 16), id=range(100_000)), 1_000_000)
    rate, output = ours(lab, topic, "output.assignments=true"), lab.new_topic().name
    loop = theirs(lab, "relay", topic, output, most=500_000)
    beside = "consuming, decoding and producing"
    comparison("JSON, an id and 16 named fields, assignments", rate, beside, loop, 0.8)


def raw(lab):
    rows = realistic(lab.size(1_000_000), 16).astype(np.float32)
    topic = lab.topic([row.tobytes() for row in rows], 3_000_000)
    rate = ours(lab, topic, "input.format=float32")
    comparison("float32, 16", rate, "consuming alone", theirs(lab, "consume", topic), 0.75)


def protobuf(lab):
    topic, settings = with_schema(lab, "protobuf", realistic(10_000, 384), 300_000)
    loop = theirs(lab, "receive", topic, "protobuf", lab.registry)
    beside = "consuming and deserializing"
    comparison("Protobuf, 384", ours(lab, topic, *settings), beside, loop, 1)


def run(lab):
    heading("Worker", *COLUMNS)
    for case in (arrays, named_fields, raw, protobuf):
        case(lab)
