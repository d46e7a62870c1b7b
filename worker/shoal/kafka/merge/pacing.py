"""How far apart a worker's rounds of the merge are. Its partitions come first."""

import time

_LEAST_SHARE = 0.1  # of a core, even if the partitions could use all of it
_SHARE_OF_SPARE = 0.75  # of what they leave of one core


def spacing_for(own_seconds: float, load: float) -> float:
    """Between the starts of rounds that take `own_seconds`, where the rest uses `load` of a core.

    >>> spacing_for(0.3, load=0.2), spacing_for(0.5, load=1.1)
    (0.5, 5.0)
    """
    return round(own_seconds / max(_LEAST_SHARE, _SHARE_OF_SPARE * (1 - load)), 3)


class Pacer:
    """Only the merge's own thread may use it."""

    def __init__(self) -> None:
        self._clocks = _clocks()

    def spacing(self) -> float:
        """Call it after each round."""
        before, self._clocks = self._clocks, _clocks()
        wall, process, own = (now - then for now, then in zip(self._clocks, before, strict=True))
        return spacing_for(own, (process - own) / max(wall, 1e-3))


def _clocks() -> tuple[float, float, float]:
    return time.monotonic(), time.process_time(), time.thread_time()
