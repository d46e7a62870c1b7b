"""Which new group continues which cluster, judged by the weight that they have in common.

A cluster's heir is the new group that holds most of it, where its longest members count most. So an
id stays with its subject when what has since joined that leaves again, however heavy.

Of several clusters with one heir, the
one that brings most weight keeps its id and the others have merged into it. A group that is
nobody's heir has split off if most of it was in a cluster before, and is new otherwise.
"""

from typing import NamedTuple

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.compiler.jit import allocating_helper, allocating_kernel, helper
from shoal.clustering.grouping.summary import none_yet
from shoal.clustering.online.pool import MicroClusters, Pool
from shoal.clustering.results import NOISE
from shoal.clustering.tracking.pruning import DROPPED

TENURE = 3.0  # horizons, after which a member counts no more than any other
KEPT, EXPIRED = -2, -1  # in place of an heir


class Lineage(NamedTuple):
    changes: int
    ids: Integers  # of each new group, or -1 until it has one
    parents: Integers  # the new group that each split from, or -1
    fates: Integers  # of each previous group: KEPT, EXPIRED, or the new group that took it


@helper
def number_clusters(micro: MicroClusters, numbers: Integers) -> int:
    """Number the slots' clusters from 0, in the order in which they first occur, and count them."""
    count = 0
    for slot in range(len(micro)):
        first = slot
        for other in range(slot if micro[slot].cluster >= 0 else 0):
            if micro[other].cluster == micro[slot].cluster:
                first = other
                break
        if micro[slot].cluster < 0:
            numbers[slot] = NOISE
        elif first < slot:
            numbers[slot] = numbers[first]
        else:
            numbers[slot], count = count, count + 1
    return count


@allocating_helper
def _renumber(groups: Integers) -> int:
    """Number the groups from 0, and return how many there are."""
    numbers, count = np.zeros(len(groups), np.int64), 0
    for slot in range(len(groups)):
        if groups[slot] >= 0:
            if numbers[groups[slot]] == 0:
                count += 1
                numbers[groups[slot]] = count
            groups[slot] = numbers[groups[slot]] - 1
    return count


@allocating_kernel
def trace(
    micro: MicroClusters, previous: Integers, groups: Integers, vectors: int, longest: float
) -> Lineage:
    """From each slot's previous and new group. The new ones are renumbered from 0.

    A member counts by how many of the `vectors` it has been one for, up to the `longest`.
    """
    new_count, old_count = _renumber(groups), 0
    first, following = (
        none_yet(len(groups)),
        none_yet(len(groups)),
    )  # the slots of each previous group
    balance = np.zeros(new_count)  # the weight that was in a cluster, less the weight that was not
    for slot in range(len(groups)):
        old, weight = previous[slot], micro[slot].weight
        if old >= 0:
            following[slot], first[old], old_count = first[old], slot, max(old_count, old + 1)
        if groups[slot] >= 0:
            balance[groups[slot]] += weight if old >= 0 else -weight

    # A new group's claimant brings it most among those whose heir it is, and its donor among all.
    heirs, claimants, donors = none_yet(old_count), none_yet(new_count), none_yet(new_count)
    shared, claims, gifts = np.zeros(new_count + 1), np.zeros(new_count), np.zeros(new_count)
    standing = np.zeros(new_count + 1)
    ids, parents, fates = none_yet(new_count), none_yet(new_count), none_yet(old_count)
    for old in range(old_count):
        whole, most, slot = 0.0, 0.0, first[old]
        while slot >= 0:
            new = groups[slot]
            whole += micro[slot].weight
            if new >= 0:
                shared[new] += micro[slot].weight
                tenure = min(max(vectors - micro[slot].joined_row, 1), longest)
                standing[new] += micro[slot].weight * tenure
                if standing[new] > most:
                    most, heirs[old] = standing[new], new
                if shared[new] > gifts[new]:
                    gifts[new], donors[new] = shared[new], old
            slot = following[slot]
        slot, new = first[old], heirs[old]
        most = shared[max(new, 0)]
        while slot >= 0:
            shared[max(groups[slot], 0)] = standing[max(groups[slot], 0)] = 0.0
            slot = following[slot]
        fates[old] = new if 3 * most >= whole else EXPIRED
        if new >= 0 and most > claims[new]:
            claims[new], claimants[new] = most, old

    changes = new_count + old_count
    for new in range(new_count):
        if claimants[new] >= 0:
            ids[new], fates[claimants[new]] = micro[first[claimants[new]]].cluster, KEPT
            changes -= 2
        elif balance[new] > 0:
            parents[new] = heirs[donors[new]]
    return Lineage(changes, ids, parents, fates)


@allocating_kernel
def adopt(pool: Pool, groups: Integers, ids: Integers, vectors: int) -> None:
    """Put each slot in its group's cluster, and free those that are dropped."""
    first_seen = np.zeros(len(ids))
    for slot in range(len(groups)):
        if groups[slot] >= 0 and pool.micro[slot].cluster == ids[groups[slot]]:
            first_seen[groups[slot]] = pool.micro[slot].cluster_first_seen
    for slot in range(len(groups)):
        micro, group = pool.micro[slot], groups[slot]
        if group >= 0 and micro.cluster != ids[group]:
            micro.joined_row = vectors
        micro.cluster = NOISE
        if group == DROPPED:
            micro.weight, pool.used, pool.pruned = 0.0, pool.used - 1, pool.pruned + 1
        elif group >= 0:
            micro.cluster, micro.cluster_first_seen = ids[group], first_seen[group]
