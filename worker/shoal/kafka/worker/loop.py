"""The worker's life: start, then poll, learn and commit until told to stop.

Kafka is the only memory. A new assignment and a failure are handled alike: drop what is held,
replace the producer, and restore from the last commit.
"""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress

from confluent_kafka import KafkaException

from shoal.clustering import warm_up
from shoal.config import Settings
from shoal.kafka import access
from shoal.kafka.connection import Connection, MissingTopicError, UnreachableError
from shoal.kafka.failures import as_shoal_errors, transient_cause
from shoal.kafka.reader import reading
from shoal.kafka.registry import open_registry
from shoal.kafka.topics import TopicInfo, Topics, specs, worker_roles
from shoal.kafka.transactions import Transactions
from shoal.kafka.worker.assigned import AssignedPartitions
from shoal.kafka.worker.partition import Partition
from shoal.kafka.worker.restore import OwnershipLostError, Restored, restore
from shoal.kafka.worker.source import Source
from shoal.monitoring.worker import Rebalance, WorkerMonitor

log = logging.getLogger(__name__)

_LONGEST_POLL = 0.5
_SHORTEST_POLL = 0.05
_RETRY_AFTER = 1.0
_WATCH_EVERY = 5.0
_TRIES_FOR_A_MISSING_TOPIC = 3  # a broker may not have heard of a new topic yet


class _StoppedError(Exception):
    """Breaks off a restore."""


class _ReplacedError(Exception):
    """A topic is not the one that was restored from. The next restore says what that means."""


_TRANSIENT = KafkaException, UnreachableError, MissingTopicError, OwnershipLostError, _ReplacedError


