"""The clusters' shares over a run of any length, in a bounded number of samples."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from shoal.formats.messages import Merged, Snapshot

MOST_SAMPLES = 240
MOST_CLUSTERS = 256  # The map and the chart draw this many. Lighter ones are only counted.


class _Sample(NamedTuple):
    serial: int
    vectors: int
    timestamp: float | None
    noise: float
    shares: dict[int, float]


class Shares(Struct, frozen=True):
    """Columns of one length. `at` is record time if `timed`, and otherwise counts vectors."""

    timed: bool
    at: list[float]
    noise: list[float]
    clusters: dict[int, list[float]]


class History:
    """Keeps every recent snapshot, and thins out older ones, back to the first."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []

    def add(self, snapshot: Snapshot | Merged) -> None:
        # A restore publishes a snapshot again, and a reset counts from zero.
        while self._samples and self._samples[-1].vectors >= snapshot.vectors:
            self._samples.pop()
        if snapshot.vectors == 0:
            return
        serial = self._samples[-1].serial + 1 if self._samples else 0
        shares = {cluster.id: cluster.share for cluster in snapshot.clusters[:MOST_CLUSTERS]}
        self._samples.append(
            _Sample(serial, snapshot.vectors, snapshot.timestamp, snapshot.noise_share, shares)
        )
        if len(self._samples) > MOST_SAMPLES:
            self._drop_one()

    def _drop_one(self) -> None:
        """Drop the sample that leaves the smallest gap for its age."""
        serials = np.array([sample.serial for sample in self._samples])
        gaps, ages = serials[2:] - serials[:-2], serials[-1] - serials[1:-1]
        del self._samples[1 + int(np.argmin(gaps / ages))]

    def shares(self) -> Shares:
        samples = self._samples
        peaks: defaultdict[int, float] = defaultdict(float)
        for sample in samples:
            for id_, share in sample.shares.items():
                peaks[id_] = max(peaks[id_], share)
        alive = samples[-1].shares if samples else {}
        ranked = sorted(peaks, key=lambda id_: (id_ not in alive, -peaks[id_]))
        times = [sample.timestamp for sample in samples if sample.timestamp is not None]
        timed = len(times) == len(samples) and all(a < b for a, b in pairwise(times))
        return Shares(
            timed=timed,
            at=times if timed else [sample.vectors for sample in samples],
            noise=[round(sample.noise, 4) for sample in samples],
            clusters={
                id_: [round(sample.shares.get(id_, 0), 4) for sample in samples]
                for id_ in sorted(ranked[:MOST_CLUSTERS])
            },
        )
