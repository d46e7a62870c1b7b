"""Follows the public output topics from their start. It joins no group and creates nothing."""

import logging
import time
import uuid
from collections.abc import Sequence
from typing import NamedTuple, Self

import msgspec
from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition

from shoal.config import OutputTopic, Settings
from shoal.errors import ShoalError
from shoal.formats.messages import Event, Merged, Snapshot
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError
from shoal.kafka.topics import Topics

log = logging.getLogger(__name__)

Update = Snapshot | Merged | Event

_TYPES: dict[OutputTopic, type[Update]] = {
    "snapshots": Snapshot,
    "events": Event,
    "merged": Merged,
    "merged_events": Event,
}
_REFRESH_SECONDS = 5.0
_BATCH = 50  # A snapshot can be megabytes.
_DEFAULTS = {
    "fetch.wait.max.ms": 100,
    "fetch.queue.backoff.ms": 20,
    "queued.max.messages.kbytes": 16_384,
}
_PINNED = {"auto.offset.reset": "earliest", "enable.partition.eof": True}


class Received(NamedTuple):
    """`published` is when the message was written, in Unix seconds."""

    update: Update
    published: float


class Removed(NamedTuple):
    """A model's snapshot has been deleted, as when a group expires."""

    partition: int
    group: str | None


class Follower:
    """`required` must be readable now. The `optional` topics are picked up if and when they are.

    `caught_up` turns true once all that was there at the start has been returned.
    `outage` says why Kafka does not answer, for as long as it does not.
    `restarts` rises when a topic has been made anew. Everything is then read again.
    `origin` names this life of the required topic.
    """

    def __init__(
        self, settings: Settings, required: OutputTopic, optional: Sequence[OutputTopic] = ()
    ) -> None:
        self.origin: str | None = None
        self.outage: str | None = None
        self._required = settings.topic(required)
        self._types = {settings.topic(which): _TYPES[which] for which in (required, *optional)}
        self._connection = Connection(settings)
        self._topics = Topics(settings, self._connection)
        self.restarts, self._refresh_at = 0, 0.0
        self._warned: set[str] = set()
        try:
            self._connection.partition_count(self._required)
        except MissingTopicError as error:
            raise MissingTopicError(
                f"{error}. Check --input or --name, and that its writer has started"
            ) from None
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def poll(self, timeout: float) -> list[Received | Removed]:
        if time.monotonic() >= self._refresh_at:
            self._refresh()
            self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        received = []
        for record in self._consumer.consume(_BATCH, timeout):
            if error := record.error():
                self._handle(error, record)
            elif self._has_gone_back(record):
                self._start_again()
                return []
            elif one := self._decode(record):
                received.append(one)
        self.caught_up |= bool(self._assigned) and not self._behind
        return received

    def _start(self) -> None:
        self.caught_up = False
        self._assigned: set[tuple[str, int]] = set()
        self._behind: set[tuple[str, int]] = set()
        self._offsets: dict[tuple[str | None, int | None], int] = {}
        self._ids: dict[str, str | None] = {}
        self._consumer = self._connection.consumer(_DEFAULTS, _PINNED)
        self._refresh_at = 0.0

    def _start_again(self) -> None:
        self._consumer.close()
        self.restarts += 1
        self.origin = None
        self._start()

    def _has_gone_back(self, record: Message) -> bool:
        """This shows a new topic sooner than its id does, and on brokers that give none."""
        place, offset = (record.topic(), record.partition()), record.offset() or 0
        last, self._offsets[place] = self._offsets.get(place, -1), offset
        return offset <= last

    def _refresh(self) -> None:
        """Notice an outage, a topic that was made anew, and new topics and partitions."""
        for topic in self._types:
            try:
                self._connection.partition_count(topic)  # It gives the clearer errors.
                count, topic_id, _ = self._topics.describe(topic)[topic]
            except (ShoalError, KafkaException) as error:
                if topic == self._required or isinstance(error, UnreachableError):
                    self.outage = self._explain(error)
                    return
                continue
            if self._ids.setdefault(topic, topic_id) != topic_id:
                self._start_again()
                self._refresh()
                return
            self.origin = self.origin or topic_id or uuid.uuid4().hex
            if new := {(topic, partition) for partition in range(count)} - self._assigned:
                self._consumer.incremental_assign(
                    [TopicPartition(*place, OFFSET_BEGINNING) for place in new]
                )
                self._assigned |= new
                self._behind |= new
        self.outage = None

    def _explain(self, error: Exception) -> str:
        if isinstance(error, MissingTopicError):
            return f"The topic {self._required} no longer exists."
        if isinstance(error, UnreachableError | KafkaException):
            return f"Kafka does not answer at {self._connection.servers}."
        return f"Kafka does not allow the topic {self._required} to be read."

    def _handle(self, error: KafkaError, record: Message) -> None:
        """Other errors are ignored, because the client retries by itself."""
        place = (record.topic(), record.partition())
        if error.code() == KafkaError._PARTITION_EOF:
            self._behind -= {place}
        elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            missing = f"missing ACL: READ on topic {record.topic()}"
            if record.topic() == self._required:
                raise ShoalError(missing)
            self._behind -= {place}
            self._warn_once(missing)

    def _decode(self, record: Message) -> Received | Removed | None:
        topic, value = str(record.topic()), record.value()
        if value is None:
            return _removed(record.key() or b"") if self._types[topic] is Snapshot else None
        published = record.timestamp()[1] / 1000
        try:
            return Received(self._types[topic].from_json(value), published)
        except (msgspec.DecodeError, UnicodeDecodeError):
            self._warn_once(f"skipping records in {topic} that are not shoal's")
            return None

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning("%s", warning)


def _removed(key: bytes) -> Removed | None:
    partition, has_group, group = key.decode(errors="replace").partition(":")
    return Removed(int(partition), group if has_group else None) if partition.isdecimal() else None
