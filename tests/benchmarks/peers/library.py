"""Other clusterers on the rows of a .npy file: `python -m tests.benchmarks.peers.library FILE`.

Further arguments name the jobs to run, in place of all.
"""

import json
import sys
from functools import partial

import numpy as np
from betula_cluster import Betula, DenStream
from river.cluster import DBSTREAM
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import IsolationForest

from tests.benchmarks.data import CLUSTERS, radius
from tests.benchmarks.timing import rate

SLOTS = 64


def tree(feature):
    return Betula(CLUSTERS, feature=feature, method="kmeans", max_leaves=256, n_init=1)


def inserting(feature):
    return tree(feature).partial_fit


def labelling(feature):
    model = tree(feature)
    return lambda rows: model.partial_fit(rows).partial_fit().predict(rows)  # no rows: regroup


def dbstream(dimensions):
    model = DBSTREAM(clustering_threshold=radius(dimensions))
    return lambda records: [model.learn_one(record) for record in records]


def by_differences(centers):
    differences = centers[:, None] - centers
    return np.einsum("ijk,ijk->ij", differences, differences)


def by_product(centers):
    products = centers @ centers.T
    squares = products.diagonal()
    return squares[:, None] + squares - 2 * products


def agglomerative(first_rows, distances):
    """The two closest centroids merge, and the vector takes the slot that this frees."""
    centers, weights = first_rows.copy(), np.ones(len(first_rows))

    def take(rows):
        for row in rows:
            between = distances(centers)
            np.fill_diagonal(between, np.inf)
            kept, freed = divmod(between.argmin(), len(centers))
            weights[kept] += weights[freed]
            centers[kept] += (centers[freed] - centers[kept]) * (weights[freed] / weights[kept])
            centers[freed], weights[freed] = row, 1

    return take


def tree_rate(job, rows):
    return max(rate(partial(job, kind), rows) for kind in ("spherical", "diagonal"))


def forest_rate(rows):
    """It is fitted beforehand, and only scores."""
    forest = IsolationForest(random_state=0).fit(rows[:10_000])
    return rate(lambda: forest.score_samples, rows)


def dbstream_rate(rows):
    records = [dict(enumerate(row)) for row in rows[: 200_000 // rows.shape[1]].tolist()]
    return rate(partial(dbstream, rows.shape[1]), records, batch=100)


def rule_rate(distances, rows):
    return rate(partial(agglomerative, rows[:SLOTS], distances), rows, batch=10, budget=0.1)


def denstream_rate(rows):
    return rate(lambda: DenStream(eps=radius(rows.shape[1]), decay=1e-4).partial_fit, rows)


def kmeans_rate(rows):
    return rate(lambda: MiniBatchKMeans(CLUSTERS, compute_labels=False).partial_fit, rows)


JOBS = {
    "inserting": partial(tree_rate, inserting),
    "labelling": partial(tree_rate, labelling),
    "forest": forest_rate,
    "denstream": denstream_rate,
    "differences": partial(rule_rate, by_differences),
    "product": partial(rule_rate, by_product),
    "dbstream": dbstream_rate,
    "kmeans": kmeans_rate,
}

if __name__ == "__main__":
    rows = np.load(sys.argv[1])
    print(json.dumps({name: JOBS[name](rows) for name in sys.argv[2:] or JOBS}))
