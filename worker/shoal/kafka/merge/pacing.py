"""How far apart a worker's rounds of the merge are. Its partitions come first."""

import time
from operator import sub

from shoal.monitoring.catalogue import Metrics

_LEAST_SHARE = 0.1  # of a core, even if the partitions could use all of it
_SHARE_OF_SPARE = 0.75  # of what they leave of one core


def spacing_for(own_seconds: float, load: float) -> float:
    """Between the starts of rounds that take `own_seconds`, where the rest uses `load` of a core.

    >>> spacing_for(0.3, load=0.2), spacing_for(0.5, load=1.1)
    (0.5, 5.0)
    """
    return round(own_seconds / max(_LEAST_SHARE, _SHARE_OF_SPARE * (1 - load)), 3)


class Pacer:
    """Only the merge's own thread may use it. `metrics` are the worker's."""

    def __init__(self, metrics: Metrics) -> None:
        self._stages = metrics.stage_seconds
        self._last = self._clocks()

    def spacing(self) -> float:
        """Call it after each round. A worker that is short of CPU time shows only as busy."""
        before, self._last = self._last, self._clocks()
        wall, process, own, busy = map(sub, self._last, before)
        return spacing_for(own, max(process - own, busy) / max(wall, 1e-3))

    def _clocks(self) -> tuple[float, float, float, float]:
        samples = (sample for family in self._stages.collect() for sample in family.samples)
        busy = sum(
            each.value
            for each in samples
            if each.name.endswith("_total") and each.labels["stage"] != "fetch"
        )
        return time.monotonic(), time.process_time(), time.thread_time(), busy
