"""Reporting the changes to the clusters."""

import numpy as np

from shoal.clustering.arrays import Integers
from shoal.clustering.describe import describe, sums_of_clusters
from shoal.clustering.model import State
from shoal.clustering.online.pool import Pool
from shoal.clustering.online.workspace import Workspace
from shoal.clustering.results import Change, EventKind
from shoal.clustering.tracking.novelty import is_novel


class EventLog:
    """Adds changes to a list. Describing them costs time, so without a list it does not."""

    def __init__(self, state: State, changes: list[Change] | None) -> None:
        self._state, self._changes = state, changes

    def add(self, kind: EventKind, pool: Pool, slots: Integers, other: int | None = None) -> None:
        if self._changes is not None and (model := self._state.model):
            whole, clock = sums_of_clusters(self._state, model), model.clock
            cluster = describe(self._state, model, pool, slots, whole)
            novel = kind in ("born", "split") and is_novel(model, slots)
            row, group = clock.vectors + clock.skipped - 1, self._state.group
            self._changes.append(Change(kind, cluster, other, row, clock.time, novel, group))

    def add_departure(self, workspace: Workspace) -> None:
        """Report the cluster, if any, whose last micro-cluster had to make room."""
        if workspace.departed.used:
            heir = workspace.heir if workspace.heir >= 0 else None
            kind: EventKind = "expired" if heir is None else "merged"
            self.add(kind, workspace.departed, np.zeros(1, np.int64), heir)

    def add_newest(self, pool: Pool) -> None:
        """Report the cluster that the last vector founded, where each micro-cluster is one."""
        self.add("born", pool, pool.micro["cluster"].argmax(axis=0, keepdims=True))
