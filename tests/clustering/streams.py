"""Generated streams, and ways to judge what a model made of them."""

import itertools

import numpy as np

ALGORITHMS = ["adaptive", "leader", "agglomerative"]
A, B, C = np.array([[0.0, 0.0], [10.0, 0.0], [0.0, 10.0]])


def around(centers, count, sigma=0.3, seed=0):
    """Gaussian rows about the centres, in random order."""
    return labelled(centers, count, sigma, seed=seed)[0]


def labelled(centers, count, sigma, noise=0.0, seed=0):
    """Rows and their labels. Noise is uniform over the unit cube, and labelled -1."""
    random, centers = np.random.default_rng(seed), np.array(centers, float)
    labels = random.integers(0, len(centers), count)
    rows = centers[labels] + random.normal(0, sigma, (count, centers.shape[1]))
    strays = random.random(count) < noise
    rows[strays], labels[strays] = random.random((strays.sum(), centers.shape[1])), -1
    return rows, labels


def spaced(count, dimensions, gap, seed=0):
    """Centres in the unit cube, at least `gap` apart."""
    random, centers = np.random.default_rng(seed), []
    for attempt in itertools.count(1):
        if len(centers) == count:
            break
        if attempt % 1000 == 0:  # painted into a corner
            centers.clear()
        center = random.uniform(0.05, 0.95, dimensions)
        if all(np.linalg.norm(center - other) > gap for other in centers):
            centers.append(center)
    return np.array(centers)


def agreement(truth, found):
    """The adjusted Rand index, with each row of noise as a cluster of its own."""

    def pairs(*columns):
        rows = np.column_stack(columns)
        sizes = np.unique(rows[(rows >= 0).all(axis=1)], axis=0, return_counts=True)[1]
        return (sizes * (sizes - 1) / 2).sum()

    chance = pairs(truth) * pairs(found) / (len(truth) * (len(truth) - 1) / 2)
    return (pairs(truth, found) - chance) / ((pairs(truth) + pairs(found)) / 2 - chance)


def ids(model):
    return sorted(cluster.id for cluster in model.snapshot().clusters)


def cluster_at(model, point):
    clusters = model.snapshot().clusters
    return min(clusters, key=lambda cluster: np.linalg.norm(np.subtract(cluster.center, point)))


def centers_of(model):
    return np.array(sorted(cluster.center for cluster in model.snapshot().clusters))


def kinds(changes):
    return [change.kind for change in changes]
