"""The clusters' shares over a live run of any length, in a bounded number of samples."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from shoal.formats.messages import Merged, Snapshot
from shoal.view.chart import MOST_CLUSTERS, Chart

MOST_SAMPLES = 240
_PAUSE = 30  # A wait of this many times the usual one between snapshots is drawn as a gap.


class _Sample(NamedTuple):
    serial: int
    vectors: int
    timestamp: float | None
    noise: float
    clusters: dict[int, tuple[float, float]]  # the share, and the time of the last record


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
        clusters = {c.id: (c.share, c.last_seen) for c in snapshot.clusters[:MOST_CLUSTERS]}
        self._samples.append(
            _Sample(serial, snapshot.vectors, snapshot.timestamp, snapshot.noise_share, clusters)
        )
        if len(self._samples) > MOST_SAMPLES:
            self._drop_one()

    def _drop_one(self) -> None:
        """Drop the sample that leaves the smallest gap for its age."""
        serials = np.array([sample.serial for sample in self._samples])
        gaps, ages = serials[2:] - serials[:-2], serials[-1] - serials[1:-1]
        del self._samples[1 + int(np.argmin(gaps / ages))]

    def chart(self) -> Chart:
        """A column lies between two samples, and holds only the clusters that got records then."""
        samples = self._samples
        shares: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for column, (before, after) in enumerate(pairwise(samples)):
            for id_, (share, last_seen) in after.clusters.items():
                if id_ not in before.clusters or last_seen != before.clusters[id_][1]:
                    shares[id_][column] = round(share, 4)
        alive = samples[-1].clusters if samples else {}
        ranked = sorted(shares, key=lambda id_: (id_ not in alive, -max(shares[id_].values())))
        times = [sample.timestamp for sample in samples if sample.timestamp is not None]
        timed = len(times) == len(samples) and all(a < b for a, b in pairwise(times))
        at = times if timed else [float(sample.vectors) for sample in samples]
        return Chart(
            values="shares",
            axis="time" if timed else "vectors",
            starts=self._starts(times) if timed and len(at) > 1 else at[:-1],
            ends=at[1:],
            noise=[round(sample.noise, 4) for sample in samples[1:]],
            clusters={id_: shares[id_] for id_ in sorted(ranked[:MOST_CLUSTERS])},
        )

    def _starts(self, times: list[float]) -> list[float]:
        waits, steps = np.diff(times), np.diff([sample.serial for sample in self._samples])
        usual = steps * np.quantile(waits / steps, 0.5, method="lower")
        return list(np.where(waits > _PAUSE * usual, times[1:] - usual, times[:-1]).tolist())
