import numpy as np
import pytest

from shoal import Clusterer
from shoal.clustering.merge.merger import Merger
from shoal.clustering.merge.summary import Summary

DIMENSIONS = 40  # not a whole number of lanes


def merged(rows, **settings):
    merger = Merger()
    states = [Clusterer(**settings).partial_fit(rows[k::2]).to_bytes() for k in range(2)]
    merger.merge(dict(enumerate(map(Summary.from_bytes, states))))
    return merger


def embeddings(count, topics=slice(6), seed=0):
    centers = np.random.default_rng(0).normal(size=(8, DIMENSIONS))[topics]
    rng = np.random.default_rng([1, seed])
    rows = rng.normal(rng.choice(centers, count), 0.15)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_agrees_with_the_nearest_micro_cluster_on_members_and_on_noise(dtype):
    merger = merged(embeddings(1200))
    rows = 3 * np.vstack([embeddings(200, seed=1), embeddings(50, slice(6, 8))]).astype(dtype)
    found = merger.embedding_search().predict(rows)
    assert found.tolist() == merger.predict(rows).tolist()
    assert (len(set(found[:200])), set(found[200:])) == (6, {-1})


def test_between_two_centres_the_micro_clusters_decide():
    search = merged(embeddings(1200)).embedding_search()
    search = search._replace(least=np.full(len(search.ids), -1.0))
    first, second = np.flatnonzero(search.ids >= 0)[:2]
    row = search.centers[first] + 0.98 * search.centers[second]
    search.means[search.starts[second]] = row / np.linalg.norm(row)
    assert search.predict(row[None, :DIMENSIONS]).tolist() == [search.ids[second]]


def test_other_models_have_none():
    assert merged(5 * embeddings(300)).embedding_search() is None
    assert merged(embeddings(300), features={0: "ignore"}).embedding_search() is None
    assert Merger().embedding_search() is None
