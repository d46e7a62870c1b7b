"""Signs that a model is not working, each with the setting to try."""

import math

import numpy as np

from shoal.clustering.describe import noise_share
from shoal.clustering.model import ADAPTIVE, AGGLOMERATIVE, LEADER, Model
from shoal.clustering.results import Diagnosis, Problem

SETTLED = 500  # vectors
MOSTLY = 0.8
SAMPLE = 256


def _radius_from_gaps(model: Model) -> float:
    """Too small a radius leaves a sample of the data. Its distances jump from within to between."""
    points = model.points.reshape(len(model.vacancy), -1)[model.vacancy == 0][:SAMPLE]
    pairs = [np.linalg.norm(points[k + 1 :] - point, axis=1) for k, point in enumerate(points)]
    distances = np.quantile(np.concatenate(pairs), np.linspace(0.02, 0.9, 89)) + 1e-12
    jump = np.argmax(distances[1:] / distances[:-1])
    within, between = distances[jump : jump + 2]
    return float(min(1.5 * within, math.sqrt(within * between)))


def _advise_radius(problem: Problem, sign: str, radius: float) -> Diagnosis:
    radius = float(f"{radius:.2g}")
    advice = f"{sign}; try clustering.radius={radius}, or clustering.algorithm=adaptive"
    return Diagnosis(problem, advice, radius)


def diagnose(model: Model, clusters: int) -> Diagnosis | None:
    rules, status = model.rules[0], model.status[0]
    if (
        status["vectors"]
        < max(SETTLED, 4 * rules["capacity"] * (rules["algorithm"] == AGGLOMERATIVE))
        or status["used"] == 0
    ):
        return None
    leader, noise, capacity = rules["algorithm"] == LEADER, noise_share(model), rules["capacity"]
    if noise > MOSTLY:
        sign = f"{noise:.0%} of the vectors are noise"
        if leader and status["used"] > 2:
            return _advise_radius("all_noise", sign, _radius_from_gaps(model))
        advice = "try a longer clustering.horizon, or fewer features in input.fields"
        if rules["algorithm"] == AGGLOMERATIVE:
            advice = f"try clustering.capacity={max(capacity // 4, 2)}"
        return Diagnosis("all_noise", f"{sign}; {advice}")
    if clusters == 1 and noise < 1 - MOSTLY:
        sign = "all vectors are in one cluster"
        scatter = model.micro["scatter"][model.micro["weight"][:-1].argmax()]
        if leader and scatter > 0:
            return _advise_radius("one_cluster", sign, math.sqrt(scatter) / 3)
        advice = "try fewer features in input.fields, or a shorter clustering.horizon"
        return Diagnosis("one_cluster", f"{sign}; if there should be more, {advice}")
    # Telling clusters apart takes `adaptive` a few micro-clusters each.
    room = (
        capacity / 4
        if rules["algorithm"] == ADAPTIVE
        else MOSTLY * capacity
        if leader
        else math.inf
    )
    if clusters > room:
        sign = f"{clusters} clusters crowd a pool of {capacity}"
        return Diagnosis(
            "pool_too_small", f"{sign}; try clustering.capacity={min(4 * capacity, 4096)}"
        )
    return None
