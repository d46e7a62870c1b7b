"""How the last grouping shifts each threshold, so that a borderline case does not flap."""

from shoal.clustering.compiler.jit import inlined
from shoal.clustering.grouping.groups import Groups
from shoal.clustering.grouping.summary import NEW_AGE, TO_STAY, Summary

YOUNG = 0.15  # of the full shift; a young model has yet to find much of its structure


@inlined
def _continues(groups: Groups, group: int) -> bool:
    """Whether it is more than a fragment of its owner."""
    return bool(3 * groups.lead[group] > groups.previous_weight[groups.owner[group]])


@inlined
def _is_recent(groups: Groups, group: int) -> bool:
    return bool(groups.aged[group] < NEW_AGE * groups.weight[group])


@inlined
def reluctance(summary: Summary, groups: Groups, first: int, second: int) -> float:
    """To keep two groups apart: -1 if they were two clusters, 1 if not, and 0 for a newcomer."""
    lighter = first if groups.weight[first] < groups.weight[second] else second
    size = 1.0 if summary.settled else YOUNG
    if min(groups.owner[first], groups.owner[second]) < 0:
        return 0.0
    differ = groups.owner[first] != groups.owner[second]
    if differ and _continues(groups, first) and _continues(groups, second):
        return -size
    if not _is_recent(groups, lighter):
        return size
    return size / 2 if _is_recent(groups, first + second - lighter) else 0.0


@inlined
def least_count(summary: Summary, reluctance: float) -> float:
    return summary.support * (TO_STAY if reluctance < 0 else 1.0)
