"""What a live view remembers of one model, beside its last snapshot."""

import math
from collections import deque

from msgspec.structs import replace

from shoal.clustering.results import Cluster
from shoal.formats.messages import Event, Merged, Snapshot
from shoal.view.history import History
from shoal.view.layout import Layout
from shoal.view.scene import Scene

MOST_EVENTS = 200


class Past:
    """Events and snapshots come from two topics, so either may be ahead of the other.

    `published` is when Kafka got a message. It tells which events came before a reset.
    """

    def __init__(self) -> None:
        self.snapshot: Snapshot | Merged | None = None
        self.published = -math.inf
        self._history = History()
        self._layout = Layout()
        self._events: deque[tuple[float, Event]] = deque(maxlen=MOST_EVENTS)
        self._event_count = 0
        self._gone: dict[int, Cluster] = {}
        self._reset_at: float | None = None
        self._scene: Scene | None = None  # It is built on demand, as most models are never viewed.

    @property
    def events(self) -> list[Event]:
        """Newest first."""
        return [event for _, event in self._events]

    @property
    def novel(self) -> set[int]:
        return {event.id for _, event in self._events if event.novel}

    def add_event(self, event: Event, published: float) -> None:
        if self._reset_at is not None and published <= self._reset_at:
            return
        if event.type == "born" and any(event.id == old.id for _, old in self._events):
            self._forget_until(self._events[0][0])  # The ids have started again.
        self._events.appendleft((published, event))
        self._event_count += 1
        self._scene = None

    def add_snapshot(self, snapshot: Snapshot | Merged, published: float) -> None:
        if last := self.snapshot:
            ids = {cluster.id for cluster in snapshot.clusters}
            left = [cluster for cluster in last.clusters if cluster.id not in ids]
            # The merged view also counts fewer vectors when just one partition is reset.
            if snapshot.vectors < last.vectors and len(left) == len(last.clusters):
                self._forget_until(self.published if snapshot.vectors else published)
                self._history = History()
            else:
                gone = [*self._gone.items(), *((c.id, replace(c, points=[])) for c in left)]
                self._gone = {id_: last for id_, last in gone[-MOST_EVENTS:] if id_ not in ids}
        self.snapshot, self.published, self._scene = snapshot, published, None
        self._history.add(snapshot)

    def scene(self) -> Scene | None:
        if self.snapshot and not self._scene:
            events, alive = self.events, {cluster.id for cluster in self.snapshot.clusters}
            last_events = {event.id: event for event in reversed(events)}
            gone: dict[int, Cluster | Event] = {
                id_: event
                for id_, event in last_events.items()
                if id_ not in alive and event.type in ("expired", "merged")
            }
            gone |= self._gone
            scene = Scene.of(
                self.snapshot,
                self._history.chart(),
                events,
                event_count=self._event_count,
                gone=[*reversed(gone.values())],
                novel=self.novel,
                places={},
                layout=self._layout,
            )
            self._scene = replace(scene, reset_at=self._reset_at)
        return self._scene

    def _forget_until(self, published: float) -> None:
        later = [(at, event) for at, event in self._events if at > published]
        self._events, self._event_count = deque(later, MOST_EVENTS), len(later)
        self._gone, self._reset_at = {}, published
