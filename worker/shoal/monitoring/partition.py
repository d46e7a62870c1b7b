"""One partition's metrics and log lines.

Counters move only when a transaction commits, so work that is redone counts once.
"""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from shoal.clustering.results import EventKind, Problem, Stats
from shoal.formats.records import Reason
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.logs import Throttle
from shoal.pipeline import DeadLetter, Outputs

log = logging.getLogger(__name__)

Pause = Literal["state_topic", "registry"]

_WRONG_SHAPE = "wrong_shape"  # the one problem that the pipeline finds, and not the model


@dataclass
class _Pending:
    records: int = 0
    vectors: int = 0
    tombstones: int = 0
    skipped: int = 0
    written: int = 0
    novel_events: int = 0
    expired_groups: int = 0
    evicted: int = 0
    events: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    first_letter: DeadLetter | None = None
    snapshot: tuple[int, bool] | None = None


class Lag:
    """A partition's two lag gauges. Once the partition has left, setting them has no effect."""

    def __init__(self, metrics: Metrics, partition: int) -> None:
        self._records = metrics.lag_records.labels(partition)
        self._seconds = metrics.lag_seconds.labels(partition)
        self._offset = self._end = 0
        self._since = time.time()

    def report(self, offset: int, end: int, record_time: float | None) -> None:
        """`record_time` is that of the last record read, or None if none is waiting."""
        self._offset, self._end = offset, max(self._end, end)
        waiting_since = record_time if offset < self._end else None
        self._since = waiting_since or time.time()
        self._show(waiting_since is None)

    def stalled(self, end: int) -> None:
        """Nothing was committed since the last report, while the input has grown to `end`."""
        self._end = max(self._end, end)
        self._show(self._offset >= self._end)

    def _show(self, is_caught_up: bool) -> None:
        self._records.set(max(0, self._end - self._offset))
        self._seconds.set(0 if is_caught_up else max(0, time.time() - self._since))


