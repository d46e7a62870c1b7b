"""Order statistics and sorting for compiled code. They compile far sooner than numba's own."""

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import allocating_helper, helper, inlined


@inlined
def _gather_below(values: Floats, low: int, high: int, bound: float) -> int:
    """Move values below a bound to the front, with no branch to mispredict. Return their end."""
    end = np.uint64(low)
    for k in range(np.uint64(low), np.uint64(high)):
        value = values[k]
        values[k], values[end] = values[end], value
        end += np.uint64(value < bound)
    return int(np.int64(end))


@helper
def select(values: Floats, size: int, rank: int) -> float:
    """The value of that rank among the first `size`. No smaller one is left after it."""
    low, high = 0, size
    while True:
        pivot = values[(low + high) // 2]
        end = _gather_below(values, low, high, pivot)
        if rank < end:
            high = end
        elif end > low:
            low = end
        else:  # the pivot is the least, and may have many equals
            low = _gather_below(values, low, high, np.nextafter(pivot, np.inf))
            if rank < low or low == end:
                return float(pivot)


@helper
def percentile(values: Floats, size: int, percent: float) -> float:
    """As `numpy.percentile` of the first `size` values, which it reorders."""
    position = (size - 1) * percent / 100
    rank = int(position)
    below = select(values, size, rank)
    above = values[min(rank + 1, size - 1)]
    for k in range(rank + 2, size):
        above = min(above, values[k])
    return float(below + (above - below) * (position - rank))


@allocating_helper
def ascending(values: Floats, size: int) -> Integers:
    """The places of the first `size` values in order. None may be negative.

    This is a stable radix sort. Values that are equal as float32 keep their order.
    """
    rounded, starts = np.zeros(size, np.float32), np.zeros(4 * 256, np.int64)
    order, moved, digits = (
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        rounded.view(np.uint8),
    )
    for k in range(size):
        order[k], rounded[k] = k, min(values[k], 1e38)
    for k in range(4 * size):
        starts[k % 4 * 256 + np.int64(digits[k])] += 1
    for byte in range(4):
        start = 0
        for k in range(byte * 256, (byte + 1) * 256):
            starts[k], start = start, start + starts[k]
        for place in order:
            bucket = np.uint64(byte * 256 + np.int64(digits[np.uint64(4 * place + byte)]))
            moved[np.uint64(starts[bucket])] = place
            starts[bucket] += 1
        order, moved = moved, order
    return order
