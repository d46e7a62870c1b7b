"""The transactional producer. Whatever is sent takes effect with `commit`, or never.

There is one way to recover from any failure: `restart`. A new producer with the same id makes
Kafka finish or abort the old one's transaction, after which the topics show what was committed.
"""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from uuid import uuid4

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection
from shoal.kafka.deadline import call_within
from shoal.kafka.topics import LARGEST_MESSAGE

log = logging.getLogger(__name__)

Headers = list[tuple[str, str | bytes | None]]

_FRAMING = 512  # This is an upper bound on the bytes that Kafka adds around one record.
_SMALLEST_LIMIT = 16_384
_NO_TRANSACTIONS = (
    "Kafka does not start transactions. With fewer than three brokers, lower their "
    "transaction.state.log.replication.factor, transaction.state.log.min.isr and "
    "offsets.topic.replication.factor"
)
_BOUND_BY_TRANSACTION = (
    "delivery.timeout.ms",
    "message.timeout.ms",
    "topic.delivery.timeout.ms",
    "topic.message.timeout.ms",
    "socket.timeout.ms",
)
_DEFAULTS = {
    "compression.type": "lz4",
    "linger.ms": 50,  # A commit does not wait for this.
    "partitioner": "murmur2_random",  # Java's clients partition in the same way.
    "queue.buffering.max.kbytes": 2 * LARGEST_MESSAGE // 1024,
    "retry.backoff.ms": 20,
}


class Transactions:
    """`limits` gives the largest message of each topic that will be written.

    `send_now` needs `reports_offsets`, which costs a call into Python for every record.
    """

    def __init__(
        self,
        settings: Settings,
        connection: Connection,
        limits: Mapping[str, int],
        *,
        reports_offsets: bool = False,
    ) -> None:
        self._connection = connection
        self._reports_offsets = reports_offsets
        self._id = f"{settings.group}-{uuid4()}"
        self._largest = connection.number("message.max.bytes", LARGEST_MESSAGE)
        self._limits = {topic: min(limit, self._largest) for topic, limit in limits.items()}
        self._lifetime = connection.transaction_timeout
        self._timeout = max(self._lifetime, CONNECT_TIMEOUT)
        self._began: float | None = None
        self._undelivered: tuple[str, KafkaError] | None = None
        try:
            self._producer = self._new_producer()
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                connection.partition_count(settings.input_topic)  # names an outage, if it is one
                raise ShoalError(_NO_TRANSACTIONS) from None
            raise

    @property
    def is_open(self) -> bool:
        return self._began is not None

    @property
    def is_old(self) -> bool:
        """True if it must be committed now, before the broker times it out."""
        return self._began is not None and time.monotonic() - self._began > self._lifetime / 4

    def room(self, topic: str) -> int:
        """The most bytes of key, value and headers in one message."""
        return self._limits[topic] - _FRAMING

    def poll(self) -> None:
        """Let an idle producer report its errors now, and not with the next record."""
        self._producer.poll(0)

    def restart(self) -> None:
        self._producer.purge(blocking=False)
        self._began = self._undelivered = None
        self._producer = self._new_producer()

    def send(
        self,
        topic: str,
        records: Iterable[tuple[bytes | None, bytes | None]],
        partition: int = -1,
        headers: Headers | None = None,
    ) -> None:
        """Send keys and values. A full queue is waited for, which keeps memory flat."""
        self._begin()
        produce = self._producer.produce
        try:
            for key, value in records:
                while True:
                    try:
                        produce(topic, value, key, partition, None, None, 0, headers)
                        break
                    except BufferError:
                        self._producer.poll(0.05)
            self._producer.poll(0)
        except KafkaException as error:
            raise self._cause(error) from None

    def send_now(self, topic: str, key: bytes, value: bytes) -> int:
        """Send one record, wait for the broker, and return its offset."""
        offsets: list[int | None] = []

        def on_delivery(error: KafkaError | None, record: Message) -> None:
            self._on_delivery(error, record)
            offsets.append(None if error else record.offset())

        self._begin()
        try:
            call_within(self._timeout, self._producer.flush)  # This makes room in the queue.
            self._producer.produce(topic, value, key, -1, on_delivery)
            call_within(self._timeout, self._producer.flush)
            if not offsets or offsets[0] is None or offsets[0] < 0:
                raise KafkaException(KafkaError(KafkaError._RETRY, f"{topic} gave no offset"))
        except KafkaException as error:
            raise self._cause(error) from None
        return offsets[0]

    def commit(self, offsets: list[TopicPartition], membership: object) -> None:
        """Kafka refuses the offsets, and so all else, if `membership` is out of date."""
        self._begin()
        producer, timeout = self._producer, self._timeout
        try:
            call_within(timeout, producer.send_offsets_to_transaction, offsets, membership)
            call_within(timeout, producer.commit_transaction)
        except KafkaException as error:
            raise self._cause(error) from None
        self._began = None

    def abort(self) -> None:
        """Try to abort, so that readers need not wait. Nothing can be sent until `restart`."""
        if self.is_open:
            self._began = None
            with suppress(KafkaException):
                call_within(2, self._producer.abort_transaction)

    def _begin(self) -> None:
        if self._began is None:
            self._producer.begin_transaction()
            self._began = time.monotonic()

    def _new_producer(self) -> Producer:
        batch_size = min([1_000_000, *map(self.room, self._limits)])
        producer = self._connection.producer(
            _DEFAULTS | {"batch.size": batch_size},
            {
                "transactional.id": self._id,
                **self._timeouts(),
                "message.max.bytes": self._largest,
                "delivery.report.only.error": not self._reports_offsets,
                "on_delivery": self._on_delivery,
            },
        )
        for topic in self._limits:  # Without metadata, the first write would wait for 1 s.
            producer.list_topics(topic, self._timeout)
        call_within(self._timeout, producer.init_transactions)
        return producer

    def _timeouts(self) -> dict[str, int]:
        """No write can outlast its transaction, and the client refuses settings that say so."""
        longest = round(self._lifetime * 1000)
        asked = {key: self._connection.number(key, -1) for key in _BOUND_BY_TRANSACTION}
        shortened = {key: longest for key, value in asked.items() if value > longest}
        return {"transaction.timeout.ms": longest, **shortened}

    def _on_delivery(self, error: KafkaError | None, record: Message) -> None:
        if error is None:
            return
        purged = error.code() in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT)
        if self._undelivered is None and not purged:
            self._undelivered = record.topic() or "", error

    def _cause(self, failure: KafkaException) -> KafkaException:
        """Find the failed delivery, if any, behind an error. The client does not name it."""
        self._producer.poll(0)
        if self._undelivered is None:
            return failure
        topic, error = self._undelivered
        code = error.code()
        if code == KafkaError.MSG_SIZE_TOO_LARGE and self._limits[topic] > _SMALLEST_LIMIT:
            self._limits[topic] //= 2
            log.warning("Messages to %s now stay under %d bytes", topic, self._limits[topic])
            code = KafkaError._RETRY
        return KafkaException(KafkaError(code, f"cannot write to {topic}: {error.str()}"))
