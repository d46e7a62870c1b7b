"""The vectors of a batch of records, screened so that the clusterer will take every one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.rows import all_fit
from shoal.clustering.settings import MAX_MAGNITUDE
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape

Rejects = dict[int, BadRecordError]


@dataclass
class Batch:
    """Row i of `vectors` and `times` came from the record at position `sources[i]`.

    `times` are event times, and None without `input.time`. `kept` gives the `input.keep` fields
    of the record at a position, and `rejects` says why the others gave no vector.
    `categories` holds, by column, the values of each `category` field as text or None, row for
    row. That column of `vectors` holds 0.
    """

    vectors: NDArray[np.floating[Any]]
    sources: NDArray[np.intp]
    rejects: Rejects = field(default_factory=dict)
    times: NDArray[np.float64] | None = None
    kept: Callable[[int], dict[str, Any]] = lambda _: {}
    categories: dict[int, NDArray[np.object_]] = field(default_factory=dict)

    def select(self, rows: NDArray[Any] | slice) -> "Batch":
        times = None if self.times is None else self.times[rows]
        categories = {column: values[rows] for column, values in self.categories.items()}
        return Batch(
            self.vectors[rows], self.sources[rows], self.rejects, times, self.kept, categories
        )


def screen(batch: Batch, shape: Shape) -> Batch:
    """Mask NaN in named fields as missing readings, and reject records that cannot be learned."""
    vectors = batch.vectors
    if all_fit(vectors):
        return batch
    wild = ~(np.abs(vectors) <= min(MAX_MAGNITUDE, float(np.finfo(vectors.dtype).max)))
    if shape.fields:
        missing = np.isnan(vectors)
        wild &= ~missing
        batch.vectors = np.ma.MaskedArray(vectors, missing)
        gaps = missing.sum(axis=1)
        for row in np.flatnonzero(2 * gaps > shape.dimensions).tolist():
            example = shape.fields[missing[row].argmax()]
            detail = f"{gaps[row]} of {shape.dimensions} fields are missing, such as {example!r}"
            batch.rejects[int(batch.sources[row])] = BadRecordError("missing_fields", detail)
    for source in np.unique(batch.sources[wild.any(axis=1)]).tolist():
        detail = f"a value is NaN, infinite or beyond {MAX_MAGNITUDE:g}"
        batch.rejects[source] = BadRecordError("out_of_range", detail)
    return without_rejects(batch)


def without_rejects(batch: Batch) -> Batch:
    if not batch.rejects:
        return batch
    return batch.select(~np.isin(batch.sources, list(batch.rejects)))


def wrong_dimensions(found: int, shape: Shape) -> BadRecordError:
    return BadRecordError("wrong_dimensions", f"{found} numbers, not {shape.dimensions}")
