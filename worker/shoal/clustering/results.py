"""What a clusterer reports. Times are Unix seconds, or row numbers where no times were given."""

from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import UNSET, Struct, UnsetType
from numpy.typing import NDArray

NOISE = -1
OUTLIER_THRESHOLD = 1.0

EventKind = Literal["born", "merged", "split", "expired", "returned"]
Problem = Literal["all_noise", "one_cluster", "pool_too_small", "missing_feature"]


class Example(Struct, frozen=True):
    """A typical record. `Clusterer` knows only the offset: the row's number, counted from 0.

    `partition` is present only in the merged view. `values` are its readings, if they are few.
    """

    offset: int
    key: str | None = None
    fields: dict[str, Any] = {}
    partition: int | UnsetType = UNSET
    timestamp: float | None = None
    values: list[float | str | None] | None = None


class Reason(Struct, frozen=True):
    """A field in which an outlier is far from what is normal. A category's values are texts."""

    field: str
    value: float | str | None
    expected: float | str | None


class Outlier(Example, frozen=True, kw_only=True):
    """A strange record. It has `reasons` if the fields have names."""

    timestamp: float
    score: float
    reasons: list[Reason] = []


class Cluster(Struct, frozen=True):
    """`center` and `radius` (root mean square distance from it) are in the input's units.

    The centre has None for a category, an ignored field, or one that its records have not had.
    `categories` gives each category field's commonest values and their shares. `label` says in a
    few words what sets it apart, or is empty. `points` draw its shape on a map: each is an x, a y,
    and its share of the cluster's weight.
    """

    id: int
    center: list[float | None] | None  # None only in a truncated snapshot
    radius: float
    weight: float
    share: float
    first_seen: float
    last_seen: float
    examples: list[Example]
    categories: dict[str, dict[str, float]] = {}
    label: str = ""
    points: list[tuple[float, float, float]] = []


class Picture(Struct, frozen=True):
    """The clusters of one model, heaviest first, and its recent outliers, strangest first.

    `scales` holds each feature's range, if used. `axes` are the one or two columns that the
    clusters' points are readings of. It is None if they are a projection of more.
    """

    vectors: int
    dimensions: int | None
    noise_share: float
    clusters: list[Cluster]
    scales: list[float] | None = None
    outliers: list[Outlier] = []
    axes: list[int] | None = None


class Change(Struct, frozen=True):
    """A cluster appears (`born`, `returned`, `split`) or goes (`merged`, `expired`).

    `other` is the cluster that it split from or merged into, which lives on.
    `row` is the number of the last vector learned before the change.
    A cluster that is born or splits off is `novel` if its vectors have only lately begun to come.
    """

    kind: EventKind
    cluster: Cluster
    other: int | None
    row: int
    time: float
    novel: bool = False
    group: str | None = None


class Learned(NamedTuple):
    """Each row's cluster, distance and outlier score just before it was learned, and the changes.

    A row without a cluster has the id `NOISE`. It is an outlier above `OUTLIER_THRESHOLD`.
    """

    clusters: NDArray[np.int64]
    distances: NDArray[np.float64]
    scores: NDArray[np.float64]
    changes: list[Change]


class FeatureUse(Struct, frozen=True):
    """What a column is taken for.

    Besides the kinds that a setting can give, it may be `unrelated` (a few levels that say nothing
    of the other columns), `constant`, or `missing` (not read, or no longer). Those separate no
    clusters.
    """

    name: str
    kind: Literal["number", "log", "category", "ignore", "unrelated", "constant", "missing"]


class Diagnosis(Struct, frozen=True):
    """A sign that the model is not working, and a sentence with the setting to try."""

    problem: Problem
    advice: str
    suggested_radius: float | None = None


class Stats(Struct, frozen=True):
    """Cheap figures for monitoring. The counts run over the model's whole life."""

    vectors: int
    outliers: int
    missing_readings: int
    pruned: int
    micro_clusters: int
    pool_fill: float
    clusters: int
    noise_share: float
    diagnosis: Diagnosis | None
