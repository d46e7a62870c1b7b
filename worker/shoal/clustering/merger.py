"""One clusterer for many: it pools their micro-clusters, and groups them as any clusterer would.

Each round pours the parts into a new pool, hands it the last round's ids by place, and runs the
usual maintenance. Only ids and the memory of expired clusters pass from round to round, so no
vector counts twice, and forgetting is left to the parts.
"""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from shoal.clustering import maintenance
from shoal.clustering.admission import _merge_cheapest, pair
from shoal.clustering.clusterer import Clusterer
from shoal.clustering.compiled import kernel
from shoal.clustering.identity import Journal, apply_changes
from shoal.clustering.model import EUCLIDEAN, Floats, Model, Records, empty_model
from shoal.clustering.plan import EXPIRED, KEPT, empty_plan
from shoal.clustering.pool import found
from shoal.clustering.results import NOISE, Change
from shoal.clustering.search import rebuild_index
from shoal.clustering.settings import ClusteringSettings
from shoal.clustering.stream import Labels, label_rows
from shoal.clustering.summary import Summary

MOST_PARTS = 1 << 16  # an example is known as `row * MOST_PARTS + part`
LEAST_CAPACITY = 256
PROVEN_RANGE = 100  # vectors; among fewer, a wild value cannot be told

Ids = NDArray[np.int64]
Members = dict[int, dict[int, int]]  # part -> its cluster's id -> the merged cluster's id


@kernel
def pour(model: Model, micro: Records, means: Floats) -> None:
    """Give each micro-cluster a slot. A full pool first merges its cheapest pair."""
    for k in range(len(micro)):
        if model.status[0].used == model.rules[0].capacity:
            _merge_cheapest(model)
        for j in range(means.shape[1]):
            model.vector[j] = means[k, j]
        slot = found(model)
        model.micro[slot] = micro[k]
        pair(model, slot)


class Merger(Clusterer):
    """`members` says which merged cluster holds most of each part's cluster.

    >>> blobs = np.random.default_rng(0).normal([[0, 0], [10, 10]], 0.5, (500, 2, 2))
    >>> parts = [Clusterer().partial_fit(blobs[:, k]).to_bytes() for k in range(2)]
    >>> changes = Merger().merge(dict(enumerate(map(Summary.from_bytes, parts))))
    >>> sorted((change.kind, round(change.cluster.center[0])) for change in changes)
    [('born', 0), ('born', 10)]
    """

    members: Members = {}  # noqa: RUF012  (replaced, never changed)

    def merge(self, parts: Mapping[int, Summary]) -> list[Change]:
        """Replace the pool. The parts have the same features as in every earlier round."""
        old = self._model
        if parts:
            self.settings = _settings_for(parts.values())
            new = _frame(self.settings, parts.values())
        elif old:
            new = empty_model(self.settings, old.rules["dimensions"].item())
            new.status["time"] = old.status["time"]
        else:
            return []
        new.status["next_id"] = self.next_id
        for number, part in sorted(parts.items()):
            micro = _restated(new, number, part, self.members.get(number, {}))
            pour(new, micro, np.where(np.isfinite(part.bounds[0]), part.means, _origin(new)))
            rebuild_index(new)
        changes = []
        if old:
            _inherit(new, old)
            changes = self._expire_missing(old, new)
        self._model, self._plan, journal = new, None, Journal(new, enabled=True)
        new.micro["weight"][-1] = 0
        self._maintain(journal)
        self.members = {number: _members(new, part) for number, part in parts.items()}
        return changes + journal.changes

    def _expire_missing(self, old: Model, new: Model) -> list[Change]:
        """Maintenance cannot speak of a cluster that has no micro-cluster left."""
        plan, journal, micro = empty_plan(old), Journal(old, enabled=True), old.micro[:-1]
        missing = (micro["cluster"] >= 0) & ~np.isin(micro["cluster"], new.micro["cluster"][:-1])
        plan.fate[:] = KEPT
        plan.fate[micro["group"][missing]] = EXPIRED
        apply_changes(old, plan, 0, self._memories, journal)
        return journal.changes


def _settings_for(parts: Collection[Summary]) -> ClusteringSettings:
    """Centroids of `agglomerative` would tile the space anew each round, so they are grouped."""
    theirs = max(parts, key=lambda part: part.weight).settings
    return ClusteringSettings(
        algorithm="leader" if theirs.algorithm == "leader" else "adaptive",
        metric=theirs.metric,
        scale=theirs.scale,
        capacity=max(theirs.capacity, LEAST_CAPACITY),
        radius=theirs.radius,
    )


