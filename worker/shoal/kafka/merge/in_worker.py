"""`output.merged`: a worker's part in the merge, in two threads beside its own.

Invariants:
- One thread runs a `Merge`, with its own group and transactions. The other follows its model.
- They share only `ModelFollower.model` and metrics with the worker, which never waits for them.
- After `prepare_topics`, no failure reaches the worker. It is reported, and the task starts again.
"""

import time
from collections.abc import Callable
from concurrent.futures import wait
from threading import Event, Thread

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.features.frames import Table
from shoal.config import Settings
from shoal.errors import ShoalError
from shoal.formats.shape import Shape
from shoal.kafka import access
from shoal.kafka.connection import Connection
from shoal.kafka.deadline import in_background
from shoal.kafka.merge.follower import ModelFollower
from shoal.kafka.merge.loop import Merge
from shoal.kafka.topics import MERGE_ROLES, Topics, specs
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.merge import drop_view_series
from shoal.monitoring.merge_tasks import MergeTasksMonitor, Task
from shoal.pipeline import Pipeline
from shoal.pipeline.merging import MergedIdFinder, warm_up
from shoal.pipeline.outputs import MergedIds

_FIRST_READ_WITHIN = 2.0
_STOP_WITHIN = 4.0  # This leaves the other half of a stop's time to the worker's last commit.
_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_LOOK_EVERY = 0.1


class MergeInWorker:
    """`metrics` are the worker's."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._monitor = MergeTasksMonitor(metrics)
        self._follower = ModelFollower(settings)
        self._stopped = Event()
        self._threads: list[Thread] = []

    def prepare_topics(self) -> None:
        """Raises `ShoalError` for a missing topic or ACL, which trying again would not mend."""
        own = access.as_merge(self._settings)
        connection = Connection(own)
        topics = Topics(own, connection)
        topics.prepare(specs(own, MERGE_ROLES, 1))
        access.verify(own, connection, topics.await_visible(*topics.limits))

    def start(self) -> None:
        """Call it before joining the group, so that the first records after a restart get ids."""
        warm_up()
        self._keep_running("merge", self._merge)
        if self._settings.output.assignments:
            self._keep_running("follow", self._follow)
            self._follower.has_read.wait(_FIRST_READ_WITHIN)

    def close(self) -> None:
        self._stopped.set()
        deadline = time.monotonic() + _STOP_WITHIN
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def ids_for(self, pipeline: Pipeline) -> MergedIds:
        find = MergedIdFinder(
            pipeline.partition,
            lambda: self._follower.model,
            lambda: pipeline.model.vectors,
            self._monitor.looked_up,
        )

        def ids(table: Table, shape: Shape) -> tuple[NDArray[np.int64], int] | None:
            try:
                return find(table, shape)
            except Exception as error:  # The model may be from workers with other settings.
                self._monitor.search_failed(error, np.shape(table.values)[0])
                return None

        return ids

    def _keep_running(self, task: Task, run: Callable[[], None]) -> None:
        def loop() -> None:
            pause = _FIRST_PAUSE
            while not self._stopped.is_set():
                started = time.monotonic()
                try:
                    run()
                except Exception as error:
                    self._monitor.failed(task, error)
                has_lasted = time.monotonic() > started + _LONGEST_PAUSE
                pause = _FIRST_PAUSE if has_lasted else min(2 * pause, _LONGEST_PAUSE)
                self._stopped.wait(pause)

        self._monitor.set_ready(task, False)
        self._threads.append(Thread(target=loop, name=task, daemon=True))
        self._threads[-1].start()

    def _follow(self) -> None:
        self._follower.run(self._stopped, lambda: self._monitor.set_ready("follow", True))

    def _merge(self) -> None:
        """A merge that hangs is left to its thread. Its group drops it, and so fences it."""
        merge = Merge(self._settings, self._metrics)
        running = in_background(merge.run)
        try:
            while not wait([running], _LOOK_EVERY).done:
                self._monitor.set_ready("merge", not merge.health.unready)
                if self._stopped.is_set():
                    merge.stop()
                if trouble := merge.health.not_alive:
                    raise ShoalError(trouble)
            running.result()
        finally:
            merge.stop()
            drop_view_series(self._metrics)
