"""What sets each cluster apart: the features in which its centre is farthest from the others."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shoal.formats.messages import Merged, Snapshot
from shoal.view.text import number, printable

_WEAKEST_TRAIT = 0.25  # This is a share of the cluster's strongest trait.


class Trait(Struct, frozen=True):
    """`contrast` is `value` less the mean of the `others`, in the units that the model compares."""

    name: str
    value: str
    others: str | None
    contrast: float


def phrases(traits: list[Trait]) -> list[str]:
    """Such as `amount ↑ 912`: higher than in the other clusters. Weak traits are left out."""
    return [
        f"{trait.name} {'↑' if trait.contrast > 0 else '↓' if trait.contrast < 0 else '='} "
        f"{trait.value}"
        for trait in traits
        if abs(trait.contrast) >= _WEAKEST_TRAIT * abs(traits[0].contrast)
    ]


@dataclass(frozen=True)
class Centers:
    """The centres of a snapshot as rows. A truncated snapshot lacks those of light clusters."""

    ids: list[int]
    values: NDArray[np.float64]
    known: NDArray[np.bool_]
    weights: NDArray[np.float64]
    scales: NDArray[np.float64]
    features: list[str] | None

    @classmethod
    def of(cls, snapshot: Snapshot | Merged) -> "Centers":
        placed = [cluster for cluster in snapshot.clusters if cluster.center]
        width = snapshot.dimensions or 0
        values = np.array([cluster.center for cluster in placed], float).reshape(len(placed), width)
        known = ~np.isnan(values)
        # What a centre lacks is put at the others' mean, where it sets the cluster apart from none.
        means = np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1)
        scales = np.array(snapshot.scales or [1.0] * width)
        return cls(
            ids=[cluster.id for cluster in placed],
            values=np.where(known, values, means),
            known=known,
            weights=np.array([cluster.weight for cluster in placed]),
            scales=np.where(scales > 0, scales, 1.0),
            features=snapshot.features,
        )

    def name(self, feature: int) -> str:
        return printable(self.features[feature], 60) if self.features else f"[{feature}]"

    def traits(self, most: int) -> dict[int, list[Trait]]:
        """Each cluster's most distinctive features. A single cluster gets its first features."""
        if len(self.ids) < 2:
            return {
                id_: [
                    Trait(self.name(i), number(row[i]), None, 0) for i in known.nonzero()[0][:most]
                ]
                for id_, row, known in zip(self.ids, self.values, self.known, strict=True)
            }
        offsets = self.values - np.average(self.values, axis=0, weights=self.weights)
        total = self.weights.sum()
        # Leaving a cluster out moves the mean away from it, in proportion to its weight.
        gaps = offsets * (total / np.maximum(total - self.weights, total * 1e-12))[:, None]
        return {
            id_: self._strongest_traits(row, gap, known, most)
            for id_, row, gap, known in zip(self.ids, self.values, gaps, self.known, strict=True)
        }

    def _strongest_traits(
        self,
        center: NDArray[np.float64],
        gap: NDArray[np.float64],
        known: NDArray[np.bool_],
        most: int,
    ) -> list[Trait]:
        contrasts = gap / self.scales
        others = center - gap
        order = np.argsort(-np.abs(contrasts), kind="stable")
        return [
            Trait(
                name=self.name(i),
                value=number(center[i], beside=others[i]),
                others=number(others[i], beside=center[i]),
                contrast=float(contrasts[i]),
            )
            for i in order[known[order]][:most].tolist()
        ]
