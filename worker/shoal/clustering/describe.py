"""From micro-clusters to the figures that users see."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from shoal.clustering.arrays import FloatRows, Floats, Integers
from shoal.clustering.features.state import COSINE, FLAT, LOG, Scale
from shoal.clustering.labels import Sums, label, sums_of
from shoal.clustering.model import Model, State
from shoal.clustering.online.intake import coordinates
from shoal.clustering.online.pool import EXAMPLES, Pool
from shoal.clustering.outliers.report import recent_outliers, strangest
from shoal.clustering.outliers.state import ROW
from shoal.clustering.plane import map_points
from shoal.clustering.results import Cluster, Example, Picture
from shoal.clustering.traits import (
    is_embedding,
)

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


def _categories(state: State, own: Sums) -> dict[str, dict[str, float]]:
    layout, texts = state.layout, state.category_texts
    return (
        {
            layout.name(column): {
                texts[code]: min(weight / own.weight, 1.0)
                for code, weight in itertools.islice(tallies.items(), SHOWN_VALUES)
            }
            for column, tallies in zip(layout.categories, own.tallies, strict=True)
        }
        if layout
        else {}
    )


def sums_of_clusters(state: State, model: Model) -> Sums | None:
    """What labels compare with, or None if the columns mean nothing by themselves."""
    if not state.layout or is_embedding(state.layout.names, state.layout.columns):
        return None
    return sums_of(model, model.pool, np.flatnonzero(model.pool.micro["cluster"] >= 0))


def describe(
    state: State, model: Model, pool: Pool, slots: Integers, whole: Sums | None
) -> Cluster:
    """`pool` is the model's own, or one that holds a micro-cluster that has just left it."""
    micro, found = pool.micro.take(slots), extent(pool, model.features.scale, slots)
    remoteness = (found.scaled_squares + found.scaled_radius**2) / micro["weight"]
    typical = micro["examples"][np.argsort(remoteness, kind="stable")[:EXAMPLES]]
    rows = [row for row in typical.T.ravel().tolist() if row >= 0]
    center, own, text = _shown_center(model, pool, slots, found), sums_of(model, pool, slots), ""
    if whole and state.layout:
        rest, radii = (
            whole.without(own) if pool is model.pool else whole,
            (found.radius, found.scaled_radius),
        )
        text = label(state.layout, state.category_texts, own, rest, center, radii)
    return Cluster(
        id=int(micro["cluster"][0]),
        center=center,
        radius=found.radius,
        weight=found.weight / model.clock.gain,
        share=min(1.0, found.weight / total_weight(model.pool)),
        first_seen=float(min(micro["cluster_first_seen"][0], micro["last_seen"].max())),
        last_seen=float(micro["last_seen"].max()),
        examples=[Example(row) for row in rows[:EXAMPLES]],
        categories=_categories(state, own),
        label=text,
    )


def example_rows(state: State) -> Integers:
    """All rows that may yet be shown as examples."""
    if not (model := state.model):
        return np.empty(0, np.int64)
    micro = model.pool.micro
    rows = micro["examples"].compress(micro["weight"] > 0, axis=0).ravel()
    return np.append(rows[rows >= 0], recent_outliers(model)[:, ROW].astype(np.int64))


def _scales(model: Model) -> list[float] | None:
    features, count = model.features, model.features.columns
    each, stretch = features.each[:count], features.scale.stretch[:count]
    if features.cosine or not model.rules.by_range:
        return None
    known = (stretch < FLAT) & (each["kind"] <= LOG)
    return list(np.where(known, np.maximum(each["high"] - each["low"], 0.0), 0.0).tolist())


def picture(state: State, model: Model) -> Picture:
    pool, ids = model.pool, model.pool.micro["cluster"]
    (axes, points), whole = map_points(model), sums_of_clusters(state, model)
    clusters = [
        replace(describe(state, model, pool, np.flatnonzero(ids == id), whole), points=own)
        for id, own in points.items()
    ]
    clusters.sort(key=lambda cluster: (-cluster.weight, cluster.id))
    columns = model.features.columns
    outliers = strangest(model, state.layout, state.category_texts) if state.layout else []
    return Picture(
        model.clock.vectors, columns, noise_share(pool), clusters, _scales(model), outliers, axes
    )
