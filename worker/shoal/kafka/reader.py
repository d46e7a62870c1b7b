"""Reading what has been committed: offsets, ranges of a topic, and the latest checkpoints."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from confluent_kafka import (
    OFFSET_INVALID,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import OffsetSpec  # type: ignore[attr-defined]
from confluent_kafka.cimpl import OFFSET_SPEC_EARLIEST, OFFSET_SPEC_LATEST

from shoal.errors import ShoalError, StateError
from shoal.kafka import checkpoint
from shoal.kafka.connection import CONNECT_TIMEOUT, Config, Connection, UnreachableError

Offsets = dict[int, int]

PARTITIONS_AT_ONCE = 16  # Reading checkpoints backwards takes several times their size in memory.

_FIRST_WINDOW = 32
_BROKER_SWEEP = 10.0  # This is how often a broker looks for transactions that timed out.
_MARGIN = 20.0
_MAX_SILENCE = 30.0
_WAIT_FOR_A_LEADER = 10.0  # Kafka takes nine seconds to give up on a dead broker.
_LEADER_MOVING = (
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.UNKNOWN_TOPIC_OR_PART,  # The leader of a new topic may not know it yet.
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.OFFSET_NOT_AVAILABLE,
)


class Reader:
    """`on_wait` is called at every wait, and may raise to give up."""

    def __init__(self, connection: Connection, on_wait: Callable[[], None], limits: Config) -> None:
        self._connection = connection
        self._on_wait = on_wait
        self._max_wait = connection.transaction_timeout + _BROKER_SWEEP + _MARGIN
        self.consumer = connection.consumer(
            {"queued.max.messages.kbytes": 16_384, **limits},
            {
                "group.instance.id": None,  # A reader never joins the group.
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            },
        )

    def committed(self, topic: str, partitions: Collection[int]) -> Offsets:
        """The group's offsets, where it has any. Waits for transactions that hold new ones."""
        wanted = [TopicPartition(topic, partition) for partition in partitions]
        for _ in self._attempts(f"a transaction with offsets for {topic}"):
            found = self.consumer.committed(wanted, CONNECT_TIMEOUT)
            errors = [each.error for each in found if each.error]
            if not errors:
                break
            if errors[0].code() != KafkaError.UNSTABLE_OFFSET_COMMIT:
                raise KafkaException(errors[0])
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def earliest(self, topic: str, partitions: Collection[int]) -> Offsets:
        return list_offsets(self._connection, topic, partitions, OFFSET_SPEC_EARLIEST)

    def latest(self, topic: str, partitions: Collection[int]) -> Offsets:
        """High watermarks, which count the records of open transactions."""
        return list_offsets(self._connection, topic, partitions)

    def stable(self, topic: str, partitions: Collection[int]) -> Offsets:
        """Where the first open transaction starts, or else the high watermark."""
        return list_offsets(
            self._connection, topic, partitions, isolation=IsolationLevel.READ_COMMITTED
        )

    def at_time(self, topic: str, partitions: Collection[int], seconds: float) -> Offsets:
        """The first record at or after that time, or -1."""
        return list_offsets(self._connection, topic, partitions, max(0, round(seconds * 1000)))

    def stable_ends(self, topic: str, partitions: Collection[int]) -> Offsets:
        """High watermarks, once every transaction that began below them has ended."""
        ends = self.latest(topic, partitions)
        for _ in self._attempts(f"a transaction on {topic}"):
            if all(offset >= ends[p] for p, offset in self.stable(topic, partitions).items()):
                break
        return ends

    def everything(self, topic: str) -> Iterator[Message]:
        partitions = range(self._connection.partition_count(topic))
        ends, starts = self.stable_ends(topic, partitions), self.earliest(topic, partitions)
        return self.scan(topic, {p: range(starts[p], ends[p]) for p in partitions})

    def scan(self, topic: str, ranges: Mapping[int, range]) -> Iterator[Message]:
        """The records at those offsets. Any offset may be a marker, aborted or compacted away."""
        ends = {p: offsets.stop for p, offsets in ranges.items() if offsets}
        if ends:
            self.consumer.list_topics(topic, CONNECT_TIMEOUT)  # It spares the first fetch a retry.
        self.consumer.assign([TopicPartition(topic, p, ranges[p].start) for p in ends])
        heard = time.monotonic()
        while ends:
            self._on_wait()
            record = self.consumer.poll(0.1)
            if record is None:
                if time.monotonic() - heard > _MAX_SILENCE:
                    raise UnreachableError(f"Kafka sends nothing from {topic}")
                continue
            heard = time.monotonic()
            error, partition, offset = record.error(), record.partition(), record.offset() or 0
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if partition is None or partition not in ends:
                continue
            if offset >= ends[partition]:
                del ends[partition]
                self.consumer.incremental_unassign([TopicPartition(topic, partition)])
            elif not error:
                yield record

    def checkpoints(self, topic: str, partitions: Collection[int]) -> dict[int, checkpoint.Records]:
        """For each partition, the latest records that `checkpoint.read` needs."""
        return self._backwards(topic, self.stable_ends(topic, partitions), _is_enough)

    def checkpoint_before(self, topic: str, partition: int, end: int) -> checkpoint.Records:
        """As `checkpoints`, up to an offset from `stable`, so it waits for no transaction."""
        return self._backwards(topic, {partition: end}, _is_enough)[partition]

    def last_head(self, topic: str, partition: int) -> checkpoint.Head | None:
        """The last that is committed now, if it is readable. It waits for no transaction."""
        latest = self._backwards(topic, self.stable(topic, [partition]), _has_head)
        return checkpoint.readable_head(partition, latest[partition])

    def _backwards(
        self, topic: str, ends: Offsets, is_enough: Callable[[int, checkpoint.Records], bool]
    ) -> dict[int, checkpoint.Records]:
        """The latest value of each key, from ever wider windows until there are enough."""
        starts = self.earliest(topic, ends)
        latest: dict[int, checkpoint.Records] = {p: {} for p in ends}
        width = _FIRST_WINDOW
        while ends:
            windows = {p: range(max(starts[p], end - width), end) for p, end in ends.items()}
            older: dict[int | None, dict[bytes, bytes | None]] = {p: {} for p in windows}
            for record in self.scan(topic, windows):
                if checkpoint.GROUP_MARK not in (key := record.key() or b""):
                    older[record.partition()][key] = record.value()
            for p, window in windows.items():
                latest[p] = {**older[p], **latest[p]}
                ends[p] = window.start
                if window.start <= starts[p] or is_enough(p, latest[p]):
                    del ends[p]
            width *= 2
        return latest

    def _attempts(self, awaited: str) -> Iterator[None]:
        deadline = time.monotonic() + self._max_wait
        while True:
            late = time.monotonic() > deadline  # The last attempt starts after the deadline.
            self._on_wait()
            yield
            if late:
                raise ShoalError(
                    f"{awaited} has been open for over {self._max_wait:.0f} s. "
                    "Kafka's `kafka-transactions.sh find-hanging` shows whose it is"
                )
            time.sleep(0.1)


