"""What sets a cluster apart: the features in which its centre is farthest from the others."""

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.results import Cluster
from shoal.clustering.traits import (
    MOST_TRAITS,
    Trait,
    column_name,
    is_embedding,
    label_of,
    strongest_traits,
)
from shoal.formats.messages import Event, Merged, Snapshot
from shoal.view.text import kept_fields, printable

_LONGEST = 400  # characters of a name or a label


class Traits:
    """Compares centres with those of a snapshot. A truncated one lacks those of light clusters.

    `names` is empty for an embedding, whose single numbers mean nothing to a reader.
    """

    def __init__(self, snapshot: Snapshot | Merged) -> None:
        width, given = snapshot.dimensions or 0, snapshot.features
        width = 0 if is_embedding(given, width) else width
        self.names = [printable(column_name(given, j), _LONGEST) for j in range(width)]
        placed = [cluster for cluster in snapshot.clusters if cluster.center and width]
        self._ids = np.array([cluster.id for cluster in placed])
        self._centers = np.array([c.center for c in placed], float).reshape(len(placed), width)
        self._weights = np.array([cluster.weight for cluster in placed])
        scales = np.array(snapshot.scales if width and snapshot.scales else [1.0] * width)
        self._scales = np.where(scales > 0, scales, 1.0)

    def of(self, cluster: Cluster | Event, most: int) -> list[Trait]:
        """The most distinctive features. A single cluster gets its first features."""
        if not cluster.center or len(cluster.center) != len(self.names):
            return []
        center = np.array(cluster.center, float)
        if not (is_other := self._ids != cluster.id).any():
            return strongest_traits(self.names, center, None, np.zeros_like(center), most)
        others = self._mean(is_other, center)
        return strongest_traits(self.names, center, others, (center - others) / self._scales, most)

    def phrases(self, cluster: Cluster | Event) -> str:
        return label_of(self.of(cluster, MOST_TRAITS))

    def label(self, cluster: Cluster | Event) -> str:
        """Its own label. One that has none gets its traits, or else quotes an example."""
        if label := printable(cluster.label, _LONGEST) or self.phrases(cluster):
            return label
        kept = [text for example in cluster.examples[:1] for _, text in kept_fields(example, 80)]
        return f"such as “{max(kept, key=len)}”" if kept else ""

    def _mean(self, rows: NDArray[np.bool_], default: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of the centres that have each feature, by weight."""
        offsets = self._centers[rows] - default
        weights = self._weights[rows, None] * ~np.isnan(offsets)
        total = np.nansum(weights * offsets, axis=0)
        return np.asarray(default + total / np.maximum(weights.sum(axis=0), 1e-300))
