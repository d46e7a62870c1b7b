"""The lifecycle of a worker and of the merge: start, join a group, and poll until told to stop.

Invariants:
- Kafka is the only memory. A new assignment and a failure are handled alike: the state in memory
  is dropped, and the next step replaces the producer and restores from the last commit.
- A revoke and a stop commit first. A lost assignment and a failure never do.
- After start-up, every call to Kafka runs inside `_attempt`, which decides whether to try again.
- Each step and each wait beats `health`. If the beats stop, `shoal run` and `shoal merge` exit.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from confluent_kafka import KafkaException

from shoal.config import Settings
from shoal.kafka import access
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError
from shoal.kafka.failures import TransientError, as_shoal_errors, transient_cause
from shoal.kafka.source import Polled, Source
from shoal.kafka.topics import Spec, Topics
from shoal.kafka.transactions import Transactions
from shoal.monitoring.worker import Rebalance, WorkerMonitor

_SHORTEST_POLL = 0.05
_LONGEST_POLL = 0.5
_RETRY_AFTER = 1.0


class _StoppedError(Exception):
    """Interrupts a wait when the service is told to stop."""


class Service(ABC):
    """`run` blocks, in any thread, until `stop` is called from any other or a signal handler."""

    _NEEDS_OFFSETS = False  # of the records that it writes

    def __init__(self, settings: Settings, connection: Connection, monitor: WorkerMonitor) -> None:
        self.metrics, self.health = monitor.metrics, monitor.health
        self._settings = settings
        self._input = settings.input_topic
        self._connection = connection
        self._monitor = monitor
        self._topics = Topics(settings, connection)
        self._clients = ExitStack()
        self._stopping = False
        self._restore_at = self._commit_at = 0.0

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        """Raises `ShoalError` for a failure that trying again would only repeat."""
        settings, connection = self._settings, self._connection
        with as_shoal_errors(settings), suppress(_StoppedError), self._clients:
            self._start()
            self._transactions = Transactions(
                settings, connection, self._topics.limits, reports_offsets=self._NEEDS_OFFSETS
            )
            self._source = Source(settings, connection, self._on_rebalance)
            self._clients.enter_context(closing(self._source))
            self._monitor.started()
            try:
                with self._monitor.compiling():
                    self._compile()  # After joining, the whole group would wait for this.
                self._source.join()
                while not self._stopping:
                    self._attempt(self._poll)
                self._attempt(lambda: self._commit(last=True))
            finally:
                self._abandon()  # Closing revokes, which must not commit after a failure.
                self._monitor.not_ready("stopped")

    @abstractmethod
    def _start(self) -> None:
        """Get the topics ready, with `_prepare_topics`. A failure here is not tried again."""

    @abstractmethod
    def _compile(self) -> None:
        """Compile the clustering code or load it, and do what else must precede joining."""

    @abstractmethod
    def _step(self, polled: Polled) -> None:
        """Handle one poll. Restore from `_restore_at` on, and commit from `_commit_at` on."""

    @abstractmethod
    def _commit(self, *, last: bool) -> None:
        """Commit what is due, or everything if this is the `last` commit of an assignment."""

    @abstractmethod
    def _drop_state(self) -> bool:
        """Forget what was restored. Returns whether any of it was uncommitted."""

    def _prepare_topics(self, wanted: list[Spec]) -> None:
        self._topics.prepare(wanted)
        found = self._topics.await_visible(self._input, *self._topics.limits)
        access.verify(self._settings, self._connection, found)

    def _attempt(self, step: Callable[[], None]) -> None:
        self.health.beat()
        try:
            with suppress(_StoppedError):
                step()
        except (KafkaException, UnreachableError, MissingTopicError, TransientError) as failure:
            self._recover(failure)

    def _poll(self) -> None:
        self._transactions.poll()
        wait = self._commit_at - time.monotonic()
        with self._monitor.timing("fetch"):
            polled = self._source.poll(min(max(wait, _SHORTEST_POLL), _LONGEST_POLL))
        if polled.awaits_upgrade:
            self._monitor.awaiting_upgrade()
        self._step(polled)

    def _on_rebalance(self, kind: Rebalance) -> None:
        self._monitor.rebalanced(kind, self._source.assigned)
        try:
            if kind == "revoked":
                self._commit(last=True)
        finally:
            self._abandon()
            self._restore_at = 0.0

    def _recover(self, failure: Exception) -> None:
        self._monitor.failed(transient_cause(failure, self._settings))
        self._abandon()
        self._restore_at = time.monotonic() + _RETRY_AFTER

    def _abandon(self) -> None:
        if self._drop_state() or self._transactions.is_open:
            self.metrics.aborts.inc()
        self._transactions.abort()
        self._commit_at = 0.0

    def _schedule_commit(self, since: float) -> None:
        self._commit_at = since + self._settings.output.interval.total_seconds()

    def _on_wait(self) -> None:
        """Long waits call this, so that they count as alive and end at a stop."""
        self.health.beat()
        if self._stopping:
            raise _StoppedError
