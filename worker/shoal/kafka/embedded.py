"""librdkafka's mock broker, inside this process. It serves the demo and guarantees nothing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

_TIMEOUT = 30


@contextmanager
def embedded_broker(topics: Iterable[str]) -> Iterator[str]:
    """Yield the broker's address on loopback. Each topic has four partitions of 5 MiB."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 2}) as owner:
        for topic in topics:
            owner.list_topics(topic, timeout=_TIMEOUT)  # The mock creates a topic when asked.
        (broker,) = owner.list_topics(timeout=_TIMEOUT).brokers.values()
        yield f"{broker.host}:{broker.port}"
