"""Find the features that have a few levels and say nothing of the others.

An on/off column, or a steady reading whose last digit flickers, cuts every cluster into a piece for
each level. So it counts only if the sample shows that it goes with some other feature.
"""

import math

from shoal.clustering.arrays import FloatRows
from shoal.clustering.compiler.jit import helper, inlined
from shoal.clustering.features.state import INFERRED, LOG, Features

FEW_LEVELS = 4  # at most; more than that are a grid
MOST_FLAGS = 32  # Of more, the combinations are too many to be clusters, and all count.
# Of the G statistic, which by chance passes 18 twice in 100,000 tests, and 10 twice in 1,000.
TO_BECOME_RELATED, TO_STAY_RELATED = 18.0, 10.0


@inlined
def _x_log_x(count: int) -> float:
    return count * math.log(count) if count else 0.0


@helper
def _dependence(features: Features, flag: int, level: float, other: int, cut: float) -> float:
    """The G statistic between `flag > level` and `other > cut`, over the rows that have both."""
    rows = high = above = both = 0
    for row in range(features.sampled):
        own, theirs = features.sample[row, flag], features.sample[row, other]
        if not (math.isnan(own) or math.isnan(theirs)):
            rows, both = rows + 1, both + int(own > level and theirs > cut)
            high, above = high + int(own > level), above + int(theirs > cut)
    cells = _x_log_x(both) + _x_log_x(high - both) + _x_log_x(above - both)
    cells += _x_log_x(rows - high - above + both)
    margins = _x_log_x(high) + _x_log_x(rows - high) + _x_log_x(above) + _x_log_x(rows - above)
    return 2 * (cells - margins + _x_log_x(rows))


@helper
def _is_related(features: Features, ordered: FloatRows, flag: int, wanted: float) -> bool:
    count = features.sampled
    if 2 * math.log(2) * count < wanted:  # That is the most that so few rows can give.
        return False
    for k in range(count - 1):
        if not ordered[flag, k] < ordered[flag, k + 1]:
            continue
        for other in range(features.columns):
            if other == flag or features.each[other].kind > LOG:
                continue
            # The quartiles, and the two cuts that a rare level would agree with exactly.
            for rank in count // 4, count // 2, 3 * count // 4, k, count - 2 - k:
                cut = ordered[other, rank]
                if _dependence(features, flag, ordered[flag, k], other, cut) > wanted:
                    return True
    return False


@inlined
def _is_flag(features: Features, j: int) -> bool:
    feature = features.each[j]
    varies = feature.usual_low < feature.usual_high
    return bool(feature.kind == INFERRED and varies and feature.levels <= FEW_LEVELS)


@helper
def find_unrelated(features: Features, ordered: FloatRows) -> None:
    """`ordered` has a row for each column of the sample, with its values in order."""
    flags, others = 0, len(features.categories)
    for j in range(features.columns):
        flags += _is_flag(features, j)
    for j in range(features.columns):
        feature = features.each[j]
        if flags <= MOST_FLAGS and _is_flag(features, j):
            wanted = TO_BECOME_RELATED if feature.unrelated else TO_STAY_RELATED
            wanted += 2 * math.log(max(features.columns - 1, 1))
            feature.unrelated = not _is_related(features, ordered, j, wanted)
        else:
            feature.unrelated = False
        others += int(feature.usual_low < feature.usual_high and not feature.unrelated)
    if others == 0:  # The stream has only a few distinct values, and those are its clusters.
        for j in range(features.columns):
            features.each[j].unrelated = False
