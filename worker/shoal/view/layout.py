"""Positions of clusters on a 2-D map, which stay stable from one snapshot to the next.

One or two features are drawn as they are. More are flattened by stress majorization (SMACOF; de
Leeuw, 1977), which keeps the distances between centres as well as a plane allows. Each layout
starts from the previous one and is aligned with it (orthogonal Procrustes), so only a cluster that
changes moves.
"""

import numpy as np
from numpy.typing import NDArray

from shoal.view.traits import Centers

Points = NDArray[np.float64]

_STEPS = 100


class Layout:
    def __init__(self) -> None:
        self._places: dict[int, Points] = {}

    def place(self, centers: Centers, most: int) -> dict[int, Points]:
        """The (x, y) of each of the first `most` centres, by cluster id."""
        ids, values = centers.ids[:most], centers.values[:most]
        if len(ids) == 0:
            return {}
        if values.shape[1] <= 2:
            places = np.pad(values, ((0, 0), (0, 2 - values.shape[1])))
        else:
            places = self._flatten(ids, (values - values.mean(axis=0)) / centers.scales)
        self._places = dict(zip(ids, places, strict=True))
        return self._places

    def _flatten(self, ids: list[int], points: Points) -> Points:
        gram = points @ points.T
        wanted = _distances(gram)
        known = np.array([id_ in self._places for id_ in ids])
        places = _principal_plane(gram)
        if not known.any():
            return _majorize(places, wanted)
        before = np.array([self._places[id_] for id_ in ids if id_ in self._places])
        places = _align(places, known, before)
        places[known] = before
        return _align(_majorize(places, wanted), known, before)


def _distances(gram: Points) -> Points:
    squares = np.diag(gram)
    distances: Points = np.sqrt(np.maximum(squares[:, None] + squares - 2 * gram, 0))
    return distances


def _principal_plane(gram: Points) -> Points:
    variances, directions = np.linalg.eigh(gram)
    plane = (directions * np.sqrt(np.maximum(variances, 0)))[:, :-3:-1]
    # Points that start on one spot or line would never leave it.
    jitter = np.random.default_rng(0).normal(size=(len(gram), 2)) * 1e-3 * np.abs(plane).max()
    start: Points = np.pad(plane, ((0, 0), (0, 2 - plane.shape[1]))) + jitter
    return start


def _majorize(places: Points, wanted: Points) -> Points:
    for _ in range(_STEPS):
        actual = _distances(places @ places.T)
        pull = np.divide(wanted, actual, out=np.zeros_like(wanted), where=actual > 0)
        places = (pull.sum(axis=1)[:, None] * places - pull @ places) / len(places)
    return places


def _align(places: Points, known: NDArray[np.bool_], before: Points) -> Points:
    """Shift, rotate and mirror `places` so that the known ones lie closest to where they were."""
    places = places - places[known].mean(axis=0)
    middle = before.mean(axis=0)
    left, _, right = np.linalg.svd(places[known].T @ (before - middle))
    aligned: Points = places @ left @ right + middle
    return aligned
