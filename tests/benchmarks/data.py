"""The generated vectors that shoal and its peers are given."""

from string import ascii_lowercase

import numpy as np

CLUSTERS = 10
SPREAD = 0.02
EMBEDDING_DIMENSIONS = 384
JITTER = 0.02  # of each column's standard deviation


def realistic(count, dimensions):
    """Overlapping, uneven, correlated clusters. From 384 dimensions up, they are like embeddings.

    The k-th cluster has a share of 1/k. Each is a heavy-tailed ellipsoid with axes and a size of
    its own, and both its axes and those of the centres shorten by a power law, as real data's do.
    """
    rng, is_embedding = np.random.default_rng(dimensions), dimensions >= EMBEDDING_DIMENSIONS
    clusters, decay, spread = (60, 0.5, 1.0) if is_embedding else (20, 0.8, 0.35)
    lengths = np.arange(1, dimensions + 1) ** -decay

    def axes():
        return lengths[:, None] * np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]

    centers = rng.normal(size=(clusters, dimensions)) @ axes()
    shares = 1 / np.arange(1, clusters + 1)
    which = rng.choice(clusters, count, p=shares / shares.sum())
    rows = centers[which]
    for cluster in range(clusters):
        own = np.flatnonzero(which == cluster)
        tails = np.sqrt(8 / rng.chisquare(8, (len(own), 1)))
        sizes = spread * rng.lognormal(0, 0.3) * tails
        rows[own] += sizes * rng.normal(size=(len(own), dimensions)) @ axes()
    # Embeddings have length 1, and lean to one side.
    return unit(rows + centers[0] / 2) if is_embedding else rows


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def rows_in(file):
    loaded = np.load(file)
    return np.asarray(loaded["x"] if file.suffix == ".npz" else loaded, np.float64)


def redrawn(rows, count):
    """Drawn again and again with a little jitter. Vectors of length 1 stay so."""
    rng = np.random.default_rng(0)
    drawn = rng.normal(rows[rng.integers(len(rows), size=count)], JITTER * rows.std(axis=0))
    return unit(drawn) if np.allclose(np.linalg.norm(rows, axis=1), 1, atol=0.01) else drawn


def sentences(rows):
    """For each row, twelve made-up words: four that go with its place, and eight by Zipf's law."""
    rng = np.random.default_rng(0)
    words = np.array(["".join(each) for each in rng.choice(list(ascii_lowercase), (5000, 6))])
    common = rng.zipf(1.3, (len(rows), 8)) % len(words)
    telling = 1000 + np.argsort(rows, axis=1)[:, -4:]
    return [" ".join(each) for each in words[rng.permuted(np.hstack([common, telling]), axis=1)]]


def gaussians(count, dimensions, *, clusters=CLUSTERS, noise=0.0):
    """Clusters in the unit cube, with a share of uniform noise."""
    rng = np.random.default_rng(0)
    centers = rng.random((clusters, dimensions))
    rows = rng.normal(centers[rng.integers(clusters, size=count)], SPREAD)
    stray = rng.random(count) < noise
    rows[stray] = rng.random((stray.sum(), dimensions))
    return rows


def radius(dimensions):
    """Reaches from one vector of a cluster to nearly any other, or no leader could get going."""
    return SPREAD * ((2 * dimensions) ** 0.5 + 3)
