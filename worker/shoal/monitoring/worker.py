"""What a worker as a whole reports: metrics, health and log lines, each in one place."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Literal, get_args

from shoal.config import Settings
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.health import Health
from shoal.monitoring.logs import Throttle, ranges
from shoal.monitoring.partition import PartitionMonitor

log = logging.getLogger(__name__)

Stage = Literal["fetch", "learn", "commit", "restore"]
Rebalance = Literal["assigned", "revoked", "lost"]

_LEAST_PATIENCE = 40.0


class WorkerMonitor:
    _GOING_BACK = "Going back to the last commit"

    def __init__(self, settings: Settings, transaction_timeout: float) -> None:
        self.metrics = metrics = Metrics()
        self.health = Health(stuck_after=_LEAST_PATIENCE + 4 * transaction_timeout)
        self._settings = settings
        self._partitions: set[int] = set()
        self._failing = False
        self._failure_lines = Throttle(60)
        self._partition_lines = Throttle(600)
        self._upgrade_lines = Throttle(600)
        metrics.info.labels(settings.group, settings.input_topic, version("shoal")).set(1)
        metrics.ready.set_function(lambda: not self.health.unready)
        for stage in get_args(Stage):
            metrics.stage_seconds.labels(stage)
        for kind in get_args(Rebalance):
            metrics.rebalances.labels(kind)

    def started(self) -> None:
        log.info("Reading %s as the group %s", self._settings.input_topic, self._settings.group)

    def awaiting_upgrade(self) -> None:
        """It reports ready, so that a rolling upgrade goes on to stop the older members."""
        if self._upgrade_lines.allows("upgrade"):
            log.warning(
                "Standing by until the present members of the group %s have stopped. They run "
                "shoal 0.2 or earlier; if they are another program, pick another --name",
                self._settings.group,
            )
        self.ready()

    @contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds = time.monotonic() - started
        self.metrics.stage_seconds.labels(stage).inc(seconds)
        if stage == "restore":
            self.metrics.restore_seconds.observe(seconds)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        notice = threading.Timer(3, log.info, ["Compiling; later starts reuse the result"])
        notice.start()
        try:
            with self.health.without_deadline():
                yield
        finally:
            notice.cancel()

    def committed(self, seconds: float) -> None:
        self.metrics.commits.inc()
        self.metrics.commit_seconds.observe(seconds)
        self.metrics.stage_seconds.labels("commit").inc(seconds)

    def rebalanced(self, kind: Rebalance, partitions: list[int]) -> None:
        """A revoke keeps the metric series, because most partitions are assigned again."""
        self.metrics.rebalances.labels(kind).inc()
        if kind == "revoked":
            return
        if kind == "lost":
            log.warning("The group gave up on this worker; it joins again")
            self.not_ready("lost its partitions")
        kept = set(partitions) if kind == "assigned" else set()
        for partition in self._partitions - kept:
            self.metrics.drop_partition(partition)
        self._partitions = kept
        self.metrics.partitions.set(len(kept))

    def restored(self, assigned: list[int], served: list[int]) -> dict[int, PartitionMonitor]:
        monitors = {p: PartitionMonitor(self.metrics, p, self._partition_lines) for p in assigned}
        if served:
            log.info("Serving partitions %s", ranges(served))
        elif not assigned:
            log.info("Standing by: there are more workers than partitions")
        if waiting := sorted(set(assigned) - set(served)):
            state = self._settings.topic("state")
            log.warning(
                "Partitions %s wait until %s has as many partitions as the input. "
                "Add them, or allow shoal to (topics.manage, and the ALTER ACL)",
                ranges(waiting),
                state,
            )
            for partition in waiting:
                monitors[partition].paused("state_topic", True)
        return monitors

    def failed(self, cause: str) -> None:
        if not self._failing:
            self._failure_lines = Throttle(60)
        if self._failure_lines.allows("failure"):
            log.warning("%s: %s", self._GOING_BACK, cause)
        self._failing = True
        self.not_ready(cause)

    def ready(self) -> None:
        self._failing = False
        self.health.not_ready = None

    def not_ready(self, reason: str) -> None:
        self.health.not_ready = reason
