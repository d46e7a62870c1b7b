"""What the merge reports beyond a worker. Its view counts as the partition `merged`."""

import logging
import time
from collections.abc import Iterable, Mapping
from typing import get_args

from shoal.clustering.results import EventKind
from shoal.config import Settings
from shoal.formats.messages import Event, Merged
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.logs import ranges
from shoal.monitoring.worker import Rebalance, WorkerMonitor
from shoal.pipeline.merging import MergedView, PartitionStatus

log = logging.getLogger(__name__)

_VIEW = "merged"


def drop_view_series(metrics: Metrics) -> None:
    metrics.drop_partition(_VIEW)
    metrics.merge_partitions.clear()


class MergeMonitor(WorkerMonitor):
    """In a worker, only the view's series join `worker_metrics`.

    The merge's commits and readiness would hide the worker's own, so they are not served.
    """

    _GOING_BACK = "Going back to the last commit of the merged view"

    def __init__(
        self, settings: Settings, transaction_timeout: float, worker_metrics: Metrics | None = None
    ) -> None:
        super().__init__(settings, transaction_timeout)
        self._view_metrics = worker_metrics or self.metrics
        self._last_warnings: tuple[str, ...] = ()

    def rebalanced(self, kind: Rebalance, partitions: list[int]) -> None:
        """Only the leading instance reports metrics about the merged view."""
        self.metrics.rebalances.labels(kind).inc()
        if kind == "lost":
            log.warning("The merge's group gave up on this instance; it joins again")
            self.not_ready("lost its place in the group")
            drop_view_series(self._view_metrics)
        if kind == "assigned" and 0 in partitions:
            log.info("Publishing the merged view to %s", self._settings.topic("snapshots"))
            for event in get_args(EventKind):
                self._view_metrics.events.labels(_VIEW, event)
            self._view_metrics.novel_events.labels(_VIEW)
        elif kind == "assigned":
            log.info("Standing by: another instance publishes the merged view")
            drop_view_series(self._view_metrics)

    def merged(self, merged: MergedView, errors: Mapping[int, str]) -> None:
        statuses = merged.statuses | dict.fromkeys(errors, "unreadable")
        having = {
            status: sorted(p for p in statuses if statuses[p] == status)
            for status in get_args(PartitionStatus)
        }
        for status, partitions in having.items():
            self._view_metrics.merge_partitions.labels(status).set(len(partitions))
        reasons = {
            "silent": "they have gone silent, so their clusters fade",
            "other_shape": f"they lack {merged.shape}, which the others have. "
            "Set input.fields or input.vector for the workers, and run `shoal reset`",
            "unreadable": next(iter(errors.values()), ""),
        }
        warnings = tuple(
            f"The merged view leaves partitions {ranges(having[status])} behind: {reason}"
            for status, reason in reasons.items()
            if having[status]
        )
        for warning in warnings:
            if warning not in self._last_warnings:
                log.warning("%s", warning)
        self._last_warnings = warnings

    def published(self, view: Merged, events: Iterable[Event], size: int, truncated: bool) -> None:
        metrics = self._view_metrics
        for event in events:
            metrics.events.labels(_VIEW, event.type).inc()
            metrics.novel_events.labels(_VIEW).inc(int(event.novel))
        metrics.clusters.labels(_VIEW).set(len(view.clusters))
        metrics.noise.labels(_VIEW).set(view.noise_share)
        metrics.snapshot_time.labels(_VIEW).set(time.time())
        metrics.snapshot_bytes.labels(_VIEW).set(size)
        metrics.snapshot_truncated.labels(_VIEW).set(truncated)
