import math
from dataclasses import dataclass

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import agreement, centers_of, ids, labelled, spaced


@dataclass(eq=False)
class Leader:
    mean: np.ndarray
    weight: float
    last_row: int
    scatter: float = 0.0
    single: bool = True
    listed: bool = False

    def take(self, other):
        share = other.weight / (self.weight + other.weight)
        square = np.sum((other.mean - self.mean) ** 2)
        self.scatter = (1 - share) * (self.scatter + share * square) + share * other.scatter
        self.mean = self.mean + share * (other.mean - self.mean)
        self.weight, self.last_row = self.weight + other.weight, max(self.last_row, other.last_row)
        self.single, self.listed = False, self.listed or other.listed


class PlainLeaders:
    """The rules as docs/algorithms.md states them, for a stream too short for anything to fade."""

    def __init__(self, radius, horizon, percentile, guarded):
        self.radius, self.horizon, self.percentile, self.guarded = (
            radius,
            horizon,
            percentile,
            guarded,
        )
        self.leaders, self.rows, self.discarded = [], 0, 0.0

    def nearest(self, to):
        others = [other for other in self.leaders if other is not to]
        distances = [np.linalg.norm(other.mean - to.mean) for other in others]
        return (others[np.argmin(distances)], min(distances)) if others else (None, np.inf)

    def learn(self, row):
        for leader in self.leaders:
            leader.weight *= np.exp(-1 / self.horizon)
        self.discarded *= np.exp(-1 / self.horizon)
        newcomer = Leader(row, 1.0, self.rows)
        nearest, distance = self.nearest(newcomer)
        if distance <= self.radius:
            nearest.take(newcomer)
        else:
            self.leaders.append(newcomer)
        self.rows += 1

    def standing(self, leader):
        other, distance = self.nearest(leader)
        if leader.single or other is None:
            return "touching" if leader.single else "alone"
        own, theirs = (np.sqrt(one.scatter / len(one.mean)) for one in (leader, other))
        if other.weight > 3 * leader.weight:
            return "alone" if distance > 4 * max(own, theirs) + theirs else "fringe"
        return "alone" if distance > 4 * own + theirs else "touching"

    def maintain(self, spans):
        while close := [one for one in self.leaders if self.nearest(one)[1] <= self.radius]:
            other = self.nearest(close[0])[0]
            close[0].take(other)
            self.leaders.remove(other)
        crowd = [leader for leader in self.leaders if self.standing(leader) != "alone"]
        strays = self.discarded + sum(
            one.weight for one in self.leaders if one in crowd or one.weight < 5
        )
        wide = spans[spans > 2 * self.radius]
        ball = np.pi ** (len(wide) / 2) / math.gamma(len(wide) / 2 + 1) if len(wide) else 0
        caught = strays * ball * np.prod(self.radius / wide)
        usual = max(caught, np.median([one.weight for one in crowd])) if len(crowd) > 16 else caught
        for leader in self.leaders:
            needed = 5 + 3 * (usual if leader in crowd else caught)
            if leader.listed:
                leader.listed = leader.weight >= 0.6 * needed
            else:
                leader.listed = leader.weight >= needed and self.standing(leader) != "fringe"
        weights = [leader.weight for leader in self.leaders]
        threshold, grace = np.percentile(weights, self.percentile), sum(weights) / 4
        self.leaders = [
            one
            for one in self.leaders
            if one.weight >= threshold
            or (self.guarded and (one.listed or one.weight > 2 or self.rows - one.last_row < grace))
        ]
        self.discarded += sum(weights) - sum(leader.weight for leader in self.leaders)


@pytest.mark.parametrize("dimensions", [2, 6, 40])
@pytest.mark.parametrize(("percentile", "guarded"), [(0, False), (45, False), (45, True)])
def test_it_agrees_with_a_plain_implementation(dimensions, percentile, guarded):
    rows = labelled(spaced(5, dimensions, 0.35), 500, 0.01, noise=0.15, seed=dimensions)[0]
    radius, horizon = 0.03 * (1.5 + dimensions**0.5), 1000
    plain = PlainLeaders(radius, horizon, percentile, guarded)
    model = Clusterer(
        algorithm="leader",
        radius=radius,
        horizon=horizon,
        scale="none",
        cut_percentile=percentile,
        protect_established=guarded,
    )
    for row in rows:
        model.partial_fit([row])
        plain.learn(row)
        inside = model._state.model  # The time of a maintenance, and the ranges, are given.
        if inside.schedule.maintained == model.vectors:
            plain.maintain(spans=inside.features.each["high"] - inside.features.each["low"])
        assert model.stats().micro_clusters == len(plain.leaders)

    listed = sorted((one for one in plain.leaders if one.listed), key=lambda one: -one.weight)
    assert len(listed) >= 3
    for cluster, leader in zip(model.snapshot().clusters, listed, strict=True):
        assert cluster.center == pytest.approx(leader.mean.tolist())
        assert (cluster.weight, cluster.radius) == pytest.approx(
            (leader.weight, leader.scatter**0.5)
        )


def test_the_literal_cut_drops_real_clusters_and_the_guarded_cut_none():
    rows = labelled(spaced(8, 2, 0.25), 20_000, 0.01)[0]
    guarded = Clusterer(algorithm="leader").partial_fit(rows)
    literal = Clusterer(algorithm="leader", protect_established=False).partial_fit(rows)
    assert (len(ids(guarded)), len(ids(literal))) == (8, 4)


@pytest.mark.parametrize("noise", [0.05, 0.2, 0.4])
@pytest.mark.parametrize("dimensions", [2, 3, 10])
@pytest.mark.parametrize("horizon", [1000, 10_000])
def test_only_true_clusters_are_reported_under_noise(noise, dimensions, horizon):
    centers = spaced(8, dimensions, 0.25)
    rows, labels = labelled(centers, 30_000, 0.012, noise)
    model = Clusterer(algorithm="leader", horizon=horizon).partial_fit(rows[:2000])
    for batch in np.split(rows[2000:], 14):
        found = centers_of(model.partial_fit(batch))
        assert len(found) == 8
        assert np.linalg.norm(found[:, None] - centers, axis=2).min(axis=0).max() < 0.03
    assert agreement(labels[-2000:], model.predict(rows[-2000:])) > 0.75


def test_a_small_tight_cluster_outlasts_the_cut():
    rows = labelled(spaced(8, 2, 0.25), 30_000, 0.01)[0]
    rows[::200] = np.random.default_rng(0).normal([1.3, 1.3], 0.002, (150, 2))
    assert len(ids(Clusterer(algorithm="leader").partial_fit(rows))) == 9
