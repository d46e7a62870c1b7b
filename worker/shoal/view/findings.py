"""What a report says of one model, gathered in a last pass over the file's labelled rows."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shoal.clustering.results import NOISE, OUTLIER_THRESHOLD, Cluster, Example, Outlier
from shoal.formats.messages import Event, Snapshot
from shoal.view.cards import Places
from shoal.view.chart import MOST_CLUSTERS
from shoal.view.layout import Layout
from shoal.view.scene import Scene
from shoal.view.timeline import Timeline

MOST_OUTLIERS = 50
_MOST_HELD_EVENTS = 2 * MOST_CLUSTERS
_FIRST_RECORDS = 32
_STRAY_SHARE, _STRAY_GAP = 0.1, 10  # of a cluster's records, and of the usual wait for the next


class _Span:
    """When one cluster's records came. `first` holds the positions and offsets of the earliest."""

    def __init__(self) -> None:
        self.first: list[tuple[float, int]] = []
        self.last = -math.inf
        self._count = 0

    def add(self, first: Iterable[tuple[float, int]], last: float, count: int) -> None:
        self.first = sorted({*self.first, *first})[:_FIRST_RECORDS]
        self.last = max(self.last, last)
        self._count += count

    def beginning(self) -> tuple[float, int]:
        """The first record, after any few strays that came long before the others."""
        gaps, window = np.diff([position for position, _ in self.first]), _FIRST_RECORDS // 2
        for strays in range(min(int(_STRAY_SHARE * self._count), window, len(gaps) - 1), 0, -1):
            if gaps[strays - 1] > _STRAY_GAP * gaps[strays : strays + window].mean() > 0:
                return self.first[strays]
        return self.first[0]


class Findings:
    """`snapshot` is the final one. Positions are times if it has a time, and otherwise offsets."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._timed = snapshot.timestamp is not None
        self._timeline = Timeline(timed=self._timed)
        self._spans: defaultdict[int, _Span] = defaultdict(_Span)
        self._outliers: list[Outlier] = []
        self._outlier_count: int | None = None
        self._events: list[Event] = []
        self._unlisted = 0
        self._successors: dict[int, int] = {}

    def add_rows(
        self,
        offsets: NDArray[np.int64],
        times: NDArray[np.float64] | None,
        clusters: NDArray[np.int64],
    ) -> None:
        positions = times if self._timed and times is not None else offsets.astype(np.float64)
        self._timeline.add(positions, clusters)
        rows = np.flatnonzero((clusters != NOISE) & ~np.isnan(positions))
        rows = rows[np.lexsort([positions[rows], clusters[rows]])]
        ids, starts, counts = np.unique(clusters[rows], return_index=True, return_counts=True)
        for id_, start, count in zip(ids.tolist(), starts.tolist(), counts.tolist(), strict=True):
            first = rows[start : start + min(count, _FIRST_RECORDS)]
            records = zip(positions[first].tolist(), offsets[first].tolist(), strict=True)
            self._spans[id_].add(records, float(positions[rows[start + count - 1]]), count)

    def add_scores(
        self, scores: NDArray[np.float64], outliers_at: Callable[[NDArray[np.int64]], list[Outlier]]
    ) -> None:
        """If this is never called, the outliers are those of the snapshot."""
        strange = np.flatnonzero(scores > OUTLIER_THRESHOLD)
        self._outlier_count = (self._outlier_count or 0) + len(strange)
        if len(self._outliers) == MOST_OUTLIERS:
            strange = strange[scores[strange] > self._outliers[-1].score]
        worst = strange[np.argsort(-scores[strange], kind="stable")[:MOST_OUTLIERS]]
        candidates = [*self._outliers, *outliers_at(worst)]
        self._outliers = heapq.nlargest(MOST_OUTLIERS, candidates, key=lambda each: each.score)

    def add_event(self, event: Event) -> None:
        """One of a stream. A cluster that merges counts as a part of the one that stays."""
        self._successors.pop(event.id, None)
        if event.type == "merged" and event.other is not None:
            went = [id_ for id_, into in self._successors.items() if into == event.id]
            self._successors |= dict.fromkeys([*went, event.id], event.other)
            self._events = [each for each in self._events if each.id != event.id]
            return
        self._events.append(event)
        if len(self._events) > _MOST_HELD_EVENTS:
            self._unlisted += 1
            del self._events[0]

    def offsets(self) -> set[int]:
        """Of the rows that the scene may name."""
        shown: list[Cluster | Event] = [*self._snapshot.clusters, *self._events]
        examples = [example for cluster in shown for example in cluster.examples]
        return {
            *(record.offset for record in (*examples, *self._outliers, *self._snapshot.outliers)),
            *(span.beginning()[1] for span in self._spans.values()),
            *(event.offset for event in self._events if event.offset is not None),
        }

    def scene(
        self, places: Places, records: Mapping[int, Example], novel: Collection[int]
    ) -> Scene:
        """The `records`, by offset, stand in for examples that have no readings."""
        clusters = [
            replace(self._with_times(c), examples=[records.get(e.offset, e) for e in c.examples])
            for c in self._snapshot.clusters
        ]
        outliers = self._outliers
        if self._outlier_count is None:
            whole = [(each, records.get(each.offset, each)) for each in self._snapshot.outliers]
            outliers = [replace(o, fields=row.fields, values=row.values) for o, row in whole]
        alive = {cluster.id for cluster in clusters}
        gone = {e.id: e for e in self._events if e.type == "expired" and e.id not in alive}
        told = {event.id for event in self._events if event.type in ("born", "split")}
        births = [
            Event.about(c, "born", None, topic="", timestamp=None)
            for c in clusters
            if c.id not in told and c.id in self._spans
        ]
        shown = alive | gone.keys()
        events = [self._at_first_record(e, shown) for e in births + self._events if e.id in shown]
        events = [replace(e, novel=e.type in ("born", "split") and e.id in novel) for e in events]
        events.sort(key=lambda e: (e.timestamp or 0, e.offset or 0), reverse=True)
        scene = Scene.of(
            replace(self._snapshot, clusters=clusters, outliers=outliers),
            self._timeline.chart(self._successors),
            events[:MOST_CLUSTERS],
            event_count=len(events) + self._unlisted,
            gone=[*reversed(gone.values())][:MOST_CLUSTERS],
            novel=novel,
            places=places,
            layout=Layout(),
        )
        return replace(scene, outlier_count=self._outlier_count)

    def _with_times(self, cluster: Cluster) -> Cluster:
        if span := self._spans.get(cluster.id):
            return replace(cluster, first_seen=span.first[0][0], last_seen=span.last)
        return cluster

    def _at_first_record(self, event: Event, shown: Collection[int]) -> Event:
        is_birth = event.type == "born" or (event.type == "split" and event.other not in shown)
        if not is_birth:
            return event
        event = replace(event, type="born", other=None)
        if event.id not in self._spans:
            return event
        position, offset = self._spans[event.id].beginning()
        return replace(event, offset=offset, timestamp=position if self._timed else None)
