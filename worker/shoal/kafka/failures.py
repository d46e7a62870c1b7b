"""Tells Kafka's transient errors, which are worth a retry, from permanent ones."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.kafka import access

_PERMANENT = {
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "lower kafka.transaction.timeout.ms",
    KafkaError.INVALID_SESSION_TIMEOUT: "change kafka.session.timeout.ms",
    KafkaError.INCONSISTENT_GROUP_PROTOCOL: "another program uses this group; pick another --name",
    KafkaError.FENCED_INSTANCE_ID: "another worker has the same kafka.group.instance.id",
    KafkaError.MSG_SIZE_TOO_LARGE: "raise the topic's max.message.bytes",
    KafkaError.RECORD_LIST_TOO_LARGE: "raise the topic's segment.bytes",
    KafkaError.INVALID_RECORD: "check the topic's cleanup.policy and validation rules",
    KafkaError._UNSUPPORTED_FEATURE: "shoal needs the transactions of Kafka 2.5 or later",
    # The client skips a batch that it cannot read, so going on would lose its records.
    **dict.fromkeys(
        (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED),
        "`shoal reset --keep-models --partition P --to OFFSET` moves past an unreadable batch",
    ),
}


class TransientError(Exception):
    """The state in memory is out of date, and a restore will set that right."""


def transient_cause(failure: Exception, settings: Settings) -> str:
    """Describe a transient failure. Raises `ShoalError` for a permanent one."""
    if not isinstance(failure, KafkaException):
        return str(failure)
    error: KafkaError = failure.args[0]
    if refusal := access.explain(error, settings):
        raise ShoalError(refusal) from None
    if advice := _PERMANENT.get(error.code()):
        raise ShoalError(f"{error.str()}; {advice}") from None
    return error.str()


@contextmanager
def as_shoal_errors(settings: Settings) -> Iterator[None]:
    """For work that is not tried again: any error of Kafka's becomes a `ShoalError`."""
    try:
        yield
    except KafkaException as failure:
        raise ShoalError(f"Kafka: {transient_cause(failure, settings)}") from None
