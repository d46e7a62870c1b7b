"""Membership of the consumer group, and the input in batches by partition.

Being assigned a partition does not fetch it: the worker restores, then tells the `fetcher`.
"""

import time
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple, cast

from confluent_kafka import Consumer, ConsumerGroupState, KafkaError, Message, TopicPartition

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka.connection import Connection
from shoal.kafka.fetcher import Fetcher
from shoal.monitoring.worker import Rebalance

# A batch should be large enough to spread each partition's fixed costs, and still small enough to
# fit in the processor's cache.
_FEWEST_RECORDS = 4000
_MOST_RECORDS = 100_000
_RECORDS_PER_PARTITION = 400
_FEWEST_BYTES = 4 * 2**20
_MOST_BYTES = 16 * 2**20
_BYTES_PER_PARTITION = 2**18
# The client counts records and not bytes. If they suddenly grow, this bounds what one call takes.
_LONGEST_WAIT = 0.025

_DEFAULTS = {
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,  # This is how soon the others learn that a worker has left.
    "topic.metadata.refresh.interval.ms": 10_000,  # New partitions are noticed this soon.
}
# A restore does not poll, and takes seconds for each 10,000 groups. `health` still ends a hang.
_WITH_GROUPS = {"max.poll.interval.ms": 3_600_000}
_PINNED = {
    "group.protocol": "classic",
    # Kafka admits only members that share the group's assignor, and shoal 0.2 and earlier use
    # `range`. So they never share a group with this release, whose checkpoints they cannot read.
    "partition.assignment.strategy": "roundrobin",
}


class Polled(NamedTuple):
    """`ends` holds the partitions that have nothing after these records, and their end offsets.

    `awaits_upgrade` means that joining was refused, because an older release holds the group.
    The client keeps trying, and gets in when the last of its members has left.
    """

    records: dict[int, list[Message]]
    ends: dict[int, int]
    error: KafkaError | None = None
    awaits_upgrade: bool = False


class Source:
    """`membership` is what fences a commit. It is None between assignments."""

    def __init__(
        self, settings: Settings, connection: Connection, on_rebalance: Callable[[Rebalance], None]
    ) -> None:
        self.assigned: list[int] = []
        self.membership: object | None = None
        self._topic = settings.input_topic
        self._connection = connection
        self._on_rebalance = on_rebalance
        self._rebalanced = False
        self._failure: Exception | None = None
        self._batch_size, self._room = 100, _FEWEST_BYTES
        self._consumer = connection.consumer(
            _DEFAULTS | (_WITH_GROUPS if settings.input.group_by else {}), _PINNED
        )
        self.fetcher = Fetcher(connection, self._topic)

    def join(self) -> None:
        self._consumer.subscribe(
            [self._topic],
            on_assign=self._assigned,
            on_revoke=lambda *_: self._taken("revoked"),
            on_lost=lambda *_: self._taken("lost"),
        )

    def poll(self, timeout: float) -> Polled:
        """`on_rebalance` is called during the poll, and its errors are raised after it."""
        self._rebalanced = False
        records = self._gather(timeout)
        if failure := self._failure:
            self._failure = None
            raise failure
        batch = by_partition(records)
        if batch.error and (batch.error.fatal() or batch.error.code() == KafkaError._FATAL):
            raise ShoalError(f"Kafka: {batch.error.str()}")
        is_refused = batch.error and batch.error.code() == KafkaError.INCONSISTENT_GROUP_PROTOCOL
        if is_refused and not self._is_foreign_group():
            return Polled({}, {}, awaits_upgrade=True)
        self._resize(records, len(batch.records))
        return Polled({}, {}) if self._rebalanced else batch

    def close(self) -> None:
        self._consumer.close()
        self.fetcher.close()

    def _gather(self, timeout: float) -> list[Message]:
        """A batch of records, which ends early at a rebalance or with the group's errors."""
        records: list[Message] = []
        size, deadline = 0, time.monotonic() + timeout
        while True:
            errors = self._consumer.consume(1, 0)
            if errors or self._rebalanced:
                return records + errors
            more = self.fetcher.consume(self._batch_size - len(records), _LONGEST_WAIT)
            records += more
            size += len(more) * _mean_size(more)
            is_full = len(records) >= self._batch_size or size >= self._room
            if is_full or time.monotonic() >= deadline:
                return records

    def _is_foreign_group(self) -> bool:
        """Whether the members are plainly not an older shoal. During a rebalance it cannot tell."""
        group = self._connection.describe_group()
        topics = {p.topic for member in group.members for p in member.assignment.topic_partitions}
        return group.state == ConsumerGroupState.STABLE and (
            group.partition_assignor not in ("range", "roundrobin") or not topics <= {self._topic}
        )

    def _resize(self, records: list[Message], partitions: int) -> None:
        if records:
            wanted = max(_FEWEST_RECORDS, _RECORDS_PER_PARTITION * partitions)
            self._room = min(max(_FEWEST_BYTES, _BYTES_PER_PARTITION * partitions), _MOST_BYTES)
            self._batch_size = min(wanted, self._room // _mean_size(records) + 1, _MOST_RECORDS)

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # If it is fetched later, the metadata can have generation -1, which Kafka does not fence.
        self.membership = consumer.consumer_group_metadata()
        self.assigned = sorted(each.partition for each in partitions)
        consumer.assign([])
        self._notify("assigned")

    def _taken(self, how: Rebalance) -> None:
        self._notify(how)
        self.membership, self.assigned = None, []

    def _notify(self, kind: Rebalance) -> None:
        self._rebalanced = True
        try:
            self.fetcher.fetch({})
            self._on_rebalance(kind)
        except Exception as error:  # Raising inside the client would interrupt the rebalance.
            self._failure = self._failure or error


def _mean_size(records: list[Message]) -> int:
    """In bytes, from a sample. It is at least 1."""
    sample = records[:: len(records) // 32 + 1]
    return sum(map(len, sample)) // max(len(sample), 1) + 1


def by_partition(records: list[Message]) -> Polled:
    """Group records by partition. For speed, no Python code runs for each record."""
    batch = Polled({}, {})
    for partition, group in groupby(records, cast(Callable[[Message], int], Message.partition)):
        run = list(group)
        batch.ends.pop(partition, None)
        error = None
        if any(map(Message.error, run)):
            run, end, error = _split_errors(run)
            if end is not None:
                batch.ends[partition] = end
        if run:
            batch.records.setdefault(partition, []).extend(run)
        if error:
            return batch._replace(error=error)
    return batch


def _split_errors(run: list[Message]) -> tuple[list[Message], int | None, KafkaError | None]:
    """The records up to the first error, the end offset if the run ends there, and that error."""
    records, end = [], None
    for record in run:
        error = record.error()
        if error is None:
            records.append(record)
            end = None
        elif error.code() == KafkaError._PARTITION_EOF:
            end = record.offset()
        else:
            return records, end, error
    return records, end, None
