"""When the next snapshot is due, for a partition and for the merged view alike."""

import math
import time
from datetime import timedelta

# A snapshot holds every centre, so its size does not depend on how little has changed.
_BYTES_PER_SECOND = 10_000
_LONGEST_WAIT = 60.0
# Fewer vectors than this, a tenth of the default horizon, hardly move the clusters. On such a slow
# stream, snapshots would far outweigh the input, so they wait longer.
_FEW_VECTORS = 1000
_SLOW_FACTOR = 6
_SLOW_INTERVALS = 12
_SLOW_SECONDS = 24.0
_SLOW_BYTES, _MOST_SLOW_WAITS = 7000, 3  # That wait is for each so many bytes, up to so many times.


class SnapshotThrottle:
    """Set `pending` when the model changes, and call `sent` for each snapshot."""

    def __init__(self, interval: timedelta) -> None:
        self.pending = False
        self._least_slow_wait = min(_SLOW_INTERVALS * interval.total_seconds(), _SLOW_SECONDS)
        self._vectors = 0
        self._due_at = self._due_at_if_slow = -math.inf

    def hurry(self) -> None:
        """Make a snapshot due now, as after an event."""
        self.pending = True
        self._due_at = self._due_at_if_slow = -math.inf

    def is_due(self, vectors: int, *, last: bool) -> bool:
        """`vectors` is the model's count. Nothing waits at the `last` commit of an assignment."""
        due_at = self._due_at_if_slow if self._is_slow(vectors) else self._due_at
        return self.pending and (last or time.monotonic() >= due_at)

    def sent(self, vectors: int, size: int) -> None:
        wait = min(size // _BYTES_PER_SECOND, _LONGEST_WAIT)
        # A small snapshot does not wait for the first records, nor for the last ones of a burst.
        least = self._least_slow_wait if vectors and self._is_slow(vectors) else 0
        least *= min(max(size / _SLOW_BYTES, 1), _MOST_SLOW_WAITS)
        now = time.monotonic()
        self._due_at, self._due_at_if_slow = now + wait, now + max(_SLOW_FACTOR * wait, least)
        self.pending, self._vectors = False, vectors

    def _is_slow(self, vectors: int) -> bool:
        return abs(vectors - self._vectors) < _FEW_VECTORS
