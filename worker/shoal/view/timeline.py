"""When a file's records occurred: counts by period and cluster, in bounded memory."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.results import NOISE
from shoal.view.chart import MOST_CLUSTERS, Chart

_MOST_COLUMNS = 480
_FEWEST_COLUMNS, _RECORDS_IN_A_COLUMN = 12, (8, 64)
# Each length of a period is a multiple of the one before, so that counts can be carried over.
_MILLISECONDS = [1, 10, 100, 500]
_MILLISECONDS += [1000 * s for s in (1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600)]
_MILLISECONDS += [43_200_000 << doublings for doublings in range(30)]
_ROWS = [step * 10**power for power in range(18) for step in (1, 5)]
_STRAY_SHARE = 0.01


class Timeline:
    """Positions are Unix seconds if it is `timed`, and otherwise numbers of rows."""

    def __init__(self, *, timed: bool) -> None:
        self._timed = timed
        self._ticks = 1000 if timed else 1  # in one unit of a position
        self._lengths = iter(_MILLISECONDS if timed else _ROWS)
        self._length = next(self._lengths)
        self._cells = np.empty((3, 0), np.int64)  # period, cluster and count, in that order
        self._unplaced = 0

    def add(self, positions: NDArray[np.float64], clusters: NDArray[np.int64]) -> None:
        known = ~np.isnan(positions)
        self._unplaced += int(np.count_nonzero(~known))
        periods = np.floor(positions[known] * self._ticks).astype(np.int64) // self._length
        new = np.stack([periods, clusters[known], np.ones_like(periods)])
        self._cells = np.hstack([self._cells, new])
        self._lengthen(lambda periods: len(np.unique(periods)) <= _MOST_COLUMNS)

    def chart(self, successors: Mapping[int, int]) -> Chart:
        """The records of a cluster in `successors` are counted for the one that it went into."""
        self._cells[1] = [successors.get(id_, id_) for id_ in self._cells[1].tolist()]
        self._cells = _summed(self._cells)
        self._drop_strays()
        # Shorter periods would show mostly chance.
        records = np.clip(2 * len(set(self._cells[1])), *_RECORDS_IN_A_COLUMN)
        wanted = self._cells[2].sum() // records
        most = min(max(wanted, _FEWEST_COLUMNS), _MOST_COLUMNS)
        self._lengthen(lambda periods: not len(periods) or periods[-1] - periods[0] < most)
        periods, columns = np.unique(self._cells[0], return_inverse=True)
        counts: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for column, id_, count in zip(columns.tolist(), *self._cells[1:].tolist(), strict=True):
            counts[id_][column] = count
        noise = counts.pop(NOISE, {})
        heaviest = sorted(counts, key=lambda id_: -sum(counts[id_].values()))[:MOST_CLUSTERS]
        return Chart(
            values="records",
            axis="time" if self._timed else "rows",
            starts=(periods * self._length / self._ticks).tolist(),
            ends=((periods + 1) * self._length / self._ticks).tolist(),
            noise=[noise.get(column, 0) for column in range(len(periods))],
            clusters={id_: counts[id_] for id_ in sorted(heaviest)},
            outside=self._unplaced,
        )

    def _lengthen(self, fit: Callable[[NDArray[np.int64]], bool]) -> None:
        """Take longer periods, until those that hold records `fit`."""
        periods, before = np.unique(self._cells[0]), self._length
        while not fit(periods // (self._length // before)):
            self._length = next(self._lengths)
        self._cells[0] //= self._length // before
        self._cells = _summed(self._cells)

    def _drop_strays(self) -> None:
        """A few records from a clock that was never set would squeeze all others into a column."""
        periods, _, counts = self._cells
        if len(periods):
            below = counts.cumsum() / counts.sum()
            low, high = periods[below.searchsorted([_STRAY_SHARE, 1 - _STRAY_SHARE])]
            reach = 2 * (high - low + 1)
            is_near = (low - reach <= periods) & (periods <= high + reach)
            self._unplaced += int(counts[~is_near].sum())
            self._cells = self._cells[:, is_near]


def _summed(cells: NDArray[np.int64]) -> NDArray[np.int64]:
    """One cell for each period and cluster, in the order of the periods."""
    cells = cells[:, np.lexsort(cells[1::-1])]
    is_first = np.ones(cells.shape[1], bool)
    is_first[1:] = (cells[:2, 1:] != cells[:2, :-1]).any(axis=0)
    firsts = np.flatnonzero(is_first)
    return np.vstack([cells[:2, firsts], np.add.reduceat(cells[2], firsts)])
