import gzip
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from shoal.formats.messages import Merged
from tests.broker import Broker
from tests.broker.topics import create_topic, producer, wait_until
from tests.kafka import stored
from tests.rig.deployment import Deployment

PARTITIONS = 2
SMALL = {"clustering.capacity": 64}
# The records for each partition, and the settings.
CASES = {
    "arrays": (900, {}),
    "named fields": (600, SMALL | {"input.keep": "note", "clustering.horizon": 2000}),
    "embeddings": (600, SMALL | {"input.format": "float32"}),
    "duration": (600, SMALL | {"clustering.horizon": "30m"}),
    "leader": (600, SMALL | {"clustering.algorithm": "leader", "clustering.radius": 0.3}),
    "provisional shape": (60, SMALL),
    "undecided shape": (2, SMALL),
}


def generate(broker, folder, release, name):
    count, overrides = CASES[name]
    topic = name.replace(" ", "-")
    create_topic(broker, topic, PARTITIONS, {"retention.ms": "-1"})
    client = producer(broker)
    for p in range(PARTITIONS):
        for record in stored.records(name, p, 0, count):
            client.produce(topic, record.value(), record.key(), p, timestamp=record.milliseconds)
    assert client.flush(60) == 0
    with closing(Deployment(broker, folder, topic, {"clustering.horizon": None} | overrides)) as d:
        worker = d.launch("run", release=release)
        d.catch_up()
        worker.stop()
        merge = d.launch("merge", release=release)
        wait_until(lambda: merge.metric("shoal_commits_total"))
        merge.stop()
        view = d.records("merged")[-1].value()
        assert Merged.from_json(view).next_offsets == d.ends()

        def latest(role):
            values = {record.key(): record.value() for record in d.records(role)}
            return {key: value for key, value in sorted(values.items()) if value}

        settings = [f"{key}={value}" for key, value in ({"input.topic": topic} | overrides).items()]
        snapshots = list(latest("snapshots").values())
        return stored.Case(name, settings, latest("state"), snapshots, latest("merged_state"), view)


if __name__ == "__main__":
    (release,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        cases = [generate(broker, Path(folder), release, name) for name in CASES]
    with (stored.FOLDER / f"{release}.msgpack.gz").open("xb") as file:
        file.write(gzip.compress(msgspec.msgpack.encode(cases), mtime=0))
