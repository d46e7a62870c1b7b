"""What the sample says of each feature: its usual range, a heavy tail, and rounding.

These rules look at a feature's distinct values, so a code such as -127 is one value however often
it comes.
"""

import math
from typing import Any

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.features.flags import FEW_LEVELS, find_unrelated
from shoal.clustering.features.state import INFERRED, LOG, Features
from shoal.clustering.rules import Rules
from shoal.clustering.settings import OWN_SQUARES_UP_TO

FAR_SHARE = 10  # One distinct value in this many may be far, at each end.
# A tail is heavy if the values in the lowest eighth of the range, which a plain scale would run
# together, themselves span this ratio. One cluster that reaches down to zero spans 4 to 5.
TO_BECOME_LOG, TO_STAY_LOG = 10.0, 6.0
LOW_PART = 8
# Unless that eighth has this share of the values, it must span this many times more. Even values
# that reach down to zero pass the plain test by chance, once in a hundred samples.
CROWDED, SPARSE_PENALTY = 0.22, 4.0
FEWEST_LOW = 12  # distinct values
CODES = 2  # distinct values that may be codes for no reading, such as -1 among sizes
ESTABLISHED = 32  # distinct values, among which a far one can be told
FEWEST_STEPS, MOST_STEPS = 4, 500  # across the range; a finer grid does no harm
OFF_GRID = 0.02  # steps


def infer(features: Features, rules: Rules) -> None:
    ordered = features.sample[: features.sampled].T.copy()
    ordered.sort()  # NaN comes last.
    _infer_each(features, rules, ordered, np.empty(features.sampled))
    features.fresh = 0


@inlined
def compared(value: float, knee: float) -> float:
    """A value in the terms in which its feature is compared."""
    return math.copysign(math.log1p(abs(value) / knee), value) if knee > 0 else value


@helper
def _usual(values: Floats, count: int, knee: float) -> tuple[int, int]:
    """The first and last of the ordered values that are not far.

    A far value lies beyond an empty stretch that is wider than the range of all the others.
    """
    allowed = max(count // FAR_SHARE, 1) if count >= 4 else 0
    first, last = allowed, count - 1 - allowed
    widened = True
    while widened:
        low, high = compared(values[first], knee), compared(values[last], knee)
        lower = first > 0 and compared(values[first - 1], knee) >= 2 * low - high
        higher = last < count - 1 and compared(values[last + 1], knee) <= 2 * high - low
        first, last, widened = first - lower, last + higher, lower or higher
    return first, last


@helper
def _has_heavy_tail(values: Floats, positive: int, last: int, wanted: float) -> bool:
    """Of the ordered values from `positive` to `last`."""
    low = 0
    while values[positive + low] < values[last] / LOW_PART:
        low += 1
    quartile, decile = values[positive + low // 4], values[positive + low * 9 // 10]
    wanted *= 1.0 if low > CROWDED * (last - positive) else SPARSE_PENALTY
    return bool(low >= FEWEST_LOW and decile > wanted * quartile)


@helper
def _knee(feature: Any, values: Floats, count: int) -> float:
    """The knee is about the least size that the feature has, so that zero is no special case."""
    negative = 0
    while negative < count and values[negative] < 0:
        negative += 1
    positive = negative + (negative < count and values[negative] == 0)
    knee = values[positive + (count - positive) // 50] if positive < count else math.inf
    if feature.kind == LOG and negative:
        knee = min(knee, -values[negative - 1])
    if feature.knee / 4 < knee < 4 * feature.knee:
        knee = feature.knee
    largest = max(values[count - 1], -values[0])
    if not 1e-100 < knee < largest / 2:  # Over so short a span, a logarithm is a straight line.
        return 0.0
    if feature.kind != LOG:
        wanted, last = (
            TO_STAY_LOG if feature.knee > 0 else TO_BECOME_LOG,
            _usual(values, count, knee)[1],
        )
        possible = negative <= CODES and positive < last
        if not (possible and _has_heavy_tail(values, positive, last, wanted)):
            return 0.0
    return float(knee)


@helper
def _grid_step(values: Floats, first: int, last: int, knee: float) -> float:
    """The step between rounded readings, if it is coarse enough to be taken for structure."""
    step = math.inf
    for k in range(first, last):
        step = min(step, values[k + 1] - values[k])
    span = values[last] - values[first]
    if not span > (FEWEST_STEPS - 0.5) * step:
        return 0.0
    if compared(values[last], knee) - compared(values[first], knee) > MOST_STEPS * compared(
        step, knee
    ):
        return 0.0
    for k in range(first, last):
        steps = (values[k + 1] - values[k]) / step
        if steps < MOST_STEPS and abs(steps - math.floor(steps + 0.5)) > OFF_GRID:
            return 0.0
    return step


@kernel
def _infer_each(features: Features, rules: Rules, ordered: FloatRows, values: Floats) -> None:
    reads_meaning = rules.summarises and rules.by_range
    for j in range(features.columns):
        feature, count, previous = features.each[j], 0, -math.inf
        for k in range(features.sampled):
            value = ordered[j, k] + 0.0  # Sorting leaves the order of 0.0 and -0.0 open.
            values[count], count, previous = value, count + (value > previous), value
        if count == 0 or feature.kind > LOG:
            continue
        inferring = reads_meaning and feature.kind == INFERRED
        narrow = len(features.each) <= OWN_SQUARES_UP_TO
        may_be_log = feature.kind == LOG or (inferring and narrow)
        feature.knee = _knee(feature, values, count) if may_be_log else 0.0
        first, last = _usual(values, count, feature.knee)
        # Many far values may be a cluster, whose place in the range is then left as it is.
        few = max(CODES, count // (2 * FAR_SHARE))
        feature.far_below, feature.far_above = 0 < first <= few, 0 < count - 1 - last <= few
        low, high = values[first], values[last]
        if feature.levels < ESTABLISHED:  # The range may have taken a far value in unawares.
            if feature.far_below and 2 * feature.low < low + values[first - 1]:
                feature.low = low
            if feature.far_above and 2 * feature.high > high + values[last + 1]:
                feature.high = high
        feature.levels = max(feature.levels, last - first + 1)
        if (
            feature.unrelated and feature.levels <= FEW_LEVELS
        ):  # A rare one may have left the sample.
            low, high = min(low, feature.usual_low), max(high, feature.usual_high)
        feature.usual_low, feature.usual_high = low, high
        feature.step = _grid_step(values, first, last, feature.knee) if rules.summarises else 0.0
    if rules.summarises:
        find_unrelated(features, ordered)
