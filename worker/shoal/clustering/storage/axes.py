"""Where in a model's memory each stored number and array is, and how much of an array is in use."""

from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import Integers
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.state import EMBEDDING_DIMENSIONS
from shoal.clustering.model import Model
from shoal.clustering.online.pool import hashed_lanes
from shoal.clustering.outliers.state import SAMPLE
from shoal.clustering.storage.schema import MODEL_ARRAYS

# In the order in which `measure_axes` gives their lengths.
AXES = (
    *("columns", "dimensions", "tallies", "hashes", "slots", "square_rows", "read_rows", "lagging"),
    *("sampled", "distances", "nearest", "strangest", "referenced", "active", "pending"),
    "gridded",
)
_RECORDS = {"micro": "pool.micro", "tally": "pool.tallies", "feature": "features.each"}


@kernel
def measure_axes(model: Model, lengths: Integers) -> None:
    pool, features, norms = model.pool, model.features, model.norms
    distances = min(norms.sampled, SAMPLE)
    lengths[0], lengths[1] = features.columns, pool.dimensions
    lengths[2], lengths[3] = pool.tallies.shape[1], hashed_lanes(model.rules)
    lengths[4], lengths[5] = pool.top, 1 if pool.shares_squares else pool.top
    lengths[6], lengths[7] = pool.top if pool.has_gaps else 0, pool.lagged
    lengths[8], lengths[9] = features.sampled, distances
    lengths[10] = distances if features.columns >= EMBEDDING_DIMENSIONS else 0
    lengths[11], lengths[12] = norms.kept, pool.dimensions if norms.active.count else 0
    lengths[13], lengths[14] = norms.active.count, norms.pending.count
    lengths[15] = pool.dimensions if pool.grid_density else 0


def axis_lengths(model: Model) -> dict[str | int, int]:
    lengths = np.zeros(len(AXES), np.int64)
    measure_axes(model, lengths)
    return dict(zip(AXES, lengths.tolist(), strict=True))


@cache
def _path(name: str) -> tuple[Any, str | None]:
    part, _, field = name.partition(".")
    return (attrgetter(_RECORDS[part]), field) if part in _RECORDS else (attrgetter(name), None)


def whole_array(model: Model, name: str) -> NDArray[Any]:
    """With its padding, and the rows that are not in use."""
    get, field = _path(name)
    array: NDArray[Any] = get(model)
    return array[field] if field else array


def arrays_in_use(model: Model) -> dict[str, NDArray[Any]]:
    """Views of the model's memory."""
    used = {axis: slice(length) for axis, length in axis_lengths(model).items()}
    return {
        name: whole_array(model, name)[tuple([used.get(axis, ...) for axis in array.axes])]
        for name, array in MODEL_ARRAYS.items()
    }


def owner_of(model: Model, name: str) -> tuple[Any, str]:
    """The struct that holds a number, and its field."""
    part, _, field = name.rpartition(".")
    return attrgetter(part)(model) if part else model, field
