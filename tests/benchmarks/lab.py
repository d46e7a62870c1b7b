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


def spoiled(values):
    """One in a hundred is cut short."""
    return [value[:-9] if at % 100 == 7 else value for at, value in enumerate(values)]


class Lab(ExitStack):
    def __init__(self, peers, own_rows=()):
        super().__init__()
        self.peers, self.own_rows = peers, own_rows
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

    def topic(self, values, records, partitions=4):
        """The values over and over, with an equal run of them in each partition."""
        name, share = self.new_name(), records // partitions
        create_topic(self.broker, name, partitions)
        client, values = producer(self.broker, **PRODUCING), cycle(values)
        client.list_topics(name, timeout=30)
        for partition in range(partitions):
            for value in islice(values, share):
                client.produce(name, value, None, partition)
        assert client.flush(60) == 0
        # The first reader of fresh pages pays more to the kernel than later ones.
        ask_peer(self.peers, "streams", "consume", self.broker.servers, name, share * partitions)
        return Topic(name, share * partitions)

    def start(self, command, topic, group, *settings, **options):
        where = "--brokers", self.broker.servers, "--input", topic.name, "--name", group
        overrides = [f"--set={each}" for each in ("http.port=0", *settings)]
        return Command(command, *where, *overrides, **options)

    def work(self, topic, *settings):
        """One `shoal run` over the whole topic."""
        group = self.new_name()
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

        wait_until(is_done, "the last commit", timeout=300)