@contextmanager
def reading(
    connection: Connection, on_wait: Callable[[], None] = lambda: None, limits: Config | None = None
) -> Iterator[Reader]:
    reader = Reader(connection, on_wait, limits or {})
    with reader.consumer:
        yield reader


def list_offsets(
    connection: Connection,
    topic: str,
    partitions: Collection[int],
    moment: int = OFFSET_SPEC_LATEST,
    isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
) -> Offsets:
    """Every partition gets a true offset, or it raises `KafkaException`."""
    which = OffsetSpec(moment)  # type: ignore[abstract]
    deadline = time.monotonic() + _WAIT_FOR_A_LEADER
    while True:
        answers = connection.admin.list_offsets(
            {TopicPartition(topic, partition): which for partition in partitions},
            isolation_level=isolation,
            request_timeout=CONNECT_TIMEOUT,
        )
        try:
            return {asked.partition: _offset(asked, answer) for asked, answer in answers.items()}
        except KafkaException as failure:
            if failure.args[0].code() not in _LEADER_MOVING or time.monotonic() > deadline:
                raise
        time.sleep(0.1)
        connection.admin.list_topics(topic, timeout=CONNECT_TIMEOUT)  # This finds the new leader.


def _offset(asked: TopicPartition, answer: Future[Any]) -> int:
    """If the leader cannot be reached, the client answers with a marker and reports no error."""
    offset: int = answer.result().offset
    if offset == OFFSET_INVALID:
        cause = f"the leader of {asked.topic} partition {asked.partition} does not answer"
        raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE, cause))
    return offset


def _is_enough(partition: int, latest: checkpoint.Records) -> bool:
    try:
        checkpoint.read(partition, latest)
    except checkpoint.IncompleteError:
        return False
    except StateError:
        return True  # No earlier record can repair it.
    return _has_head(partition, latest)


def _has_head(partition: int, latest: checkpoint.Records) -> bool:
    return checkpoint.head_key(partition) in latest
