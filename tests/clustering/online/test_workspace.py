"""Models share a thread's workspace, and threads share models."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from shoal import Clusterer
from tests.clustering.streams import ALGORITHMS, labelled, spaced


def stream(dimensions, seed, count=3000):
    return labelled(spaced(5, dimensions, 0.4, seed), count, 0.02, noise=0.05, seed=seed)[0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("dimensions", [3, 70])
def test_models_that_take_turns_end_as_each_would_alone(algorithm, dimensions):
    settings = {"algorithm": algorithm, "radius": 0.1 * dimensions**0.5}
    streams = [stream(dimensions, seed, 100 + 500 * seed) for seed in range(3)]
    models = [Clusterer(**settings) for _ in streams]
    for start in range(0, 1100, 7):
        for model, rows in zip(models, streams, strict=True):
            model.partial_fit(rows[start : start + 7])
    for model, rows in zip(models, streams, strict=True):
        assert model.to_bytes() == Clusterer(**settings).partial_fit(rows).to_bytes()


@pytest.mark.parametrize("dimensions", [8, 100])
def test_many_threads_read_the_same_labels(dimensions):
    rows = stream(dimensions, 0, 20_000)
    model = Clusterer().partial_fit(rows[:3000])
    pieces = np.split(rows, 40)
    expected = [model.assign(piece) for piece in pieces]
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda p: (model.predict(p), model.assign(p).scores), pieces))
    for (clusters, scores), wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(clusters, wanted.clusters)
        np.testing.assert_array_equal(scores, wanted.scores)


def test_a_model_learns_the_same_while_other_threads_read_it():
    rows, model = stream(8, 0, 12_000), Clusterer()

    def read(_):
        return model.predict(rows[:500]), model.snapshot(), Clusterer.from_bytes(model.to_bytes())

    with ThreadPoolExecutor(4) as threads:
        for piece in np.split(rows, 60):
            reads = [threads.submit(read, k) for k in range(3)]
            threads.submit(model.partial_fit, piece).result()
            assert all(each.result()[2].vectors % len(piece) == 0 for each in reads)
    assert model.to_bytes() == Clusterer().partial_fit(rows).to_bytes()


def test_threads_that_learn_at_once_lose_nothing():
    model = Clusterer(horizon=None)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(model.partial_fit, np.split(stream(8, 0, 20_000), 100)))
    snapshot = Clusterer.from_bytes(model.to_bytes()).snapshot()
    assert (snapshot.vectors, len(snapshot.clusters)) == (20_000, 5)
