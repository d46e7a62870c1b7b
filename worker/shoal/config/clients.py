"""Options that are passed on to librdkafka and the registry client. Their values may be secret."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

_OFFSETS = "offsets are committed in the same transaction as the state"
_DELIVERY = "transactions need idempotent, fully acknowledged writes"
_ASSIGNMENT = "fencing relies on the classic group protocol with an eager assignor"
RESERVED_KAFKA_KEYS = {
    "group.id": "set `name` instead",
    "group.protocol": _ASSIGNMENT,
    "group.remote.assignor": _ASSIGNMENT,
    "partition.assignment.strategy": _ASSIGNMENT,
    "enable.auto.commit": _OFFSETS,
    "auto.commit.enable": _OFFSETS,
    "enable.auto.offset.store": _OFFSETS,
    "auto.offset.reset": "skipping records is left to `shoal reset`",
    "isolation.level": "aborted records must never be learned",
    "enable.partition.eof": "shoal uses it to find the end of a partition",
    "allow.auto.create.topics": "a topic with the broker's defaults could lose state",
    "transactional.id": "each process needs one of its own",
    "enable.idempotence": _DELIVERY,
    "acks": _DELIVERY,
    "request.required.acks": _DELIVERY,
}


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _check_kafka_options(options: dict[str, str]) -> dict[str, str]:
    for key in options:
        if reason := RESERVED_KAFKA_KEYS.get(key.removeprefix("topic.")):
            raise ValueError(f"kafka.{key}: cannot be set: {reason}")
    if "@" in options.get("bootstrap.servers", ""):  # Every connection error would show the login.
        raise ValueError("kafka.bootstrap.servers: takes no login; set kafka.sasl.username")
    return options


RegistryOptions = dict[str, Annotated[str, BeforeValidator(_as_text)]]
KafkaOptions = Annotated[RegistryOptions, AfterValidator(_check_kafka_options)]
