import numpy as np
import pytest

from shoal.clustering.online.pool import MICRO_CLUSTER
from shoal.clustering.tracking.lineage import EXPIRED, KEPT, trace


@pytest.mark.parametrize(
    ("previous", "groups", "ids", "parents", "fates"),
    [
        ([0, 0, 1, 1], [3, 3, 0, 0], [10, 11], [-1, -1], [KEPT, KEPT]),
        ([0, 0, 1, 1], [2, 2, 2, 2], [11], [-1], [0, KEPT]),
        ([0, 0, 0, 0], [0, 0, 2, 2], [-1, 10], [1, -1], [KEPT]),
        ([0, 0, -1, -1], [0, 0, 2, 2], [10, -1], [-1, -1], [KEPT]),
        ([0, 0, 1, 1], [-1, -1, 2, 2], [11], [-1], [EXPIRED, KEPT]),
    ],
    ids=["the same", "the heavier absorbs", "the lighter splits off", "a birth", "an expiry"],
)
def test_an_id_follows_the_weight(previous, groups, ids, parents, fates):
    micro = np.zeros(4, MICRO_CLUSTER)
    micro["weight"], micro["cluster"] = (
        [1, 2, 3, 4],
        [old + 10 if old >= 0 else -1 for old in previous],
    )
    lineage = trace(micro, np.array(previous), np.array(groups))
    assert [each.tolist() for each in lineage[1:]] == [ids, parents, fates]
    assert lineage.changes == ids.count(-1) + len(fates) - fates.count(KEPT)
