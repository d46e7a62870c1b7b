"""Messages as a worker would publish them."""

from shoal.clustering.results import Cluster, Example
from shoal.formats.messages import Event, Member, Merged, MergedCluster, Snapshot
from shoal.view.store import SnapshotStore

START = 1_800_000_000.0


def snapshot(centers, *, weights=None, fields=None, labels=None, **overrides):
    """`centers` maps each id to its centre. Every cluster has just had a record."""
    weights = weights or [100.0] * len(centers)
    examples = [Example(offset=7, key="k7", fields=fields or {})]
    last_seen, total = START + overrides.get("vectors", 9), sum(weights)
    clusters = [
        Cluster(
            id_,
            center,
            0.5,
            weight,
            0.9 * weight / total,
            START,
            last_seen,
            examples,
            label=(labels or {}).get(id_, ""),
            points=[(*[*center, 0.0][:2], 1.0)] if center else [],
        )
        for (id_, center), weight in zip(centers.items(), weights, strict=True)
    ]
    width = len(clusters[0].center) if clusters else None
    defaults = {
        "topic": "orders",
        "partition": 0,
        "next_offset": 1000,
        "timestamp": START + 10,
        "vectors": 1000,
        "dimensions": width,
        "features": None,
        "noise_share": 0.1,
        "axes": [0, 1][:width] if width in (1, 2) else None,
    }
    return Snapshot(clusters=clusters, **defaults | overrides)


def merged(centers, **overrides):
    source = snapshot(centers, **overrides)
    members = [Member(partition=0, id=3), Member(partition=1, id=5)]
    clusters = [MergedCluster(**_fields(c), members=members) for c in source.clusters]
    shared = {k: v for k, v in _fields(source).items() if k in Merged.__struct_fields__}
    return Merged(**shared | {"clusters": clusters, "next_offsets": {0: 500, 1: 500}})


def event(kind, id_, other=None, *, fields=None, **overrides):
    defaults = {"topic": "orders", "partition": 0, "offset": 900, "timestamp": START + 5}
    figures = {"center": [0.0, 0.0], "radius": 0.5, "weight": 20.0, "share": 0.02}
    examples = [Example(offset=880, fields=fields or {})]
    return Event(
        type=kind, id=id_, other=other, examples=examples, **figures, **defaults | overrides
    )


def store_of(*updates):
    store = SnapshotStore()
    for update in updates:
        store.add(update)
    return store


def _fields(struct):
    return {name: getattr(struct, name) for name in struct.__struct_fields__}
