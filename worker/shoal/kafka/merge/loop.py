"""The merge: it stands by, or leads and merges the partitions' models each interval.

Instances share a consumer group on the workers' state topic. The one that is assigned partition 0
leads. The group only elects it: the checkpoints are read apart, by a `Reader`.
"""

import logging
import time

from confluent_kafka import KafkaException

from shoal.config import Settings
from shoal.errors import SettingsError
from shoal.kafka import access
from shoal.kafka.connection import Connection
from shoal.kafka.merge.pacing import Pacer
from shoal.kafka.merge.publisher import MergePublisher
from shoal.kafka.reader import reading
from shoal.kafka.service import Service
from shoal.kafka.source import Polled
from shoal.kafka.topics import MERGE_ROLES, specs
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.merge import MergeMonitor
from shoal.pipeline.merging import warm_up

log = logging.getLogger(__name__)

_LOOKS_PER_INTERVAL = 4  # in a worker, since assignments get older ids while a checkpoint waits


def refuse_groups(settings: Settings) -> None:
    if settings.input.group_by:
        raise SettingsError(
            "input.group_by: there is nothing to merge, as each group has a scale and clusters of "
            "its own"
        )


class Merge(Service):
    """It takes the workers' settings, and the metrics of the worker that it runs in, if any."""

    _NEEDS_OFFSETS = True
    _monitor: MergeMonitor

    def __init__(self, settings: Settings, worker_metrics: Metrics | None = None) -> None:
        refuse_groups(settings)
        own = access.as_merge(settings)
        connection = Connection(own)
        monitor = MergeMonitor(own, connection.transaction_timeout, worker_metrics)
        super().__init__(own, connection, monitor)
        self._worker_metrics = worker_metrics
        self._worker_settings = settings
        self._publisher: MergePublisher | None = None

    def _start(self) -> None:
        self._await_workers()
        self._prepare_topics(specs(self._settings, MERGE_ROLES, 1))
        self._reader = self._clients.enter_context(reading(self._connection, self._on_wait))

    def _compile(self) -> None:
        if not self._worker_metrics:  # A worker has done it.
            warm_up()

    def _await_workers(self) -> None:
        """A deployment starts the merge and the workers at once, so their topic may be missing."""
        if not self._topics.exists(self._input):
            waiting = f"waiting for `shoal run` to create {self._input}"
            log.warning("The merge is %s. If that runs already, check --input or --name", waiting)
            self._monitor.not_ready(waiting)
        while not self._topics.exists(self._input):
            self._on_wait()
            time.sleep(0.2)

    def _step(self, polled: Polled) -> None:
        if polled.error:
            raise KafkaException(polled.error)
        started = time.monotonic()
        if self._source.membership and started >= max(self._restore_at, self._commit_at):
            pacer = self._worker_metrics and Pacer(self._worker_metrics)
            if 0 in self._source.assigned:
                self._merge()
            else:
                self._connection.partition_count(self._input)  # This notices an outage.
            self._monitor.ready()
            self._schedule_commit(started)
            if pacer and self._publisher:
                soonest = (self._commit_at - started) / _LOOKS_PER_INTERVAL
                self._commit_at = started + max(soonest, pacer.spacing())

    def _merge(self) -> None:
        if not self._publisher:
            with self._monitor.timing("restore"):
                self._prepare_topics(specs(self._settings, MERGE_ROLES, 1))
                self._transactions.restart()
                self._publisher = MergePublisher(
                    self._worker_settings,
                    self._settings,
                    self._topics.await_visible(*self._topics.limits),
                    self._reader,
                    self._monitor,
                )
        with self._monitor.timing("fetch"):
            self._publisher.read(
                self._reader, self._topics.describe(self._input, *self._topics.limits)
            )
        with self._monitor.timing("learn"), self.health.without_deadline():
            self._publisher.merge()
        self._commit(last=False)

    def _commit(self, *, last: bool) -> None:
        if self._publisher:
            self._publisher.publish(self._transactions, self._source.membership, last=last)

    def _drop_state(self) -> bool:
        self._publisher = None
        return False
