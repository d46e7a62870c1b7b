"""Hold back a split or a merge until the grouping has asked for it for a while.

Real data has borderline cases, on which chance alone changes the grouping from time to time. A
change that lasts is real. A newcomer does not wait.
"""

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.model import Model
from shoal.clustering.online.pool import RECENT
from shoal.clustering.tracking.lineage import Lineage
from shoal.clustering.tracking.novelty import is_novel

WAIT = 1.5  # horizons, or times `RECENT` vectors if that is less
NEWCOMER = 20.0  # the least weight; less may be the front of a cluster that drifts

# By cluster id, the vector count from which each grouping has asked to split it or merge it away.
Disputes = dict[int, int]


def hold_back(
    model: Model, disputes: Disputes, previous: Integers, groups: Integers, lineage: Lineage
) -> bool:
    """Undo the unconfirmed changes in `groups`, and say whether there were any."""
    micro, now = model.pool.micro[: len(groups)], model.clock.vectors
    start, before, undone = now - WAIT * min(model.pool.weight, RECENT), disputes.copy(), False
    disputes.clear()

    def must_wait(id: int) -> bool:
        disputes[id] = before.get(id, now)
        return bool(disputes[id] > start)

    for new in np.flatnonzero(lineage.parents >= 0):
        slots, parent = np.flatnonzero(groups == new), lineage.parents[new]
        newcomer = micro["weight"][slots].sum() >= NEWCOMER and is_novel(model, slots)
        if not newcomer and must_wait(int(lineage.ids[parent])):
            groups[slots], undone = parent, True
    for old in np.flatnonzero(lineage.fates >= 0):
        slots = np.flatnonzero((previous == old) & (groups >= 0))
        if len(slots) and must_wait(int(micro["cluster"][slots[0]])):
            groups[slots], undone = len(lineage.ids) + old, True
    members = groups >= 0
    groups[members] = np.unique(groups[members], return_inverse=True)[1]
    return undone
