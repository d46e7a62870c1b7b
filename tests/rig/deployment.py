"""One input topic, and the workers and commands that share a name on it."""

import itertools
import re
import shlex
import signal
import time
from contextlib import suppress

from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec

from shoal.config import load_settings
from shoal.formats.messages import Event
from shoal.kafka import checkpoint
from tests.broker.topics import partition_count, producer, read, wait_until
from tests.rig.outcome import latest_snapshots, published, stored_records, unbroken
from tests.rig.process import Shoal
from tests.rig.stream import Stream
from tests.rig.traps import Trap

# Only waits are shortened, and the horizon, so that a short stream has events.
QUICK = {
    "output.interval": "200ms",
    "output.assignments": True,
    "clustering.horizon": 300,
    "http.port": 0,
    "kafka.session.timeout.ms": 1500,
    "kafka.heartbeat.interval.ms": 200,
    "kafka.transaction.timeout.ms": 2500,
    "kafka.topic.metadata.refresh.interval.ms": 500,
}


def with_retries(ask):
    """A broker that has just started turns some questions away."""
    for _ in range(100):
        with suppress(KafkaException):
            return ask()
        time.sleep(0.2)
    return ask()


class Deployment:
    def __init__(self, broker, folder, topic, overrides=None):
        self.broker, self.topic = broker, topic
        base = {"kafka.bootstrap.servers": broker.servers, "input.topic": topic}
        self.overrides = base | QUICK | (overrides or {})
        self.stream = Stream()
        self.processes = []
        self._files = (folder / f"{self.settings.group}-{n}" for n in itertools.count())
        self._lag_tool = Consumer(
            {
                "bootstrap.servers": broker.servers,
                "group.id": self.settings.group,
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "reconnect.backoff.max.ms": 500,
                "log_level": 0,
            }
        )
        self.reconnect()

    def reconnect(self):
        self._producer = producer(self.broker, **{"queue.buffering.max.messages": 0})

    @property
    def settings(self):
        return load_settings(None, self._assignments())

    @property
    def partitions(self):
        return range(partition_count(self.broker, self.topic))

    def launch(self, *arguments, trap=None, release=None):
        options = [f"--set={assignment}" for assignment in self._assignments()]
        self.processes.append(Shoal([*arguments, *options], next(self._files), trap, release))
        return self.processes[-1]

    def start(self):
        return self.launch("run")

    def start_with_trap(self, step, number=signal.SIGKILL, *, armed=False):
        trap = Trap(step, number, next(self._files))
        if armed:
            trap.armed.touch()
        return self.launch("run", trap=trap)

    def command(self, *arguments, exit_code=0, release=None):
        """Run it to its end, and return what it printed."""
        process = self.launch(*arguments, release=release)
        assert process.wait() == exit_code, process.output
        return process.output

    def run_advised_reset(self, complaint, aim):
        """Run the very command that a stopped worker advised for that aim."""
        advised = re.search(f"To {aim}[^`]*`shoal (.*?)`", complaint)
        assert advised, complaint
        return self.command(*shlex.split(advised[1]), "--yes")

    def feed(self, count, partitions=None):
        """Send that many more records of the stream to each partition."""
        for partition in partitions or self.partitions:
            self._produce(self.stream.take(partition, count), partition)
        assert self._producer.flush(120) == 0

    def send(self, records, partition=0):
        self._produce(records, partition)
        assert self._producer.flush(120) == 0

    def _produce(self, records, partition):
        self._producer.list_topics(self.topic, timeout=60)
        for key, value in records:
            self._producer.produce(self.topic, value, key, partition)

    def stop_under_load(self, broker):
        """SIGTERM to one of the cluster's brokers, with records arriving until it has gone."""
        broker.process.terminate()
        while broker.process.poll() is None:
            self.feed(100)
            time.sleep(0.1)
        self.feed(100)

    def run_to_end(self):
        worker = self.start()
        wait_until(worker.is_ready, "the worker")
        self.catch_up()
        worker.stop()
        return worker

    def ends(self, topic=None, isolation=IsolationLevel.READ_UNCOMMITTED):
        topic = topic or self.topic
        partitions = range(partition_count(self.broker, topic))
        asked = {TopicPartition(topic, p): OffsetSpec.latest() for p in partitions}

        def ask():
            self.broker.admin.list_topics(topic, timeout=30)  # The leaders may have changed.
            answers = self.broker.admin.list_offsets(asked, isolation_level=isolation)
            ends = {each.partition: answer.result().offset for each, answer in answers.items()}
            if min(ends.values(), default=0) < 0:
                raise KafkaException("a leader did not answer")
            return ends

        return with_retries(ask)

    def committed(self):
        """The group's offsets, as a lag tool reads them."""
        asked = [TopicPartition(self.topic, p) for p in self.partitions]
        found = with_retries(lambda: self._lag_tool.committed(asked, 60))
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def catch_up(self, timeout=60):
        ends = self.ends()

        def caught_up():
            done = self.committed() == ends
            assert done or any(each.running for each in self.processes), "no worker is left"
            return done

        wait_until(caught_up, "the workers to catch up", timeout)

    def settle(self, roles=("state", "snapshots", "events", "dead_letters", "assignments")):
        """Wait until no transaction hides anything from a `read_committed` consumer."""
        for role in roles:
            topic = self.settings.topic(role)
            wait_until(
                lambda t=topic: self.ends(t) == self.ends(t, IsolationLevel.READ_COMMITTED),
                f"transactions on {topic} to end",
            )

    def records(self, role):
        return read(self.broker, self.settings.topic(role))

    def snapshots(self):
        """The latest of each partition."""
        latest = latest_snapshots(self.broker, self.settings)
        return {partition: each for (partition, group), each in latest.items() if not group}

    def group_snapshots(self):
        latest = latest_snapshots(self.broker, self.settings)
        return {key: each for key, each in latest.items() if key[1]}

    def checkpoint(self, partition=0):
        return checkpoint.read(partition, stored_records(self.broker, self.settings))

    def events(self):
        return [Event.from_json(record.value()) for record in self.records("events")]

    def assert_as_if_unbroken(self, expected=None):
        """Let the workers finish and stop them, then compare everything that they wrote."""
        self.catch_up()
        running = [each for each in self.processes if each.running]
        for each in running:
            each.signal(signal.SIGTERM)
        assert [each.wait(10) for each in running] == [0] * len(running)
        self.settle()
        expected = expected or unbroken(self.broker, self.settings, self.ends())
        actual = published(self.broker, self.settings)
        assert actual.keys() == expected.keys()
        for partition, outcome in expected.items():
            for part, value in vars(outcome).items():
                assert getattr(actual[partition], part) == value, f"partition {partition}: {part}"

    def close(self):
        for each in self.processes:
            each.kill()
        self._lag_tool.close()

    def _assignments(self):
        return [f"{key}={value}" for key, value in self.overrides.items() if value is not None]
