"""What the sections share: a folder, the peers' Python, a broker, and runs of the worker."""

import time
from contextlib import ExitStack
from functools import cached_property
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
from confluent_kafka import ConsumerGroupTopicPartitions

from tests.benchmarks.processes import Command, ask_peer
from tests.broker import Broker
from tests.broker.topics import create_topic, producer, wait_until
from tests.schema_registry import StandInRegistry

RESTORED = "Serving partitions"
PRODUCING = {
    "linger.ms": 100,
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 4 << 20,
    "delivery.report.only.error": True,
}


class Topic(NamedTuple):
    name: str
    records: int


class Usage(NamedTuple):
    """From the restore to the commit of the last record."""

    group: str
    cpu_seconds: float
    megabytes: int


def as_json(rows):
    return [msgspec.json.encode(row) for row in rows.round(6).tolist()]


def as_objects(rows=None, **columns):
    """JSON objects with those columns, and the rows' numbers as the fields f0, f1 and so on."""
    if rows is not None:
        columns |= {f"f{at}": column for at, column in enumerate(rows.round(6).T.tolist())}
    cells = zip(*columns.values(), strict=True)
    return [msgspec.json.encode(dict(zip(columns, each, strict=True))) for each in cells]


def spoiled(values):
    """One in a hundred is cut short."""
    return [value[:-9] if at % 100 == 7 else value for at, value in enumerate(values)]


class Lab(ExitStack):
    def __init__(self, peers, own_rows=(), own_files=(), shrink=1):
        super().__init__()
        self.peers, self.own_rows, self.own_files = peers, own_rows, own_files
        self._shrink = shrink
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self._names = (f"bench-{number}" for number in count())

    @cached_property
    def broker(self):
        return self.enter_context(Broker(self.folder, jvm=["-Xms1g", "-Xmx1g"]))

    @cached_property
    def registry(self):
        return self.enter_context(StandInRegistry()).url

    def new_name(self):
        return next(self._names)

    def size(self, count):
        return count // self._shrink

    def new_topic(self, partitions=4):
        create_topic(self.broker, name := self.new_name(), partitions)
        return Topic(name, 0)

    def topic(self, values, records, partitions=4, keys=(None,)):
        """The values and keys over and over, with an equal run of them in each partition."""
        name, share = self.new_topic(partitions).name, self.size(records) // partitions
        client, pairs = producer(self.broker, **PRODUCING), zip(cycle(values), cycle(keys))
        client.list_topics(name, timeout=30)
        for partition in range(partitions):
            for value, key in islice(pairs, share):
                client.produce(name, value, key, partition)
        assert client.flush(60) == 0
        # The first reader of fresh pages pays more to the kernel than later ones.
        ask_peer(self.peers, "streams", "consume", self.broker.servers, name, share * partitions)
        return Topic(name, share * partitions)

    def where(self, topic, group):
        return "--brokers", self.broker.servers, "--input", topic.name, "--name", group

    def start(self, command, topic, group, *settings, **options):
        overrides = [f"--set={each}" for each in ("http.port=0", *settings)]
        return Command(command, *self.where(topic, group), *overrides, **options)

    def seconds_to_start(self, topic, group, **options):
        began = time.monotonic()
        with self.start("run", topic, group, **options) as worker:
            worker.wait_for_line(RESTORED)
            return time.monotonic() - began

    def work(self, topic, *settings, group=None):
        """One `shoal run` over the whole topic."""
        group = group or self.new_name()
        with self.start("run", topic, group, *settings) as worker:
            worker.wait_for_line(RESTORED)
            began = worker.cpu_seconds()
            self.wait_for_commit(topic, group, worker)
            return Usage(group, worker.cpu_seconds() - began, worker.peak_megabytes())

    def wait_for_commit(self, topic, group, worker):
        """Asks the broker, since a scrape would add to what is measured."""

        def is_done():
            assert worker.is_running
            time.sleep(0.05)
            asked = self.broker.admin.list_consumer_group_offsets(
                [ConsumerGroupTopicPartitions(group)]
            )
            offsets = asked[group].result().topic_partitions
            return sum(max(each.offset, 0) for each in offsets) >= topic.records

        wait_until(is_done, "the last commit", timeout=1200)