def _origin(model: Model) -> Floats:
    return model.origin[: model.rules["dimensions"][0]]


def _frame(settings: ClusteringSettings, parts: Collection[Summary]) -> Model:
    """An empty pool with the parts' totals, and a scale that spans their ranges."""
    eldest = max(parts, key=lambda part: part.vectors)
    dimensions = len(eldest.stretch)
    model = empty_model(settings, dimensions)
    status, (low, high) = model.status[0], model.bounds[:, :dimensions]
    for part in parts:
        status["vectors"] += part.vectors
        status["unit_vectors"] += part.unit_vectors
        status["discarded"] += part.discarded
        model.within[:dimensions] += part.within
        if part.vectors >= min(PROVEN_RANGE, eldest.vectors):
            np.minimum(low, part.bounds[0], out=low)
            np.maximum(high, part.bounds[1], out=high)
    seen = low <= high
    _origin(model)[seen] = (low[seen] + high[seen]) / 2
    status["unseen"], status["age"] = 0, eldest.age
    status["time"] = max(part.time for part in parts)
    maintenance.refresh(model)
    status["weight"] = sum(part.weight for part in parts)
    return model


def _restated(model: Model, number: int, part: Summary, members: dict[int, int]) -> Records:
    """A part's micro-clusters in the pool's terms, marked with their last merged cluster."""
    status, micro = model.status[0], part.micro.copy()
    micro["scatter"] = part.scatters(model.stretch[: len(part.stretch)])
    micro["peak"], micro["last_age"] = 0, status["age"]
    pace = status["weight"] / max(part.weight, 1.0)
    for row in ("first_row", "last_row"):
        micro[row] = np.maximum(status["vectors"] - (part.vectors - micro[row]) * pace, 0)
    rows = micro["examples"]
    micro["examples"] = np.where(rows < 0, -1, rows * MOST_PARTS + number)
    micro["cluster"] = [members.get(id, NOISE) for id in micro["cluster"].tolist()]
    micro["group"] = NOISE
    return micro


def _clusters_at(model: Model, means: Floats) -> Ids:
    """As `predict`, but a mean is not brought to unit length."""
    labels = Labels(np.full(len(means), NOISE), np.zeros(len(means)), np.zeros(len(means)))
    status = model.status.copy()
    status["metric"] = EUCLIDEAN
    label_rows(model._replace(status=status), np.ascontiguousarray(means), False, labels)
    return labels.clusters


def _inherit(new: Model, old: Model) -> None:
    """Put each micro-cluster in the cluster that was at its place.

    A cluster can drift far between two rounds. Then the marks of its members show where it went.
    """
    micro, before = new.micro[:-1], old.micro[:-1]
    ids = _clusters_at(old, new.mean[:-1, : len(_origin(new))])
    ids[micro["weight"] == 0] = NOISE
    known, slots = np.unique(before["cluster"], return_index=True)
    for id in known[known >= 0]:
        marked = micro["cluster"] == id
        moved = marked & (ids == NOISE)
        if 2 * micro["weight"][moved].sum() > micro["weight"][marked].sum():
            ids[moved] = id
    member = ids >= 0
    source = before[slots[np.searchsorted(known, ids[member])]]
    micro["cluster"] = ids
    micro["group"][member], micro["since"][member] = source["group"], source["since"]
    new.status["groups"] = old.status["groups"]
    new.status["maintained"] = np.minimum(old.status["vectors"], new.status["vectors"])


def _members(model: Model, part: Summary) -> dict[int, int]:
    member = part.micro["cluster"] >= 0
    micro, merged = part.micro[member], _clusters_at(model, part.means[member])
    members = {}
    for id in np.unique(micro["cluster"]).tolist():
        own = micro["cluster"] == id
        ids, which = np.unique(merged[own], return_inverse=True)
        members[id] = int(ids[np.bincount(which, micro["weight"][own]).argmax()])
    return {id: whole for id, whole in members.items() if whole != NOISE}


def warm_up() -> None:
    """Compile what merging needs now, or load it from the cache."""
    for algorithm in ("adaptive", "leader"):
        if part := Summary.from_bytes(
            Clusterer(algorithm=algorithm).partial_fit(np.eye(3)).to_bytes()
        ):
            Merger().merge({0: part})
