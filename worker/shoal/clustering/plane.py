"""Places on a map for the micro-clusters, so that a cluster's shape can be drawn."""

import math
from functools import lru_cache

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats, Integers, SingleRows
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.state import LOG
from shoal.clustering.grouping.vectors import add_scaled, clear, dot, subtract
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
    swap. BLAS is not used, since its order of summation differs between processors.
    """
    pool, places = model.pool, np.zeros((len(slots), 2))
    vectors = np.zeros((4, pool.width), np.float32)
    vectors[:2, : pool.dimensions] = _start(pool.dimensions)
    points = coordinates(model.features.scale, pool.means, slots)
    _project(points, weights / weights.sum(), vectors, places)
    return places


@lru_cache(maxsize=4)
def _start(dimensions: int) -> FloatRows:
    return np.random.default_rng(0).random((2, dimensions)) - 0.5


@kernel
def _project(points: SingleRows, shares: Floats, vectors: SingleRows, places: FloatRows) -> None:
    """`vectors` has the two directions to start from, and two rows of zeros."""
    first, center, turned, spread = vectors[0], vectors[2], vectors[3], 0.0
    for slot in range(len(points)):
        add_scaled(center, points[slot], shares[slot])
    for slot in range(len(points)):
        subtract(points[slot], center, points[slot])
        spread += shares[slot] * dot(points[slot], points[slot])
    for step in range(2 * _STEPS):
        direction = vectors[step % 2]
        clear(turned)
        for slot in range(len(points) if spread > 1e-30 else 0):
            add_scaled(turned, points[slot], shares[slot] * dot(points[slot], direction) / spread)
        whole = dot(turned, turned)
        add_scaled(turned, first, -dot(turned, first) * (step % 2))
        square = dot(turned, turned)
        clear(direction)
        if square > 1e-10 * whole:  # Or else only rounding errors are left.
            add_scaled(direction, turned, 1 / math.sqrt(square))
    for slot in range(len(points)):
        places[slot, 0], places[slot, 1] = dot(points[slot], first), dot(points[slot], vectors[1])


def _rounded(values: Floats) -> Floats:
    extent = float(np.ptp(values)) or float(np.abs(values).max())
    return values.round(min(_DIGITS - math.ceil(math.log10(extent)), 200)) if extent else values
