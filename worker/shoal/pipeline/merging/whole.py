"""The merged view: partitions' states in; `Merged`, events and a state of its own out."""

from collections import defaultdict
from typing import Self

import msgspec
from msgspec.structs import asdict, replace

from shoal.clustering.merging.merger import MOST_PARTS, Members, Merger
from shoal.clustering.results import Change, Cluster, Example
from shoal.config import Settings
from shoal.errors import StateError
from shoal.formats.messages import Event, Member, Merged, MergedCluster
from shoal.formats.shape import Shape
from shoal.pipeline.merging.parts import (
    Part,
    Pulse,
    Standing,
    commonest_shape,
    in_shape,
    next_pulses,
    read_part,
)

_LEAST_PATIENCE = 120.0  # seconds
_PATIENT_INTERVALS = 10


class _Saved(msgspec.Struct):
    """The model comes first, so that it keeps its place in the checkpoint."""

    model: bytes
    shape: Shape | None
    members: Members
    pulses: dict[int, Pulse]
    examples: dict[int, list[Example]]


class Whole:
    """Call `take` for each partition that has changed, then `merge`.

    `standings` says what became of each partition in the last round.
    """

    def __init__(self, settings: Settings, *, first_id: int = 0) -> None:
        self.topic = settings.input.topic or ""
        self.model = Merger()
        self.model.start_ids_at(first_id)
        self.shape: Shape | None = None
        self.standings: dict[int, Standing] = {}
        interval = settings.output.interval.total_seconds()
        self._patience = max(_LEAST_PATIENCE, _PATIENT_INTERVALS * interval)
        self._parts: dict[int, Part] = {}
        self._offsets: dict[int, int] = {}
        self._pulses: dict[int, Pulse] = {}
        self._examples: dict[int, list[Example]] = {}  # by cluster, for its farewell

    @classmethod
    def restore(cls, settings: Settings, state: bytes) -> Self:
        """Raises `StateError`. Every partition must then be taken again."""
        try:
            saved = msgspec.msgpack.decode(state, type=_Saved)
        except (ValueError, RecursionError) as error:
            raise StateError(f"the state is corrupt: {error}") from None
        whole = cls(settings)
        whole.model = Merger.from_bytes(saved.model)
        whole.model.members, whole.shape = saved.members, saved.shape
        whole._pulses, whole._examples = saved.pulses, saved.examples
        return whole

    def state(self) -> bytes:
        model = self.model
        saved = _Saved(model.to_bytes(), self.shape, model.members, self._pulses, self._examples)
        return msgspec.msgpack.encode(saved)

    def take(self, partition: int, state: bytes, next_offset: int) -> None:
        """Raises `StateError`, and keeps what it had of that partition."""
        if part := read_part(state):
            self._parts[partition] = part
        else:
            self._parts.pop(partition, None)
        self._offsets[partition] = next_offset

    def merge(self, now: float) -> list[Event]:
        """One round. `now` is in seconds, and only tells how long a partition has been silent."""
        self._pulses = next_pulses(self._pulses, self._parts, now, self._patience)
        heard = {p: part for p, part in self._parts.items() if self._pulses[p].remaining}
        changes = self._adopt(commonest_shape(heard.values(), self.shape))
        self.standings = dict.fromkeys(self._offsets, "empty")
        summaries = {}
        for p, part in self._parts.items():
            remaining = self._pulses[p].remaining
            self.standings[p] = "merged" if remaining == 1 else "silent"
            if remaining and self.shape:
                if summary := in_shape(part, self.shape):
                    summaries[p] = summary.times(remaining)
                else:
                    self.standings[p] = "other_shape"
        changes += self.model.merge(summaries)
        events = [self._event(change) for change in changes]
        clusters = self.model.snapshot().clusters
        self._examples = {cluster.id: self._records(cluster) for cluster in clusters}
        return events

    def snapshot(self) -> Merged:
        """As of the last round."""
        picture, shape = self.model.snapshot(), self.shape
        members = defaultdict(list)
        for partition, ids in sorted(self.model.members.items()):
            for id, merged in ids.items():
                members[merged].append(Member(partition, id))
        clusters = [replace(each, examples=self._examples[each.id]) for each in picture.clusters]
        return Merged(
            topic=self.topic,
            next_offsets={
                p: self._offsets[p]
                for p, standing in sorted(self.standings.items())
                if standing != "other_shape"
            },
            timestamp=self._time(),
            vectors=picture.vectors,
            dimensions=shape.dimensions if shape else None,
            features=list(shape.fields) if shape and shape.fields else None,
            scales=picture.scales,
            noise_share=picture.noise_share,
            clusters=[MergedCluster(**asdict(each), members=members[each.id]) for each in clusters],
        )

    def _adopt(self, shape: Shape | None) -> list[Change]:
        """Clusters do not carry over to other features, and their ids are not used again."""
        if shape == self.shape:
            return []
        farewells, next_id = self.model.merge({}), self.model.next_id
        self.shape, self.model = shape, Merger()
        self.model.start_ids_at(next_id)
        return farewells

    def _time(self) -> float | None:
        times = (part.time for part in self._parts.values() if part.time is not None)
        return max(times, default=None)

    def _records(self, cluster: Cluster) -> list[Example]:
        places = (divmod(example.offset, MOST_PARTS) for example in cluster.examples)
        return [
            replace(self._parts[p].examples[row], partition=p)
            for row, p in places
            if row in self._parts[p].examples
        ]

    def _event(self, change: Change) -> Event:
        cluster, goes = change.cluster, change.kind in ("merged", "expired")
        examples = self._examples.get(cluster.id, []) if goes else self._records(cluster)
        cluster = replace(cluster, examples=examples)
        return Event.about(
            cluster, change.kind, change.other, topic=self.topic, timestamp=self._time()
        )
