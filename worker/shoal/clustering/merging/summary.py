"""What merging needs of one model: its micro-clusters, and the scale that they were measured in."""

from typing import NamedTuple, Self

import numpy as np

from shoal.clustering import storage
from shoal.clustering.model import AUTO, COSINE, Floats, Records
from shoal.clustering.settings import ClusteringSettings


class Summary(NamedTuple):
    """Only used slots are held, and a new vector weighs 1."""

    settings: ClusteringSettings
    vectors: int
    unit_vectors: int
    age: float
    time: float
    discarded: float
    micro: Records
    means: Floats
    bounds: Floats
    stretch: Floats
    within: Floats

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """From `Clusterer.to_bytes`. None for a model that has learned nothing."""
        settings, _, model, _ = storage.decode(data, {})
        if model is None:
            return None
        status, dimensions = model.status[0], model.rules["dimensions"][0]
        used = np.flatnonzero(model.micro["weight"][:-1] > 0)
        vectors = int(status["vectors"])
        unit_vectors = {AUTO: int(status["unit_vectors"]), COSINE: vectors}
        return cls(
            settings,
            vectors,
            unit_vectors.get(status["metric"], 0),
            float(status["age"]),
            float(status["time"]),
            float(status["discarded"]),
            model.micro[used],
            model.mean[used, :dimensions],
            model.bounds[:, :dimensions],
            model.stretch[:dimensions],
            model.within[:dimensions],
        ).times(1 / status["gain"])

    @property
    def weight(self) -> float:
        return float(self.micro["weight"].sum())

    def times(self, factor: float) -> Self:
        """With every weight multiplied."""
        micro = self.micro.copy()
        micro["weight"] *= factor
        return self._replace(
            micro=micro, discarded=self.discarded * factor, within=self.within * factor
        )

    def select(self, features: list[int]) -> Self:
        """With only these features, in this order."""
        chosen = self._replace(
            micro=self.micro.copy(),
            means=np.ascontiguousarray(self.means[:, features]),
            bounds=self.bounds[:, features],
            stretch=self.stretch[features],
            within=self.within[features],
        )
        chosen.micro["spread"] *= _ratio(chosen.within.sum(), self.within.sum())
        chosen.micro["scatter"] *= _ratio(
            chosen._scatter(chosen.stretch), self._scatter(self.stretch)
        )
        return chosen

    def scatters(self, stretch: Floats) -> Floats:
        """The micro-clusters' scatters in another scale."""
        factor = _ratio(self._scatter(stretch), self._scatter(self.stretch))
        scatters: Floats = self.micro["scatter"] * min(factor, 1e30)
        return np.minimum(scatters, 1e30)

    def _scatter(self, stretch: Floats) -> float:
        with np.errstate(over="ignore"):
            return float((self.within * stretch**2).sum())


def _ratio(after: float, before: float) -> float:
    return after / before if 0 < before < np.inf else 1.0
