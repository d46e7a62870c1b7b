"""What the page draws for one model. The scripts in `static/` read it."""

from collections.abc import Collection, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from shoal.clustering.results import Cluster
from shoal.formats.messages import Event, Merged, Snapshot
from shoal.view.cards import ClusterCard, EventCard, Places, RecordCard
from shoal.view.chart import MOST_CLUSTERS, Chart
from shoal.view.layout import Layout
from shoal.view.text import colour
from shoal.view.traits import Traits


class Scene(Struct, frozen=True):
    """`axes` names the features on the map's axes, and is empty where the map is a projection.

    The counts say how many there are in all, where a list may hold fewer. Events are newest first.
    """

    timestamp: float | None
    vectors: int
    dimensions: int | None
    noise_share: float
    embedding: bool
    truncated: bool
    axes: list[str]
    clusters: list[ClusterCard]
    cluster_count: int
    gone: list[ClusterCard]
    outliers: list[RecordCard]
    events: list[EventCard]
    event_count: int
    chart: Chart
    colours: dict[int, str]
    outlier_count: int | None = None
    reset_at: float | None = None

    @classmethod
    def of(
        cls,
        snapshot: Snapshot | Merged,
        chart: Chart,
        events: Sequence[Event],
        *,
        event_count: int,
        gone: Collection[Cluster | Event],
        novel: Collection[int],
        places: Places,
        layout: Layout,
    ) -> Self:
        traits = Traits(snapshot)

        def card(cluster: Cluster | Event) -> ClusterCard:
            return ClusterCard.of(cluster, traits, places, novel=cluster.id in novel)

        clusters = snapshot.clusters[:MOST_CLUSTERS]
        is_laid_out = not traits.names or not any(cluster.points for cluster in clusters)
        if is_laid_out:
            shapes = layout.shapes([*clusters], snapshot.scales)
            clusters = [replace(each, points=shapes.get(each.id, [])) for each in clusters]
        alive, past = [*map(card, clusters)], [*map(card, gone)]
        labels = {each.id: each.label for each in (*past, *alive)}
        return cls(
            timestamp=snapshot.timestamp,
            vectors=snapshot.vectors,
            dimensions=snapshot.dimensions,
            noise_share=snapshot.noise_share,
            embedding=not traits.names,
            truncated=snapshot.truncated,
            axes=[] if is_laid_out else [traits.names[column] for column in snapshot.axes or []],
            clusters=alive,
            cluster_count=len(snapshot.clusters),
            gone=past,
            outliers=[
                RecordCard.of(each, traits.names, places, timed=snapshot.timestamp is not None)
                for each in snapshot.outliers
            ],
            events=[EventCard.of(e, labels.get(e.id) or traits.label(e), places) for e in events],
            event_count=event_count,
            chart=chart,
            colours={
                id_: colour(id_) for id_ in {*labels, *chart.clusters, *(e.id for e in events)}
            },
        )
