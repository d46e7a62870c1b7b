"""A search of a merged model of embeddings, which spares most of its large pool.

The centre that is most like a vector names its cluster. Where others come close, each one's most
similar micro-cluster counts too. On six sets of texts and log lines, that agreed with the labels as
well as the nearest micro-cluster does or better, from a twentieth of the comparisons.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import FloatRows, Floats, Integers, SingleRows, aligned, padded
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.grouping.vectors import dot
from shoal.clustering.online.pool import Pool
from shoal.clustering.results import NOISE

CLOSE = 0.06  # in cosine similarity; from 0.03 to 0.1, the agreement moves by under 0.01
_TINY = 1e-30


class EmbeddingSearch(NamedTuple):
    """A group is a cluster, or one micro-cluster of noise. Vectors have unit length."""

    ids: Integers
    centers: SingleRows
    least: Floats  # the similarity to its centre below which a vector is beyond a group's reach
    starts: Integers  # of each group's rows in `means`, and their end
    means: SingleRows

    @classmethod
    def of(cls, pool: Pool) -> Self:
        """The pool must not be empty."""
        slots = np.flatnonzero(pool.micro["weight"] > 0)
        slots = slots[pool.micro["cluster"][slots].argsort(kind="stable")]
        micro, means = pool.micro[slots], pool.means[slots]
        ids, weights = micro["cluster"].astype(np.int64), micro["weight"][:, None]
        is_first = (np.diff(ids, prepend=NOISE) != 0) | (ids == NOISE)
        starts, groups = np.flatnonzero(is_first), is_first.cumsum() - 1
        centers = np.add.reduceat(weights * means, starts) / np.add.reduceat(weights, starts)
        # In many dimensions, the way to a micro-cluster and the way on from it are at right angles.
        squares = ((means - centers[groups]) ** 2).sum(axis=1) + micro["reach"] ** 2
        lengths = np.maximum(np.linalg.norm(centers, axis=1), _TINY)
        least = (1 + lengths**2 - np.maximum.reduceat(squares, starts)) / (2 * lengths)
        return cls(ids[starts], _unit(centers), least, np.append(starts, len(ids)), _unit(means))

    def predict(self, rows: NDArray[Any]) -> Integers:
        """Each row's cluster id, or -1 for noise. The rows are finite, and as wide as the pool."""
        found = np.empty(len(rows), np.int64)
        _search(*self, _unit(rows), np.empty(len(self.ids)), found)
        return found


def _unit(rows: FloatRows) -> SingleRows:
    result: SingleRows = aligned((len(rows), padded(rows.shape[1])), np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    np.divide(rows, np.maximum(lengths, _TINY)[:, None], out=result[:, : rows.shape[1]])
    return result


@kernel
def _search(
    ids: Integers,
    centers: SingleRows,
    least: Floats,
    starts: Integers,
    means: SingleRows,
    rows: SingleRows,
    similarities: Floats,
    found: Integers,
) -> None:
    for row in range(len(rows)):
        best, first, second = 0, -np.inf, -np.inf
        for group in range(len(ids)):
            own = similarities[group] = dot(rows[row], centers[group])
            second = max(second, min(own, first))
            if own > first:
                best, first = group, own
        most = -np.inf
        for group in range(len(ids) if second >= first - CLOSE else 0):
            if similarities[group] >= first - CLOSE:
                for slot in range(starts[group], starts[group + 1]):
                    score = similarities[group] + dot(rows[row], means[slot])
                    if score > most:
                        best, most = group, score
        found[row] = ids[best] if similarities[best] >= least[best] else NOISE
