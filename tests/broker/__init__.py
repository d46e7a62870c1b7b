"""Real Apache Kafka for tests: one or three KRaft brokers on loopback, run from Maven's jars."""

from tests.broker.cluster import Broker, Cluster

__all__ = ["Broker", "Cluster"]
