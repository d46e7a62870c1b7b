"""The worker: it restores its partitions, then learns each poll and commits each interval."""

import time
from collections.abc import Mapping
from contextlib import closing

from confluent_kafka import KafkaException

from shoal.clustering import warm_up, warm_up_groups
from shoal.config import Settings
from shoal.kafka.connection import Connection, MissingTopicError
from shoal.kafka.failures import TransientError
from shoal.kafka.merge import MergeInWorker
from shoal.kafka.ownership import refuse_taken_name
from shoal.kafka.reader import reading
from shoal.kafka.registry import open_registry
from shoal.kafka.service import Service
from shoal.kafka.source import Polled
from shoal.kafka.topics import TopicInfo, specs, worker_roles
from shoal.kafka.worker.assigned import AssignedPartitions
from shoal.kafka.worker.lag import LagWatch
from shoal.kafka.worker.partition import Partition
from shoal.kafka.worker.restore import Restored, restore
from shoal.monitoring.worker import WorkerMonitor

_WATCH_EVERY = 5.0
_TRIES_FOR_A_MISSING_TOPIC = 3  # A broker may not have heard of a new topic yet.


class Worker(Service):
    """`shoal run`."""

    def __init__(self, settings: Settings) -> None:
        connection = Connection(settings)
        monitor = WorkerMonitor(settings, connection.transaction_timeout)
        self._registry = open_registry(settings, monitor.health.beat)
        self._lag = LagWatch(connection, settings.input_topic)
        super().__init__(settings, connection, monitor)
        self._merge = MergeInWorker(settings, self.metrics) if settings.output.merged else None
        self._state = settings.topic("state")
        self._assigned: AssignedPartitions | None = None
        self._topic_misses = 0
        self._watch_at = 0.0

    def _start(self) -> None:
        count = self._connection.partition_count(self._input)
        with reading(self._connection, self._on_wait) as reader:
            refuse_taken_name(self._settings, self._connection, reader)
        self._prepare_topics(specs(self._settings, worker_roles(self._settings), count))
        self._clients.enter_context(self._lag.running())
        if self._merge:
            self._merge.prepare_topics()
            self._clients.enter_context(closing(self._merge))

    def _compile(self) -> None:
        warm_up()
        if self._settings.input.group_by:
            warm_up_groups()
        if self._merge:
            self._merge.start()

    def _step(self, polled: Polled) -> None:
        if assigned := self._assigned:
            with self._monitor.timing("learn"):
                assigned.learn(polled)
            is_due = time.monotonic() >= self._commit_at or self._transactions.is_old
            # If larger fetches were to exhaust the memory, this commit still means progress.
            if is_due or polled.error or self._source.fetcher.needs_resize:
                self._commit(last=False)
                assigned.fetch_again()
        if polled.error:
            raise KafkaException(polled.error)
        if not assigned and self._source.membership and time.monotonic() >= self._restore_at:
            self._restore()
        if time.monotonic() >= self._watch_at:
            self._watch()

    def _restore(self) -> None:
        with self._monitor.timing("restore"):
            topics = self._describe_topics()
            if self._lacks_state_partitions(topics):
                topics = self._grow_state()
            self._transactions.restart()
            served = [p for p in self._source.assigned if p < topics[self._state].partitions]
            topic_id = topics[self._input].id
            restored: list[Restored] = []
            if served:
                with reading(self._connection, self._on_wait) as reader:
                    restored = restore(self._settings, reader, served, topic_id, self._registry)
        if self._merge:
            for each in restored:
                each.pipeline.merged_ids = self._merge.ids_for(each.pipeline)
        monitors = self._monitor.restored(self._source.assigned, served)
        partitions = [
            Partition(
                self._settings, each, topic_id, monitors[each.pipeline.partition], self._registry
            )
            for each in restored
        ]
        self._assigned = AssignedPartitions(
            self._settings, self._source, self._transactions, topics, partitions
        )
        self._commit(last=False)  # Consumers hear from the new owner at once.

    def _commit(self, *, last: bool) -> None:
        if assigned := self._assigned:
            started = time.monotonic()
            if written := assigned.prepare(last=last):
                self._check_topic_ids(assigned)
                assigned.commit(written)
                self._monitor.committed(time.monotonic() - started)
            self._lag.reported(assigned.report_lag())
            self._topic_misses = 0
            self._monitor.ready()
            self._schedule_commit(time.monotonic())

    def _drop_state(self) -> bool:
        assigned, self._assigned = self._assigned, None
        return bool(assigned and assigned.dirty)

    def _recover(self, failure: Exception) -> None:
        self._topic_misses += isinstance(failure, MissingTopicError)
        if self._topic_misses >= _TRIES_FOR_A_MISSING_TOPIC:
            raise failure
        was_fetching = self._assigned is not None
        super()._recover(failure)
        self._watch_at = self._restore_at
        if was_fetching:
            self._source.fetcher.fetch({})

    def _watch(self) -> None:
        """Notice an outage or a changed topic even when there is nothing to commit."""
        self._watch_at = time.monotonic() + _WATCH_EVERY
        assigned = self._assigned
        if assigned is None:
            self._connection.partition_count(self._input)
            return
        self._check_topic_ids(assigned)
        self._lag.reported(assigned.report_lag())
        if self._lacks_state_partitions(assigned.topics):
            before = assigned.topics[self._state].partitions
            if self._grow_state()[self._state].partitions > before:
                self._commit(last=True)
                self._abandon()
                self._source.fetcher.fetch({})

    def _check_topic_ids(self, assigned: AssignedPartitions) -> None:
        """A consumer reports no error when its topic is recreated. The next restore handles it."""
        for name, topic in self._topics.describe(self._input, self._state).items():
            if topic.id != assigned.topics[name].id:
                raise TransientError(f"topic {name} was recreated")

    def _lacks_state_partitions(self, topics: Mapping[str, TopicInfo]) -> bool:
        return max(self._source.assigned, default=0) >= topics[self._state].partitions

    def _describe_topics(self) -> dict[str, TopicInfo]:
        return self._topics.describe(self._input, *self._topics.limits)

    def _grow_state(self) -> dict[str, TopicInfo]:
        self._topics.grow(self._state, self._connection.partition_count(self._input))
        return self._describe_topics()
