"""What the page draws for one partition or the merged view. The scripts in `static/` read it."""

from msgspec import Struct

from shoal.clustering.results import Cluster, EventKind, Example
from shoal.formats.messages import Event, Member, Merged, MergedCluster, Snapshot
from shoal.view.history import MOST_CLUSTERS, Shares
from shoal.view.layout import Layout, Points
from shoal.view.text import colour, kept_fields, number, printable
from shoal.view.traits import Centers, Trait, phrases

_MOST_TRAITS = 8
_LONGEST_FIELD = 500
_LONGEST_HEADLINE = 40
_PHRASES = {
    "born": "was born",
    "merged": "merged into {other}",
    "split": "split from {other}",
    "expired": "expired",
    "returned": "returned",
}


class Record(Struct, frozen=True):
    partition: int | None  # given only in the merged view
    offset: int
    key: str | None
    fields: list[tuple[str, str]]

    @classmethod
    def of(cls, example: Example) -> "Record":
        key = None if example.key is None else printable(example.key)
        partition = example.partition if isinstance(example.partition, int) else None
        return cls(partition, example.offset, key, kept_fields(example, _LONGEST_FIELD))


class EventSummary(Struct, frozen=True):
    """An event as the views show it. The centre is left out, because it is large."""

    type: EventKind
    id: int
    phrase: str
    timestamp: float | None
    offset: int | None
    share: float
    examples: list[Record]

    @classmethod
    def of(cls, event: Event) -> "EventSummary":
        return cls(
            type=event.type,
            id=event.id,
            phrase=_PHRASES[event.type].format(other=event.other),
            timestamp=event.timestamp,
            offset=event.offset,
            share=event.share,
            examples=[Record.of(example) for example in event.examples],
        )


class Bubble(Struct, frozen=True):
    """One cluster as the page shows it, on the bubble map and in the list."""

    id: int
    place: list[float] | None
    share: float
    weight: str
    radius: str
    first_seen: float
    last_seen: float
    headline: list[str]
    traits: list[Trait]
    examples: list[Record]
    members: list[Member]

    @classmethod
    def of(
        cls, cluster: Cluster, place: Points | None, traits: list[Trait], *, named: bool
    ) -> "Bubble":
        """If features have no names, as in an embedding, the headline is a kept text instead."""
        kept = kept_fields(cluster.examples[0], _LONGEST_HEADLINE) if cluster.examples else []
        longest = sorted((value for _, value in kept), key=len)[-1:]
        return cls(
            id=cluster.id,
            place=None if place is None else place.tolist(),
            share=cluster.share,
            weight=number(cluster.weight),
            radius=number(cluster.radius),
            first_seen=cluster.first_seen,
            last_seen=cluster.last_seen,
            headline=longest if longest and not named else phrases(traits[:3]),
            traits=traits,
            examples=[Record.of(example) for example in cluster.examples],
            members=cluster.members if isinstance(cluster, MergedCluster) else [],
        )


class Scene(Struct, frozen=True):
    """`axes` names the features on the map's axes, and is empty where the map is a projection."""

    topic: str
    timestamp: float | None
    vectors: int
    dimensions: int | None
    noise_share: float
    cluster_count: int
    named: bool
    axes: list[str]
    clusters: list[Bubble]
    shares: Shares
    events: list[EventSummary]
    colours: dict[int, str]

    @classmethod
    def of(
        cls, snapshot: Snapshot | Merged, layout: Layout, shares: Shares, events: list[EventSummary]
    ) -> "Scene":
        centers = Centers.of(snapshot)
        places = layout.place(centers, MOST_CLUSTERS)
        traits = centers.traits(_MOST_TRAITS)
        width, named = snapshot.dimensions or 0, bool(snapshot.features)
        return cls(
            topic=printable(snapshot.topic),
            timestamp=snapshot.timestamp,
            vectors=snapshot.vectors,
            dimensions=snapshot.dimensions,
            noise_share=snapshot.noise_share,
            cluster_count=len(snapshot.clusters),
            named=named,
            axes=[centers.name(feature) for feature in range(width)] if width <= 2 else [],
            clusters=[
                Bubble.of(cluster, places.get(cluster.id), traits.get(cluster.id, []), named=named)
                for cluster in snapshot.clusters[:MOST_CLUSTERS]
            ],
            shares=shares,
            events=events,
            colours={id_: colour(id_) for id_ in [*shares.clusters, *(e.id for e in events)]},
        )
