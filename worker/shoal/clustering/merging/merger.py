"""One clusterer for many: it pools their micro-clusters, and groups them as any clusterer would.

Each round pours the parts into a new pool, hands it the last round's ids by place, and runs the
usual maintenance if that is due. No weight passes from round to round, so no vector counts
twice, and forgetting is left to the parts.
"""

from collections.abc import Collection, Mapping

import numpy as np

from shoal.clustering.clusterer import Clusterer
from shoal.clustering.merging.pouring import locate, pour
from shoal.clustering.merging.summary import Summary
from shoal.clustering.model import LEADER, Floats, Model, Records, empty_model
from shoal.clustering.results import NOISE, Change
from shoal.clustering.search.index import rebuild_index
from shoal.clustering.settings import ClusteringSettings
from shoal.clustering.upkeep import maintenance
from shoal.clustering.upkeep.identity import Journal, apply_changes
from shoal.clustering.upkeep.plan import EXPIRED, KEPT, Integers, empty_plan
from shoal.clustering.upkeep.schedule import LONGEST_AGE, SURPRISES

MOST_PARTS = 1 << 16  # an example is known as `row * MOST_PARTS + part`
LEAST_CAPACITY = 512  # in fewer slots, pooled noise swallows a cluster that has only just begun
LONGEST_INTERVAL = 1.5  # vectors per slot, between two regroupings
PROVEN_RANGE = 100  # vectors; among fewer, a wild value cannot be told

Members = dict[int, dict[int, int]]  # part -> its cluster's id -> the merged cluster's id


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
        pools = [
            (_restated(new, number, part, self.members.get(number, {})), _completed(new, part))
            for number, part in sorted(parts.items())
        ]
        pour(new, old, pools)
        changes: list[Change] = []
        if old:
            _inherit(new, old)
            changes = self._expire_missing(old, new)
        self._model, self._plan, self.dimensions = new, None, len(_origin(new))
        if not (old and old.status["used"][0]):
            changes += self.settle()
        elif changes or _is_due(new, old):
            self._maintain(Journal(new, changes))
        self.members = {number: _members(new, part) for number, part in parts.items()}
        return changes

    def _expire_missing(self, old: Model, new: Model) -> list[Change]:
        """Maintenance cannot speak of a cluster that has no micro-cluster left."""
        changes: list[Change] = []
        plan, micro = empty_plan(old), old.micro[:-1]
        missing = (micro["cluster"] >= 0) & ~np.isin(micro["cluster"], new.micro["cluster"][:-1])
        plan.fate[:] = KEPT
        plan.fate[micro["group"][missing]] = EXPIRED
        apply_changes(old, plan, 0, self._memories, Journal(old, changes))
        return changes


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
    micro["group"] = micro["partner"] = -1
    return micro


def _completed(model: Model, part: Summary) -> Floats:
    """Its means, with the middle of the range for a feature that it has never seen."""
    seen = np.isfinite(part.bounds[0])
    return part.means if seen.all() else np.where(seen, part.means, _origin(model))


def _clusters_at(model: Model, means: Floats) -> tuple[Integers, Integers]:
    """Each mean's cluster, and its nearest slot."""
    slots, distances = locate(model, means)
    inside = (slots >= 0) & (np.sqrt(distances) <= model.micro["reach"][slots])
    return np.where(inside, model.micro["cluster"][slots], NOISE), slots


def _inherit(new: Model, old: Model) -> None:
    """Put each micro-cluster in the cluster that was at its place.

    A cluster can drift far between two rounds. Then the marks of its members show where it went.
    """
    micro, before = new.micro[:-1], old.micro[:-1]
    ids, nearest = _clusters_at(old, new.mean[:-1, : len(_origin(new))])
    ids[micro["weight"] == 0] = NOISE
    known, slots = np.unique(before["cluster"], return_index=True)
    for id in known[known >= 0]:
        marked = micro["cluster"] == id
        moved = marked & (ids == NOISE)
        if 2 * micro["weight"][moved].sum() > micro["weight"][marked].sum():
            ids[moved] = id
    member = ids >= 0
    own = np.where(before["cluster"][nearest] == ids, nearest, slots[np.searchsorted(known, ids)])
    source = before[own[member]]
    micro["cluster"] = ids
    for field in ("group", "since", "reach", "limit"):
        micro[field][member] = source[field]
    rebuild_index(new)
    status, last = new.status[0], old.status[0]
    status["groups"], status["maintained_age"] = last["groups"], last["maintained_age"]
    status["maintained"] = min(last["maintained"], status["vectors"])
    status["surprises"] = max(0, last["surprises"] + round(_unplaced(new) - _unplaced(old)))


def _unplaced(model: Model) -> float:
    micro = model.micro[:-1]
    return float(micro["weight"][micro["cluster"] < 0].sum())


def _is_due(new: Model, old: Model) -> bool:
    """Each regrouping is a chance to flap, so a slow topic does not get one every round."""
    status, rules = new.status[0], new.rules[0]
    interval = min(1 + status["maintained"] // 4, LONGEST_INTERVAL * rules["capacity"])
    return bool(
        not old.status["vectors"][0] <= status["vectors"] < status["maintained"] + interval
        or status["age"] >= status["maintained_age"] + LONGEST_AGE
        or status["surprises"] > SURPRISES
        or rules["algorithm"] == LEADER  # leaders that overlap are yet to be merged
    )


def _members(model: Model, part: Summary) -> dict[int, int]:
    member = part.micro["cluster"] >= 0
    micro, merged = part.micro[member], _clusters_at(model, part.means[member])[0]
    members = {}
    for id in np.unique(micro["cluster"]).tolist():
        own = micro["cluster"] == id
        ids, which = np.unique(merged[own], return_inverse=True)
        members[id] = int(ids[np.bincount(which, micro["weight"][own]).argmax()])
    return {id: whole for id, whole in members.items() if whole != NOISE}


def warm_up() -> None:
    """Compile what merging needs now, or load it from the cache."""
    for algorithm in ("adaptive", "leader"):
        model = Clusterer(algorithm=algorithm).partial_fit(np.eye(3))
        if part := Summary.from_bytes(model.to_bytes()):
            Merger().merge({0: part})
