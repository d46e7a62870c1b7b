"""The topics that shoal writes: what they should be, and making sure that they are."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclOperation,
    ConfigResource,
    ResourceType,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

from shoal.config import OutputTopic, Settings
from shoal.errors import ShoalError
from shoal.kafka.connection import CONNECT_TIMEOUT, Connection, MissingTopicError
from shoal.kafka.topic_limits import TopicConfig, nearest_allowed

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

LARGEST_MESSAGE = 32 * 2**20  # This holds 256 centres of 4,096 numbers, as JSON.
_KAFKA_DEFAULT_LIMIT = 1_000_000
_APPEAR_TIMEOUT = 30.0

_LARGE = {"max.message.bytes": str(LARGEST_MESSAGE), "segment.bytes": str(2 * LARGEST_MESSAGE)}
# Only closed segments are compacted, so segments stay small.
_COMPACT = {"cleanup.policy": "compact", "segment.ms": "600000"}
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_CONFIGS: dict[OutputTopic, dict[str, str]] = {
    "state": _COMPACT | {"segment.bytes": str(16 * 2**20)},
    "snapshots": _COMPACT | _LARGE,
    "events": _FOR_EVER,
    "assignments": {"cleanup.policy": "delete"} | _LARGE,
    "dead_letters": {"cleanup.policy": "delete"} | _LARGE,
}
MERGE_ROLES: list[OutputTopic] = ["state", "snapshots", "events"]  # under `access.as_merge`
_ESSENTIAL = ("cleanup.policy", "retention.ms", "retention.bytes")  # The rest is only tuning.
_REFUSED_CONFIG = (KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG)


class Spec(NamedTuple):
    role: OutputTopic
    name: str
    partitions: int
    config: TopicConfig


class TopicInfo(NamedTuple):
    """A topic as it is now. The id and the rights are None where the broker does not say."""

    partitions: int
    id: str | None = None
    rights: list[AclOperation] | None = None


def worker_roles(settings: Settings) -> list[OutputTopic]:
    roles: list[OutputTopic] = ["state", "snapshots", "events", "dead_letters"]
    return [*roles, "assignments"] if settings.output.assignments else roles


def specs(settings: Settings, roles: Iterable[OutputTopic], input_partitions: int) -> list[Spec]:
    return [
        Spec(
            role,
            settings.topic(role),
            input_partitions if role in ("state", "assignments") else 1,
            _CONFIGS[role],
        )
        for role in roles
    ]


class Topics:
    """`limits` holds the largest message that each prepared topic takes, in bytes."""

    def __init__(self, settings: Settings, connection: Connection) -> None:
        self._settings = settings
        self._connection = connection
        self._admin = connection.admin
        self.limits: dict[str, int] = {}

    def prepare(self, wanted: Iterable[Spec]) -> None:
        """Create what is missing, if allowed, and refuse a topic that would lose state."""
        for spec in wanted:
            if not self.exists(spec.name):
                self.create(spec)
            self.verify(spec)

    def exists(self, name: str) -> bool:
        try:
            self._connection.partition_count(name)
        except MissingTopicError:
            return False
        return True

    def verify(self, spec: Spec) -> None:
        config = _once_visible(lambda: self._config(spec.name))
        self.limits[spec.name] = int(config.get("max.message.bytes", _KAFKA_DEFAULT_LIMIT))
        for key, wanted in _essential(spec).items():
            if (actual := config.get(key, wanted)) == wanted:
                continue
            fault = f"topic {spec.name} has {key}={actual}, and should have {key}={wanted}"
            if spec.role == "state":
                raise ShoalError(f"{fault}: as it is, Kafka would delete checkpoints")
            if spec.role not in ("assignments", "dead_letters"):
                log.warning("%s, or late readers will miss some snapshots or events", fault)

    def describe(self, *names: str) -> dict[str, TopicInfo]:
        if not self._connection.has_controller:
            return {name: TopicInfo(self._connection.partition_count(name)) for name in names}
        answers = self._admin.describe_topics(
            TopicCollection(list(names)),
            include_authorized_operations=True,
            request_timeout=CONNECT_TIMEOUT,
        )
        found = {}
        for name, answer in answers.items():
            if failure := answer.exception():
                self._connection.partition_count(name)  # This raises a clearer error.
                _raise_if_missing(name, failure)
            topic = answer.result()
            topic_id = str(topic.topic_id) if topic.topic_id.get_most_significant_bits() else None
            found[name] = TopicInfo(len(topic.partitions), topic_id, topic.authorized_operations)
        self._connection.note_answer()
        return found

    def await_visible(self, *names: str) -> dict[str, TopicInfo]:
        """`describe`, for topics that are known to exist."""
        return _once_visible(lambda: self.describe(*names))

    def grow(self, name: str, partitions: int) -> None:
        """Add partitions if that is allowed. The caller checks whether it worked."""
        if not self._settings.topics.manage:
            return
        request = [NewPartitions(name, partitions)]
        answer = self._admin.create_partitions(request, request_timeout=CONNECT_TIMEOUT)[name]
        if answer.exception() is None:
            log.info("Grew %s to %d partitions", name, partitions)
            self._await(name, partitions)

    def create(self, spec: Spec, *, only_try: bool = False) -> None:
        ask = "`shoal check` prints what to ask an administrator for"
        if not self._settings.topics.manage:
            raise ShoalError(f"topic {spec.name} does not exist and topics.manage is false; {ask}")
        config, error = spec.config, self._request(spec, spec.config, only_try)
        if error and error.code() in _REFUSED_CONFIG:  # Hosted clusters limit some settings.
            config = self.allowed_config(spec) or spec.config
            error = self._request(spec, config, only_try)
        if error is None:
            _warn_of_limits(spec, config)
            if only_try:
                return
            log.info("Created topic %s", spec.name)
        elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise ShoalError(f"missing ACL: CREATE on topic {spec.name}; {ask}")
        elif error.code() != KafkaError.TOPIC_ALREADY_EXISTS:  # Another worker may have made it.
            raise ShoalError(f"cannot create topic {spec.name}: {error.str()}")
        self._await(spec.name, 1)

    def allowed_config(self, spec: Spec) -> TopicConfig | None:
        """The nearest to the spec's that the cluster would take, or None if it does not say."""

        def refusal(config: TopicConfig) -> str | None:
            error = self._request(spec, config, only_try=True)
            if error and error.code() not in _REFUSED_CONFIG:
                raise KafkaException(error)
            return error.str() if error else None

        try:
            return nearest_allowed(spec.config, refusal) if refusal(spec.config) else spec.config
        except KafkaException:
            return None

    def _request(self, spec: Spec, config: TopicConfig, only_try: bool) -> KafkaError | None:
        replicas = self._settings.topics.replication_factor or -1
        topic = NewTopic(spec.name, spec.partitions, replicas, config=dict(config))
        try:
            self._admin.create_topics(
                [topic], validate_only=only_try, request_timeout=_APPEAR_TIMEOUT
            )[spec.name].result()
        except KafkaException as failure:
            error: KafkaError = failure.args[0]
            return error
        return None

    def _await(self, name: str, partitions: int) -> None:
        def ask() -> None:
            if self._connection.partition_count(name) < partitions:
                raise MissingTopicError(f"the new partitions of {name} do not appear")

        _once_visible(ask)

    def _config(self, name: str) -> dict[str, str]:
        """The topic's settings, or nothing if the broker refuses or does not answer."""
        if not self._connection.has_controller:
            return {}
        resource = ConfigResource(ResourceType.TOPIC, name)
        answer = self._admin.describe_configs([resource], request_timeout=CONNECT_TIMEOUT)[resource]
        try:
            return {key: entry.value for key, entry in answer.result().items()}
        except KafkaException as error:
            _raise_if_missing(name, error)
            log.warning("Cannot verify the settings of %s: %s", name, error.args[0].str())
            return {}


def _once_visible(ask: Callable[[], Answer]) -> Answer:
    """Each broker learns of a new topic in its own time, and any of them may get the question."""
    deadline = time.monotonic() + _APPEAR_TIMEOUT
    while time.monotonic() < deadline:
        with suppress(MissingTopicError):
            return ask()
        time.sleep(0.05)
    return ask()


def _raise_if_missing(name: str, failure: BaseException) -> None:
    if failure.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
        raise MissingTopicError(f"topic {name} does not exist")


def _warn_of_limits(spec: Spec, config: TopicConfig) -> None:
    changes = [
        f"{key}={config.get(key, 'its default')} in place of {wanted}"
        for key, wanted in spec.config.items()
        if config.get(key) != wanted
    ]
    if changes:
        log.warning("The cluster limits topic %s to %s", spec.name, ", ".join(changes))


def _essential(spec: Spec) -> dict[str, str]:
    return {key: value for key, value in spec.config.items() if key in _ESSENTIAL}
