"""Refuses a name that belongs to another input or program, before anything is joined or changed."""

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka import access
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection
from shoal.kafka.reader import Reader
from shoal.kafka.topics import Topics


def refuse_taken_name(settings: Settings, connection: Connection, reader: Reader) -> None:
    """The checkpoints decide, as a group can keep stale offsets. Without any, the group does."""
    topics, state = Topics(settings, connection), settings.topic("state")
    if topics.exists(state):
        found = topics.await_visible(state)
        access.verify(settings, connection, found)
        heads = (reader.last_head(state, p) for p in range(found[state].partitions))
        if head := next(filter(None, heads), None):
            if head.topic != settings.input_topic:
                raise name_taken(settings, head.topic)
            return
    members, read = _group(settings, connection)
    if others := read - {settings.input_topic}:
        raise name_taken(settings, min(others))
    if members and not topics.exists(state):  # A worker makes its topics before it joins.
        raise ShoalError(f"another program uses the group {settings.group}; pick another --name")


def name_taken(settings: Settings, other_input: str) -> ShoalError:
    """It offers no reset, which would destroy the other deployment's models."""
    return ShoalError(
        f"the name {settings.group} is in use for the input {other_input}, "
        f"not {settings.input_topic}; pick another --name"
    )


def _group(settings: Settings, connection: Connection) -> tuple[int, set[str]]:
    """The number of members, and the topics that the group reads or has read."""
    if not connection.has_controller:
        return 0, set()
    try:
        members = connection.describe_group().members
        (answer,) = connection.admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(settings.group)], request_timeout=CONNECT_TIMEOUT
        ).values()
        places = list(answer.result().topic_partitions)
    except KafkaException:  # There is no such group, or a fault that the next steps will name.
        return 0, set()
    places += [place for member in members for place in member.assignment.topic_partitions]
    return len(members), {place.topic for place in places}