class PartitionMonitor:
    def __init__(self, metrics: Metrics, partition: int, throttle: Throttle) -> None:
        self._metrics = metrics
        self._partition = partition
        self._throttle = throttle
        self._lacks_registry = False
        self._pending = _Pending()
        # A series that first appears at 1 shows no increase, so each starts at 0.
        for reason in get_args(Reason):
            metrics.dead_letters.labels(partition, reason)
        for kind in get_args(EventKind):
            metrics.events.labels(partition, kind)
        for pause in get_args(Pause):
            self.paused(pause, False)
        metrics.problem.labels(partition, _WRONG_SHAPE).set(0)

    def start(self, stats: Stats) -> None:
        """Take the baseline. The model counts over its whole life, but the metrics start at 0."""
        self._stats = stats
        self._count(stats)

    def read(self, records: int) -> None:
        self._pending.records += records
        if self._lacks_registry:
            self._lacks_registry = False
            self.paused("registry", False)

    def registry_failed(self, cause: str) -> None:
        self._lacks_registry = True
        self.paused("registry", True)
        self._warn("registry", f"waiting, since {cause}")

    def drained(self, outputs: Outputs) -> None:
        self._pending.vectors += outputs.vectors
        self._pending.tombstones += outputs.tombstones
        self._pending.skipped += outputs.skipped
        self._pending.expired_groups += len(outputs.expired_groups)
        self._pending.evicted += outputs.evicted
        self._metrics.problem.labels(self._partition, _WRONG_SHAPE).set(bool(outputs.misfit))
        if outputs.misfit:
            self._warn(_WRONG_SHAPE, outputs.misfit)
        if outputs.events:
            self._pending.events.update(event.type for event in outputs.events)
            self._pending.novel_events += sum(event.novel for event in outputs.events)
        if outputs.dead_letters:
            self._pending.reasons.update(letter.reason for letter in outputs.dead_letters)
            self._pending.first_letter = self._pending.first_letter or outputs.dead_letters[0]

    def checkpoint_sent(self, size: int) -> None:
        self._pending.written += size

    def snapshot_sent(self, size: int, truncated: bool) -> None:
        """Of several in one commit, the largest counts."""
        before = self._pending.snapshot or (0, False)
        self._pending.snapshot = max(size, before[0]), truncated or before[1]

    def hold_groups(self, held: int, unpublished: int) -> None:
        """Call it at the start, and just before each `committed`."""
        metrics, partition, evicted = self._metrics, self._partition, self._pending.evicted
        metrics.groups.labels(partition).set(held)
        metrics.groups_unpublished.labels(partition).set(unpublished)
        metrics.groups_expired.labels(partition, "idle").inc(self._pending.expired_groups - evicted)
        metrics.groups_expired.labels(partition, "max").inc(evicted)
        if evicted:
            self._warn(
                "evicted", f"{evicted} groups lost their models, as there are over groups.max"
            )

    def committed(self, stats: Stats, checkpoint_size: int) -> None:
        metrics, partition = self._metrics, self._partition
        metrics.checkpoint_bytes.labels(partition).set(checkpoint_size)
        if self._pending.snapshot:
            size, truncated = self._pending.snapshot
            metrics.snapshot_time.labels(partition).set_to_current_time()
            metrics.snapshot_bytes.labels(partition).set(size)
            metrics.snapshot_truncated.labels(partition).set(truncated)
            if truncated:
                self._warn("truncated", "snapshots are truncated to the topic's max.message.bytes")
        if letter := self._pending.first_letter:
            first = f"offset {letter.record.offset()}: {letter.detail!r}"
            self._warn(
                letter.reason, f"{self._pending.reasons.total()} dead letters, the first at {first}"
            )
        self._count(stats)
        self._pending = _Pending()

    @cached_property
    def lag(self) -> Lag:
        return Lag(self._metrics, self._partition)

    def paused(self, reason: Pause, is_paused: bool) -> None:
        self._metrics.paused.labels(self._partition, reason).set(is_paused)

    def _count(self, stats: Stats) -> None:
        metrics, partition, before = self._metrics, self._partition, self._stats
        for counter, amount in (
            (metrics.records, self._pending.records),
            (metrics.vectors, self._pending.vectors),
            (metrics.tombstones, self._pending.tombstones),
            (metrics.skipped, self._pending.skipped),
            (metrics.checkpoint_written, self._pending.written),
            (metrics.novel_events, self._pending.novel_events),
            (metrics.outliers, stats.outliers - before.outliers),
            (metrics.missing_readings, stats.missing_readings - before.missing_readings),
            (metrics.pruned, stats.pruned - before.pruned),
        ):
            counter.labels(partition).inc(max(amount, 0))  # Counts fall if a model is rebuilt.
        for kind, amount in self._pending.events.items():
            metrics.events.labels(partition, kind).inc(amount)
        for reason, amount in self._pending.reasons.items():
            metrics.dead_letters.labels(partition, reason).inc(amount)
        metrics.clusters.labels(partition).set(stats.clusters)
        metrics.pool_fill.labels(partition).set(stats.pool_fill)
        metrics.noise.labels(partition).set(stats.noise_share)
        self._diagnose(stats)
        self._stats = stats

    def _diagnose(self, stats: Stats) -> None:
        metrics, partition, found = self._metrics, self._partition, stats.diagnosis
        for problem in get_args(Problem):
            metrics.problem.labels(partition, problem).set(bool(found and found.problem == problem))
        if found and found.suggested_radius is not None:
            metrics.suggested_radius.labels(partition).set(found.suggested_radius)
        else:
            metrics.suggested_radius.remove(partition)
        if found:
            self._warn(found.problem, found.advice)

    def _warn(self, kind: str, text: str) -> None:
        if self._throttle.allows(kind):
            log.warning("partition %d: %s", self._partition, text)
