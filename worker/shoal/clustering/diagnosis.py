"""Signs that a model is not working, each with the setting to try; and what its columns are."""

import math

import numpy as np

from shoal.clustering.describe import noise_share
from shoal.clustering.features.frames import listed
from shoal.clustering.features.layout import Layout
from shoal.clustering.features.scale import stopped_columns
from shoal.clustering.model import Model
from shoal.clustering.online.intake import coordinates
from shoal.clustering.results import Diagnosis, FeatureUse, Problem
from shoal.clustering.settings import ADAPTIVE_CAPACITY, MAX_CAPACITY

SETTLED = 500  # vectors
MOSTLY = 0.8
SAMPLE = 256


def _radius_from_gaps(model: Model) -> float:
    """Too small a radius leaves a sample of the data. Its distances jump from within to between."""
    slots = np.flatnonzero(model.pool.micro["weight"] > 0)[:SAMPLE]
    points = coordinates(model.features.scale, model.pool.means, slots)
    pairs = [np.linalg.norm(points[k + 1 :] - point, axis=1) for k, point in enumerate(points)]
    distances = np.quantile(np.concatenate(pairs), np.linspace(0.02, 0.9, 89)) + 1e-12
    jump = np.argmax(distances[1:] / distances[:-1])
    within, between = distances[jump : jump + 2]
    return float(min(1.5 * within, math.sqrt(within * between)))


def _advise_radius(problem: Problem, sign: str, radius: float) -> Diagnosis:
    radius = float(f"{radius:.2g}")
    advice = f"{sign}; try clustering.radius={radius}, or clustering.algorithm=adaptive"
    return Diagnosis(problem, advice, radius)


def diagnose(model: Model, layout: Layout, clusters: int) -> Diagnosis | None:
    pool, leader = model.pool, model.rules.has_radius
    if pool.has_gaps and (stopped := stopped_columns(model.features)):
        sign = f"records no longer have {listed([layout.name(column) for column in stopped])}"
        advice = "clusters rest on the other features meanwhile; check the producer"
        return Diagnosis("missing_feature", f"{sign}; {advice}")
    codebook = not (leader or model.rules.summarises)
    if model.clock.vectors < max(SETTLED, 4 * pool.capacity * codebook) or pool.used == 0:
        return None
    noise, capacity = noise_share(pool), pool.capacity
    if noise > MOSTLY:
        sign = f"{noise:.0%} of the vectors are noise"
        if leader and pool.used > 2:
            return _advise_radius("all_noise", sign, _radius_from_gaps(model))
        advice = "try a longer clustering.horizon, or fewer features in input.fields"
        if codebook:
            advice = f"try clustering.capacity={max(capacity // 4, 2)}"
        return Diagnosis("all_noise", f"{sign}; {advice}")
    if clusters == 1 and not model.rules.clusters and noise < 1 - MOSTLY:
        sign = "all vectors are in one cluster"
        scatter = pool.micro["scatter"][pool.micro["weight"].argmax()]
        if leader and scatter > 0:
            return _advise_radius("one_cluster", sign, math.sqrt(scatter) / 3)
        advice = "set clustering.clusters, or try fewer features in input.fields"
        return Diagnosis("one_cluster", f"{sign}; if there should be more, {advice}")
    # Telling clusters apart takes `adaptive` a few micro-clusters each. In a larger pool than its
    # usual one it would find finer clusters, and be as crowded.
    crowded = clusters > capacity * (MOSTLY if leader else 1 / 4)
    if not codebook and crowded and capacity < (MAX_CAPACITY if leader else ADAPTIVE_CAPACITY):
        sign = f"{clusters} clusters crowd a pool of {capacity}"
        wanted = min(4 * capacity, MAX_CAPACITY) if leader else ADAPTIVE_CAPACITY
        return Diagnosis("pool_too_small", f"{sign}; try clustering.capacity={wanted}")
    return None


def unread_columns(model: Model) -> list[int]:
    """Those that have been missing from every row."""
    readings = model.features.each["readings"][: model.features.columns]
    return list(np.flatnonzero(readings == 0).tolist()) if model.pool.has_gaps else []


def feature_uses(model: Model, layout: Layout) -> list[FeatureUse]:
    missing = {*unread_columns(model), *stopped_columns(model.features)}
    uses = []
    for column, feature in enumerate(model.features.each[: layout.columns]):
        name, given = layout.name(column), layout.listed.get(column)
        if column in missing:
            uses.append(FeatureUse(name, "missing"))
        elif given and given.kind:
            uses.append(FeatureUse(name, given.kind))
        elif feature["unrelated"]:
            uses.append(FeatureUse(name, "unrelated"))
        elif feature["low"] == feature["high"] and not model.features.cosine:
            uses.append(FeatureUse(name, "constant"))
        else:
            uses.append(FeatureUse(name, "log" if feature["knee"] > 0 else "number"))
    return uses
