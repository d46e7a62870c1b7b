"""What merging needs of one partition's model."""

from typing import NamedTuple, Self

import numpy as np

from shoal.clustering import storage
from shoal.clustering.arrays import Floats
from shoal.clustering.features.layout import Layout, layout_for
from shoal.clustering.model import Model, State
from shoal.clustering.online.pool import TALLIED
from shoal.clustering.online.refresh import estimate_scatters, restate_scatters
from shoal.clustering.outliers.report import strangest
from shoal.clustering.results import Outlier
from shoal.clustering.settings import OWN_SQUARES_UP_TO
from shoal.clustering.storage.conversion import from_stored, to_stored
from shoal.clustering.storage.schema import ARRAYS, with_own_squares, without_norms


class Summary(NamedTuple):
    """A model that nothing changes, and the `factor` that makes its new vector weigh 1."""

    state: State
    model: Model
    layout: Layout
    factor: float

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """From `Clusterer.to_bytes`. None for a model that has learned nothing."""
        state = storage.decode(data, {})
        if not (state.model and state.layout):
            return None
        return cls(state, state.model, state.layout, 1 / state.model.clock.gain)

    @property
    def dimensions(self) -> int:
        return self.layout.columns

    @property
    def vectors(self) -> int:
        return self.model.clock.vectors

    @property
    def age(self) -> float:
        return self.model.clock.age

    @property
    def weight(self) -> float:
        return float(self.model.pool.micro["weight"][: self.model.pool.top].sum()) * self.factor

    def outliers(self) -> list[Outlier]:
        """As in its own snapshot."""
        return strangest(self.model, self.layout, self.state.category_texts)

    def times(self, factor: float) -> Self:
        """With every weight multiplied."""
        return self._replace(factor=self.factor * factor)

    def estimates(self) -> Floats:
        """Of each slot's scatter in the model's own scale, to restate it from."""
        estimates = np.zeros(self.model.pool.top)
        estimate_scatters(self.model.pool, self.model.features.scale, estimates)
        return estimates

    def select(self, columns: list[int]) -> Self:
        """With only these columns, in this order."""
        old, stored = self.layout, without_norms(to_stored(self.state))
        listed = {str(k): old.listed[c] for k, c in enumerate(columns) if c in old.listed}
        settings = stored.settings.model_copy(update={"features": listed})
        names = tuple(old.names[column] for column in columns) if old.names else None
        layout = layout_for(settings, len(columns), names)
        places = [old.categories.index(columns[column]) for column in layout.categories]
        chosen: dict[str | int, list[int]] = {
            "columns": columns,
            "dimensions": [*columns, *(j for place in places for j in old.bits_of(place))],
            "tallies": [place * TALLIED + k for place in places for k in range(TALLIED)],
        }
        arrays = {
            name: array[..., chosen[axis]] if (axis := ARRAYS[name].axes[-1]) in chosen else array
            for name, array in stored.arrays.items()
        }
        before, after = (each["pool.squares"].sum(axis=1) for each in (stored.arrays, arrays))
        arrays["micro.spread"] = arrays["micro.spread"] * (after / np.maximum(before, 1e-300))
        if old.dimensions > OWN_SQUARES_UP_TO:
            totals = arrays["micro.weight"] * arrays["micro.spread"]
            arrays["pool.squares"] = with_own_squares(arrays["pool.squares"][0], totals)
        numbers = stored.numbers | {"pool.grid_density": 0.0}
        arrays["pool.grid_origin"] = np.zeros(0)
        state = from_stored(
            stored._replace(
                settings=settings, columns=len(columns), names=names, numbers=numbers, arrays=arrays
            )
        )
        assert state.model
        result = self._replace(state=state, model=state.model, layout=layout)
        pool = state.model.pool
        restate_scatters(pool.micro[: pool.top], self.estimates(), result.estimates())
        return result
