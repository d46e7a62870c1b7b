"""From micro-clusters to the figures that users see."""

import math
from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats, Integers
from shoal.clustering.features.state import COSINE, FLAT, LOG, Scale
from shoal.clustering.model import Model, State
from shoal.clustering.online.intake import coordinates
from shoal.clustering.online.pool import EXAMPLES, TALLIED, Pool
from shoal.clustering.outliers.report import strangest
from shoal.clustering.results import Cluster, Example, Picture

SHOWN_VALUES = 5  # of each category field
# A centre shows a feature only if this share of the cluster's weight has had it. Less than that are
# the readings of a few strays.
LEAST_READ = 1e-3


class Extent(NamedTuple):
    center: Floats
    radius: float  # in the input's units
    scaled_radius: float
    weight: float
    scaled_squares: Floats  # from each mean to the centre


def _weighted_mean(shares: FloatRows, rows: FloatRows) -> Floats:
    # NumPy sums these and not BLAS, whose order of summation differs between processors.
    return np.asarray(rows[0] + (shares * (rows - rows[0])).sum(axis=0))


def squares_about_center(pool: Pool, scale: Scale, slots: Integers) -> Floats:
    """The squared scaled distance from each slot's mean to their common centre."""
    weights = pool.micro["weight"][slots, None]
    points = coordinates(scale, pool.means, slots)[:, : pool.dimensions].astype(np.float64)
    return np.asarray(np.square(points - _weighted_mean(weights / weights.sum(), points)).sum(1))


def extent(pool: Pool, scale: Scale, slots: Integers) -> Extent:
    weights, means = pool.micro["weight"][slots], pool.means[slots, : pool.dimensions]
    weight = float(weights.sum())
    shares = weights / weight
    feature_shares = shares[:, None]
    if pool.has_gaps:  # A stand-in counts only where there is no reading at all.
        read = pool.read_weights[slots, : pool.dimensions]
        totals = read.sum(axis=0)
        feature_shares = np.where(totals > 0, read / np.maximum(totals, 1e-300), feature_shares)
        means = np.where(read > 0, means, means[read.argmax(axis=0), np.arange(pool.dimensions)])
    center, squares = (
        _weighted_mean(feature_shares, means),
        squares_about_center(pool, scale, slots),
    )
    spread = (shares * pool.micro["spread"][slots]).sum()
    spread += (feature_shares * np.square(means - center)).sum()
    scatter = (shares * (pool.micro["scatter"][slots] + squares)).sum()
    return Extent(center, math.sqrt(spread), math.sqrt(scatter), weight, squares)


def total_weight(pool: Pool) -> float:
    """Of everything remembered, noise included, and inflated like the micro-clusters' weights."""
    return float(pool.micro["weight"][: pool.top].sum() + pool.discarded)


def noise_share(pool: Pool) -> float:
    micro = pool.micro[: pool.top]
    noise = micro["weight"][micro["cluster"] < 0].sum() + pool.discarded
    return min(1.0, float(noise / total_weight(pool))) if noise else 0.0


def _shown_center(model: Model, pool: Pool, slots: Integers, found: Extent) -> list[float | None]:
    """Within the range of the readings, and without a value for what was not read."""
    features, count = model.features, model.features.columns
    center, each = found.center[:count], features.each[:count]
    if features.metric != COSINE:  # Dithering can move a mean out.
        center = np.minimum(center, np.maximum(each["highest"], features.recent_high[:count]))
        center = np.maximum(center, np.minimum(each["lowest"], features.recent_low[:count]))
    hidden = each["kind"] > LOG
    if pool.has_gaps:
        hidden |= pool.read_weights[slots, :count].sum(axis=0) <= LEAST_READ * found.weight
    shown: list[float | None] = center.tolist()
    for column in hidden.nonzero()[0]:
        shown[column] = None
    return shown


def _categories(state: State, pool: Pool, slots: Integers) -> dict[str, dict[str, float]]:
    if not (state.layout and state.layout.categories):
        return {}
    result, weight = {}, pool.micro["weight"][slots].sum()
    for place, column in enumerate(state.layout.categories):
        tallies = pool.tallies[slots, place * TALLIED : (place + 1) * TALLIED].ravel()
        codes, which = np.unique(tallies["code"], return_inverse=True)
        shares = np.minimum(np.bincount(which, tallies["weight"]) / weight, 1.0)
        commonest = np.argsort(-shares, kind="stable")[:SHOWN_VALUES]
        result[state.layout.name(column)] = {
            state.category_texts[codes[k]]: float(shares[k]) for k in commonest if shares[k] > 0
        }
    return result


def describe(state: State, model: Model, pool: Pool, slots: Integers) -> Cluster:
    """`pool` is the model's own, or one that holds a micro-cluster that has just left it."""
    micro, found = pool.micro.take(slots), extent(pool, model.features.scale, slots)
    remoteness = (found.scaled_squares + found.scaled_radius**2) / micro["weight"]
    typical = micro["examples"][np.argsort(remoteness, kind="stable")[:EXAMPLES]]
    rows = [row for row in typical.T.ravel().tolist() if row >= 0]
    return Cluster(
        id=int(micro["cluster"][0]),
        center=_shown_center(model, pool, slots, found),
        radius=found.radius,
        weight=found.weight / model.clock.gain,
        share=min(1.0, found.weight / total_weight(model.pool)),
        first_seen=float(min(micro["cluster_first_seen"][0], micro["last_seen"].max())),
        last_seen=float(micro["last_seen"].max()),
        examples=[Example(row) for row in rows[:EXAMPLES]],
        categories=_categories(state, pool, slots),
    )


def _scales(model: Model) -> list[float] | None:
    features, count = model.features, model.features.columns
    each, stretch = features.each[:count], features.scale.stretch[:count]
    if features.cosine or not model.rules.by_range:
        return None
    known = (stretch < FLAT) & (each["kind"] <= LOG)
    return list(np.where(known, np.maximum(each["high"] - each["low"], 0.0), 0.0).tolist())


def picture(state: State, model: Model) -> Picture:
    pool, ids = model.pool, model.pool.micro["cluster"]
    clusters = [
        describe(state, model, pool, np.flatnonzero(ids == id)) for id in np.unique(ids[ids >= 0])
    ]
    clusters.sort(key=lambda cluster: (-cluster.weight, cluster.id))
    columns = model.features.columns
    outliers = strangest(model, state.layout, state.category_texts) if state.layout else []
    return Picture(
        model.clock.vectors, columns, noise_share(pool), clusters, _scales(model), outliers
    )
