"""`python -m tests.benchmarks.merge`: the cost of a round, and how soon a cluster is announced."""

import time

import numpy as np

from shoal import Clusterer
from shoal.clustering.merge.merger import Merger, warm_up
from shoal.clustering.merge.summary import Summary


def merge(merger, states):
    return merger.merge(dict(enumerate(map(Summary.from_bytes, states))))


def seconds_per_round(partitions, dimensions):
    """Ten clusters and full pools. Every partition has changed, so all are decoded."""
    random, merger = np.random.default_rng(0), Merger()
    centers = random.normal(size=(10, dimensions))
    states = [
        Clusterer().partial_fit(random.normal(random.choice(centers, 700), 0.2)).to_bytes()
        for _ in range(partitions)
    ]
    merge(merger, states)
    started = time.process_time()
    merge(merger, states)
    merger.snapshot()
    return time.process_time() - started


def announcements(seed, noise):
    """Five clusters on 12 partitions, then a sixth with 2% of the rows, and a round each 120.

    Returns each event's kind, and how many rows the sixth had had by then.
    """
    random, merger = np.random.default_rng(seed), Merger()
    parts, centers = [Clusterer() for _ in range(12)], random.uniform(0, 100, (6, 16))

    def deal(count, share):
        which = random.choice(7, count, p=[*[(1 - share - noise) / 5] * 5, share, noise])
        rows = random.normal(centers[which % 6])
        rows[which == 6] = random.uniform(0, 100, rows[which == 6].shape)
        states = [part.partial_fit(rows[k::12]).to_bytes() for k, part in enumerate(parts)]
        return int((which == 5).sum()), merge(merger, states)

    for _ in range(6):
        deal(10_000, 0)
    seen, told = 0, []
    while seen < 200:
        count, changes = deal(120, 0.02)
        seen += count
        told += [f"{change.kind} at {seen}" for change in changes]
    return told


if __name__ == "__main__":
    warm_up()
    for noise in (0, 0.05):
        print(f"noise {noise:.0%}:", *(announcements(seed, noise) for seed in range(10)))
    for partitions, dimensions in [(8, 16), (256, 16), (8, 1536), (256, 1536)]:
        seconds = seconds_per_round(partitions, dimensions)
        print(f"{partitions} partitions, {dimensions} dimensions: {seconds:.3f} CPU-seconds")
