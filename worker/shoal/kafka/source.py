"""Membership of the consumer group, and the input in batches by partition.

Being assigned a partition does not fetch it: the worker restores first, then calls `fetch`.
"""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import NamedTuple, cast

from confluent_kafka import Consumer, ConsumerGroupState, KafkaError, Message, TopicPartition

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka.connection import Connection
from shoal.monitoring.worker import Rebalance

# A batch should be large enough to spread each partition's fixed costs, and still small enough to
# fit in the processor's cache.
_FEWEST_RECORDS = 4000
_MOST_RECORDS = 100_000
_RECORDS_PER_PARTITION = 400
_FEWEST_BYTES = 4 * 2**20
_MOST_BYTES = 16 * 2**20
_BYTES_PER_PARTITION = 2**18

_DEFAULTS = {
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,  # This is how soon the others learn that a worker has left.
    "topic.metadata.refresh.interval.ms": 10_000,  # New partitions are noticed this soon.
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "fetch.min.bytes": 262_144,  # Tiny fetches would take most of a caught-up worker's time.
    "queued.max.messages.kbytes": 16_384,
}
_PINNED = {
    "group.protocol": "classic",
    # Kafka admits only members that share the group's assignor, and shoal 0.2 and earlier use
    # `range`. So they never share a group with this release, whose checkpoints they cannot read.
    "partition.assignment.strategy": "roundrobin",
    "auto.offset.reset": "error",
    "enable.partition.eof": True,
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
        self._batch_size = 100
        self._consumer = connection.consumer(_DEFAULTS, _PINNED)

    def join(self) -> None:
        self._consumer.subscribe(
            [self._topic],
            on_assign=self._assigned,
            on_revoke=lambda *_: self._taken("revoked"),
            on_lost=lambda *_: self._taken("lost"),
        )

    def fetch(self, offsets: Mapping[int, int]) -> None:
        """From now on read just these partitions, from these offsets."""
        self._consumer.assign([TopicPartition(self._topic, *each) for each in offsets.items()])

    def poll(self, timeout: float) -> Polled:
        """`on_rebalance` is called during the poll, and its errors are raised after it."""
        self._rebalanced = False
        records = self._consumer.consume(self._batch_size, timeout)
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

    def high_watermark(self, partition: int) -> int:
        """The value from the last fetch. It is negative before the first."""
        asked = TopicPartition(self._topic, partition)
        return self._consumer.get_watermark_offsets(asked, cached=True)[1]

    def close(self) -> None:
        self._consumer.close()

    def _is_foreign_group(self) -> bool:
        """Whether the members are plainly not an older shoal. During a rebalance it cannot tell."""
        group = self._connection.describe_group()
        topics = {p.topic for member in group.members for p in member.assignment.topic_partitions}
        return group.state == ConsumerGroupState.STABLE and (
            group.partition_assignor not in ("range", "roundrobin") or not topics <= {self._topic}
        )

    def _resize(self, records: list[Message], partitions: int) -> None:
        if sample := records[:: len(records) // 32 + 1]:
            wanted = max(_FEWEST_RECORDS, _RECORDS_PER_PARTITION * partitions)
            room = min(max(_FEWEST_BYTES, _BYTES_PER_PARTITION * partitions), _MOST_BYTES)
            affordable = room * len(sample) // (sum(map(len, sample)) + 1) + 1
            self._batch_size = min(wanted, affordable, _MOST_RECORDS)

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
            self._on_rebalance(kind)
        except Exception as error:  # Raising inside the client would interrupt the rebalance.
            self._failure = self._failure or error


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
