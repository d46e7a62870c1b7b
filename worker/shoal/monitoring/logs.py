"""Log setup, and helpers that keep the log short."""

import logging
import time
from collections.abc import Hashable, Sequence
from itertools import groupby


def log_to_stderr(level: str = "INFO") -> None:
    """The level is for shoal's own lines. Libraries' INFO lines can show passwords in URLs."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("shoal").setLevel(level)


class Throttle:
    """Lets each kind of line through once in a period."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next: dict[Hashable, float] = {}

    def allows(self, kind: Hashable) -> bool:
        now = time.monotonic()
        if now < self._next.get(kind, now):
            return False
        self._next[kind] = now + self._seconds
        return True


def ranges(numbers: Sequence[int]) -> str:
    """Format sorted numbers as ranges, such as `0-3, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda x: x[1] - x[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
