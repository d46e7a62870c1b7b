"""Real Apache Kafka for tests: one KRaft node on loopback, run from Maven's jars."""

from tests.broker.node import Broker

__all__ = ["Broker"]
