"""What holds for every algorithm, on any stream."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shoal import Clusterer
from tests.clustering.streams import ALGORITHMS, A, B, C, agreement, around, ids, labelled, spaced

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)
quickly = settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
)


@st.composite
def cases(draw):
    """Settings, rows and times, with the oddities that real streams have."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, width = draw(st.integers(1, 900)), draw(st.sampled_from([1, 2, 5, 16, 17, 40, 130]))
    centers = random.random((draw(st.integers(1, 6)), width))
    rows = labelled(centers, count, draw(st.sampled_from([0, 0.01, 0.2])), 0.05, random)[0]
    if draw(st.booleans()):
        rows = rows.round(1)
    if draw(st.booleans()):
        rows = rows[np.argsort(rows[:, 0])]
    if draw(st.booleans()):
        rows[: count // 2, -1] = 7.0
    rows[draw(st.integers(0, count)) :] *= draw(st.sampled_from([1, 1, 0, 1e-200, 1e-99, 1e98]))
    if draw(st.booleans()):
        rows[random.integers(count), 0] = draw(st.sampled_from([1e30, -1e100]))
    if width > 1 and draw(st.booleans()):
        rows = np.ma.masked_array(rows)
        rows[random.random(count) < 0.2, 1] = rows[: count // 10, 1] = np.ma.masked
    times = np.cumsum(random.exponential(1, count))
    times[random.random(count) < 0.02] = draw(st.sampled_from([np.nan, 0.0, 1e12]))
    options = {
        "horizon": draw(st.sampled_from([None, 1, 50, 400, "90s"])),
        "capacity": draw(st.sampled_from([2, 9, 70, 256])),
        "metric": draw(st.sampled_from(["auto", "cosine"])),
        "scale": draw(st.sampled_from(["range", "none"])),
        "cut_percentile": draw(st.sampled_from([0, 45, 100])),
        "protect_established": draw(st.booleans()),
    }
    return options, rows, times


@quickly
@given(cases(), st.lists(st.integers(0, 900), max_size=8))
def test_batching_reading_and_restoring_change_nothing(algorithm, case, cuts):
    options, rows, times = case
    whole = Clusterer(algorithm=algorithm, **options)
    expected = whole.learn(rows, times=times)

    model, results = Clusterer(algorithm=algorithm, **options), []
    for step, (start, stop) in enumerate(
        zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True)
    ):
        results.append(model.learn(rows[start:stop], times=times[start:stop]))
        model.snapshot(), model.predict(rows[:20]), model.stats()
        if step % 2:
            model = Clusterer.from_bytes(model.to_bytes())

    assert model.to_bytes() == whole.to_bytes()
    assert [change for result in results for change in result.changes] == expected.changes
    for field in ("clusters", "distances", "scores"):
        joined = np.concatenate([getattr(result, field) for result in results])
        np.testing.assert_array_equal(joined, getattr(expected, field))
    silent = Clusterer(algorithm=algorithm, **options).partial_fit(rows, times=times)
    assert silent.to_bytes() == whole.to_bytes()


@quickly
@given(cases())
def test_events_replay_to_the_snapshot_and_all_figures_are_sound(algorithm, case):
    options, rows, times = case
    model, alive, ever = Clusterer(algorithm=algorithm, **options), set(), set()
    for start in range(0, len(rows), 97):
        held = {*model.example_rows().tolist(), *range(start, start + 97)}
        learned = model.learn(rows[start : start + 97], times=times[start : start + 97])
        for change in learned.changes:
            cluster = change.cluster
            assert (cluster.id in alive) == (change.kind in ("merged", "expired"))
            assert (cluster.id in ever) == (change.kind not in ("born", "split"))
            assert (
                change.other in alive
                if change.kind in ("merged", "split")
                else change.other is None
            )
            assert {example.offset for example in cluster.examples} <= held
            alive ^= {cluster.id}
            ever.add(cluster.id)
        snapshot = Clusterer.from_bytes(model.to_bytes()).snapshot()
        assert ids(model) == sorted(alive)
        assert np.isfinite([learned.distances, learned.scores]).all()
        assert snapshot.noise_share + sum(c.share for c in snapshot.clusters) == pytest.approx(1)
        for cluster in snapshot.clusters:
            assert np.isfinite(
                [*filter(None, cluster.center), cluster.radius, cluster.first_seen]
            ).all()
            assert cluster.weight > 0
        assert model.stats().micro_clusters <= options["capacity"]


@quickly
@given(st.integers(0, 1000), st.integers(300, 2000), st.sampled_from([None, 2000]))
def test_weight_is_conserved(algorithm, seed, count, horizon):
    rows = labelled(spaced(3, 4, 0.4, seed), count, 0.01, noise=0.1, seed=seed)[0]
    cluster = (
        Clusterer(algorithm=algorithm, horizon=horizon, capacity=32)
        .partial_fit(rows)
        .snapshot()
        .clusters[0]
    )
    expected = np.exp(-np.arange(count) / (horizon or np.inf)).sum()
    assert cluster.weight / cluster.share == pytest.approx(expected)


@quickly
@given(st.integers(0, 1000), st.sampled_from([-23_000, 0, 1e9]), st.sampled_from([1e-6, 1, 3e6]))
def test_shifting_or_rescaling_a_column_changes_nothing(algorithm, seed, shift, factor):
    rows = np.round(around([A, B, C], 1500, seed=seed) * 1024) / 1024  # exact after any shift
    moved = rows + np.array([shift, 0])
    moved[:, 1] *= factor
    options = {"algorithm": algorithm, "capacity": 256 if algorithm == "adaptive" else 6}
    plain, other = Clusterer(**options).partial_fit(rows), Clusterer(**options).partial_fit(moved)

    assert agreement(plain.predict(rows), other.predict(moved)) > 0.99
    for ours, theirs in zip(plain.snapshot().clusters, other.snapshot().clusters, strict=True):
        restored = [theirs.center[0] - shift, theirs.center[1] / factor]
        assert restored == pytest.approx(ours.center, abs=0.01)
        assert factor != 1 or theirs.radius == pytest.approx(ours.radius, rel=0.02)


def test_reading_after_every_vector_changes_nothing(algorithm):
    rows, watched = around([A, B, C], 400), Clusterer(algorithm=algorithm)
    for row in rows:
        watched.partial_fit([row]).snapshot(), watched.predict([row])
    assert watched.to_bytes() == Clusterer(algorithm=algorithm).partial_fit(rows).to_bytes()


@pytest.mark.parametrize("count", [0, 1, 10, 10_000])
def test_a_snapshot_is_valid_at_any_age(algorithm, count):
    snapshot = Clusterer(algorithm=algorithm).partial_fit(around([A, B, C], count)).snapshot()
    assert snapshot.vectors == count
    assert all(np.isfinite(c.center).all() and c.weight > 0 for c in snapshot.clusters)
    assert snapshot.clusters or count <= 10


def test_a_far_vector_is_an_outlier_and_harms_nothing(algorithm):
    model = Clusterer(algorithm=algorithm, capacity=32, radius=1.0).partial_fit(around([A], 500))
    before, outliers = model.predict([A]), model.stats().outliers
    learned = model.learn([[1000, 1000]])
    assert (learned.clusters[0], learned.scores[0] > 10) == (-1, True)
    assert model.stats().outliers == outliers + 1
    model.partial_fit(around([A], 300, seed=1))
    assert all(np.abs(cluster.center).max() < 1.5 for cluster in model.snapshot().clusters)
    assert algorithm == "agglomerative" or model.predict([A]) == before != -1


@pytest.mark.parametrize("dimensions", [1, 2, 8, 100])
def test_under_one_in_ten_thousand_clean_vectors_is_an_outlier(algorithm, dimensions):
    rows = around(spaced(3, dimensions, 0.3), 100_000, sigma=0.01)
    model = Clusterer(algorithm=algorithm, radius=0.04 * (2 + dimensions**0.5))
    assert np.sum(model.learn(rows).scores > 1) == model.stats().outliers < 10


def test_memory_is_flat_under_noise_in_small_batches_and_in_one(algorithm):
    program = f"""
import resource, numpy as np, shoal
rows = np.random.default_rng(0).random((1_000_000, 4), dtype=np.float32)
model = shoal.Clusterer(algorithm={algorithm!r}).partial_fit(rows[:20_000])
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for batch in [*np.split(rows[:200_000], 2000), rows]:
    model.partial_fit(batch)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before, len(model.to_bytes()))
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    grown_kilobytes, stored = map(int, output.split())
    assert grown_kilobytes < 16_000
    assert stored < 400 * Clusterer(algorithm=algorithm).settings.capacity_for(4)