class Worker:
    """`run` blocks, in any thread, until `stop` is called from any other or a signal handler."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._input, self._state = settings.input_topic, settings.topic("state")
        self._registry = open_registry(settings)
        self._connection = Connection(settings)
        self._topics = Topics(settings, self._connection)
        self._monitor = WorkerMonitor(settings, self._connection.transaction_timeout)
        self.metrics, self.health = self._monitor.metrics, self._monitor.health
        self._assigned: AssignedPartitions | None = None
        self._stopping = False
        self._topic_misses = 0
        self._restore_at = self._commit_at = self._watch_at = 0.0

    def stop(self) -> None:
        self._stopping = True

    def run(self) -> None:
        """Raises `ShoalError` for what trying again cannot mend."""
        settings = self._settings
        with as_shoal_errors(settings):
            self._prepare_topics()
            self._transactions = Transactions(settings, self._connection, self._topics.limits)
            self._source = Source(settings, self._connection, self._on_rebalance)
            log.info("Reading %s as the group %s", self._input, settings.group)
            with closing(self._source):
                try:
                    with self._monitor.compiling():
                        warm_up()  # before joining, or the group would wait for the compiler
                    self._source.join()
                    while not self._stopping:
                        self._attempt(self._turn)
                    self._attempt(lambda: self._commit(last=True))
                finally:
                    self._abandon()  # closing revokes, which must not commit after a failure
                    self._monitor.not_ready("stopped")

    def _prepare_topics(self) -> None:
        settings = self._settings
        count = self._connection.partition_count(self._input)
        self._topics.prepare(specs(settings, worker_roles(settings), count))
        access.verify(settings, self._connection, self._describe_all())

    def _attempt(self, step: Callable[[], None]) -> None:
        self.health.beat()
        try:
            with suppress(_StoppedError):
                step()
        except _TRANSIENT as failure:
            self._recover(failure)

    def _turn(self) -> None:
        wait = self._commit_at - time.monotonic() if self._assigned else 0
        with self._monitor.timing("fetch"):
            batch = self._source.poll(min(max(wait, _SHORTEST_POLL), _LONGEST_POLL))
        if assigned := self._assigned:
            with self._monitor.timing("learn"):
                assigned.learn(batch)
            if batch.error or time.monotonic() >= self._commit_at or self._transactions.is_old:
                self._commit()
                assigned.retry_stalled()
        if batch.error:
            raise KafkaException(batch.error)
        if not assigned and self._source.membership and time.monotonic() >= self._restore_at:
            self._restore()
        if time.monotonic() >= self._watch_at:
            self._watch()

    def _restore(self) -> None:
        with self._monitor.timing("restore"):
            topics = self._describe_all()
            if self._lacks_state_partitions(topics):
                topics = self._grow_state()
            self._transactions.restart()
            served = [p for p in self._source.assigned if p < topics[self._state].partitions]
            topic_id = topics[self._input].id
            restored: list[Restored] = []
            if served:
                with reading(self._connection, self._on_wait) as reader:
                    restored = restore(self._settings, reader, served, topic_id, self._registry)
        monitors = self._monitor.restored(self._source.assigned, served)
        partitions = [
            Partition(each, self._input, topic_id, monitors[each.pipeline.partition])
            for each in restored
        ]
        self._assigned = AssignedPartitions(
            self._settings, self._source, self._transactions, topics, partitions
        )
        self._commit()  # consumers hear from the new owner at once

    def _commit(self, *, last: bool = False) -> None:
        if assigned := self._assigned:
            started = time.monotonic()
            if written := assigned.prepare(last=last):
                self._check_identity(assigned)
                assigned.commit(written)
                self._monitor.committed(time.monotonic() - started)
            assigned.report_lag()
            self._topic_misses = 0
            self._monitor.ready()
        self._commit_at = time.monotonic() + self._settings.output.interval.total_seconds()

    def _watch(self) -> None:
        """Notice an outage or a changed topic even when there is nothing to commit."""
        self._watch_at = time.monotonic() + _WATCH_EVERY
        assigned = self._assigned
        if assigned is None:
            self._connection.partition_count(self._input)
            return
        self._check_identity(assigned)
        assigned.report_lag()
        if self._lacks_state_partitions(assigned.topics):
            before = assigned.topics[self._state].partitions
            if self._grow_state()[self._state].partitions > before:
                self._commit(last=True)
                self._start_over()

    def _check_identity(self, assigned: AssignedPartitions) -> None:
        """A consumer reads on, in silence, when its topic is replaced under it."""
        for name, topic in self._topics.describe(self._input, self._state).items():
            if topic.id != assigned.topics[name].id:
                raise _ReplacedError(f"topic {name} was recreated")

    def _describe_all(self) -> dict[str, TopicInfo]:
        return self._topics.describe(self._input, *self._topics.limits)

    def _lacks_state_partitions(self, topics: Mapping[str, TopicInfo]) -> bool:
        return max(self._source.assigned, default=0) >= topics[self._state].partitions

    def _grow_state(self) -> dict[str, TopicInfo]:
        self._topics.grow(self._state, self._connection.partition_count(self._input))
        return self._describe_all()

    def _on_rebalance(self, kind: Rebalance) -> None:
        self._monitor.rebalanced(kind, self._source.assigned)
        self._restore_at = 0.0
        try:
            if kind == "revoked":
                self._commit(last=True)
        finally:
            self._abandon()

    def _recover(self, failure: Exception) -> None:
        cause = transient_cause(failure, self._settings)
        self._topic_misses += isinstance(failure, MissingTopicError)
        if self._topic_misses >= _TRIES_FOR_A_MISSING_TOPIC:
            raise failure
        self._monitor.failed(cause)
        self._start_over()
        self._restore_at = self._watch_at = time.monotonic() + _RETRY_AFTER

    def _start_over(self) -> None:
        if self._assigned:
            self._abandon()
            self._source.fetch({})

    def _abandon(self) -> None:
        if self._transactions.is_open or (self._assigned and self._assigned.dirty):
            self.metrics.aborts.inc()
        self._assigned = None
        self._transactions.abort()

    def _on_wait(self) -> None:
        self.health.beat()
        if self._stopping:
            raise _StoppedError
