"""The library's public class for a model for each group."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering import batches, storage
from shoal.clustering.arrays import Integers
from shoal.clustering.base import BaseClusterer
from shoal.clustering.batches import NO_LABELS, Reasons
from shoal.clustering.clusterer import Clusterer
from shoal.clustering.describe import example_rows, picture
from shoal.clustering.features.frames import Table
from shoal.clustering.features.layout import Layout, as_text
from shoal.clustering.features.rows import Rows
from shoal.clustering.groups import stored
from shoal.clustering.groups.blocks import BLANK, learn_groups
from shoal.clustering.groups.models import Models
from shoal.clustering.maintenance import SETTLING, maintain
from shoal.clustering.model import State
from shoal.clustering.online.labelling import label_rows
from shoal.clustering.online.placing import Labels
from shoal.clustering.online.workspace import workspace_for
from shoal.clustering.results import NOISE, Change, Learned, Picture, Stats
from shoal.clustering.settings import GROUP_CAPACITY, checked_settings
from shoal.clustering.storage.conversion import counted_texts
from shoal.clustering.tracking.events import EventLog
from shoal.errors import InputError, StateError

_COUNTS = "outliers", "missing_readings", "pruned"


def _name(group: Any) -> str | None:
    """None for a missing value. Like NaN, pandas' own are not equal to themselves."""
    return as_text(group) if isinstance(same := group == group, bool | np.bool_) and same else None


def _names(groups: Iterable[Any], count: int) -> list[str]:
    if isinstance(groups, str | bytes) or not isinstance(groups, Iterable):
        raise InputError("groups must have a value for each row of X")
    names: list[Any] = groups.tolist() if isinstance(groups, np.ndarray) else list(groups)
    if len(names) != count:
        raise InputError(f"groups has {len(names)} values, and X has {count} rows")
    if (kinds := set(map(type, names))) - {str}:
        names = list(map(str if kinds == {int} else _name, names))
        if None in names:
            raise InputError(f"groups[{names.index(None)}] is missing")
    return names


