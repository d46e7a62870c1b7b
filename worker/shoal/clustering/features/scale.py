"""Which metric applies, each feature's range, and the scale that makes ranges equal."""

import math
from typing import Any

import numpy as np

from shoal.clustering.arrays import Floats, Integers
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.features.inference import compared
from shoal.clustering.features.layout import CODE_BITS, CODE_UNIT
from shoal.clustering.features.state import (
    AUTO,
    CODE_BIT,
    COSINE,
    EUCLIDEAN,
    FLAT,
    LOG,
    SAMPLE,
    SMALLEST_RANGE,
    UNUSED,
    Features,
)
from shoal.clustering.rules import Rules

METRIC_SAMPLE = 256  # vectors after which `auto` is settled for good
RANGE_MEMORY = 5.0  # horizons
FENCE = 1.0  # ranges; a reading farther out than this is left to the sample
FORGOTTEN = 1000.0  # usual ranges; a remembered end this far out was a wild value
# A feature has stopped after this many vectors without it, and four times its longest gap so far.
STOPPED_AFTER = 200
# One that begins late counts after this many readings, when most micro-clusters have had one.
BEGUN_AFTER = 500


@inlined
def has_stopped(feature: Any) -> bool:
    return bool(feature.readings > 0 and feature.gap > max(STOPPED_AFTER, 4 * feature.longest_gap))


@kernel
def _mark_stopped(features: Features, marks: Integers) -> None:
    for j in range(features.columns):
        marks[j] = has_stopped(features.each[j])


def stopped_columns(features: Features) -> list[int]:
    marks = np.zeros(features.columns, np.int64)
    _mark_stopped(features, marks)
    return list(np.flatnonzero(marks).tolist())


@inlined
def counts(feature: Any, vectors: int, has_gaps: bool) -> bool:
    """Whether there are enough readings of it to compare vectors by."""
    return not has_gaps or bool(
        feature.readings >= min(BEGUN_AFTER, vectors / 4) and not has_stopped(feature)
    )


@kernel
def choose_metric(features: Features, vectors: int) -> None:
    if features.metric != AUTO:
        features.cosine = features.metric == COSINE
        return
    cosine = features.columns > 1 and features.unit_vectors >= 0.9 * vectors
    for j in range(features.columns):
        cosine = cosine and features.each[j].kind != LOG
    if vectors >= METRIC_SAMPLE:
        features.metric = COSINE if cosine else EUCLIDEAN
    if features.metric == COSINE:
        features.sampled = features.fresh = 0
    features.cosine = cosine


@kernel
def inference_is_due(features: Features, vectors: int) -> bool:
    """When the sample has been renewed, or sooner if readings have left their range."""
    if features.cosine or features.fresh == 0 or vectors < features.first_inference:
        return False
    if features.fresh >= (SAMPLE if features.sampled == SAMPLE else features.sampled // 3):
        return True
    for j in range(features.columns):
        feature, low, high = features.each[j], features.recent_low[j], features.recent_high[j]
        span = max(feature.usual_high - feature.usual_low, 0.0)
        below = low < feature.usual_low - span and not feature.far_below
        above = high > feature.usual_high + span and not feature.far_above
        if (
            feature.kind <= LOG
            and (below or above)
            and (span == 0 or features.fresh >= SAMPLE // 8)
        ):
            return True
    return False


@helper
def _update_range(feature: Any, recent_low: float, recent_high: float, kept: float) -> None:
    feature.lowest = min(feature.lowest, recent_low)
    feature.highest = max(feature.highest, recent_high)
    low, high = feature.usual_low, feature.usual_high
    if low > high:  # The sample has no reading of it.
        low, high = feature.low, feature.high
    span, old_low, old_high = high - low, min(feature.low, low), max(feature.high, high)
    if span > 0 and feature.knee == 0:
        if old_low < low - FORGOTTEN * span:
            old_low = low
        if old_high > high + FORGOTTEN * span:
            old_high = high
    if span > 0:  # A feature that has gone flat keeps its range.
        old_low, old_high = low + kept * (old_low - low), high + kept * (old_high - high)
    reach = FENCE * (old_high - old_low) if old_high > old_low else math.inf
    feature.low, feature.high = old_low, old_high
    if not feature.far_below and not recent_low < old_low - reach:
        feature.low = min(old_low, recent_low)
    if not feature.far_above and not recent_high > old_high + reach:
        feature.high = max(old_high, recent_high)


@inlined
def _stretch_for(span: float, origin: float, weight: float) -> float:
    """Jitter in the last digits of a constant is no feature."""
    return weight / max(span, 1e-12 * abs(origin), SMALLEST_RANGE) if span > 0 else FLAT


@kernel
def fit_scale(
    features: Features, rules: Rules, vectors: int, has_gaps: bool, elapsed: float
) -> None:
    """`elapsed` is in horizons, since the last time."""
    scale, kept = features.scale, math.exp(-elapsed / RANGE_MEMORY)
    scale.linear, scale.any_step = True, False
    for j in range(len(features.each)):
        feature = features.each[j]
        _update_range(feature, features.recent_low[j], features.recent_high[j], kept)
        features.recent_low[j], features.recent_high[j] = math.inf, -math.inf
        low = high = step = gain = 0.0
        stretch, middle = float(feature.weight), (feature.low + feature.high) / 2
        if feature.kind == UNUSED or not counts(feature, vectors, has_gaps):
            low, high = -math.inf, math.inf
        elif feature.kind == CODE_BIT:  # Two codes differ in half their bits, and lie 1 apart.
            stretch *= math.sqrt(2 / CODE_BITS) / CODE_UNIT
        elif features.cosine:
            pass
        elif feature.low > feature.high:
            low, high = -math.inf, math.inf
        elif feature.knee > 0 and feature.low < feature.high:
            span = compared(feature.high, feature.knee) - compared(feature.low, feature.knee)
            gain = math.log(2) * feature.weight / (max(span, 1e-3) if rules.by_range else 1.0)
            stretch, step = 1 / feature.knee, feature.step
        else:
            low, high, step = middle, middle, feature.step
            if rules.by_range:
                stretch = _stretch_for(feature.high - feature.low, middle, feature.weight)
            if feature.unrelated:  # The margin takes in a level that is too rare to be sampled.
                margin = feature.usual_high - feature.usual_low
                low, high, step = feature.usual_low - margin, feature.usual_high + margin, 0.0
        scale.origin_low[j], scale.origin_high[j], scale.stretch[j] = low, high, stretch
        scale.log_gain[j], scale.steps[j] = gain, step
        scale.linear &= gain == 0 and low == high
        scale.any_step |= step > 0


@helper
def unflatten(features: Features, vector: Floats) -> bool:
    """Scale each feature that this vector is the first to vary, by that first step."""
    scale, changed = features.scale, False
    for j in range(features.columns):
        feature, value, origin = features.each[j], vector[j], scale.origin_low[j]
        if scale.stretch[j] == FLAT and abs(value - origin) > SMALLEST_RANGE:
            scale.stretch[j] = _stretch_for(abs(value - origin), origin, feature.weight)
            feature.low, feature.high, changed = min(value, origin), max(value, origin), True
    return changed
