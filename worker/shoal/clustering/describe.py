"""From micro-clusters to the figures that users see."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.learning.scaling import SMALLEST_RANGE
from shoal.clustering.model import EXAMPLES, Floats, Model
from shoal.clustering.results import Cluster, Example, Picture
from shoal.clustering.search.index import FARTHEST

Slots = NDArray[np.int64]


class Extent(NamedTuple):
    center: Floats
    radius: float  # in the input's units
    scaled_radius: float
    weight: float


def scaled_squares(model: Model, points: Floats, center: Floats) -> Floats:
    """The squared scaled distance from a point, or from each row, to a centre."""
    scaled = (points[..., : len(center)] - center) * model.stretch[: len(center)]
    return np.asarray(np.square(np.minimum(np.abs(scaled), FARTHEST)).sum(axis=-1))


def weighted_means(model: Model, slots: Slots) -> tuple[Floats, Floats]:
    return model.micro["weight"][slots], model.mean[slots, : model.rules["dimensions"][0]]


def centroid(weights: Floats, means: Floats) -> Floats:
    # Summed by NumPy and not by BLAS, whose order of summation differs between processors.
    offsets = (weights / weights.sum())[:, None] * (means - means[0])
    return np.asarray(means[0] + offsets.sum(axis=0))


def extent(model: Model, slots: Slots) -> Extent:
    weights, means = weighted_means(model, slots)
    center, weight = centroid(weights, means), float(weights.sum())
    spread = model.micro["spread"][slots] + np.square(means - center).sum(axis=1)
    scatter = model.micro["scatter"][slots] + scaled_squares(model, means, center)
    shares = weights / weight
    return Extent(
        center, math.sqrt((shares * spread).sum()), math.sqrt((shares * scatter).sum()), weight
    )


def total_weight(model: Model) -> float:
    """Of everything remembered, noise included, and inflated like the micro-clusters' weights."""
    return float(model.micro["weight"][:-1].sum() + model.status["discarded"][0])


def noise_share(model: Model) -> float:
    micro = model.micro[:-1]
    noise = micro["weight"][micro["cluster"] < 0].sum() + model.status["discarded"][0]
    return min(1.0, float(noise / total_weight(model))) if noise else 0.0


def describe(model: Model, slots: Slots, total: float) -> Cluster:
    micro = model.micro.take(slots)
    center, radius, scaled_radius, weight = extent(model, slots)
    remoteness = (scaled_squares(model, model.mean[slots], center) + scaled_radius**2) / micro[
        "weight"
    ]
    typical = micro["examples"][np.argsort(remoteness, kind="stable")[:EXAMPLES]]
    rows = [row for row in typical.T.ravel().tolist() if row >= 0]
    return Cluster(
        id=int(micro["cluster"][0]),
        center=center.tolist(),
        radius=radius,
        weight=weight / float(model.status["gain"][0]),
        share=min(1.0, weight / total),
        first_seen=float(micro["since"][0]),
        last_seen=float(micro["last_seen"][micro["last_row"].argmax()]),
        examples=[Example(row) for row in rows[:EXAMPLES]],
    )


def _scales(model: Model, dimensions: int) -> list[float] | None:
    stretch = model.stretch[:dimensions]
    if np.all(stretch == 1):
        return None
    return list(np.where(stretch < 1 / SMALLEST_RANGE, 1 / stretch, 0.0).tolist())


def picture(model: Model) -> Picture:
    ids, total = model.micro["cluster"][:-1], total_weight(model)
    clusters = [
        describe(model, np.flatnonzero(ids == id), total) for id in np.unique(ids[ids >= 0])
    ]
    clusters.sort(key=lambda cluster: (-cluster.weight, cluster.id))
    vectors, dimensions = int(model.status["vectors"][0]), int(model.rules["dimensions"][0])
    return Picture(vectors, dimensions, noise_share(model), clusters, _scales(model, dimensions))