class GroupedClusterer(BaseClusterer):
    """A `Clusterer` for each group, such as each machine of a fleet. Ids are unique among all.

    A group is known by its value as text. It equals a lone `Clusterer` with these `settings` that
    is given its rows, but for its ids, and the numbers of its examples' rows.

    >>> rows = np.random.default_rng(0).normal([[0, 0], [10, 10]], 0.5, (200, 2, 2)).reshape(-1, 2)
    >>> fleet = GroupedClusterer().partial_fit(rows, ["pump", "fan"] * 200)
    >>> [round(cluster.center[0]) for cluster in fleet["fan"].snapshot().clusters]
    [10]
    >>> fleet.predict([[0, 0], [0, 0]], ["pump", "fan"]).tolist()
    [0, -1]
    """

    def __init__(self, **clustering: Any) -> None:
        capacity = GROUP_CAPACITY if clustering.get("capacity") is None else clustering["capacity"]
        super().__init__(checked_settings(clustering | {"capacity": capacity}))
        self._models: Models | None = None
        self._codec: stored.GroupCodec | None = None
        self._vectors, self._removed, self._counted_texts = 0, (0, 0, 0), 0

    @property
    def vectors(self) -> int:
        """How many it has learned, in all groups."""
        return self._vectors

    def set_counts(self, *, vectors: int, next_id: int) -> None:
        """For a caller that gives a restored group its later rows again, and with the same ids."""
        with self._lock:
            self._vectors = vectors
            if model := self._state.model:
                model.next_id = next_id
            else:
                self._state.first_id = next_id

    def __len__(self) -> int:
        return len(self._models.numbers) if self._models else 0

    def __contains__(self, group: object) -> bool:
        return bool(self._models and as_text(group) in self._models.numbers)

    def __iter__(self) -> Iterator[str]:
        with self._lock:
            return iter(list(self._models.numbers if self._models else ()))

    def __getitem__(self, group: Any) -> Clusterer:
        """A copy of that group's model."""
        with self._lock:
            return Clusterer.from_bytes(storage.encode(self._open(group)))

    def partial_fit(
        self, X: ArrayLike | Table, groups: Iterable[Any], *, times: ArrayLike | None = None
    ) -> Self:
        with self._lock:
            self._learn(batches.checked(self._state, X), groups, times, None, NO_LABELS, None, None)
        return self

    def learn(
        self,
        X: ArrayLike | Table,
        groups: Iterable[Any],
        *,
        times: ArrayLike | None = None,
        label: bool = True,
        reasons: Reasons | None = None,
        row_ids: ArrayLike | None = None,
    ) -> Learned:
        """As `Clusterer.learn`. Changes come in the order of the rows, each with its `group`.

        Changes and examples know a row by its number among all groups' rows, or by its `row_ids`,
        which must never decrease.
        """
        with self._lock:
            rows = batches.checked(self._state, X)
            labels = batches.new_labels(rows, reasons is not None) if label else NO_LABELS
            learned = Learned(*labels[:3], [])
            self._learn(rows, groups, times, row_ids, labels, learned.changes, reasons)
        return learned

    def predict(self, X: ArrayLike | Table, groups: Iterable[Any]) -> NDArray[np.int64]:
        """Each row's cluster id in its group, or -1 for noise and for an unknown group."""
        return self.assign(X, groups).clusters

    def assign(
        self, X: ArrayLike | Table, groups: Iterable[Any], *, reasons: Reasons | None = None
    ) -> Learned:
        with self._lock:
            rows, texts = batches.checked(self._state, X), dict(self._state.category_texts)
            names, labels = (
                _names(groups, rows.count),
                batches.new_labels(rows, reasons is not None),
            )
            labels.clusters.fill(NOISE)
            if models := self._models:
                numbers = models.numbers_of(names)
                for start, piece in rows.pieces(texts):
                    own = batches.between(labels, start, start + len(piece))
                    _label(models, piece, numbers[start : start + len(piece)], rows.gaps, own)
            batches.explain(rows, labels, texts, reasons)
        return Learned(*labels[:3], [])

    def settle(self) -> list[Change]:
        """Run each group's next maintenance now, as at the end of a file."""
        changes: list[Change] = []
        with self._lock:
            for group in self:
                state = self._open(group, to_change=True)
                assert state.model
                for _ in range(SETTLING):
                    maintain(state, state.model, changes, final=True)
        return changes

    def snapshot(self, group: Any) -> Picture:
        with self._lock:
            state = self._open(group)
            assert state.model
            return picture(state, state.model)

    def last_seen(self, group: Any) -> float:
        """The time of its last row."""
        with self._lock:
            model = self._open(group).model
            assert model
            return model.clock.time

    def stats(self) -> Stats:
        """Of all groups together. The counts include the groups that have been removed."""
        with self._lock:
            if not (models := self._models):
                return Stats(0, 0, 0, 0, 0, 0.0, 0, 0.0, None)
            models.update_block()
            each = models.blocks.each
            outliers, missing, pruned = (
                int(each[name].sum()) + past
                for name, past in zip(_COUNTS, self._removed, strict=True)
            )
            used, clusters = int(each["micro_clusters"].sum()), int(each["clusters"].sum())
            fill = used / (max(len(self), 1) * models.model.pool.capacity)
            noise = float(each["noise"].sum() / max(each["weight"].sum(), 1e-300))
            return Stats(
                self._vectors, outliers, missing, pruned, used, fill, clusters, noise, None
            )

    def example_rows(self, groups: Iterable[Any] | None = None) -> NDArray[np.int64]:
        """The rows of those groups, or of all, that may yet be shown as examples."""
        with self._lock:
            rows = [
                example_rows(self._open(group)) for group in (self if groups is None else groups)
            ]
            return np.concatenate([np.empty(0, np.int64), *rows])

    def remove(self, group: Any) -> list[Change]:
        """Forget a group, and return the expiry of its clusters."""
        changes: list[Change] = []
        with self._lock:
            state = self._open(group)
            assert self._models
            assert state.group is not None
            model = self._models.model
            ids, events = model.pool.micro["cluster"], EventLog(state, changes)
            for id in sorted(set(ids.tolist()) - {NOISE}):
                events.add("expired", model.pool, np.flatnonzero(ids == id))
            outliers, missing, pruned = self._removed
            self._removed = (
                outliers + model.outliers,
                missing + model.features.missing_readings,
                pruned + model.pool.pruned,
            )
            self._models.remove(state.group)
        return changes

    def to_bytes(self, groups: bool = True) -> bytes:
        """Without `groups`, only what they share. `restore_group` can then add each."""
        with self._lock:
            names = list(self) if groups else []
            blank = storage.encode(self._models.open(BLANK) if self._models else self._state)
            encoded = [name.encode(errors="surrogatepass") for name in names]
            shared = stored.Shared(blank, self._vectors, self._removed, encoded)
            return stored.write_all(shared, map(self.group_to_bytes, names))

    @classmethod
    def from_bytes(cls, data: bytes, **clustering: Any) -> Self:
        """As `Clusterer.from_bytes`. Without a `capacity`, the stored one stays."""
        shared, groups = stored.read_all(data)
        if clustering.get("capacity") is None:
            clustering.pop("capacity", None)
        self = cls()
        self._state = blank = storage.decode(shared.blank, clustering)
        self._vectors, self._removed = shared.vectors, shared.removed
        if blank.layout:
            self._create_models(blank.layout)
        for name, group in zip(shared.groups, groups, strict=True):
            self.restore_group(name.decode(errors="surrogatepass"), group)
        return self

    def group_to_bytes(self, group: Any) -> bytes:
        with self._lock:
            self._open(group)
            assert self._models
            assert self._codec
            return self._codec.write(self._models.blocks.active)

    def restore_group(self, group: str, data: bytes | memoryview) -> None:
        """Add a group, or replace it, from what `group_to_bytes` returned."""
        with self._lock:
            if not self._codec:
                raise StateError("a group needs what its groups share: begin with `from_bytes`")
            self._codec.read(group, data)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)

    def _open(self, group: Any, to_change: bool = False) -> State:
        if not self._models or (name := as_text(group)) not in self._models.numbers:
            raise KeyError(group)
        return self._models.open(self._models.numbers[name], to_change)

    def _create_models(self, layout: Layout) -> Models:
        self._models = models = Models(self.settings, layout, self._state.first_id)
        models.model.next_id = self.next_id
        self._state, self._codec = models.state, stored.GroupCodec(models)
        return models

    def _learn(
        self,
        rows: Rows,
        groups: Iterable[Any],
        times: ArrayLike | None,
        row_ids: ArrayLike | None,
        labels: Labels,
        changes: list[Change] | None,
        reasons: Reasons | None,
    ) -> None:
        names, seconds = _names(groups, rows.count), batches.seconds(self._state, rows, times)
        ids = (
            np.arange(rows.count) + self._vectors
            if row_ids is None
            else np.array(row_ids, np.int64)
        )
        if ids.shape != (rows.count,) or not ((ids >= 0) & (ids < 2**53)).all():
            raise InputError("row_ids must have a number from 0 to 2**53 for each row of X")
        if not rows.count:
            return
        models = self._models or self._create_models(rows.layout)
        state, model, blocks = models.state, models.model, models.blocks
        if rows.layout is not state.layout:
            for number in BLANK, *models.numbers.values():
                batches.adopt(models.open(number, to_change=True), rows.layout)
        numbers = models.numbers_of(names)
        for row in np.flatnonzero(numbers == BLANK).tolist():
            numbers[row] = models.add(names[row])
        workspace, report = workspace_for(model), changes is not None
        self._vectors += rows.count
        for start, piece in rows.pieces(state.category_texts):
            done, own = 0, batches.between(labels, start, start + len(piece))
            learn = partial(
                learn_groups, blocks, numbers[start:], ids[start:], model, workspace, piece,
                seconds[start:], rows.gaps,
            )  # fmt: skip
            while done < len(piece):
                done, why = learn(done, report, *own)
                if why:
                    batches.attend(models.open(blocks.active), model, workspace, why, changes)
            batches.explain(rows, own, state.category_texts, reasons, start)
            self._forget_texts(models)

    def _forget_texts(self, models: Models) -> None:
        """Drop the category values that no group counts, once that is worth opening them all."""
        texts = models.state.category_texts
        if len(texts) > batches.SPARE_TEXTS + 2 * self._counted_texts + len(self):
            counted: dict[float, str] = {}
            for number in models.numbers.values():
                counted |= counted_texts(models.open(number))
            texts.clear()
            texts.update(counted)
            self._counted_texts = len(counted)


def _label(models: Models, rows: NDArray[Any], numbers: Integers, gaps: bool, into: Labels) -> None:
    order = np.argsort(numbers, kind="stable")
    rows, numbers = rows[order], numbers[order]
    found = Labels._make(array[order] if len(array) else array for array in into)
    edges = np.flatnonzero(np.diff(numbers, prepend=BLANK, append=-1)).tolist()
    for start, stop in itertools.pairwise(edges):
        models.open(int(numbers[start]))
        own = batches.between(found, start, stop)
        label_rows(models.model, workspace_for(models.model), rows[start:stop], gaps, *own)
    for array, values in zip(into, found, strict=True):
        array[order[: len(array)]] = values
