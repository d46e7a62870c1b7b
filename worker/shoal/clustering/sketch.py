"""Sixteen coordinates that stand in for a wide vector.

They are its projection on an orthonormal basis, so distances between sketches never exceed the
true ones. The basis spans the heaviest directions between the means, which makes the bound tight
where clusters are far apart. It only saves time: no result depends on it, and it is not stored.
"""

import math

import numpy as np

from shoal.clustering.compiled import helper, inlined
from shoal.clustering.lanes import LANES, fma, load, load_one, splat, store, total
from shoal.clustering.model import Model

ROUNDING = 1e-4  # of the vector's length: far more than float32 loses in a projection


@inlined
def sketch_query(model: Model) -> None:
    """Fill `model.sketch`: the coordinates, and after them how far off they may be."""
    query, basis = model.query, model.basis
    a = b = c = d = squares = splat(np.float32(0))
    for j in range(0, len(query), LANES):
        squares = fma(load(query, j), load(query, j), squares)
        for k in range(j, j + LANES, 4):
            a = fma(load_one(query, k), load(basis, k * LANES), a)
            b = fma(load_one(query, k + 1), load(basis, (k + 1) * LANES), b)
            c = fma(load_one(query, k + 2), load(basis, (k + 2) * LANES), c)
            d = fma(load_one(query, k + 3), load(basis, (k + 3) * LANES), d)
    store(model.sketch, 0, (a + b) + (c + d))
    model.sketch[LANES] = ROUNDING * math.sqrt(total(squares)) + 1e-18


@inlined
def _dot(model: Model, slot: int, anchor: int, own: bool) -> float:
    """A mean's offset from the anchor's, times itself or else the query."""
    width, sums = len(model.query), splat(np.float32(0))
    for j in range(0, width, LANES):
        offset = load(model.points, slot * width + j) - load(model.points, anchor * width + j)
        sums = fma(offset, offset if own else load(model.query, j), sums)
    return np.float64(total(sums))


@helper
def _orthonormalise_query(model: Model) -> bool:
    """Against the basis so far. False if next to nothing is left of it."""
    query, length = model.query, 0.0
    for _ in range(2):  # once leaves rounding errors that are large beside a small remainder
        sketch_query(model)
        before, length = (model.sketch[LANES] / ROUNDING) ** 2, 0.0
        for k in range(len(query)):
            query[k] -= total(load(model.basis, k * LANES) * load(model.sketch, 0))
            length += np.float64(query[k]) ** 2
        if not length > 1e-6 * before:
            return False
        for k in range(len(query)):
            query[k] *= 1 / math.sqrt(length)
    return True


@helper
def choose_basis(model: Model) -> None:
    """Gram-Schmidt over the means, always taking the one whose weight is least well spanned."""
    top, width, unspanned, anchor = model.status[0].top, len(model.query), model.bound, 0
    for at in range(len(model.basis)):
        model.basis[at] = 0
    for slot in range(top):
        if model.micro[slot].weight > model.micro[anchor].weight:
            anchor = slot
    for slot in range(top):
        unspanned[slot] = _dot(model, slot, anchor, True)
    for direction in range(LANES):
        pivot, most = anchor, 0.0
        for slot in range(top):
            if model.micro[slot].weight * unspanned[slot] > most:
                pivot, most = slot, model.micro[slot].weight * unspanned[slot]
        for j in range(0, width, LANES):
            offset = load(model.points, pivot * width + j) - load(model.points, anchor * width + j)
            store(model.query, j, offset)
        if not _orthonormalise_query(model):
            return
        for k in range(width):
            model.basis[k * LANES + direction] = model.query[k]
        for slot in range(top):
            unspanned[slot] -= _dot(model, slot, anchor, False) ** 2
