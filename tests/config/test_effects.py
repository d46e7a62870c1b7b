"""Every setting has its documented effect, whether a file, the environment or a flag sets it."""

import json
import subprocess
import sys
import time
from socket import create_connection

import numpy as np
import pytest

from shoal.config import load_settings
from shoal.config.loading import describe_settings
from shoal.errors import ShoalError
from shoal.formats.messages import Snapshot
from shoal.kafka.registry import open_registry
from shoal.kafka.worker import Worker
from tests.broker.topics import partition_count, producer, read, send, wait_until
from tests.programs import free_port
from tests.records import blobs, encoded, records_of, run
from tests.schema_registry import StandInRegistry

ROWS = blobs(1500)[0]
ARRAYS = ROWS.tolist()
OBJECTS = [{"x": x, "y": y, "at": 5, "note": "hi"} for x, y in ARRAYS]
EIGHT_BLOBS = blobs(6000, 20 * np.eye(8))[0].tolist()
TWO_RAYS = [[size * (1 + at % 50) for size in ray] for at in range(700) for ray in ([1, 0], [0, 1])]
# One machine stops after 100 records, which are a second apart.
FLEET = [each | {"unit": int(at < 100)} for at, each in enumerate(OBJECTS)]
GROUPED = ["input.group_by=unit"]
LEADER = ["clustering.algorithm=leader"]
EVERY_CENTROID = [
    "clustering.algorithm=agglomerative",
    "clustering.horizon=null",
    "clustering.cut_percentile=0",
    "clustering.scale=none",
]


def clusters(result):
    return result.snapshot.clusters


def weight(result):
    return sum(cluster.weight for cluster in clusters(result))


# key: (value, other settings, input, what holds with the value and not without it)
IN_THE_PIPELINE = {
    "input.format": ("float64", [], list(map(bytes, ROWS)), lambda r: r.vectors == 1500),
    "input.where.x": ("1", [], [*OBJECTS, {"x": 1, "y": 2}], lambda r: r.vectors == 1),
    "input.vector": ("b", [], [{"a": [1], "b": [2, 3]}], lambda r: r.snapshot.dimensions == 2),
    "input.fields": ("y,x", [], OBJECTS, lambda r: r.snapshot.features == ["y", "x"]),
    "input.dimensions": ("1", [], [[1], *ARRAYS], lambda r: r.vectors == 1),
    "input.time": ("at", [], OBJECTS, lambda r: r.snapshot.timestamp == 5),
    "input.keep": ("note", [], OBJECTS, lambda r: "note" in clusters(r)[0].examples[0].fields),
    "input.text": ("note", [], OBJECTS, lambda r: clusters(r)[0].label == "hi"),
    "input.group_by": ("unit", [], FLEET, lambda r: r.snapshot.groups == 2),
    "groups.max": ("1", GROUPED, FLEET, lambda r: r.snapshot.groups == 1),
    "groups.idle": ("10m", GROUPED, FLEET, lambda r: r.snapshot.groups == 1),
    "output.assignments": ("true", [], ARRAYS, lambda r: len(r.assignments) == 1500),
    "clustering.algorithm": (
        "agglomerative",
        EVERY_CENTROID[1:],
        ARRAYS,
        lambda r: len(clusters(r)) > 100,
    ),
    "clustering.horizon": ("200", [], ARRAYS, lambda r: 100 < weight(r) < 220),
    "clustering.metric": (
        "cosine",
        [*LEADER, "clustering.radius=0.05"],
        TWO_RAYS,
        lambda r: len(clusters(r)) == 2,
    ),
    "clustering.scale": (
        "none",
        [*LEADER, "clustering.radius=3"],
        ARRAYS,
        lambda r: len(clusters(r)) == 3,
    ),
    "clustering.features.1": ("ignore", [], ARRAYS, lambda r: clusters(r)[0].center[1] is None),
    "clustering.clusters": ("2", [], EIGHT_BLOBS, lambda r: len(clusters(r)) == 2),
    "clustering.capacity": ("7", EVERY_CENTROID, ARRAYS, lambda r: len(clusters(r)) == 7),
    "clustering.radius": ("5", LEADER, ARRAYS, lambda r: len(clusters(r)) == 1),
    "clustering.cut_percentile": (
        "0",
        [*LEADER, "clustering.protect_established=false"],
        EIGHT_BLOBS,
        lambda r: weight(r) > 4400,
    ),
    "clustering.protect_established": ("false", LEADER, EIGHT_BLOBS, lambda r: weight(r) < 4400),
}
TOPICS = ("snapshots", "events", "assignments", "dead_letters", "state")
MERGE_TOPICS = ("merged", "merged_events", "merged_state")
ELSEWHERE = {
    *(
        "name",
        "kafka",
        "input.topic",
        "input.registry",
        "output.interval",
        "output.merged",
        "http.host",
        "http.port",
    ),
    *(f"topics.{key}" for key in (*TOPICS, *MERGE_TOPICS)),
    *("topics.manage", "topics.replication_factor"),
}


