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
from tests.rig.releases import COMMITS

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


def generate_groups(broker, folder):
    """Many records get the groups saved, and a few more stay in their journal."""
    create_topic(broker, "groups", 1)
    overrides = {"input.group_by": "note", "clustering.horizon": 2000}
    with closing(Deployment(broker, folder, "groups", overrides)) as d:
        worker = d.start()
        for start, stop in (0, 6000), (6000, 6030):
            d.send([(r.key(), r.value()) for r in stored.records("named fields", 0, start, stop)])
            d.catch_up()
        worker.stop()
        settings = [
            f"{key}={value}" for key, value in ({"input.topic": "groups"} | overrides).items()
        ]
        log = [(record.key(), record.value()) for record in d.records("state")]
        snapshots = {record.key(): record.value() for record in d.records("snapshots")}
        return stored.GroupsCase(settings, log, list(snapshots.values()))


def save(name, cases):
    with (stored.FOLDER / f"{name}.msgpack.gz").open("xb") as file:
        file.write(gzip.compress(msgspec.msgpack.encode(cases), mtime=0))


if __name__ == "__main__":
    (release,) = sys.argv[1:]
    earlier = release if release in COMMITS else None
    with tempfile.TemporaryDirectory() as folder, Broker(folder) as broker:
        save(release, [generate(broker, Path(folder), earlier, name) for name in CASES])
        if not earlier:
            save(f"{release}-groups", [generate_groups(broker, Path(folder))])
