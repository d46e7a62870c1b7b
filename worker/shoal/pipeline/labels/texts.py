"""A bounded sample of each cluster's texts. It depends only on the sequence of rows and changes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from shoal.clustering.results import Change, Cluster
from shoal.pipeline.labels.terms import terms_of
from shoal.pipeline.labels.words import label_for

TEXTS = 32  # for each cluster, and for the noise
LONGEST_TEXT = 400  # characters
# A full sample takes one row in 32. Reading a text costs as much as learning twenty short vectors,
# so beside those it takes one in 256.
_RENEWAL_BITS, _RENEWAL_BITS_IF_SHORT, _SHORT_VECTOR = 5, 8, 100
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # It picks rows evenly, whatever period the stream has.

# For each cluster that has changed: how many texts it holds now, and those that are new.
TextChanges = dict[int, tuple[int, list[str]]]
AnyCluster = TypeVar("AnyCluster", bound=Cluster)


class ClusterTexts:
    """`held` has each cluster's texts, oldest first. `path` is where examples keep theirs."""

    def __init__(self, path: str, held: Mapping[int, list[str]] | None = None) -> None:
        self.held: dict[int, list[str]] = {}
        self._path = path
        self._holding = Counter[str]()  # how many of the held texts hold each term
        self._count = 0
        self._added = Counter[int]()
        for id, texts in (held or {}).items():
            for text in texts:
                self._add(id, text)
        self._added.clear()

    def observe(
        self,
        clusters: NDArray[np.int64],
        first_row: int,
        dimensions: int,
        text_at: Callable[[int], Any],
    ) -> None:
        """Take consecutive rows, between which no cluster came or went."""
        rows = np.arange(first_row, first_row + len(clusters), dtype=np.uint64)
        bits = _RENEWAL_BITS_IF_SHORT if dimensions < _SHORT_VECTOR else _RENEWAL_BITS
        is_drawn = (rows * _GOLDEN) >> np.uint64(64 - bits) == 0
        short = [id for id in set(clusters.tolist()) if len(self.held.get(id, ())) < TEXTS]
        wanted = np.flatnonzero(is_drawn | np.isin(clusters, short) if short else is_drawn)
        columns = wanted, clusters[wanted], is_drawn[wanted]
        for at, id, drawn in zip(*(column.tolist() for column in columns), strict=True):
            if (drawn or len(self.held.get(id, ())) < TEXTS) and (text := _usable(text_at(at))):
                self._add(id, text)

    def apply(self, change: Change) -> None:
        """A cluster that has split or taken another in makes room for texts of what it is now."""
        if change.kind in ("merged", "expired"):
            self.forget([change.cluster.id])
        if change.other is not None:
            self._cut(change.other, TEXTS // 2)

    def forget(self, ids: Iterable[int]) -> None:
        for id in ids:
            self._cut(id, 0)

    def labelled(self, cluster: AnyCluster) -> AnyCluster:
        """Its examples' texts count too, as a new cluster has no others."""
        held = self.held.get(cluster.id, [])
        shown = (_usable(example.fields.get(self._path)) for example in cluster.examples)
        texts = [terms_of(text) for text in (*held, *(t for t in shown if t and t not in held))]
        own = Counter(term for terms in texts[: len(held)] for term in set(terms))
        others = max(self._count - len(held), 1)
        label = label_for(texts, lambda term: (self._holding[term] - own[term]) / others)
        return replace(cluster, label=label) if label else cluster

    def take_changes(self) -> TextChanges:
        """What has changed since the last call. `apply_text_changes` repeats it."""
        changes = {}
        for id, added in sorted(self._added.items()):
            texts = self.held.get(id, [])
            changes[id] = len(texts), texts[max(len(texts) - added, 0) :]
        self._added.clear()
        return changes

    def _add(self, id: int, text: str) -> None:
        self.held.setdefault(id, []).append(text)
        self._holding.update(set(terms_of(text)))
        self._count += 1
        self._added[id] += 1
        self._cut(id, TEXTS)

    def _cut(self, id: int, most: int) -> None:
        texts = self.held.get(id, [])
        while len(texts) > most:
            self._count -= 1
            self._added[id] += 0
            for term in set(terms_of(texts.pop(0))):
                if count := self._holding.pop(term) - 1:
                    self._holding[term] = count
        if not texts:
            self.held.pop(id, None)


def apply_text_changes(held: dict[int, list[str]], changes: TextChanges) -> None:
    for id, (count, added) in changes.items():
        texts = held.pop(id, []) + added
        if count:
            held[id] = texts[-count:]


def _usable(value: Any) -> str:
    """Half of a surrogate pair could not be stored."""
    is_text = isinstance(value, str)
    return value[:LONGEST_TEXT].encode(errors="replace").decode().strip() if is_text else ""
