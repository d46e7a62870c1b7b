"""Records to the input topic, with a count of those that the broker has acknowledged."""

from itertools import cycle

from confluent_kafka import KafkaError, KafkaException, Message
from confluent_kafka.admin import NewTopic  # type: ignore[attr-defined]

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.formats.records import BadRecordError
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection, MissingTopicError

_DEFAULTS = {
    "linger.ms": 20,
    "message.timeout.ms": 30_000,
    "queue.buffering.max.kbytes": 64 << 10,
    "partitioner": "murmur2_random",  # A key goes where a Java producer would send it.
}
_PINNED = {"enable.idempotence": True, "delivery.report.only.error": True}


class Sender:
    """Records without a key go to the partitions in turn, so that each sees a fair sample."""

    def __init__(self, settings: Settings, create_partitions: int | None = None) -> None:
        self._topic = settings.input_topic
        self._queued = self._failed = 0
        self._error: KafkaError | None = None
        connection = Connection(settings)
        try:
            partitions = connection.partition_count(self._topic)
        except MissingTopicError as error:
            if create_partitions is None:
                raise MissingTopicError(
                    f"{error}; --create 1 makes it with one partition"
                ) from None
            partitions = self._create_topic(connection, create_partitions)
        self._turns = cycle(range(partitions))
        self._producer = connection.producer(
            _DEFAULTS, {**_PINNED, "on_delivery": self._on_failure}
        )

    def send(self, value: bytes, key: bytes | None = None) -> None:
        """Raises `BadRecordError` if this record is too large, and `ShoalError` if one is lost."""
        partition = next(self._turns) if key is None else -1
        while self._error is None:
            try:
                self._producer.produce(self._topic, value, key, partition)
            except BufferError:
                self._producer.poll(0.05)
            except KafkaException as error:
                if error.args[0].code() == KafkaError.MSG_SIZE_TOO_LARGE:
                    detail = f"{len(value)} bytes are over kafka.message.max.bytes"
                    raise BadRecordError("too_large", detail) from None
                self._error = error.args[0]
            else:
                self._queued += 1
                if self._queued % 1000 == 0:
                    self._producer.poll(0)
                return
        self.finish()

    def finish(self) -> int:
        """Wait for every acknowledgement, and return their number."""
        while self._producer.flush(0.2):  # Short waits let Ctrl-C through.
            pass
        if self._error is not None:
            raise ShoalError(
                f"cannot write to topic {self._topic}: {self._error.str()}; "
                f"{self._queued - self._failed} records were acknowledged"
            )
        return self._queued

    def _on_failure(self, error: KafkaError | None, _: Message) -> None:
        if error is not None:
            self._failed += 1
            self._error = self._error or error

    def _create_topic(self, connection: Connection, partitions: int) -> int:
        topic = NewTopic(self._topic, partitions)
        try:
            connection.admin.create_topics([topic], request_timeout=CONNECT_TIMEOUT)[
                self._topic
            ].result()
        except KafkaException as error:
            raise ShoalError(f"cannot create topic {self._topic}: {error.args[0].str()}") from None
        return partitions
