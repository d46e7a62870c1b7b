"""The life of `shoal merge`: stand by, or lead and publish a round each interval.

Instances share a consumer group on the state topic, and the one that is assigned its partition 0
leads. As in a worker, a new assignment and a failure both end in a restore from the last commit.
"""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress

from confluent_kafka import KafkaException

from shoal.config import Settings
from shoal.kafka import access
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError
from shoal.kafka.failures import as_shoal_errors, transient_cause
from shoal.kafka.merge.publisher import MergePublisher
from shoal.kafka.reader import Reader, reading
from shoal.kafka.topics import MERGE_ROLES, Topics, specs
from shoal.kafka.transactions import Transactions
from shoal.kafka.worker.source import Source
from shoal.monitoring.merge import MergeMonitor
from shoal.monitoring.worker import Rebalance
from shoal.pipeline.merging import warm_up

log = logging.getLogger(__name__)

_LONGEST_POLL = 0.2
_RETRY_AFTER = 1.0


class _StoppedError(Exception):
    """Breaks off a wait."""


class Merge:
    """`run` blocks, in any thread, until `stop` is called from any other or a signal handler."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._own = settings, access.as_merge(settings)
        self._input = self._own.input_topic
        self._connection = Connection(self._own)
        self._topics = Topics(self._own, self._connection)
        self._monitor = MergeMonitor(self._own, self._connection.transaction_timeout)
        self.metrics, self.health = self._monitor.metrics, self._monitor.health
        self._publisher: MergePublisher | None = None
        self._stopping = False
        self._round_at = 0.0

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        """Raises `ShoalError` for what trying again cannot mend."""
        own, connection = self._own, self._connection
        with as_shoal_errors(own), suppress(_StoppedError):
            self._await_workers()
            self._prepare_topics()
            self._transactions = Transactions(own, connection, self._topics.limits)
            self._source = Source(own, connection, self._on_rebalance)
            with closing(self._source), reading(connection, self._on_wait) as reader:
                try:
                    with self._monitor.compiling():
                        warm_up()
                    self._source.join()
                    while not self._stopping:
                        self._attempt(lambda: self._turn(reader))
                    self._attempt(lambda: self._publish(last=True))
                finally:
                    self._abandon()
                    self._monitor.not_ready("stopped")

    def _await_workers(self) -> None:
        """A deployment starts both at once."""
        if not self._topics.exists(self._input):
            waiting = f"waiting for `shoal run` to create {self._input}"
            log.warning("The merge is %s. If that runs already, check --input or --name", waiting)
            self._monitor.not_ready(waiting)
        while not self._topics.exists(self._input):
            self._on_wait()
            time.sleep(_LONGEST_POLL)

    def _prepare_topics(self) -> None:
        self._topics.prepare(specs(self._own, MERGE_ROLES, 1))
        found = self._topics.describe(self._input, *self._topics.limits)
        access.verify(self._own, self._connection, found)

    def _attempt(self, step: Callable[[], None]) -> None:
        self.health.beat()
        try:
            step()
        except (KafkaException, UnreachableError, MissingTopicError) as failure:
            self._monitor.failed(transient_cause(failure, self._own))
            self._abandon()
            self._round_at = time.monotonic() + _RETRY_AFTER

    def _turn(self, reader: Reader) -> None:
        wait = self._round_at - time.monotonic() if self._source.membership else _LONGEST_POLL
        self._source.poll(min(max(wait, 0), _LONGEST_POLL))  # it fetches nothing
        started = time.monotonic()
        if self._source.membership and started >= self._round_at:
            if 0 in self._source.assigned:
                self._round(reader)
            else:
                self._connection.partition_count(self._input)  # notices an outage
            self._monitor.ready()
            self._round_at = started + self._own.output.interval.total_seconds()

    def _round(self, reader: Reader) -> None:
        if not self._publisher:
            with self._monitor.timing("restore"):
                self._prepare_topics()
                self._transactions.restart()
                self._publisher = MergePublisher(self._settings, self._own, reader, self._monitor)
        with self._monitor.timing("fetch"):
            self._publisher.read(reader, self._topics.describe(self._input)[self._input])
        with self._monitor.timing("learn"), self.health.without_deadline():
            self._publisher.merge()
        self._publish(last=False)

    def _publish(self, *, last: bool) -> None:
        if self._publisher:
            self._publisher.publish(self._transactions, self._source.membership, last=last)

    def _on_rebalance(self, kind: Rebalance) -> None:
        self._monitor.rebalanced(kind, self._source.assigned)
        self._round_at = 0.0
        self._abandon()

    def _abandon(self) -> None:
        if self._transactions.is_open:
            self.metrics.aborts.inc()
        self._publisher = None
        self._transactions.abort()

    def _on_wait(self) -> None:
        self.health.beat()
        if self._stopping:
            raise _StoppedError
