"""Points and queries at one byte a feature, for a first pass that is several times as fast.

All features share one step, so distances keep their proportions, and are off by about half a step.
The sums are whole numbers, and so the same on every processor. Only the slot that this pass picks
is measured exactly. A pool whose slots lie within a few steps of each other does without it.
"""

import math

import numpy as np

from shoal.clustering.arrays import LANES, FloatRows, SingleRows, Words
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.simd.lanes import (
    fma,
    greatest,
    least,
    load,
    rounded,
    splat,
    store,
    store_bytes,
    total,
)

LARGEST, UNSIGNED = 127.0, 128.0  # A query's bytes have the second added.
FEWEST_DIMENSIONS, FEWEST_SLOTS = 6, 128  # With fewer, there is little to gain.
DEVIATIONS = 6.0  # of the widest feature; a point that lies farther out is drawn in
# Slots are resolved if their gap is this many squared steps, which puts the error near 3%. All but
# this share of the weight must be.
RESOLVED, UNRESOLVED_SHARE = 200.0, 0.05


@inlined
def quantise(pool: Pool, points: SingleRows, row: int, codes: Words, is_query: bool) -> float:
    """A squared distance is the sum of what this returns for both, less twice their dot product.

    A point beyond the grid is drawn in, and that way is added. For such a query it is infinite.
    """
    squares = beyond = splat(np.float32(0))
    limit, added = np.float32(LARGEST), splat(np.float32(UNSIGNED if is_query else 0))
    undone = splat(np.float32(0 if is_query else 2 * UNSIGNED))
    for j in range(0, pool.width, LANES):
        offset = load(points, row * pool.width + j) - load(pool.grid_origin, j)
        exact = offset * splat(np.float32(pool.grid_density))
        inside = least(greatest(exact, splat(-limit)), splat(limit))
        steps = rounded(inside)
        store_bytes(codes, j, steps + added)
        squares = fma(steps, steps + undone, squares)
        beyond = fma(exact - inside, exact - inside, beyond)
    way = np.float64(total(beyond))
    return math.inf if is_query and way > RESOLVED else total(squares) + min(way, 1e30)


@helper
def _fit_grid(pool: Pool, points: SingleRows, scratch: SingleRows) -> float:
    """Set the grid's origin, and return how far it must reach from there."""
    width, scatter, widest, reach = pool.width, 0.0, 0.0, 0.0
    mean, variance, low, high = scratch[0], scratch[1], scratch[2], scratch[3]
    for j in range(width):
        mean[j], variance[j], low[j], high[j] = 0, 0, np.inf, -np.inf
    for second_pass in range(2):
        for slot in range(pool.top):
            weight = pool.micro[slot].weight
            share = splat(np.float32(weight / pool.weight))
            scatter += second_pass * weight / pool.weight * pool.micro[slot].scatter
            for j in range(0, width if weight > 0 else 0, LANES):
                value = load(points, slot * width + j)
                if second_pass:
                    step = value - load(mean, j)
                    store(variance, j, fma(step * step, share, load(variance, j)))
                else:
                    store(mean, j, fma(value, share, load(mean, j)))
                    store(low, j, least(value, load(low, j)))
                    store(high, j, greatest(value, load(high, j)))
    for j in range(width):
        widest = max(widest, DEVIATIONS * math.sqrt(variance[j]))
    for j in range(width):
        first, last = max(low[j], mean[j] - widest), min(high[j], mean[j] + widest)
        pool.grid_origin[j], reach = (first + last) / 2, max(reach, (last - first) / 2)
    return reach + 2 * math.sqrt(scatter / pool.dimensions)  # Vectors lie around their means.


@helper
def choose_grid(pool: Pool, points: SingleRows, gaps: FloatRows, scratch: SingleRows) -> None:
    """Given each slot's gaps to its neighbours, and four rows of scratch."""
    pool.grid_density = unresolved = 0.0
    if not (pool.in_blocks and pool.dimensions >= FEWEST_DIMENSIONS and pool.used >= FEWEST_SLOTS):
        return
    step = _fit_grid(pool, points, scratch) / LARGEST
    for slot in range(pool.top):
        unresolved += pool.micro[slot].weight * (gaps[slot, 0] < RESOLVED * step**2)
    if unresolved < UNRESOLVED_SHARE * pool.weight and 1e-15 < step < 1e15:
        pool.grid_density = 1 / step
