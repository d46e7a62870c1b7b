"""How far apart a worker's rounds of the merge are. Its partitions come first."""

import time
from operator import sub

from shoal.monitoring.catalogue import Metrics

_SHARE_OF_USED = 0.1  # of the CPU time that the partitions get
_SHARE_OF_SPARE = 0.75  # of the time that they leave
_LEAST_SHARE = 0.01


def share_of_a_core(used: float, busy: float) -> float:
    """For the merge, if the partitions use so much of a core, and are busy so much of the time.

    >>> share_of_a_core(used=0.5, busy=0.4), share_of_a_core(1, 0.9), share_of_a_core(0.5, 1)
    (0.375, 0.1, 0.05)
    """
    return max(_LEAST_SHARE, _SHARE_OF_USED * used, _SHARE_OF_SPARE * (1 - max(used, busy)))


class Pacer:
    """It watches one round, from its own creation on. `metrics` are the worker's."""

    def __init__(self, metrics: Metrics) -> None:
        self._stages = metrics.stage_seconds
        self._start = self._clocks()

    def spacing(self) -> float:
        """From the start of this round to that of the next, in seconds."""
        wall, process, own, busy = map(sub, self._clocks(), self._start)
        wall = max(wall, 1e-3)
        return float(own / share_of_a_core((process - own) / wall, busy / wall))

    def _clocks(self) -> tuple[float, float, float, float]:
        samples = (sample for family in self._stages.collect() for sample in family.samples)
        busy = sum(
            each.value
            for each in samples
            if each.name.endswith("_total") and each.labels["stage"] != "fetch"
        )
        return time.monotonic(), time.process_time(), time.thread_time(), busy
