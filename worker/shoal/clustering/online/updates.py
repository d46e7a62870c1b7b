"""How micro-clusters change: founding, absorbing (Welford), merging (Chan) and decay.

These know nothing of the search index. `admission` keeps the two in step.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import LANES, Floats
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.online.clock import Clock
from shoal.clustering.online.pool import EXAMPLES, TALLIED, Pool
from shoal.clustering.online.simd.lanes import fma, load, splat, store, total, where_less

EXAMPLE_LIFE = 2  # horizons
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over the unit interval


@inlined
def copy_row(source: NDArray[Any], row: int, target: NDArray[Any], to: int, width: int) -> None:
    for j in range(0, width, LANES):
        store(target, to * width + j, load(source, row * width + j))


@inlined
def _blend(
    pool: Pool, slot: int, source: NDArray[Any], read: NDArray[Any], start: int, weight: float
) -> tuple[float, float]:
    """Move a slot's mean towards a row, whose features have the weights `read` if there are gaps.

    Return the row's share and its squared distance.
    """
    micro, at = pool.micro[slot], slot * pool.width
    micro.weight += weight
    share: float = weight / micro.weight
    squares_at = 0 if pool.shares_squares else at
    zero = distance = splat(0.0)
    shares, emphasis = splat(share), splat(weight * (1 - share))
    for j in range(0, pool.width, LANES):
        if pool.has_gaps:
            before, added = load(pool.read_weights, at + j), load(read, start + j)
            store(pool.read_weights, at + j, before + added)
            shares = where_less(zero, added, added / (before + added), zero)
            emphasis = before * shares
        mean = load(pool.means, at + j)
        step = load(source, start + j) - mean
        store(pool.means, at + j, fma(step, shares, mean))
        square = step * step
        if pool.has_gaps:  # A first reading replaces a stand-in, and adds no spread.
            square = where_less(zero, emphasis, square, zero)
        squares = load(pool.squares, squares_at + j)
        store(pool.squares, squares_at + j, fma(square, emphasis, squares))
        distance = distance + square
    return share, total(distance)


@inlined
def _combined(own: float, other: float, share: float, square: float) -> float:
    """The mean square spread of two parts whose means are that far apart. A vector has none."""
    return (1 - share) * (own + share * square) + share * other


@inlined
def _touch(pool: Pool, slot: int, clock: Clock) -> None:
    micro = pool.micro[slot]
    micro.last_row, micro.last_age = clock.vectors, clock.age
    micro.first_seen = min(micro.first_seen, clock.time)
    micro.last_seen = max(micro.last_seen, clock.time)


@helper
def tally(pool: Pool, slot: int, category: int, code: float, weight: float) -> None:
    """Count a category's value. A new one replaces the lightest, so no count is too high."""
    lightest = first = category * TALLIED
    for k in range(first, first + TALLIED):
        entry = pool.tallies[slot, k]
        if entry.code == code:
            entry.weight += weight
            return
        if entry.weight < pool.tallies[slot, lightest].weight:
            lightest = k
    entry = pool.tallies[slot, lightest]
    entry.code, entry.weight = code, weight


@inlined
def absorb(
    pool: Pool, slot: int, clock: Clock, vector: Floats, read: Floats, distance: float
) -> float:
    """Add a vector that is at the squared scaled `distance`. Return its share of the slot."""
    micro = pool.micro[slot]
    share, square = _blend(pool, slot, vector, read, 0, clock.gain)
    turn = np.uint64(clock.vectors) % np.uint64(EXAMPLES)
    held = micro.examples[turn]
    since = clock.vectors + clock.skipped - held
    stale = since > EXAMPLE_LIFE * pool.weight * clock.rows_per_vector
    replaced = (held < 0) | (stale & (distance <= micro.scatter))
    micro.examples[turn] = held + since * replaced  # with no branch
    micro.scatter = _combined(micro.scatter, 0.0, share, distance)
    micro.spread = _combined(micro.spread, 0.0, share, square)
    micro.mean_row += share * (clock.vectors - micro.mean_row)
    micro.inverse_effective_count = (1 - share) ** 2 * micro.inverse_effective_count + share**2
    _touch(pool, slot, clock)
    return share


@inlined
def _occupy(pool: Pool, slot: int) -> None:
    pool.used += 1
    pool.top = max(pool.top, slot + 1)


@inlined
def found(pool: Pool, slot: int, clock: Clock, vector: Floats, read: Floats) -> None:
    """Make a vector a micro-cluster of its own, in a free slot."""
    _occupy(pool, slot)
    copy_row(vector, 0, pool.means, slot, pool.width)
    if pool.has_gaps:
        copy_row(read, 0, pool.read_weights, slot, pool.width)
    for j in range(0, 0 if pool.shares_squares else pool.width, LANES):
        store(pool.squares, slot * pool.width + j, splat(0.0))
    store(pool.hashes, slot * LANES, splat(np.float32(0)))
    for k in range(pool.tallies.shape[1]):
        pool.tallies[slot, k].code = pool.tallies[slot, k].weight = 0.0
    micro = pool.micro[slot]
    micro.weight, micro.inverse_effective_count = clock.gain, 1.0
    micro.distinct_weight = micro.scatter = micro.spread = micro.peak_weight = 0.0
    micro.reach = micro.limit = 0.0
    micro.first_seen = micro.last_seen = micro.cluster_first_seen = clock.time
    for k in range(EXAMPLES):
        micro.examples[k] = -1
    micro.examples[0] = clock.vectors + clock.skipped
    micro.first_row = micro.joined_row = clock.vectors
    micro.mean_row = clock.vectors
    _touch(pool, slot, clock)


