"""How well clusters and outlier scores agree with labels that are known to be true."""

from array import array
from collections import Counter
from collections.abc import Iterable
from math import comb
from typing import NamedTuple

import numpy as np

from shoal.clustering.results import OUTLIER_THRESHOLD

_IS_ANOMALY = {"0": False, "1": True, "false": False, "true": True}


class Detection(NamedTuple):
    """`found` counts the outliers that are anomalies. A measure is None where it is undefined."""

    anomalies: int
    outliers: int
    found: int
    auc: float | None

    @property
    def precision(self) -> float | None:
        return self.found / self.outliers if self.outliers else None

    @property
    def recall(self) -> float | None:
        return self.found / self.anomalies if self.anomalies else None


class Agreement:
    """Holds a count for each class in each cluster, and 8 bytes a row while labels are 0 or 1.

    >>> agreement = Agreement()
    >>> for label, cluster, score in [("0", 7, 0.2), ("0", 7, 0.4), ("1", None, 3.0)]:
    ...     agreement.add(label, cluster, score)
    >>> agreement.adjusted_rand_index(), agreement.detection()
    (1.0, Detection(anomalies=1, outliers=1, found=1, auc=1.0))
    """

    def __init__(self) -> None:
        self.unlabelled = 0
        self.classes: Counter[str] = Counter()
        self._clustered: Counter[tuple[str, int]] = Counter()
        self._scores: dict[bool, array[float]] | None = {False: array("d"), True: array("d")}

    def add(self, label: str | None, cluster: int | None, score: float) -> None:
        """A row of noise has no cluster. One without a label is only counted."""
        if label is None:
            self.unlabelled += 1
            return
        self.classes[label] += 1
        if cluster is not None:
            self._clustered[label, cluster] += 1
        if label not in _IS_ANOMALY:
            self._scores = None
        elif self._scores is not None:
            self._scores[_IS_ANOMALY[label]].append(score)

    @property
    def noise(self) -> int:
        return self.classes.total() - self._clustered.total()

    def adjusted_rand_index(self) -> float:
        """Hubert and Arabie (1985). A row of noise is a cluster of its own, so it is in no pair."""
        clusters: Counter[int] = Counter()
        for (_, cluster), count in self._clustered.items():
            clusters[cluster] += count
        # Python's integers keep these products exact, where 64 bits overflow at 100,000 rows.
        every, same_both = comb(self.classes.total(), 2), _pairs(self._clustered.values())
        same_class, same_cluster = _pairs(self.classes.values()), _pairs(clusters.values())
        by_chance = 2 * same_class * same_cluster
        most = every * (same_class + same_cluster) - by_chance
        return (2 * every * same_both - by_chance) / most if most else 1.0

    def detection(self) -> Detection | None:
        """None unless every label is 0 or 1, or false or true, where 1 marks an anomaly."""
        if self._scores is None:
            return None
        normal, anomalous = np.sort(self._scores[False]), np.asarray(self._scores[True])
        found = int(np.count_nonzero(anomalous > OUTLIER_THRESHOLD))
        false_alarms = int(np.count_nonzero(normal > OUTLIER_THRESHOLD))
        # The AUC is the share of pairs in which the anomaly scores higher. A tie counts half.
        lower = int(normal.searchsorted(anomalous, "left").sum())
        lower_or_tied = int(normal.searchsorted(anomalous, "right").sum())
        pairs = len(normal) * len(anomalous)
        auc = (lower + lower_or_tied) / (2 * pairs) if pairs else None
        return Detection(len(anomalous), found + false_alarms, found, auc)


def _pairs(sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in sizes)
