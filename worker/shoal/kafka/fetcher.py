"""Fetches the input, in amounts that stay small once they are decompressed.

Kafka's limits count compressed bytes, and the client decompresses a whole response at once. So one
limit cannot serve both plain records and those that shrink a thousandfold. Fetches start at their
smallest, and follow what they are measured to cost. A client's limit is fixed, so each change takes
a new client. That is why the client that fetches is not the member of the group.
"""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from confluent_kafka import Consumer, Message, TopicPartition

from shoal.kafka.connection import CONNECT_TIMEOUT, Config, Connection

# A broker sends at least one whole batch, however small the limit is.
SMALLEST_FETCH = 4096
_LARGEST_FETCH = 2**20
_MEMORY_PER_FETCH = 8 * 2**20
_MEMORY_PER_RECORD = 200  # This is roughly what the client adds to a record's key and value.

_DEFAULTS = {
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 16_384,
}
_PINNED = {
    "group.instance.id": None,
    "auto.offset.reset": "error",
    "enable.partition.eof": True,
    "statistics.interval.ms": 250,
}


def fetch_limit(size: int) -> Config:
    """The client's settings for fetches of that many bytes."""
    return {
        "fetch.max.bytes": size,
        "fetch.min.bytes": min(size, 262_144),  # Tiny fetches would fill a caught-up worker's time.
    }


class Traffic(NamedTuple):
    """`received` counts bytes as they were sent, and `memory` as they were decompressed."""

    fetches: int = 0
    received: int = 0
    memory: int = 0


class _Broker(msgspec.Struct):
    req: dict[str, int]


class _Statistics(msgspec.Struct):
    brokers: dict[str, _Broker]
    rx_bytes: int
    rxmsgs: int
    rxmsg_bytes: int


def next_size(size: int, recent: Traffic) -> int:
    """The limit that suits the recent fetches. It changes by a factor of two, or not at all."""
    if recent.fetches <= 0 or not recent.memory:
        return size
    # What a fetch gets beyond its limit does not show that a higher limit would be safe.
    asked_for = min(size * recent.fetches, recent.received)
    affordable = _MEMORY_PER_FETCH * asked_for // recent.memory
    if affordable <= size // 2:
        return max(affordable, SMALLEST_FETCH)
    # A slow stream gains nothing from a higher limit, and neither do large batches.
    useful = min(affordable, recent.received, _LARGEST_FETCH)
    has_large_batches = recent.received // recent.fetches >= _LARGEST_FETCH // 2
    return useful if useful >= 2 * size and not has_large_batches else size


class Fetcher:
    """While it `needs_resize`, the next call of `fetch` changes the size."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._topic = topic
        self._size = self._next_size = SMALLEST_FETCH
        self._traffic = Traffic()
        self._consumer = self._new_consumer()

    @property
    def needs_resize(self) -> bool:
        return self._next_size != self._size

    def fetch(self, offsets: Mapping[int, int]) -> None:
        """From now on read just these partitions, from these offsets."""
        if offsets:
            if self.needs_resize:
                self.close()
                self._size, self._traffic = self._next_size, Traffic()
                self._consumer = self._new_consumer()
            # Without metadata, the first fetch would wait for a retry.
            self._consumer.list_topics(self._topic, CONNECT_TIMEOUT)
        self._consumer.assign(self._places(offsets))

    def add(self, offsets: Mapping[int, int]) -> None:
        """Read these partitions too. Unlike `fetch`, it leaves the others undisturbed."""
        self._consumer.incremental_assign(self._places(offsets))

    def drop(self, partition: int) -> None:
        self._consumer.incremental_unassign([TopicPartition(self._topic, partition)])

    def consume(self, count: int, timeout: float) -> list[Message]:
        return self._consumer.consume(count, timeout)

    def high_watermark(self, partition: int) -> int:
        """The value from the last fetch. It is negative before the first."""
        asked = TopicPartition(self._topic, partition)
        return self._consumer.get_watermark_offsets(asked, cached=True)[1]

    def close(self) -> None:
        self._consumer.close()

    def _places(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self._topic, *each) for each in offsets.items()]

    def _new_consumer(self) -> Consumer:
        return self._connection.consumer(
            {**_DEFAULTS, **fetch_limit(self._size)}, {**_PINNED, "stats_cb": self._on_statistics}
        )

    def _on_statistics(self, text: str) -> None:
        found = msgspec.json.decode(text, type=_Statistics)
        total = Traffic(
            sum(broker.req.get("Fetch", 0) for broker in found.brokers.values()),
            found.rx_bytes,
            found.rxmsg_bytes + _MEMORY_PER_RECORD * found.rxmsgs,
        )
        recent = Traffic(*(now - before for now, before in zip(total, self._traffic, strict=True)))
        self._traffic = total
        if self._next_size >= self._size:  # A need to shrink is never forgotten.
            self._next_size = next_size(self._size, recent)
