"""Asks Kafka whether workers run, and how far they are. It joins no group and writes nothing.

It uses no admin call that goes to a group's coordinator. If that broker is lost during one,
librdkafka aborts the process (https://github.com/confluentinc/librdkafka/issues/4605).
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from confluent_kafka import ConsumerGroupState, IsolationLevel, KafkaException, TopicPartition

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka import access
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection
from shoal.kafka.reader import Offsets, list_offsets
from shoal.monitoring.activity import Activity

Answer = TypeVar("Answer")

_WITHOUT_MEMBERS = (ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)


class ActivityReader:
    """It needs DESCRIBE on the input topic and the groups, and leaves out what is refused."""

    def __init__(self, settings: Settings) -> None:
        self._group, self._merge_group = settings.group, access.as_merge(settings).group
        self._connection = Connection(settings)
        # It would otherwise wait for the workers' open transactions.
        self._consumer = self._connection.consumer(pinned={"isolation.level": "read_uncommitted"})

    def close(self) -> None:
        self._consumer.close()

    def read(self, topic: str) -> Activity:
        ends = _if_answered(lambda: self._ends(topic))
        committed = _if_answered(lambda: self._committed(topic, ends)) if ends else None
        running = _if_answered(self._running) or {}
        return Activity(running.get(self._group), running.get(self._merge_group), committed, ends)

    def _ends(self, topic: str) -> Offsets:
        partitions = range(self._connection.partition_count(topic))
        committed = IsolationLevel.READ_COMMITTED
        return list_offsets(self._connection, topic, partitions, isolation=committed)

    def _committed(self, topic: str, partitions: Iterable[int]) -> Offsets:
        wanted = [TopicPartition(topic, partition) for partition in partitions]
        found = self._consumer.committed(wanted, CONNECT_TIMEOUT)
        if errors := [each.error for each in found if each.error]:
            raise KafkaException(errors[0])
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def _running(self) -> dict[str, bool]:
        """Whether each group has members. Kafka lists only those that we may describe."""
        listed = self._connection.admin.list_consumer_groups(request_timeout=CONNECT_TIMEOUT)
        return {
            group.group_id: group.state not in _WITHOUT_MEMBERS
            for group in listed.result().valid
            if group.state != ConsumerGroupState.UNKNOWN
        }


def _if_answered(ask: Callable[[], Answer]) -> Answer | None:
    try:
        return ask()
    except (KafkaException, ShoalError):
        return None
