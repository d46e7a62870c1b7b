"""The ACLs that shoal needs, and naming the one that is missing."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from confluent_kafka import KafkaError, KafkaException

from shoal.config import InputSettings, OutputTopic, Settings
from shoal.errors import ShoalError
from shoal.kafka.connection import Connection
from shoal.kafka.topics import TopicInfo

_SEE_CHECK = "`shoal check` lists them all"


class Acl(NamedTuple):
    """A transactional id is matched as a prefix, the others literally."""

    resource: Literal["topic", "group", "transactional-id"]
    name: str
    operations: tuple[str, ...]


def as_merge(settings: Settings) -> Settings:
    """To Kafka, `shoal merge` is a worker in a group of its own that reads the state topic."""
    topics = {
        "state": settings.topic("merged_state"),
        "snapshots": settings.topic("merged"),
        "events": settings.topic("merged_events"),
    }
    return settings.model_copy(
        update={
            "name": f"{settings.group}.merge",
            "input": InputSettings(topic=settings.topic("state")),
            "topics": settings.topics.model_copy(update=topics),
        }
    )


def required(settings: Settings, roles: Iterable[OutputTopic]) -> list[Acl]:
    """The ACLs of a process that writes those topics. READ and WRITE imply DESCRIBE."""
    acls = [Acl("topic", settings.input_topic, ("READ",))]
    for role in roles:
        read_back = ("READ",) if role in ("state", "snapshots", "events") else ()
        acls.append(Acl("topic", settings.topic(role), (*read_back, "WRITE", "DESCRIBE_CONFIGS")))
    return [
        *acls,
        Acl("group", settings.group, ("READ",)),
        Acl("transactional-id", f"{settings.group}-", ("WRITE",)),
    ]


def to_manage_topics(settings: Settings, roles: Iterable[OutputTopic], *, grows: bool) -> list[Acl]:
    """ALTER lets the state topic grow with the input."""
    return [
        Acl(
            "topic",
            settings.topic(role),
            ("CREATE", "ALTER") if role == "state" and grows else ("CREATE",),
        )
        for role in roles
    ]


def verify(settings: Settings, connection: Connection, topics: Mapping[str, TopicInfo]) -> None:
    """Name a right that a worker lacks, before it would find out in the middle of a commit."""
    state = settings.topic("state")
    for name, topic in topics.items():
        needed = ["READ"] if name == settings.input_topic else ["WRITE"]
        for operation in ["READ", "WRITE"] if name == state else needed:
            if topic.rights and operation not in (right.name for right in topic.rights):
                raise ShoalError(f"missing ACL: {operation} on topic {name}; {_SEE_CHECK}")
    try:
        rights = connection.describe_group().authorized_operations
        refused = bool(rights) and "READ" not in (right.name for right in rights)
    except KafkaException as error:
        refused = error.args[0].code() == KafkaError.GROUP_AUTHORIZATION_FAILED
    if refused:
        raise ShoalError(explain(KafkaError(KafkaError.GROUP_AUTHORIZATION_FAILED), settings))


def explain(error: KafkaError, settings: Settings) -> str | None:
    """Name the missing ACL, or return None if the error is not about authorization."""
    missing = {
        KafkaError.GROUP_AUTHORIZATION_FAILED: f"READ on group {settings.group}",
        KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: (
            f"WRITE on transactional ids with the prefix {settings.group}-"
        ),
        KafkaError.TOPIC_AUTHORIZATION_FAILED: error.str(),
        KafkaError.CLUSTER_AUTHORIZATION_FAILED: error.str(),
    }.get(error.code())
    return missing and f"missing ACL: {missing}; {_SEE_CHECK}"
