"""What a worker with `output.merged` reports about its part in the merge."""

import logging
from typing import Literal

from shoal.errors import ShoalError
from shoal.monitoring.catalogue import Metrics
from shoal.monitoring.logs import Throttle
from shoal.pipeline.merging import Lookup

log = logging.getLogger(__name__)

Task = Literal["merge", "follow"]

_FAILED: dict[Task, str] = {
    "merge": "The merge has failed and will start again, while the partitions go on",
    "follow": "Cannot read the merged model, so merged ids come from an earlier view, if any",
}


class MergeTasksMonitor:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._lines = Throttle(600)

    def set_ready(self, task: Task, is_ready: bool) -> None:
        self._metrics.merge_ready.labels(task).set(is_ready)

    def failed(self, task: Task, error: Exception) -> None:
        self.set_ready(task, False)
        self._log(_FAILED[task], error)

    def looked_up(self, result: Lookup, count: int) -> None:
        self._metrics.merged_ids.labels(result).inc(count)

    def search_failed(self, error: Exception, count: int) -> None:
        self.looked_up("other_shape", count)
        self._log("Records get no merged id, as they do not fit the merged model", error)

    def _log(self, what: str, error: Exception) -> None:
        """Only an error that shoal does not know comes with its traceback."""
        if self._lines.allows((what, type(error).__name__)):
            unknown = None if isinstance(error, ShoalError) else error
            log.error("%s: %s", what, error, exc_info=unknown)
