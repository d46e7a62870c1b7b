"""One clusterer for many: it pools their micro-clusters, and groups them as any clusterer would.

Each round reduces the parts to a new pool, hands it the last round's ids by place, and regroups it
if that is due. No weight passes from round to round, so no vector counts twice, and forgetting is
left to the parts.
"""

from collections.abc import Mapping

import numpy as np

from shoal.clustering.arrays import FloatRows, Integers
from shoal.clustering.clusterer import Clusterer
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.state import has_embeddings
from shoal.clustering.maintenance import regroup
from shoal.clustering.merge.pooling import empty_model_for, restated
from shoal.clustering.merge.reduce import Part, locate, reduce
from shoal.clustering.merge.search import EmbeddingSearch
from shoal.clustering.merge.summary import Summary
from shoal.clustering.model import Model, new_model
from shoal.clustering.online.refresh import age_pool
from shoal.clustering.online.workspace import load_index, workspace_for
from shoal.clustering.results import NOISE, Change
from shoal.clustering.settings import MAX_CAPACITY, ClusteringSettings
from shoal.clustering.storage.conversion import counted_texts
from shoal.clustering.tracking.events import EventLog
from shoal.clustering.tracking.identity import expire
from shoal.clustering.tracking.schedule import LONGEST_AGE, SHORTEST_INTERVAL, SURPRISES

# For embeddings the pool has this many times a part's slots. They have many small clusters, which
# only the parts together have enough vectors for. Tables of readings gain nothing by it.
FINER = 2
LEAST_CAPACITY = 512  # In fewer slots, pooled noise swallows a cluster that has only just begun.
LONGEST_INTERVAL = 1.5  # vectors per slot, between two regroupings

Members = dict[int, dict[int, int]]  # part -> its cluster's id -> the merged cluster's id


class Merger(Clusterer):
    """`members` says which merged cluster holds most of each part's cluster.

    >>> blobs = np.random.default_rng(0).normal([[0, 0], [10, 10]], 0.5, (500, 2, 2))
    >>> parts = [Clusterer().partial_fit(blobs[:, k]).to_bytes() for k in range(2)]
    >>> changes = Merger().merge(dict(enumerate(map(Summary.from_bytes, parts))))
    >>> sorted((change.kind, round(change.cluster.center[0])) for change in changes)
    [('born', 0), ('born', 10)]
    """

    members: Members = {}  # noqa: RUF012  (It is replaced, and never changed.)

    @property
    def weight(self) -> float:
        """The decayed number of vectors in all parts, as of the last round."""
        return model.pool.weight if (model := self._state.model) else 0.0

    def embedding_search(self) -> EmbeddingSearch | None:
        """A quicker `predict` for rows with no gaps, if the model holds plain embeddings."""
        model, layout = self._state.model, self._state.layout
        if not (model and layout and model.pool.used and model.rules.summarises) or layout.listed:
            return None
        return EmbeddingSearch.of(model.pool) if _holds_embeddings(model) else None

    def merge(self, parts: Mapping[int, Summary]) -> list[Change]:
        """Replace the pool. A part whose dimensions are not those of the heaviest is left out."""
        with self._lock:
            return self._merge(parts) if parts else self._expire_all()

    def _merge(self, parts: Mapping[int, Summary]) -> list[Change]:
        state, heaviest = self._state, max(parts.values(), key=lambda part: part.weight)
        layout, changes = heaviest.layout, []
        parts = {n: part for n, part in sorted(parts.items()) if part.layout.matches(layout)}
        if state.layout and not state.layout.matches(layout):
            changes += self._expire_all()
            state.first_id, state.model, state.expired = self.next_id, None, []
        old, settings = state.model, _settings_for(heaviest)
        new = empty_model_for(settings, layout, parts.values(), old)
        new.next_id = self.next_id
        pools = {n: restated(new, n, part, self.members.get(n, {})) for n, part in parts.items()}
        reduce(new, old, list(pools.values()))
        if old:
            _inherit(new, old)
            changes += self._expire_missing(old, new)
        state.settings, state.layout, state.model = settings, layout, new
        for part in parts.values():
            state.category_texts |= part.state.category_texts
        state.category_texts = counted_texts(state)
        if not (old and old.pool.used):
            changes += self.settle()
        elif changes or _is_due(new, old):
            self._maintain(new, changes)
        self.members = {n: _members(new, parts[n], pool) for n, pool in pools.items()}
        return changes

    def _expire_all(self) -> list[Change]:
        state = self._state
        if not (state.model and state.layout):
            return []
        old, new = state.model, new_model(state.settings, state.layout, self.next_id)
        changes = self._expire_missing(old, new)
        new.clock.time, state.model, self.members = old.clock.time, new, {}
        return changes

    def _expire_missing(self, old: Model, new: Model) -> list[Change]:
        """Regrouping cannot speak of a cluster that has no micro-cluster left."""
        changes: list[Change] = []
        ids, events = old.pool.micro["cluster"], EventLog(self._state, changes)
        for id in np.setdiff1d(ids[ids >= 0], new.pool.micro["cluster"]):
            expire(old, self._state.expired, np.flatnonzero(ids == id), events)
        return changes

    def _maintain(self, model: Model, changes: list[Change] | None, final: bool = False) -> None:
        """The scale was fitted when the parts were pooled."""
        workspace = workspace_for(model)
        age_pool(model, workspace)
        regroup(model, workspace, self._state, EventLog(self._state, changes))


