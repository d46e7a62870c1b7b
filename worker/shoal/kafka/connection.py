"""Kafka clients built from the settings, and clear errors for a cluster that cannot be used."""

import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ConsumerGroupDescription  # type: ignore[attr-defined]

from shoal.config import Settings
from shoal.config.secrets import redact
from shoal.errors import SettingsError, ShoalError
from shoal.kafka.msk import with_iam
from shoal.monitoring.logs import Throttle

log = logging.getLogger(__name__)
# What matters in librdkafka's own log also comes as an error, which shoal puts in context.
_client_log = logging.getLogger("librdkafka")
_client_log.disabled = True

Client = TypeVar("Client")
Config = Mapping[str, Any]

CONNECT_TIMEOUT = 6.0

_NONE: Config = {}
_QUOTED_VALUE = re.compile(r'(?<=Invalid value) ".*"(?= for)|(?<="): .*')
_TRANSIENT = (KafkaError.LEADER_NOT_AVAILABLE, KafkaError.NOT_LEADER_FOR_PARTITION)
_DEFAULTS = {
    "bootstrap.servers": "localhost:9092",
    "client.id": "shoal",
    "log_level": 2,
    "reconnect.backoff.max.ms": 2000,
    "socket.keepalive.enable": True,
}


class UnreachableError(ShoalError):
    """No broker answered. That may be transient, so a worker that has started tries again."""


class MissingTopicError(ShoalError):
    """A topic does not exist."""


class Connection:
    """Makes clients. A user's `kafka` settings win over `defaults` and lose to `pinned`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = with_iam(settings.kafka)
        self._cause: str | None = None  # This is the admin client's last error since an answer.
        self._warnings = Throttle(60)
        self._answered = False
        self.has_controller = False  # The embedded broker has none, and ignores admin calls.
        self.admin = self._client(AdminClient, _NONE, {"error_cb": self._on_admin_error})

    @property
    def servers(self) -> str:
        return str({**_DEFAULTS, **self._settings.kafka}["bootstrap.servers"])

    @property
    def transaction_timeout(self) -> float:
        """In seconds. It is short, since readers wait this long after a worker is killed."""
        return self.number("transaction.timeout.ms", 20_000) / 1000

    def number(self, key: str, default: int) -> int:
        try:
            return int(self._settings.kafka.get(key, default))
        except ValueError:
            raise SettingsError(f"kafka.{key}: must be a whole number") from None

    def producer(self, defaults: Config = _NONE, pinned: Config = _NONE) -> Producer:
        return self._client(Producer, defaults, pinned)

    def consumer(self, defaults: Config = _NONE, pinned: Config = _NONE) -> Consumer:
        """It sees only committed records, and never commits by itself."""
        safe = {
            "group.id": self._settings.group,
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "isolation.level": "read_committed",
            "message.max.bytes": 1000,  # Here it is only the least allowed `fetch.max.bytes`.
        }
        return self._client(Consumer, defaults, {**safe, **pinned})

    def partition_count(self, topic: str, timeout: float = CONNECT_TIMEOUT) -> int:
        """Call this first, because its errors name an unreachable broker or a missing topic."""
        try:
            cluster = self.admin.list_topics(topic, timeout=timeout)
        except KafkaException as error:
            self.admin.poll(0)  # This delivers the errors that say why.
            cause = self._cause or error.args[0].str()
            raise UnreachableError(f"cannot reach Kafka at {self.servers}: {cause}") from None
        self.note_answer()
        self.has_controller |= cluster.controller_id in cluster.brokers
        found = cluster.topics[topic]
        if found.error is None:
            return len(found.partitions)
        if found.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise MissingTopicError(f"topic {topic} does not exist on {self.servers}")
        if found.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise ShoalError(
                f"missing ACL: READ or WRITE on topic {topic}; `shoal check` lists them all"
            )
        failure = UnreachableError if found.error.code() in _TRANSIENT else ShoalError
        raise failure(f"cannot use topic {topic}: {found.error.str()}")

    def note_answer(self) -> None:
        """Kafka has answered the admin client, so no error until now explains a later failure."""
        self.admin.poll(0)
        self._answered, self._cause = True, None

    def describe_group(self) -> ConsumerGroupDescription:
        group = self._settings.group
        answers = self.admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=CONNECT_TIMEOUT
        )
        return cast(ConsumerGroupDescription, answers[group].result())

    def _client(
        self, kind: Callable[[dict[str, Any]], Client], defaults: Config, pinned: Config
    ) -> Client:
        config = {
            **_DEFAULTS,
            **({} if "debug" in self._settings.kafka else {"logger": _client_log}),
            **defaults,
            **self._options,
            "allow.auto.create.topics": False,
            "error_cb": self._on_error,
            **pinned,
        }
        try:
            return kind(config)
        except KafkaException as error:
            cause = _QUOTED_VALUE.sub("", self._redacted(error.args[0]))
            named = [f".{key}" for key in self._settings.kafka if f'"{key}"' in cause]
            raise SettingsError(f"kafka{''.join(named[:1])}: {cause}") from None
        except (TypeError, ValueError) as error:
            raise SettingsError(f"kafka: {error}") from None

    def _on_admin_error(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._cause = self._redacted(error)
        self._on_error(error)

    def _on_error(self, error: KafkaError) -> None:
        """The client retries by itself. Before the first answer, the caller reports the cause."""
        is_news = self._answered and error.code() != KafkaError._ALL_BROKERS_DOWN
        if is_news and self._warnings.allows(error.code()):
            log.warning("Kafka: %s", self._redacted(error))

    def _redacted(self, error: KafkaError) -> str:
        return redact(error.str().strip(), self._settings.kafka)
