"""The vectors of a batch of records, screened so that the clusterer will take every one."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.features.frames import Table
from shoal.clustering.features.rows import all_fit
from shoal.clustering.settings import MAX_MAGNITUDE
from shoal.config import InputSettings
from shoal.formats.groups import group_name, plain_names
from shoal.formats.records import BadRecordError
from shoal.formats.selection import matches
from shoal.formats.shape import Shape, columns_of_kind
from shoal.formats.times import event_time
from shoal.formats.values import category

Value = TypeVar("Value")

Rejects = dict[int, BadRecordError]


class Column(Protocol):
    def __getitem__(self, position: int, /) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...


@dataclass
class Batch:
    """Row i of `vectors` and `times` came from the record at position `sources[i]`.

    `times` are event times, and None without `input.time`. `kept` gives the `input.keep` fields
    of the record at a position. Of the records that gave no vector, `skipped` counts those that
    `input.where` passed over, and `rejects` says what is wrong with the others.
    `categories` holds, by column, the values of each `category` field as text or None, row for
    row. That column of `vectors` holds 0. `groups` names each row's, with `input.group_by`.
    """

    vectors: NDArray[np.floating[Any]]
    sources: NDArray[np.intp]
    rejects: Rejects = field(default_factory=dict)
    times: NDArray[np.float64] | None = None
    kept: Callable[[int], dict[str, Any]] = lambda _: {}
    categories: dict[int, NDArray[np.object_]] = field(default_factory=dict)
    skipped: int = 0
    groups: NDArray[np.object_] | None = None

    def select(self, rows: NDArray[Any] | slice) -> "Batch":
        return replace(
            self,
            vectors=self.vectors[rows],
            sources=self.sources[rows],
            times=None if self.times is None else self.times[rows],
            categories={column: values[rows] for column, values in self.categories.items()},
            groups=None if self.groups is None else self.groups[rows],
        )


def as_table(batch: Batch, shape: Shape | None) -> Table:
    return Table(batch.vectors, shape.fields or None if shape else None, batch.categories)


def finish(
    batch: Batch, shape: Shape, settings: InputSettings, values_at: Callable[[str], Column]
) -> Batch:
    """Apply the settings that name paths, and the kinds of feature, to raw rows, and screen them.

    `values_at(path)` gives the value at a path by position. It is called often, so cache it.
    A named `category` or `ignore` field may have anything in its column of the vectors.
    """
    for path, wanted in settings.where.items():
        values = values_at(path)
        others = [at for at in set(batch.sources.tolist()) if not matches(values[at], wanted)]
        batch = batch.select(~np.isin(batch.sources, others))
        batch.skipped += len(others)
        for position in others:
            batch.rejects.pop(position, None)
    batch.kept = lambda position: {path: values_at(path)[position] for path in settings.kept}

    for column in columns_of_kind("category", shape, settings):
        cells = batch.vectors[:, column].tolist()
        if shape.fields:
            cells = _by_row(batch, values_at(shape.fields[column]))
        batch.categories[column] = np.array([category(cell) for cell in cells], object)
    ignored = columns_of_kind("ignore", shape, settings)
    if ignored or batch.categories:
        batch.vectors = batch.vectors.copy()
        batch.vectors[:, [*ignored, *batch.categories]] = 0
    if settings.time:
        batch = with_times(batch, _by_row(batch, values_at(settings.time)))
    if settings.group_path:
        batch = with_groups(batch, values_at(settings.group_path))
    return screen(batch, shape, len(ignored))


def _by_row(batch: Batch, values: Column) -> list[Any]:
    return list(np.fromiter(values, object)[batch.sources].tolist())


def _read_each(
    batch: Batch, values: Iterable[Any], read: Callable[[Any], Value], placeholder: Value
) -> list[Value]:
    """One value for each row. A record is rejected if that of one of its rows cannot be read."""
    results = []
    for source, value in zip(batch.sources.tolist(), values, strict=True):
        try:
            results.append(read(value))
        except BadRecordError as error:
            batch.rejects.setdefault(source, error.detached())
            results.append(placeholder)
    return results


def with_groups(batch: Batch, values: Column) -> Batch:
    """Name each row's group from the values by position, and reject the records that have none."""
    cells = _by_row(batch, values)
    if (names := plain_names(cells)) is None:
        names = _read_each(batch, cells, group_name, "")
    batch.groups = np.fromiter(names, object, len(names))
    return without_rejects(batch)


def with_times(batch: Batch, values: Sequence[object]) -> Batch:
    """Read one event time for each row, and reject the records whose time is unreadable."""
    batch.times = np.array(_read_each(batch, values, event_time, math.nan), np.float64)
    return without_rejects(batch)


def screen(batch: Batch, shape: Shape, ignored: int = 0) -> Batch:
    """Mask unusable named fields as missing readings, and reject records that cannot be learned."""
    vectors = batch.vectors
    if all_fit(vectors) and not batch.categories:
        return without_rejects(batch)
    unusable = ~(np.abs(vectors) <= min(MAX_MAGNITUDE, float(np.finfo(vectors.dtype).max)))
    if not shape.fields:
        for source in np.unique(batch.sources[unusable.any(axis=1)]).tolist():
            detail = f"a value is NaN, infinite or beyond {MAX_MAGNITUDE:g}"
            batch.rejects.setdefault(source, BadRecordError("out_of_range", detail))
        return without_rejects(batch)

    if unusable.any():
        batch.vectors = np.ma.MaskedArray(np.where(unusable, np.nan, vectors), unusable.copy())
    for column, values in batch.categories.items():
        unusable[:, column] = [value is None for value in values]
    gaps, used = unusable.sum(axis=1), shape.dimensions - ignored
    for row in np.flatnonzero(2 * gaps > used).tolist():
        example = shape.fields[unusable[row].argmax()]
        detail = f"{gaps[row]} of {used} fields are missing or not numbers, such as {example!r}"
        batch.rejects.setdefault(int(batch.sources[row]), BadRecordError("missing_fields", detail))
    return without_rejects(batch)


def without_rejects(batch: Batch) -> Batch:
    if not batch.rejects:
        return batch
    return batch.select(~np.isin(batch.sources, list(batch.rejects)))


def wrong_dimensions(found: int, shape: Shape) -> BadRecordError:
    return BadRecordError("wrong_dimensions", f"{found} numbers, not {shape.dimensions}")
