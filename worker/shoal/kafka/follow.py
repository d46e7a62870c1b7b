"""Follows the public output topics from their start. It joins no group and creates nothing."""

import logging
import time
from collections.abc import Sequence
from typing import Self

import msgspec
from confluent_kafka import OFFSET_BEGINNING, KafkaError, Message, TopicPartition

from shoal.config import OutputTopic, Settings
from shoal.errors import ShoalError
from shoal.formats.messages import Event, Merged, Snapshot
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError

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


class Follower:
    """`required` must be readable now. The `optional` topics are picked up if and when they are.

    `caught_up` turns true once all that was there at the start has been returned.
    `outage` says why Kafka does not answer, for as long as it does not.
    """

    def __init__(
        self, settings: Settings, required: OutputTopic, optional: Sequence[OutputTopic] = ()
    ) -> None:
        self.caught_up = False
        self.outage: str | None = None
        self._required = settings.topic(required)
        self._types = {settings.topic(which): _TYPES[which] for which in (required, *optional)}
        self._connection = Connection(settings)
        self._assigned: set[tuple[str, int]] = set()
        self._behind: set[tuple[str, int]] = set()
        self._warned: set[str] = set()
        try:
            self._connection.partition_count(self._required)
        except MissingTopicError as error:
            raise MissingTopicError(
                f"{error}. Check --input or --name, and that its writer has started"
            ) from None
        self._consumer = self._connection.consumer(_DEFAULTS, _PINNED)
        self._refresh_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def poll(self, timeout: float) -> list[Update]:
        if time.monotonic() >= self._refresh_at:
            self._assign_new_partitions()
            self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        updates = []
        for record in self._consumer.consume(_BATCH, timeout):
            if error := record.error():
                self._handle(error, record)
            elif update := self._decode(record):
                updates.append(update)
        self.caught_up |= bool(self._assigned) and not self._behind
        return updates

    def _assign_new_partitions(self) -> None:
        self.outage = None
        for topic in self._types:
            try:
                count = self._connection.partition_count(topic)
            except ShoalError as error:
                if topic == self._required or isinstance(error, UnreachableError):
                    self.outage = str(error)
                    return
                continue
            if new := {(topic, partition) for partition in range(count)} - self._assigned:
                self._consumer.incremental_assign(
                    [TopicPartition(*place, OFFSET_BEGINNING) for place in new]
                )
                self._assigned |= new
                self._behind |= new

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

    def _decode(self, record: Message) -> Update | None:
        topic, value = str(record.topic()), record.value()
        if value is None:
            return None
        try:
            return self._types[topic].from_json(value)
        except (msgspec.DecodeError, UnicodeDecodeError):
            self._warn_once(f"skipping records in {topic} that are not shoal's")
            return None

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            log.warning("%s", warning)
