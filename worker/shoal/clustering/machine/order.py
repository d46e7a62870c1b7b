"""Order statistics for compiled code, in place."""

from shoal.clustering.machine.compiled import helper
from shoal.clustering.model import Floats


@helper
def select(values: Floats, size: int, rank: int) -> float:
    """The value of that rank among the first `size`. No smaller one is left after it (Hoare)."""
    low, high = 0, size - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right
    return float(values[rank])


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
