"""Which groups a partition holds, from the one idle longest to the latest.

Invariants:
- What goes, and at which row, depends on the sequence of rows alone.
- The clock is the latest record time that is believed, and it never goes back. A step ahead of
  more than a quarter of `groups.idle` is believed only once `AGREEING` records in a row show it,
  so that one machine's wild timestamp does not end all other groups.
"""

import math
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shoal.config.settings import GroupSettings

AGREEING = 32
_TOLERANCE = 0.25
NEVER = -math.inf


class Removal(NamedTuple):
    """The group goes just before the row at `position` is learned."""

    position: int
    group: str
    is_evicted: bool


class TableUpdate(Struct, frozen=True, array_like=True):
    """A whole table, or what has changed in one. `groups` move to its end, in that order.

    Each of them awaits a snapshot, unless it is among the `published`.
    """

    removed: list[str]
    groups: list[str]
    times: list[float]
    published: list[str]
    clock: float
    doubted: list[tuple[int, str, float]]
    most_held: int


class Admitted(NamedTuple):
    """`cuts` are where a group goes that comes again in the same batch."""

    removals: list[Removal]
    cuts: set[int]


class GroupTable:
    """`most_held` is the largest number of groups that it has had.

    The keys of `unpublished` have changed since their last snapshots, the earliest first.
    """

    def __init__(self) -> None:
        self.last_seen = OrderedDict[str, float]()  # by the clock
        self.unpublished: dict[str, float] = {}
        self.most_held = 0
        self._clock = NEVER
        self._doubted: list[tuple[int, str, float]] = []  # offset, group and time
        self._touched: set[str] = set()
        self._removed: dict[str, None] = {}
        self._published: list[str] = []

    def admit(
        self,
        groups: list[str],
        times: NDArray[np.float64],
        offsets: NDArray[np.int64],
        limits: GroupSettings,
    ) -> Admitted:
        """Take a batch's rows. A time is NaN if the record has none."""
        idle, held = limits.idle.total_seconds(), self.last_seen
        clock = np.fmax.accumulate(np.append(self._clock, times))
        oldest = next(iter(held.values()), self._clock)
        is_steady = self._clock > NEVER and np.diff(clock).max() <= _TOLERANCE * idle
        has_room = len(held) + len(groups) <= limits.max or (
            len(held) + len(self.unknown(groups)) <= limits.max
        )
        if self._doubted or not (is_steady and has_room and clock[-1] - oldest <= idle):
            return self._admit_each(groups, times.tolist(), offsets.tolist(), idle, limits.max)
        self._clock = float(clock[-1])
        self._touch(groups, clock[1:].tolist())
        return Admitted([], set())

    def unknown(self, groups: list[str]) -> set[str]:
        return set(filterfalse(self.last_seen.__contains__, groups))

    def remove(self, group: str) -> None:
        del self.last_seen[group]
        self.unpublished.pop(group, None)
        self._touched.discard(group)
        self._removed[group] = None

    def mark_published(self, group: str) -> None:
        del self.unpublished[group]
        self._published.append(group)

    def whole(self) -> TableUpdate:
        return self._update([], list(self.last_seen), self.last_seen)

    def changes(self) -> TableUpdate:
        """Since `mark_stored`. The groups that had a record are the last in the table."""
        count = len(self._touched)
        groups = list(islice(reversed(self.last_seen), count))[::-1]
        return self._update(list(self._removed), groups, self._published)

    def mark_stored(self) -> None:
        self._touched.clear()
        self._removed.clear()
        self._published.clear()

    def apply(self, update: TableUpdate) -> None:
        for group in update.removed:
            self.last_seen.pop(group, None)
            self.unpublished.pop(group, None)
        self._touch(update.groups, update.times)
        for group in update.published:
            self.unpublished.pop(group, None)
        self._clock, self._doubted, self.most_held = update.clock, update.doubted, update.most_held
        self.mark_stored()

    def _update(
        self, removed: list[str], groups: list[str], maybe_published: Iterable[str]
    ) -> TableUpdate:
        times = list(map(self.last_seen.__getitem__, groups))
        published = list(filterfalse(self.unpublished.__contains__, maybe_published))
        return TableUpdate(
            removed, groups, times, published, self._clock, self._doubted, self.most_held
        )

    def _touch(self, groups: Sequence[str], times: Sequence[float]) -> None:
        latest = dict(zip(groups, times, strict=True))
        self.last_seen.update(latest)
        self.unpublished.update(latest)
        deque(map(self.last_seen.move_to_end, groups), maxlen=0)
        self._touched.update(latest)
        self.most_held = max(self.most_held, len(self.last_seen))

    def _admit_each(
        self, groups: list[str], times: list[float], offsets: list[int], idle: float, most: int
    ) -> Admitted:
        held, admitted, gone = self.last_seen, Admitted([], set()), dict[str, int]()
        oldest = NEVER  # No group is older than this.
        for position, (group, time) in enumerate(zip(groups, times, strict=True)):
            if time > self._clock + _TOLERANCE * idle:
                self._doubt(offsets[position], group, time, _TOLERANCE * idle)
            elif time == time:
                self._clock = max(self._clock, time)
                self._doubted = []
            while held and (self._clock - oldest > idle or len(held) + (group not in held) > most):
                first, oldest = next(iter(held.items()))
                is_idle = self._clock - oldest > idle
                if is_idle or len(held) + (group not in held) > most:
                    self.remove(first)
                    admitted.removals.append(Removal(position, first, not is_idle))
                    gone[first] = position
            if group in gone:
                admitted.cuts.add(gone.pop(group))
            held[group] = self.unpublished[group] = self._clock
            held.move_to_end(group)
            self._touched.add(group)
            self.most_held = max(self.most_held, len(held))
        return admitted

    def _doubt(self, offset: int, group: str, time: float, tolerance: float) -> None:
        if self._doubted and self._doubted[-1][0] == offset:  # It is one packed record.
            return
        self._doubted = [*self._doubted, (offset, group, time)]
        if len(self._doubted) < AGREEING:
            return
        # These groups were seen at the new time, as were all that came before there was a clock.
        seen = self.last_seen if self._clock == NEVER else [each[1] for each in self._doubted]
        groups = list(filter(self.last_seen.__contains__, seen))
        self._clock, *later = sorted(each[2] for each in self._doubted)
        for time in later:
            self._clock = time if time <= self._clock + tolerance else self._clock
        self._doubted = []
        self._touch(groups, [self._clock] * len(groups))