@helper
def copy_slot(source: Pool, row: int, target: Pool, slot: int, factor: float) -> None:
    """Copy a micro-cluster into a free slot of another pool, with its weights multiplied."""
    _occupy(target, slot)
    target.micro[slot] = source.micro[row]
    micro = target.micro[slot]
    copy_row(source.means, row, target.means, slot, target.width)
    copy_row(source.hashes, row, target.hashes, slot, LANES)
    for j in range(0 if target.shares_squares else target.width):
        target.squares[slot, j] = factor * source.squares[row, j]
    for j in range(target.width if target.has_gaps else 0):
        read = source.read_weights[row, j] if source.has_gaps else micro.weight
        target.read_weights[slot, j] = factor * read
    for k in range(target.tallies.shape[1]):
        target.tallies[slot, k] = source.tallies[row, k]
        target.tallies[slot, k].weight *= factor
    micro.weight *= factor
    micro.distinct_weight *= factor


@inlined
def release(pool: Pool, slot: int) -> None:
    pool.used -= 1
    pool.micro[slot].weight, pool.micro[slot].cluster = 0.0, -1


@inlined
def merge(pool: Pool, slot: int, gone: int, distance: float) -> None:
    """Move one micro-cluster into another, whose mean is at the squared scaled `distance`."""
    kept, lost, width = pool.micro[slot], pool.micro[gone], pool.width
    share, square = _blend(pool, slot, pool.means, pool.read_weights, gone * width, lost.weight)
    for j in range(0, 0 if pool.shares_squares else width, LANES):
        both = load(pool.squares, slot * width + j) + load(pool.squares, gone * width + j)
        store(pool.squares, slot * width + j, both)
    own, theirs = load(pool.hashes, slot * LANES), load(pool.hashes, gone * LANES)
    store(pool.hashes, slot * LANES, where_less(splat(np.float32(0)), own, own, theirs))
    for k in range(pool.tallies.shape[1]):
        if pool.tallies[gone, k].weight > 0:
            tally(
                pool, slot, k // TALLIED, pool.tallies[gone, k].code, pool.tallies[gone, k].weight
            )
    kept.scatter = _combined(kept.scatter, lost.scatter, share, distance)
    kept.spread = _combined(kept.spread, lost.spread, share, square)
    kept.inverse_effective_count *= (1 - share) ** 2
    kept.inverse_effective_count += share**2 * lost.inverse_effective_count
    kept.mean_row += share * (lost.mean_row - kept.mean_row)
    kept.distinct_weight += lost.distinct_weight
    kept.peak_weight += lost.peak_weight
    kept.first_seen = min(kept.first_seen, lost.first_seen)
    kept.first_row = min(kept.first_row, lost.first_row)
    kept.last_seen = max(kept.last_seen, lost.last_seen)
    if lost.last_row > kept.last_row:
        kept.last_row, kept.last_age = lost.last_row, lost.last_age
    for k in range(1, EXAMPLES):
        if kept.examples[k] < 0:
            kept.examples[k] = lost.examples[0]
            break
    release(pool, gone)


@inlined
def _multiply(rows: NDArray[Any], count: int, factor: float) -> None:
    for at in range(0, count * rows.shape[1], LANES):
        store(rows, at, load(rows, at) * splat(factor))


@helper
def decay(pool: Pool, clock: Clock, last_age: float, by_share: bool) -> None:
    """Divide the gain out, so that a new vector weighs 1 again.

    `by_share` lets the peaks fall with the whole weight, as when a fast stream slows down.
    """
    factor, before, clock.gain, pool.weight = 1 / clock.gain, pool.weight, 1.0, 0.0
    for slot in range(pool.top):
        pool.weight += pool.micro[slot].weight * factor
    fall = math.sqrt(factor) * (pool.weight / before if by_share and pool.weight < before else 1.0)
    pool.discarded *= factor
    pool.followers *= factor
    for slot in range(pool.top):
        micro = pool.micro[slot]
        micro.weight *= factor
        micro.distinct_weight *= factor
        micro.peak_weight = max(micro.peak_weight * fall, micro.weight)
        for k in range(pool.tallies.shape[1]):
            pool.tallies[slot, k].weight *= factor
    _multiply(pool.squares, 1 if pool.shares_squares else pool.top, factor)
    _multiply(pool.read_weights, pool.top if pool.has_gaps else 0, factor)
    # A value that keeps coming counts once a horizon. The slots take turns to forget theirs.
    for slot in range(pool.top):
        if int(clock.age + slot * _GOLDEN) > int(last_age + slot * _GOLDEN):
            store(pool.hashes, slot * LANES, splat(np.float32(0)))
