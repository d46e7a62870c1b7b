"""What the views show: the latest snapshot, the history and the recent events of each source.

A source is a partition, named by its number, or the merged view.
"""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field

from shoal.formats.messages import Event, Merged, Snapshot
from shoal.view.history import History
from shoal.view.layout import Layout
from shoal.view.scene import EventSummary, Scene

MERGED = "merged"
MOST_EVENTS = 200

Update = Snapshot | Merged | Event


def source_of(update: Update) -> str:
    if isinstance(update, Merged) or update.partition is None:
        return MERGED
    return str(update.partition)


def source_label(source: str) -> str:
    return "merged" if source == MERGED else f"partition {source}"


@dataclass
class _Source:
    snapshot: Snapshot | Merged | None = None
    history: History = field(default_factory=History)
    layout: Layout = field(default_factory=Layout)
    events: deque[EventSummary] = field(default_factory=lambda: deque(maxlen=MOST_EVENTS))
    scene: Scene | None = None  # It is built on demand, since most sources are never viewed.


class SnapshotStore:
    """One thread adds while others read. `notice` says what is wrong with the feed, if anything."""

    def __init__(self) -> None:
        self.notice: str | None = None
        self._sources: defaultdict[str, _Source] = defaultdict(_Source)
        self._lock = threading.Lock()

    def add(self, update: Update) -> None:
        with self._lock:
            source = self._sources[source_of(update)]
            source.scene = None
            if isinstance(update, Event):
                source.events.appendleft(EventSummary.of(update))
            else:
                source.snapshot = update
                source.history.add(update)

    def snapshots(self) -> dict[str, Snapshot | Merged]:
        """The last snapshot of each source: the merged view, then the partitions in order."""
        with self._lock:
            names = sorted(self._sources, key=lambda name: -1 if name == MERGED else int(name))
            return {name: last for name in names if (last := self._sources[name].snapshot)}

    def events(self, name: str) -> list[EventSummary]:
        """Newest first."""
        with self._lock:
            return list(self._sources[name].events) if name in self._sources else []

    def scene(self, name: str) -> Scene | None:
        with self._lock:
            source = self._sources.get(name)
            if source is None or source.snapshot is None:
                return None
            if source.scene is None:
                shares, events = source.history.shares(), list(source.events)
                source.scene = Scene.of(source.snapshot, source.layout, shares, events)
            return source.scene
