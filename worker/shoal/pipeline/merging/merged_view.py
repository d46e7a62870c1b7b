"""The merged view: partitions' states in; `Merged`, events and a state of its own out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import Self

from msgspec.structs import asdict, replace

from shoal.clustering.merge.merger import Merger
from shoal.clustering.merge.pooling import MOST_PARTS
from shoal.clustering.results import Change, Cluster, Example, Outlier, Picture
from shoal.config import Settings
from shoal.formats.messages import Event, Member, Merged, MergedCluster
from shoal.formats.shape import Shape
from shoal.pipeline.labels.texts import TEXTS, ClusterTexts
from shoal.pipeline.merging.partitions import (
    Activity,
    PartitionModel,
    PartitionReader,
    PartitionStatus,
    commonest_shape,
    in_shape,
    next_activity,
)
from shoal.pipeline.storage.codec import decode_merge_state, encode_state, reporting_corruption
from shoal.pipeline.storage.schema import MergeState, decode_examples, encode_examples

_MIN_GRACE_SECONDS = 120.0
_GRACE_INTERVALS = 10
_MOST_OUTLIERS = 16  # Twice a partition's, so that one partition cannot fill the list.


class MergedView:
    """Call `take` for each partition that has changed, then `merge`.

    `statuses` says what became of each partition in the last round.
    """

    def __init__(self, settings: Settings, *, first_id: int = 0) -> None:
        self.topic = settings.input.topic or ""
        self.model = Merger()
        self.model.start_ids_at(first_id)
        self.shape: Shape | None = None
        self.statuses: dict[int, PartitionStatus] = {}
        interval = settings.output.interval.total_seconds()
        self._grace = max(_MIN_GRACE_SECONDS, _GRACE_INTERVALS * interval)
        self._readers: dict[int, PartitionReader] = defaultdict(PartitionReader)
        self._parts: dict[int, PartitionModel] = {}
        self._offsets: dict[int, int] = {}
        self._activity: dict[int, Activity] = {}
        self._examples: dict[int, list[Example]] = {}  # by cluster id, kept for its last event
        self._text_path = settings.input.text
        self._texts = ClusterTexts(self._text_path or "")
        self._picture: Picture | None = None

    @classmethod
    def restore(cls, settings: Settings, state: bytes) -> Self:
        """Raises `StateError`. Every partition must then be taken again."""
        merged = cls(settings)
        with reporting_corruption():
            saved = decode_merge_state(state)
            for id, example in decode_examples(saved.examples):
                merged._examples.setdefault(id, []).append(example)
        merged.model = Merger.from_bytes(saved.model)
        merged.model.members, merged.shape = saved.members, saved.shape
        merged._activity = {p: Activity(*values) for p, values in saved.activity.items()}
        return merged

    @property
    def vectors_by_partition(self) -> dict[int, int]:
        """As of the last round."""
        return {p: each.vectors for p, each in self._activity.items()}

    def state(self) -> bytes:
        activity = {
            p: (each.vectors, each.age, each.idle_since, each.missed_horizons)
            for p, each in self._activity.items()
        }
        examples = encode_examples((id, e) for id, some in self._examples.items() for e in some)
        model = self.model
        return encode_state(
            MergeState(model.to_bytes(), self.shape, model.members, activity, examples)
        )

    def take(
        self, partition: int, state: bytes, next_offset: int, journal: Sequence[bytes] = ()
    ) -> None:
        """Raises `StateError`, and keeps what it had of that partition."""
        if part := self._readers[partition].read(state, journal):
            self._parts[partition] = part
        else:
            self._parts.pop(partition, None)
        self._offsets[partition] = next_offset

    def merge(self, now: float) -> list[Event]:
        """One round. `now` is in seconds, and only tells how long a partition has been silent."""
        self._activity = next_activity(self._activity, self._parts, now, self._grace)
        active = {p: part for p, part in self._parts.items() if self._activity[p].remaining}
        changes = self._switch_shape(commonest_shape(active.values(), self.shape))
        self.statuses = dict.fromkeys(self._offsets, "empty")
        summaries = {}
        for p, part in self._parts.items():
            remaining = self._activity[p].remaining
            self.statuses[p] = "merged" if remaining == 1 else "silent"
            if remaining and self.shape:
                if summary := in_shape(part, self.shape):
                    summaries[p] = summary.times(remaining)
                else:
                    self.statuses[p] = "other_shape"
        changes += self.model.merge(summaries)
        picture, last_texts = self.model.snapshot(), self._texts
        self._texts = self._members_texts()
        events = [self._event(change, last_texts) for change in changes]
        self._examples = {each.id: self._example_records(each) for each in picture.clusters}
        self._picture = picture
        return events

    def snapshot(self) -> Merged:
        """The merged view as of the last round."""
        summary, shape, members = (
            self._picture or self.model.snapshot(),
            self.shape,
            self._members(),
        )
        clusters = [
            self._described(each, self._examples[each.id], self._texts) for each in summary.clusters
        ]
        return Merged(
            topic=self.topic,
            next_offsets={
                p: self._offsets[p]
                for p, status in sorted(self.statuses.items())
                if status != "other_shape"
            },
            timestamp=self._time(),
            vectors=summary.vectors,
            dimensions=shape.dimensions if shape else None,
            features=list(shape.fields) if shape and shape.fields else None,
            scales=summary.scales,
            noise_share=summary.noise_share,
            clusters=[MergedCluster(**asdict(each), members=members[each.id]) for each in clusters],
            outliers=self._outliers(),
            axes=summary.axes,
        )

    def _members(self) -> dict[int, list[Member]]:
        members = defaultdict(list)
        for partition, ids in sorted(self.model.members.items()):
            for id, merged in ids.items():
                members[merged].append(Member(partition, id))
        return members

    def _members_texts(self) -> ClusterTexts:
        """Each member gives its latest texts in turn, so that a sample holds some of each."""
        held = {}
        for id, members in self._members().items():
            samples = (self._parts[m.partition].texts.get(m.id, [])[::-1] for m in members)
            held[id] = list(islice(filter(None, chain(*zip_longest(*samples))), TEXTS))
        return ClusterTexts(self._text_path or "", held)

    def _described(self, cluster: Cluster, examples: list[Example], texts: ClusterTexts) -> Cluster:
        cluster = replace(cluster, examples=examples)
        return texts.labelled(cluster) if self._text_path or texts.held else cluster

    def _outliers(self) -> list[Outlier]:
        """Each was judged by its own partition, as the merged model has no reference."""
        outliers = [
            replace(each, partition=p)
            for p, part in sorted(self._parts.items())
            if p in self._activity and self._activity[p].remaining
            for each in part.outliers
        ]
        return sorted(outliers, key=lambda each: -each.score)[:_MOST_OUTLIERS]

    def _switch_shape(self, shape: Shape | None) -> list[Change]:
        """Clusters do not carry over to other features, and their ids are not used again."""
        if shape == self.shape:
            return []
        expiry_events, next_id = self.model.merge({}), self.model.next_id
        self.shape, self.model = shape, Merger()
        self.model.start_ids_at(next_id)
        return expiry_events

    def _time(self) -> float | None:
        times = (part.time for part in self._parts.values() if part.time is not None)
        return max(times, default=None)

    def _example_records(self, cluster: Cluster) -> list[Example]:
        places = (divmod(example.offset, MOST_PARTS) for example in cluster.examples)
        return [
            replace(self._parts[p].examples[row], partition=p)
            for row, p in places
            if row in self._parts[p].examples
        ]

    def _event(self, change: Change, last_texts: ClusterTexts) -> Event:
        cluster = change.cluster
        if change.kind in ("merged", "expired"):
            cluster = self._described(cluster, self._examples.get(cluster.id, []), last_texts)
        else:
            cluster = self._described(cluster, self._example_records(cluster), self._texts)
        return Event.about(
            cluster,
            change.kind,
            change.other,
            topic=self.topic,
            timestamp=self._time(),
            novel=change.novel,
        )
