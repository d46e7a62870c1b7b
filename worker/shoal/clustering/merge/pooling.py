"""The merged model's scale and totals, and each part's micro-clusters in its terms."""

import math
from collections.abc import Collection

import numpy as np

from shoal.clustering.features.layout import Layout
from shoal.clustering.features.state import COSINE, MOST_COUNTED, SAMPLE, Features
from shoal.clustering.maintenance import refit_scale
from shoal.clustering.merge.reduce import Part
from shoal.clustering.merge.summary import Summary
from shoal.clustering.model import Model, new_model
from shoal.clustering.online.pool import allocate, allow_gaps
from shoal.clustering.online.refresh import estimate_scatters, restate_scatters
from shoal.clustering.results import NOISE
from shoal.clustering.settings import ClusteringSettings

MOST_PARTS = 1 << 16  # An example is known as `row * MOST_PARTS + part`.
PROVEN_RANGE = 100  # vectors; among fewer, a wild value cannot be told

_INFERRED = ["unrelated", "levels", "usual_low", "usual_high", "knee"]


def _pool_features(features: Features, parts: Collection[Summary]) -> None:
    """Join the parts' ranges, and draw a sample from theirs by weight."""
    each, samples, width = features.each, [], len(features.each)
    weight = max(sum(part.weight for part in parts), 1e-300)
    proven = min(PROVEN_RANGE, max(part.vectors for part in parts))
    each["gap"] = MOST_COUNTED
    for part in parts:
        own, theirs = part.model.features, part.model.features.each
        features.unit_vectors += (
            part.vectors if own.metric == COSINE else own.unit_vectors * own.cosine
        )
        if part.vectors >= proven:
            np.minimum(each["low"], theirs["low"], out=each["low"])
            np.maximum(each["high"], theirs["high"], out=each["high"])
        lowest = np.minimum(theirs["lowest"], own.recent_low[:width])
        highest = np.maximum(theirs["highest"], own.recent_high[:width])
        np.minimum(each["lowest"], lowest, out=each["lowest"])
        np.maximum(each["highest"], highest, out=each["highest"])
        np.maximum(each["levels"], theirs["levels"], out=each["levels"])
        readings = theirs["readings"] if part.model.pool.has_gaps else part.vectors
        each["readings"] = np.minimum(each["readings"].astype(np.int64) + readings, MOST_COUNTED)
        np.minimum(each["gap"], theirs["gap"], out=each["gap"])
        np.maximum(each["longest_gap"], theirs["longest_gap"], out=each["longest_gap"])
        samples.append(own.sample[: min(own.sampled, math.ceil(SAMPLE * part.weight / weight))])
    sample = np.concatenate(samples)
    trusted = all(part.vectors >= part.model.features.first_inference for part in parts)
    if trusted and len(sample) and features.metric != COSINE:
        features.sample = sample[
            np.linspace(0, len(sample) - 1, min(len(sample), SAMPLE), dtype=int)
        ]
        features.sampled = features.fresh = len(features.sample)


def empty_model_for(
    settings: ClusteringSettings, layout: Layout, parts: Collection[Summary], old: Model | None
) -> Model:
    """An empty pool with the parts' totals, and a scale that is fitted to all of them."""
    model = new_model(settings, layout, 0)
    pool, clock = model.pool, model.clock
    allocate(pool, pool.capacity)
    if old:  # What was inferred before takes more to overturn.
        model.features.each[_INFERRED] = old.features.each[_INFERRED]
    _pool_features(model.features, parts)
    for part in parts:
        clock.vectors += part.vectors
        pool.weight += part.weight
        pool.discarded += part.model.pool.discarded * part.factor
        pool.followers += part.model.pool.followers * part.factor
        pool.has_gaps |= part.model.pool.has_gaps
        if pool.shares_squares:
            pool.squares += part.model.pool.squares * part.factor
    if pool.has_gaps:
        allow_gaps(pool)
    refit_scale(model)
    clock.age = max(parts, key=lambda part: part.vectors).age
    clock.time = max(part.model.clock.time for part in parts)
    return model


def restated(model: Model, number: int, part: Summary, members: dict[int, int]) -> Part:
    """Its micro-clusters are marked with their last merged cluster."""
    pool, vectors = part.model.pool, model.clock.vectors
    micro, means, estimates = (
        pool.micro[: pool.top].copy(),
        pool.means[: pool.top],
        np.zeros(pool.top),
    )
    estimate_scatters(pool, model.features.scale, estimates)
    restate_scatters(micro, part.estimates(), estimates)
    micro["weight"] *= part.factor
    micro["distinct_weight"] *= part.factor
    micro["peak_weight"], micro["last_age"], micro["partner"] = 0, model.clock.age, -1
    pace = model.pool.weight / max(part.weight, 1.0)
    for row in ("first_row", "mean_row", "last_row"):
        micro[row] = np.maximum(vectors - (part.vectors - micro[row]) * pace, 0)
    rows = micro["examples"]
    micro["examples"] = np.where(rows < 0, -1, rows * MOST_PARTS + number)
    micro["cluster"] = [members.get(id, NOISE) for id in micro["cluster"].tolist()]
    if pool.has_gaps:  # The middle of the range stands in for a feature that it has never had.
        each = model.features.each
        unread = (part.model.features.each["readings"] == 0) & (each["low"] <= each["high"])
        means = means.copy()
        means[:, np.flatnonzero(unread)] = (each["low"][unread] + each["high"][unread]) / 2
    return Part(pool, micro, means, part.factor)
