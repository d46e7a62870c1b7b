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
    lineage = trace(micro, np.array(previous), np.array(groups), 100, 100.0)
    assert [each.tolist() for each in lineage[1:]] == [ids, parents, fates]
    assert lineage.changes == ids.count(-1) + len(fates) - fates.count(KEPT)


def test_an_id_stays_with_its_subject_when_a_heavier_latecomer_leaves():
    micro = np.zeros(2, MICRO_CLUSTER)
    micro["weight"], micro["cluster"], micro["joined_row"] = [1, 2], 10, [0, 900]
    lineage = trace(micro, np.array([0, 0]), np.array([0, 1]), 1000, 1000.0)
    assert lineage.ids.tolist() == [10, -1]
