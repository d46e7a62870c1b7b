"""Batch clusterers on .npy files: `python -m tests.benchmarks.peers.batch FILE...`.

For each file it prints the faster one's name and CPU-seconds. The best of several calls leaves out
the compiling.
"""

import json
import sys
from functools import partial

import numpy as np
from evoc import EVoC
from fast_hdbscan import HDBSCAN
from sklearn.decomposition import PCA

from tests.benchmarks.timing import seconds

MOST_COMPONENTS = 20  # fast-hdbscan's tree is for few dimensions, and EVoC for many.


def hdbscan(rows):
    if rows.shape[1] > MOST_COMPONENTS:
        rows = PCA(MOST_COMPONENTS, random_state=0).fit_transform(rows)
    HDBSCAN(min_cluster_size=15).fit(np.ascontiguousarray(rows))  # It takes no other order.


def evoc(rows):
    EVoC().fit(rows.astype(np.float32))


def fastest(rows):
    peers = {"fast-hdbscan": hdbscan} | ({"EVoC": evoc} if rows.shape[1] > MOST_COMPONENTS else {})
    times = {name: seconds(partial(peer, rows)) for name, peer in peers.items()}
    return min(times.items(), key=lambda each: each[1])


if __name__ == "__main__":
    print(json.dumps([fastest(np.load(file)) for file in sys.argv[1:]]))
