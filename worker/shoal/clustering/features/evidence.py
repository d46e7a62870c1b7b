"""How much each micro-cluster says about the density. Repeats and stand-ins say nothing."""

import math

from shoal.clustering.arrays import FloatRows, Floats
from shoal.clustering.compiler.jit import helper
from shoal.clustering.features.state import Scale
from shoal.clustering.online.pool import Pool
from shoal.clustering.order_statistics import select

# Well under this many distinct values are too few to show a density, so they are the clusters
# themselves. Of 50, each counts as six vectors, which is enough for one.
FEW_VALUES = 68.0
ISOLATED = 4.0  # times the usual gap to the nearest micro-cluster, so twice the distance
FINE_GAP = 1e-4  # Scaled values that are a hundredth of the range apart may be steps of a grid.


@helper
def _medians(pool: Pool, gaps: FloatRows, scratch: Floats) -> tuple[float, float]:
    """Of how often a micro-cluster's values have come, and of the gap to its nearest."""
    repeats = gap = 0.0
    for of_gaps in range(2):
        count = 0
        for slot in range(pool.top):
            micro = pool.micro[slot]
            if micro.weight > 0:
                own = max(micro.weight / max(micro.distinct_weight, 1.0), 1.0)
                scratch[count], count = gaps[slot, 0] if of_gaps else own, count + 1
        repeats, gap = gap, select(scratch, count, count // 2)
    return repeats, gap


@helper
def _read_share(pool: Pool, scale: Scale, slot: int) -> float:
    """Of its vectors that had the rarest of its features, among those that are compared."""
    least = weight = pool.micro[slot].weight
    for j in range(pool.dimensions):
        if scale.origin_low[j] == scale.origin_high[j]:
            least = min(least, pool.read_weights[slot, j])
    return float(least / weight)


@helper
def _is_isolated(gaps: FloatRows, slot: int, usual: float) -> bool:
    """Whether a void lies around it, or around it and its nearest few."""
    isolated = gaps[slot, 0] > ISOLATED * usual
    for rank in range(1, gaps.shape[1]):  # On a line, the third value is three times as far.
        isolated |= gaps[slot, rank] > 2.5 * ISOLATED * max(usual, gaps[slot, rank - 1])
    return bool(isolated)


@helper
def weigh_evidence(
    pool: Pool, scale: Scale, gaps: FloatRows, scaled: bool, evidence: Floats
) -> None:
    """Fill in each slot's evidence. Without repeats or missing readings, that is its weight."""
    distinct = 0.0
    for slot in range(pool.top):
        distinct += pool.micro[slot].distinct_weight if pool.micro[slot].weight > 0 else 0.0
    repeats, gap = (
        _medians(pool, gaps, evidence) if distinct < 0.999 * pool.weight else (1.0, math.inf)
    )
    count = max(distinct, 1.0)
    # A discrete value keeps coming back. A reading that is held comes in one run, and needs more.
    recurring = max(min((FEW_VALUES / count) ** 6, 20 * repeats / count, repeats), 1.0)
    held = min(max(repeats / count, 1.0), recurring)
    for slot in range(pool.top):
        micro = pool.micro[slot]
        recurs = 2 * (micro.last_row - micro.first_row) > pool.weight
        values = max(micro.distinct_weight, 1.0) if micro.scatter > 1e-6 * gaps[slot, 0] else 1.0
        counted = values * (recurring if recurs else held)
        # One value on its own, such as the zeros of a machine that is off, is a state if it comes
        # far more often than values usually do.
        if _is_isolated(gaps, slot, max(gap, FINE_GAP * scaled)):
            counted = max(counted, micro.weight / repeats)
        counted = min(counted, micro.weight)
        if pool.has_gaps and counted > 1:
            counted = max(counted * _read_share(pool, scale, slot), 1.0)
        evidence[slot] = counted
