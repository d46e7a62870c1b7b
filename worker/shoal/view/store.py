"""What the live views show: each source's last snapshot and past, and whether it is live.

A source is a partition, named by its number, or the merged view. With `input.group_by`, a
partition has a model for each group.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from shoal.formats.messages import Event, Merged, Snapshot
from shoal.monitoring.activity import Activity
from shoal.view.groups import GroupList, Groups
from shoal.view.past import Past
from shoal.view.scene import Scene
from shoal.view.status import Pulse, Status

MERGED = "merged"

Update = Snapshot | Merged | Event


def source_of(update: Update) -> str:
    if isinstance(update, Merged) or update.partition is None:
        return MERGED
    return str(update.partition)


def group_of(update: Update) -> str | None:
    return None if isinstance(update, Merged) else update.group


def source_label(source: str) -> str:
    return "merged" if source == MERGED else f"partition {source}"


class Shown(NamedTuple):
    """One model as it is now. Events are newest first."""

    snapshot: Snapshot | Merged
    events: list[Event]
    novel: set[int]
    status: Status


class SnapshotStore:
    """One thread adds while others read. The workers commit every `interval` seconds.

    `outage` says why Kafka cannot be read. `origin` changes when the topics are made anew.
    """

    def __init__(self, interval: float = 0.0) -> None:
        self.caught_up = True
        self.awaits_merge = False  # A page then opens on the merged view, even before it exists.
        self.topic: str | None = None
        self._pulse = Pulse(interval)
        self._lock = threading.Lock()
        self.start_again(None)

    @property
    def outage(self) -> str | None:
        return self._pulse.outage

    @outage.setter
    def outage(self, cause: str | None) -> None:
        self._pulse.outage = cause

    def start_again(self, origin: str | None) -> None:
        with self._lock:
            self.origin = origin
            self._sources: defaultdict[str, Past] = defaultdict(Past)
            self._groups = Groups()
            self._latest: dict[int, tuple[int, float]] = {}  # the offset, and when it was published

    def add(self, update: Update, published: float | None = None) -> None:
        """`published` is when Kafka got it. By default that is now."""
        published = time.time() if published is None else published
        with self._lock:
            self.topic = update.topic
            if isinstance(update, Snapshot):
                self._latest[update.partition] = update.next_offset, published
            if not isinstance(update, Merged) and update.group is not None:
                self._groups.add((update.partition or 0, update.group), update, published)
            elif isinstance(update, Event):
                self._sources[source_of(update)].add_event(update, published)
            else:
                self._sources[source_of(update)].add_snapshot(update, published)

    def remove(self, partition: int, group: str | None) -> None:
        with self._lock:
            if group is None:
                self._sources.pop(str(partition), None)
            else:
                self._groups.remove((partition, group))

    def note_activity(self, activity: Activity) -> None:
        with self._lock:
            self._pulse.note(activity, time.time())

    def snapshots(self) -> dict[str, Snapshot | Merged]:
        """The last of each source without groups: the merged view, then the partitions in order."""
        with self._lock:
            names = sorted(self._sources, key=lambda name: -1 if name == MERGED else int(name))
            return {name: last for name in names if (last := self._sources[name].snapshot)}

    def group_snapshots(self) -> Iterator[Snapshot]:
        """Only the thread that adds may call this."""
        return map(self._groups.snapshot, self._groups)

    def find_groups(self, text: str = "", partition: int | None = None) -> GroupList:
        with self._lock:
            return self._groups.find(text, partition)

    def sources_with(self, group: str) -> list[str]:
        """There are several if the topic is not partitioned by the group."""
        with self._lock:
            return [str(p) for p in sorted(self._latest) if (p, group) in self._groups]

    def shown(self, source: str, group: str | None = None) -> Shown | None:
        with self._lock:
            past = self._past(source, group)
            if past is None or past.snapshot is None:
                return None
            status = self._status(past.snapshot, past.published)
            return Shown(past.snapshot, past.events, past.novel, status)

    def status(self, partition: int) -> Status:
        """Of a partition with all its groups."""
        with self._lock:
            offset, published = self._latest.get(partition, (0, 0.0))
            return self._pulse.status({partition: offset}, published, time.time())

    def scene(self, source: str, group: str | None = None) -> Scene | None:
        with self._lock:
            past = self._past(source, group)
            return past.scene() if past else None

    def _past(self, source: str, group: str | None) -> Past | None:
        if group is None:
            return self._sources.get(source)
        partition = next((p for p in self._latest if str(p) == source), None)
        return None if partition is None else self._groups.open((partition, group))

    def _status(self, snapshot: Snapshot | Merged, published: float) -> Status:
        if isinstance(snapshot, Merged):
            return self._pulse.status(snapshot.next_offsets, published, time.time(), merged=True)
        offset, latest = self._latest[snapshot.partition]
        others = None if snapshot.group is None else latest
        return self._pulse.status(
            {snapshot.partition: offset}, published, time.time(), others_published=others
        )