@pytest.fixture(params=["file", "environment", "flag"])
def give(request, tmp_path, monkeypatch):
    """Sets values through one source, and returns the file and the overrides to load."""

    def set_values(values):
        if request.param == "flag":
            return None, [f"{key}={value}" for key, value in values.items()]
        if request.param == "file":
            file = tmp_path / "shoal.yaml"
            file.write_text("".join(f"{key}: {json.dumps(v)}\n" for key, v in values.items()))
            return file, []
        for key, value in values.items():
            *sections, rest = key.split(".", 1 if key.startswith("kafka") else 2)
            name = "__".join([*sections, rest.replace(".", "_")])
            monkeypatch.setenv(f"SHOAL_{name.upper()}", str(value))
        return None, []

    return set_values


def test_no_setting_is_left_untested():
    sections = {".".join(key.split(".")[:2]) for key in IN_THE_PIPELINE}
    assert sections | ELSEWHERE == dict(describe_settings()).keys()


@pytest.mark.parametrize("key", IN_THE_PIPELINE)
def test_in_the_pipeline(give, key):
    value, others, values, holds = IN_THE_PIPELINE[key]
    assert not holds(run(load_settings(None, others), records_of(values)))
    file, overrides = give({key: value})
    assert holds(run(load_settings(file, others + overrides), records_of(values)))


def test_the_registry(give):
    with StandInRegistry() as server:
        server.schemas.append({"schema": '"double"'})
        values = {"input.format": "avro", "input.registry.url": server.url}
        settings = load_settings(*give(values))
        assert open_registry(settings).schema(1).text == '"double"'


def worker_values(servers, topic, port):
    return {
        "name": f"{topic}-group",
        "kafka.bootstrap.servers": servers,
        "input.topic": topic,
        "output.interval": "50ms",
        "output.assignments": "true",
        "output.merged": "true",
        "http.host": "127.0.0.2",
        "http.port": port,
        **{f"topics.{key}": f"{topic}-my-{key}" for key in (*TOPICS, *MERGE_TOPICS)},
    }


def test_every_source_gives_the_worker_the_same_settings(give):
    """So one run of the worker, below, stands for all three."""
    values = worker_values("localhost:1", "features", 2)
    by_flags = load_settings(None, [f"{key}={value}" for key, value in values.items()])
    assert load_settings(*give(values)) == by_flags


def test_in_the_worker_and_its_merge(broker, new_topic):
    topic, port = new_topic(), free_port()
    send(broker, topic, [b"{oops", *map(encoded, ARRAYS)])
    values = worker_values(broker.servers, topic, port)
    options = [f"--set={key}={value}" for key, value in values.items()]

    def snapshots():
        name = values["topics.snapshots"]
        found = read(broker, name) if partition_count(broker, name) else []
        return [Snapshot.from_json(record.value()).vectors for record in found]

    with subprocess.Popen([sys.executable, "-m", "shoal", "run", *options]) as worker:
        try:
            wait_until(lambda: 1500 in snapshots(), "a snapshot", timeout=240)
            with create_connection(("127.0.0.2", port)), pytest.raises(ConnectionRefusedError):
                create_connection(("127.0.0.1", port))
            trickle(broker, topic)
            wait_until(lambda: 1510 in snapshots(), "the last snapshot")
            wait_until(lambda: read(broker, values["topics.merged_events"]), "the merged view")
        finally:
            worker.terminate()
    assert sum(vectors > 1500 for vectors in snapshots()) >= 3  # at 2 s there would be 1 or 2
    assert all(read(broker, values[f"topics.{key}"]) for key in (*TOPICS, *MERGE_TOPICS))
    groups = broker.admin.list_consumer_groups().result().valid
    assert values["name"] in [group.group_id for group in groups]


def trickle(broker, topic):
    client = producer(broker)
    for _ in range(10):
        client.produce(topic, b"[0, 0]")
        assert client.flush(30) == 0
        time.sleep(0.15)


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [("topics.manage", "false", "does not exist"), ("topics.replication_factor", 2, "eplication")],
)
def test_in_creating_topics(give, broker, new_topic, key, value, complaint):
    values = {"kafka.bootstrap.servers": broker.servers, "input.topic": new_topic(), key: value}
    with pytest.raises(ShoalError, match=complaint):
        Worker(load_settings(*give(values))).run()
