"""Which metric applies, and how far each feature is stretched.

A feature's range comes from the extremes of recent blocks of vectors. The median block gives an
inner range, and an extreme counts only within `FENCE` times that, so one wild value flattens
nothing. The range grows at once and shrinks slowly.
"""

import math

from shoal.clustering.learning.sentinels import set_sentinel_aside
from shoal.clustering.machine.compiled import helper, inlined
from shoal.clustering.machine.lanes import LANES, greatest, least, load, splat, store, where_less
from shoal.clustering.model import AUTO, BLOCKS, COSINE, EUCLIDEAN, Model

FENCE = 4.0
LONGEST_BLOCK = 32
RANGE_MEMORY = 5.0  # horizons
METRIC_SAMPLE = 256  # vectors after which `auto` is settled for good
UNIT_TOLERANCE = 0.02  # on the squared length; float16 and four decimals stay well inside
SMALLEST_RANGE = 1e-100


@inlined
def observe(model: Model) -> None:
    """Add `model.vector` to the current block's extremes. NaN is passed over."""
    status, width = model.status[0], len(model.query)
    if status.vectors == status.block_end:
        status.block = (status.block + 1) % BLOCKS
        status.block_end += min(2 + status.vectors // BLOCKS, LONGEST_BLOCK)
        for j in range(0, width, LANES):
            store(model.extremes, status.block * 2 * width + j, splat(math.inf))
            store(model.extremes, (status.block * 2 + 1) * width + j, splat(-math.inf))
    for j in range(0, width, LANES):
        value, low = load(model.vector, j), status.block * 2 * width + j
        store(model.extremes, low, least(value, load(model.extremes, low)))
        store(model.extremes, low + width, greatest(value, load(model.extremes, low + width)))


@inlined
def _stretch_for(span: float, origin: float) -> float:
    """Jitter in the last digits of a constant is no feature."""
    return 1 / max(span, 1e-12 * abs(origin) if span > 0 else 0.0, SMALLEST_RANGE)


@helper
def unflatten(model: Model) -> bool:
    """Scale each feature that `model.vector` is the first to vary, by that first step."""
    changed = False
    for j in range(model.rules[0].dimensions):
        value, origin = model.vector[j], model.origin[j]
        if model.stretch[j] == 1 / SMALLEST_RANGE and abs(value - origin) > SMALLEST_RANGE:
            model.stretch[j], changed = _stretch_for(abs(value - origin), origin), True
            model.bounds[0, j], model.bounds[1, j] = min(value, origin), max(value, origin)
    return changed


@inlined
def is_unit_length(squared_length: float) -> bool:
    return abs(squared_length - 1) < UNIT_TOLERANCE


@helper
def _find_inner_range(model: Model) -> None:
    """Each feature's median extremes, over the blocks that saw it and leaning inwards.

    They go into `model.inner`, and are infinite if no block did.
    """
    width, zero, one, none = len(model.query), splat(0.0), splat(1.0), splat(-math.inf)
    for at in range(0, 2 * width, LANES):
        outwards, seen, median = splat(-1.0 if at < width else 1.0), zero, none
        for block in range(BLOCKS):
            value = outwards * load(model.extremes, block * 2 * width + at)
            seen = seen + where_less(none, value, one, zero)
        for block in range(BLOCKS):
            value, at_least = outwards * load(model.extremes, block * 2 * width + at), zero
            for other in range(BLOCKS):
                rival = outwards * load(model.extremes, other * 2 * width + at)
                at_least = at_least + where_less(rival, value, zero, one)
            median = greatest(where_less(seen, at_least + at_least, value, none), median)
        store(model.inner, at, outwards * median)


@inlined
def _update_bounds(model: Model, j: int, kept: float) -> None:
    for side in range(2):
        set_sentinel_aside(model, j, side)
    inner_low, inner_high = model.inner[0, j], model.inner[1, j]
    if not math.isfinite(inner_low):
        return
    old_low, old_high = model.bounds[0, j], model.bounds[1, j]
    remembered = old_high - old_low if kept > 0 else 0.0
    usual = max(inner_high - inner_low, remembered)
    fence = FENCE * usual if usual > 0 else math.inf
    low, high = min(inner_low, inner_high), max(inner_low, inner_high)
    for block in range(BLOCKS):
        if model.extremes[block, 0, j] >= inner_low - fence:
            low = min(low, model.extremes[block, 0, j])
        if model.extremes[block, 1, j] <= inner_high + fence:
            high = max(high, model.extremes[block, 1, j])
    if remembered > 0:
        kept = kept if high > low else 1.0  # a feature that has gone flat keeps its scale
        low, high = (
            min(low, low + kept * (old_low - low)),
            max(high, high + kept * (old_high - high)),
        )
    model.bounds[0, j], model.bounds[1, j] = low, high
    model.origin[j] = (inner_low + inner_high) / 2


@helper
def rescale(model: Model, elapsed: float) -> None:
    """Update the origin and stretch, and restate scaled figures. The index needs rebuilding."""
    status, rules = model.status[0], model.rules[0]
    cosine = status.metric == COSINE
    if status.metric == AUTO:
        cosine = rules.dimensions > 1 and status.unit_vectors >= 0.9 * status.vectors
        if status.vectors >= METRIC_SAMPLE:
            status.metric = COSINE if cosine else EUCLIDEAN
    # Among the first few vectors a wild one cannot be told, so they leave no memory.
    kept = math.exp(-elapsed / RANGE_MEMORY) if status.maintained >= 2 * BLOCKS else 0.0
    before = after = 0.0
    if not cosine:
        _find_inner_range(model)
    for j in range(rules.dimensions):
        before += model.within[j] * model.stretch[j] ** 2
        if cosine:
            model.origin[j], model.stretch[j] = 0.0, 1.0
        else:
            _update_bounds(model, j, kept)
            span = model.bounds[1, j] - model.bounds[0, j]
            model.stretch[j] = _stretch_for(span, model.origin[j]) if rules.by_range else 1.0
        after += model.within[j] * model.stretch[j] ** 2
    if 0 < before < math.inf and 0 < after < math.inf:
        factor = min(after / before, 1e60)
        status.radius = min(status.radius * math.sqrt(factor), 1e15)
        for slot in range(status.top):
            model.micro[slot].scatter = min(model.micro[slot].scatter * factor, 1e30)