@kernel
def _holds_embeddings(model: Model) -> bool:
    return has_embeddings(model.features)


def _settings_for(part: Summary) -> ClusteringSettings:
    """Centroids of `agglomerative` would tile the space anew each round, so they are grouped."""
    theirs = part.state.settings
    slots = part.model.pool.capacity * (FINER if _holds_embeddings(part.model) else 1)
    return ClusteringSettings(
        algorithm="leader" if theirs.algorithm == "leader" else "adaptive",
        metric=theirs.metric,
        scale=theirs.scale,
        features=theirs.features,
        capacity=min(max(slots, LEAST_CAPACITY), MAX_CAPACITY),
        clusters=theirs.clusters,
        radius=theirs.radius,
    )


def _clusters_at(model: Model, means: FloatRows) -> tuple[Integers, Integers]:
    """Each mean's cluster, and its nearest slot."""
    slots, distances = locate(model, means)
    inside = (slots >= 0) & (np.sqrt(distances) <= model.pool.micro["reach"][slots])
    return np.where(inside, model.pool.micro["cluster"][slots], NOISE), slots


def _inherit(new: Model, old: Model) -> None:
    """Put each micro-cluster in the cluster that was at its place.

    A cluster can drift far between two rounds. Then the marks of its members show where it went.
    """
    micro, before = new.pool.micro, old.pool.micro
    ids, nearest = _clusters_at(old, new.pool.means)
    ids[micro["weight"] == 0] = NOISE
    known, slots = np.unique(before["cluster"], return_index=True)
    for id in known[known >= 0]:
        marked = micro["cluster"] == id
        moved = marked & (ids == NOISE)
        if 2 * micro["weight"][moved].sum() > micro["weight"][marked].sum():
            ids[moved] = id
    member = ids >= 0
    ids_of, nearest = ids[member], nearest[member]
    own = np.where(before["cluster"][nearest] == ids_of, nearest, slots[known.searchsorted(ids_of)])
    micro["cluster"] = ids
    for field in ("cluster_first_seen", "joined_row", "reach", "limit"):
        micro[field][member] = before[field][own]
    load_index(new, workspace_for(new))
    schedule, last = new.schedule, old.schedule
    schedule.maintained = min(last.maintained, new.clock.vectors)
    schedule.maintained_age = last.maintained_age
    schedule.surprises = max(0, last.surprises + round(_unplaced(new) - _unplaced(old)))


def _unplaced(model: Model) -> float:
    micro = model.pool.micro[: model.pool.top]
    return float(micro["weight"][micro["cluster"] < 0].sum())


def _is_due(new: Model, old: Model) -> bool:
    """Each regrouping is a chance to flap, so a slow topic does not get one every round."""
    schedule = new.schedule
    interval = min(1 + schedule.maintained // 4, LONGEST_INTERVAL * new.pool.capacity)
    if _holds_embeddings(new):  # A new kind is within reach of an old one, so no surprise.
        interval = min(interval, SHORTEST_INTERVAL)
    return (
        not old.clock.vectors <= new.clock.vectors < schedule.maintained + interval
        or new.clock.age >= schedule.maintained_age + LONGEST_AGE
        or schedule.surprises > SURPRISES
        or new.rules.has_radius  # Leaders that overlap are yet to be merged.
    )


def _members(model: Model, summary: Summary, part: Part) -> dict[int, int]:
    micro = summary.model.pool.micro[: len(part.means)]
    member = micro["cluster"] >= 0
    micro, merged = micro[member], _clusters_at(model, part.means[member])[0]
    members = {}
    for id in np.unique(micro["cluster"]).tolist():
        own = micro["cluster"] == id
        ids, which = np.unique(merged[own], return_inverse=True)
        members[id] = int(ids[np.bincount(which, micro["weight"][own]).argmax()])
    return {id: whole for id, whole in members.items() if whole != NOISE}


def warm_up() -> None:
    """Compile what merging needs now, or load it from the cache."""
    rows = np.ma.masked_equal(np.eye(3) + 1, 2)
    for algorithm in ("adaptive", "leader"):
        model, merger = Clusterer(algorithm=algorithm).partial_fit(rows), Merger()
        if part := Summary.from_bytes(model.to_bytes()):
            merger.merge({0: part})
            merger.merge({0: part})
            EmbeddingSearch.of(part.model.pool).predict(rows.data)
