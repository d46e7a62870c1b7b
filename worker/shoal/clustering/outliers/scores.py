"""A vector's outlier score. Above 1, it is too remote from the reference, or outside its limit."""

import math

import numpy as np

from shoal.clustering.arrays import LANES, Floats, SingleRows, Singles
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.online.intake import scrambled, to_coordinates
from shoal.clustering.online.search.index import differences
from shoal.clustering.online.simd.lanes import (
    fma,
    least,
    load,
    load_one,
    lowest,
    registers,
    splat,
    store,
    total,
)
from shoal.clustering.outliers.state import PROTOTYPES, SAMPLE, Norms, Reference

FIRST_OUTLIER = 100  # vectors; until then, the clusters themselves are still turning up
AT_MEDIAN, AT_HIGH = 0.25, 0.5  # the scores of those percentiles, in every model and at any time
ROUNDING = 1.001  # for sums in another order
_REGISTERS = PROTOTYPES // LANES


@inlined
def measure_remoteness(
    reference: Reference, vector: Floats, point: SingleRows, squares: Singles
) -> float:
    """It leaves the vector's coordinates in `point`, and each prototype's value in `squares`."""
    if not reference.count:
        return 0.0
    to_coordinates(reference.scale, vector, 0, point, 0)
    sums = registers(_REGISTERS)
    for k in range(0, PROTOTYPES, LANES):
        store(sums, k, load(reference.scatters, k))
    for j in range(len(reference.prototypes)):
        for k in range(0, PROTOTYPES, LANES):
            step = load(reference.prototypes, j * PROTOTYPES + k) - load_one(point, j)
            store(sums, k, fma(step, step, load(sums, k)))
    nearest = splat(np.float32(1e37))
    for k in range(0, PROTOTYPES, LANES):
        store(squares, k, load(sums, k))
        if k < reference.count:
            nearest = least(load(sums, k), nearest)
    return np.float64(lowest(nearest))


@helper
def copy_prototypes(reference: Reference, rows: SingleRows) -> None:
    for k in range(reference.count):
        for j in range(len(reference.prototypes)):
            rows[k, j] = reference.prototypes[j, k]


@inlined
def is_surely_near(
    reference: Reference, vector: Floats, point: SingleRows, rows: SingleRows, guess: int
) -> bool:
    """Whether one of the copied prototypes is enough to show that the vector is not too remote."""
    if guess >= reference.count:
        return False
    to_coordinates(reference.scale, vector, 0, point, 0)
    square = total(differences(rows, guess, point, 0, reference.scale.width))
    return bool(ROUNDING * (square + reference.scatters[np.uint64(guess)]) < reference.limit)


@inlined
def is_sampled(norms: Norms, vectors: int) -> bool:
    return norms.active.count > 0 and scrambled(vectors) % norms.stride == 0


@inlined
def note_distances(norms: Norms, remoteness: float, square: float) -> None:
    """They set the next limits."""
    place = norms.sampled % SAMPLE
    norms.remoteness[place], norms.nearest[place] = remoteness, min(square, 1e37)
    norms.sampled += 1


@inlined
def is_outlier(
    reference: Reference, vectors: int, remoteness: float, square: float, limit: float
) -> bool:
    return square > limit**2 or (remoteness > reference.limit and vectors >= FIRST_OUTLIER)


@helper
def outlier_score(
    reference: Reference, vectors: int, remoteness: float, square: float, limit: float
) -> float:
    """`square` is the squared distance to the nearest cluster, which has that `limit`."""
    local = math.sqrt(square) / limit
    if reference.limit == math.inf:
        return local
    root, median = math.sqrt(remoteness), math.sqrt(reference.median)
    high, top = math.sqrt(reference.high), math.sqrt(reference.limit)
    if root <= median:
        score = AT_MEDIAN * root / max(median, 1e-30)
    elif root <= high:
        score = AT_MEDIAN + (AT_HIGH - AT_MEDIAN) * (root - median) / (high - median)
    elif root <= top:
        score = AT_HIGH + (1 - AT_HIGH) * (root - high) / (top - high)
    else:
        score = root / top if vectors >= FIRST_OUTLIER else 1.0
    return max(score, local) if local > 1 else score
