"""Other clusterers on the rows of a .npy file: `python -m tests.benchmarks.peers.library FILE`.

Any further argument leaves out all but the CF-tree.
"""

import json
import sys
from functools import partial

import numpy as np
from betula_cluster import Betula, DenStream
from river.cluster import DBSTREAM
from sklearn.cluster import MiniBatchKMeans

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


def tree_rates(rows):
    return {
        job.__name__: max(rate(partial(job, kind), rows) for kind in ("spherical", "diagonal"))
        for job in (inserting, labelling)
    }


def rates(rows):
    dimensions = rows.shape[1]
    records = [dict(enumerate(row)) for row in rows[: 200_000 // dimensions].tolist()]
    rule = partial(partial, agglomerative, rows[:SLOTS])
    return tree_rates(rows) | {
        "denstream": rate(lambda: DenStream(eps=radius(dimensions), decay=1e-4).partial_fit, rows),
        "differences": rate(rule(by_differences), rows, batch=10, budget=0.1),
        "product": rate(rule(by_product), rows, batch=10, budget=0.1),
        "dbstream": rate(partial(dbstream, dimensions), records, batch=100),
        "kmeans": rate(lambda: MiniBatchKMeans(CLUSTERS, compute_labels=False).partial_fit, rows),
    }


if __name__ == "__main__":
    print(json.dumps((tree_rates if sys.argv[2:] else rates)(np.load(sys.argv[1]))))
