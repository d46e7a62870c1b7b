"""Which groups' snapshots are published at a commit.

A fleet can change faster than it can be described. So the groups that have changed are published
in rounds, each of which is throttled as one snapshot of its size would be, and takes as many
commits as it needs. A group with an event goes first.
"""

import time
from collections import OrderedDict, deque
from collections.abc import Iterable
from datetime import timedelta

from shoal.formats.messages import Event
from shoal.kafka.publisher import Publisher
from shoal.kafka.throttle import SnapshotThrottle
from shoal.pipeline import Pipeline


class GroupSnapshots:
    def __init__(self, pipeline: Pipeline, interval: timedelta) -> None:
        self._pipeline = pipeline
        self._throttle = SnapshotThrottle(interval)
        self._urgent = OrderedDict[str, None]()
        self._round = deque[str]()
        self._round_size = 0

    def hurry(self, events: Iterable[Event], expired: Iterable[str]) -> None:
        self._urgent.update((event.group, None) for event in events if event.group)
        unpublished = self._pipeline.grouped.table.unpublished if self._pipeline.grouped else {}
        for group in expired:
            if group not in unpublished:
                self._urgent.pop(group, None)

    def send(self, publisher: Publisher, seconds: float, *, last: bool) -> list[tuple[int, bool]]:
        """Spend about that long. Returns each snapshot's size, and whether it was truncated."""
        assert self._pipeline.grouped
        table, vectors = self._pipeline.grouped.table, self._pipeline.model.vectors
        self._throttle.pending = bool(table.unpublished)
        if last or (not self._round and self._throttle.is_due(vectors, last=False)):
            self._round, self._round_size = deque(table.unpublished), 0
        is_in_round, deadline = bool(self._round), time.monotonic() + seconds
        sent: list[tuple[int, bool]] = []
        while (self._urgent or self._round) and (not sent or time.monotonic() < deadline):
            group = self._urgent.popitem(last=False)[0] if self._urgent else self._round.popleft()
            if group in table.unpublished:
                sent.append(publisher.snapshot(self._pipeline.snapshot(group)))
                table.mark_published(group)
        self._round_size += sum(size for size, _ in sent)
        if is_in_round and not self._round:
            self._throttle.sent(vectors, self._round_size)
        return sent
