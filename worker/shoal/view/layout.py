"""Where each cluster's points lie on the map.

The points that a snapshot has are drawn as they are, except for an embedding, whose two main
directions would pile its clusters up. There the centres are placed by stress majorization (SMACOF;
de Leeuw, 1977), and each cluster's points are drawn around its centre. A layout starts from the
previous one and is aligned with it (orthogonal Procrustes), so only a cluster that changes moves.
"""

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.results import Cluster

Points = NDArray[np.float64]
Shape = list[tuple[float, float, float]]

_STEPS = 100
_SPREAD = 0.3  # of a cluster's points, beside the usual distance to the nearest cluster


class Layout:
    def __init__(self) -> None:
        self._places: dict[int, Points] = {}

    def shapes(self, clusters: list[Cluster], scales: list[float] | None) -> dict[int, Shape]:
        """The points of the clusters that have a centre, by id. One without any gets its centre."""
        clusters = [cluster for cluster in clusters if cluster.center]
        if not clusters:
            return {}
        ids, centers = [c.id for c in clusters], np.array([c.center for c in clusters], float)
        centers -= np.nansum(centers, axis=0) / np.maximum((~np.isnan(centers)).sum(axis=0), 1)
        if scales:
            centers /= np.where(np.array(scales) > 0, scales, 1.0)
        places = self._flatten(ids, np.nan_to_num(centers))
        self._places = dict(zip(ids, places, strict=True))

        shapes = [np.array(cluster.points or [(0.0, 0.0, 1.0)]) for cluster in clusters]
        for shape in shapes:
            shape[:, :2] -= np.average(shape[:, :2], axis=0, weights=shape[:, 2] + 1e-9)
        offsets = np.hypot(*np.vstack(shapes)[:, :2].T)
        gaps = np.sort(_distances(places @ places.T), axis=1)[:, min(1, len(ids) - 1)]
        zoom = (
            _SPREAD * (np.median(gaps) or 1) / np.median(offsets[offsets > 0])
            if offsets.any()
            else 1
        )
        for shape, place in zip(shapes, places, strict=True):
            shape[:, :2] = place + zoom * shape[:, :2]
        return {id_: [*map(tuple, shape.tolist())] for id_, shape in zip(ids, shapes, strict=True)}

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
