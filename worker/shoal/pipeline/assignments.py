"""A batch's assignments as messages. They are built by column, with no Python code for each row."""

from collections.abc import Iterable
from itertools import repeat
from operator import methodcaller
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.clustering.batches import Reasons
from shoal.clustering.results import NOISE, Learned
from shoal.formats.batch import Batch
from shoal.formats.messages import Assignment
from shoal.formats.records import Records
from shoal.pipeline.examples import MOST_KEPT_IN_ASSIGNMENT, shortened

# It encodes as `Assignment` does, but takes its fields by position.
_Row = msgspec.defstruct("_Row", Assignment.__struct_fields__, gc=False)
_encode_lines = msgspec.json.Encoder().encode_lines


def encode_assignments(
    partition: int,
    batch: Batch,
    records: Records,
    learned: Learned,
    reasons: Reasons,
    merged: tuple[NDArray[np.int64], int] | None,
    *,
    keeps_fields: bool,
) -> list[tuple[bytes | None, bytes]]:
    """Each row's key and message. `merged` holds the rows' merged ids, and the view's offset."""
    count, is_first = len(batch.sources), np.diff(batch.sources, prepend=-1) != 0
    positions, which = batch.sources[is_first].tolist(), is_first.cumsum() - 1
    own = list(map(records.__getitem__, positions))

    def by_row(by_record: Iterable[Any]) -> Iterable[Any]:
        return by_record if len(own) == count else np.fromiter(by_record, object)[which].tolist()

    kept = (shortened(batch.kept(at), MOST_KEPT_IN_ASSIGNMENT) for at in positions)
    columns: dict[str, Iterable[Any]] = {
        "partition": repeat(partition),
        "offset": by_row(map(methodcaller("offset"), own)),
        "index": (np.arange(count) - np.flatnonzero(is_first)[which]).tolist(),
        "cluster": _ids(learned.clusters),
        "distance": learned.distances.tolist(),
        "outlier_score": learned.scores.tolist(),
        "fields": by_row(kept) if keeps_fields else repeat({}),
        "reasons": map(reasons.get, range(count), repeat(())),
        "group": repeat(None) if batch.groups is None else batch.groups.tolist(),
        "merged_cluster": _ids(merged[0]) if merged else repeat(None),
        "merged_view": repeat(merged[1] if merged else None),
    }
    lines = _encode_lines(map(_Row, *(columns[name] for name in Assignment.__struct_fields__)))
    return list(zip(by_row(map(methodcaller("key"), own)), lines.splitlines(), strict=True))


def _ids(ids: NDArray[np.int64]) -> list[int | None]:
    values = ids.astype(object)
    values[ids == NOISE] = None
    return list(values.tolist())
