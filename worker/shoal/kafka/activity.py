"""Asks Kafka whether workers run, and how far they are. It joins no group and writes nothing."""

from collections.abc import Callable
from typing import TypeVar

from confluent_kafka import ConsumerGroupTopicPartitions, IsolationLevel, KafkaError, KafkaException

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka import access
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection
from shoal.kafka.reader import Offsets, list_offsets
from shoal.monitoring.activity import Activity

Answer = TypeVar("Answer")


class ActivityReader:
    """It needs DESCRIBE on the input topic and the groups, and leaves out what is refused."""

    def __init__(self, settings: Settings) -> None:
        self._group, self._merge_group = settings.group, access.as_merge(settings).group
        self._connection = Connection(settings)

    def read(self, topic: str) -> Activity:
        return Activity(
            workers=_if_answered(lambda: self._members(self._group)),
            merges=_if_answered(lambda: self._members(self._merge_group)),
            committed=_if_answered(lambda: self._committed(topic)),
            ends=_if_answered(lambda: self._ends(topic)),
        )

    def _ends(self, topic: str) -> Offsets:
        partitions = range(self._connection.partition_count(topic))
        committed = IsolationLevel.READ_COMMITTED
        return list_offsets(self._connection, topic, partitions, isolation=committed)

    def _members(self, group: str) -> int:
        admin = self._connection.admin
        answer = admin.describe_consumer_groups([group], request_timeout=CONNECT_TIMEOUT)[group]
        try:
            return len(answer.result().members)
        except KafkaException as error:
            if error.args[0].code() == KafkaError.GROUP_ID_NOT_FOUND:
                return 0
            raise

    def _committed(self, topic: str) -> Offsets:
        answers = self._connection.admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(self._group)], request_timeout=CONNECT_TIMEOUT
        )
        found = answers[self._group].result().topic_partitions or []
        return {each.partition: each.offset for each in found if each.topic == topic}


def _if_answered(ask: Callable[[], Answer]) -> Answer | None:
    try:
        return ask()
    except (KafkaException, ShoalError):
        return None
