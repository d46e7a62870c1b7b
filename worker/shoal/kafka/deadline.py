"""A deadline of our own on a call into the Kafka client, which does not always keep its timeout.

`send_offsets_to_transaction` waits without end if the group's coordinator has left the cluster.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread

from confluent_kafka import KafkaError, KafkaException

_GRACE = 1.0  # The client's own error says more, so it gets the first word.


def in_background(call: Callable[..., object], *arguments: object) -> Future[object]:
    """Unlike an executor's, its thread does not hold up an exit."""
    outcomes: list[Future[object]] = [Future()]

    def run() -> None:
        try:
            result = call(*arguments)
        except Exception as error:
            outcomes.pop().set_exception(error)  # The error's frames must not lead back to it.
        else:
            outcomes.pop().set_result(result)

    outcome = outcomes[0]
    Thread(target=run, name=call.__name__, daemon=True).start()
    return outcome


def call_within(timeout: float, call: Callable[..., object], *arguments: object) -> None:
    """Call with `timeout` as the last argument. After a miss, the client must be replaced.

    The call cannot be interrupted. It is left to its thread.
    """
    outcome = in_background(call, *arguments, timeout)
    if not wait([outcome], timeout + _GRACE).done:
        cause = f"Kafka's client did not return from {call.__name__} within {timeout:.0f} s"
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT, cause))
    try:
        outcome.result()
    finally:
        outcome = Future()  # An error and this frame would keep each other, and the client, alive.
