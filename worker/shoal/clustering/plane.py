"""Places on a map for the micro-clusters, so that a cluster's shape can be drawn."""

import math
from functools import lru_cache

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats, Integers
from shoal.clustering.features.state import LOG
from shoal.clustering.model import Model
from shoal.clustering.online.intake import coordinates

MOST_POINTS = 256  # Beyond these, each cluster keeps the heaviest part of its own.
_STEPS = 8
_DIGITS = 4  # of the map's extent

Point = tuple[float, float, float]


def map_points(model: Model) -> tuple[list[int] | None, dict[int, list[Point]]]:
    """The columns that are the axes, unless there are more than two, and each cluster's points."""
    pool, each = model.pool, model.features.each[: model.features.columns]
    slots = np.flatnonzero(pool.micro["cluster"] >= 0)
    slots = slots[np.argsort(-pool.micro["weight"][slots], kind="stable")]
    weights, ids = pool.micro["weight"][slots], pool.micro["cluster"][slots]
    axes = np.flatnonzero(each["kind"] <= LOG)
    has_axes = len(axes) in (1, 2)
    if not len(slots):
        return axes.tolist() if has_axes else None, {}
    places = np.zeros((len(slots), 2))
    if has_axes:
        places[:, : len(axes)] = pool.means[slots][:, axes]
    else:
        places = _projected(model, slots, weights)

    xs, ys, kept = _rounded(places[:, 0]), _rounded(places[:, 1]), MOST_POINTS / len(slots)
    points: dict[int, list[Point]] = {}
    for id in np.unique(ids).tolist():
        own = np.flatnonzero(ids == id)
        own = own[: math.ceil(kept * len(own))]
        shares = (weights[own] / weights[own].sum()).round(_DIGITS)
        points[id] = list(zip(xs[own].tolist(), ys[own].tolist(), shares.tolist(), strict=True))
    return axes.tolist() if has_axes else None, points


def _projected(model: Model, slots: Integers, weights: Floats) -> FloatRows:
    """Onto about the first two principal components, by power iteration.

    A few steps from a fixed start change smoothly with the data, whereas exact components flip and
    swap. NumPy sums them and not BLAS, whose order of summation differs between processors.
    """
    pool = model.pool
    points = coordinates(model.features.scale, pool.means, slots)[:, : pool.dimensions]
    shares = (weights / weights.sum())[:, None]
    centered = points - (shares * points).sum(axis=0)
    directions = _start(pool.dimensions)
    for _ in range(_STEPS):
        places = (centered[:, None] * directions).sum(axis=2)
        first, second = ((shares * places)[:, :, None] * centered[:, None]).sum(axis=0)
        first = _unit(first)
        directions = np.array([first, _unit(second - (second * first).sum() * first, second)])
    return np.asarray((centered[:, None] * directions).sum(axis=2))


@lru_cache(maxsize=4)
def _start(dimensions: int) -> FloatRows:
    return np.random.default_rng(0).random((2, dimensions)) - 0.5


def _unit(vector: Floats, whole: Floats | None = None) -> Floats:
    """It is 0 if it is only the rounding error that is left of the `whole`."""
    length = math.sqrt(np.square(vector).sum())
    least = 0.0 if whole is None else 1e-9 * math.sqrt(np.square(whole).sum())
    return vector / length if length > least else np.zeros_like(vector)


def _rounded(values: Floats) -> Floats:
    extent = float(np.ptp(values)) or float(np.abs(values).max())
    return values.round(min(_DIGITS - math.ceil(math.log10(extent)), 200)) if extent else values
