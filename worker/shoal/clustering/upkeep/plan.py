"""Scratch space for one maintenance. Nothing in it outlives that, so none of it is stored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.machine.bundle import Bundle
from shoal.clustering.machine.compiled import inlined
from shoal.clustering.model import Floats, Model, Singles, aligned

NEIGHBOURS = 12
TO_STAY = 0.6  # a cluster that exists needs only this share of what it took to be born

DROPPED = -2  # in place of a group
KEPT, EXPIRED = -2, -1  # in place of a fate

Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Plan(Bundle):
    # Of each slot:
    group: Integers  # or NOISE, or DROPPED
    reach: Floats
    limit: Floats
    neighbour: Integers  # the nearest slots, in order
    gap: Floats  # the mean square distance between their vectors and its own
    flow: Floats  # the weight that it passes to each of them
    level: Floats
    # Of each new group:
    ids: Integers  # -1 until it has one
    parent: Integers  # the new group that it split from, or -1
    # Of each old group:
    fate: Integers  # KEPT, EXPIRED, or the new group that took it

    keys: Singles
    singles: Singles
    center: Singles
    axis: Singles
    integers: Integers  # rows for any use, with one entry more than there are slots
    floats: Floats


def empty_plan(model: Model) -> Plan:
    slots, width = len(model.vacancy), len(model.query)
    return Plan(
        group=np.zeros(slots, np.int64),
        reach=np.zeros(slots),
        limit=np.zeros(slots),
        neighbour=np.zeros((slots, NEIGHBOURS), np.int64),
        gap=np.zeros((slots, NEIGHBOURS)),
        flow=np.zeros((slots, NEIGHBOURS)),
        level=np.zeros(slots),
        ids=np.zeros(slots, np.int64),
        parent=np.zeros(slots, np.int64),
        fate=np.zeros(slots, np.int64),
        keys=aligned(slots * NEIGHBOURS, np.float32),
        singles=aligned(slots, np.float32),
        center=aligned(width, np.float32),
        axis=aligned(width, np.float32),
        integers=np.zeros((5, slots + 1), np.int64),
        floats=np.zeros((8, slots + 1)),
    )


@inlined
def youth_margin(weight: float) -> float:
    """A cluster of few vectors has not yet shown how far its members may lie."""
    return 1 + 40 / weight
