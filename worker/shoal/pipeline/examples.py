"""The records behind examples, which the model knows only by row number."""

import math
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.clustering.results import Cluster, Example, Outlier
from shoal.formats.batch import Batch

# Bytes of JSON for one kept value. Messages must stay within what a broker accepts.
MOST_KEPT_IN_EXAMPLE = 500
MOST_KEPT_IN_ASSIGNMENT = 16_000
_MOST_READINGS = 32
_LONGEST_CATEGORY = 100  # characters

Readings = list[float | str | None]

_encode = msgspec.json.Encoder(enc_hook=str).encode


def shortened(fields: dict[str, Any], limit: int) -> dict[str, Any]:
    """The fields as plain JSON values, where one that is too long becomes text that ends in …"""
    return {path: _shortened(value, limit) for path, value in fields.items()}


def _shortened(value: Any, limit: int) -> Any:
    try:
        encoded = _encode(value)
        if len(encoded) <= limit:
            return value if type(value) is str else msgspec.json.decode(encoded)
    except (RecursionError, msgspec.ValidationError):
        return "…"
    text = value.encode() if isinstance(value, str) else encoded
    return text[:limit].decode(errors="ignore") + "…"


def key_text(key: bytes | None) -> str | None:
    return None if key is None else key[:MOST_KEPT_IN_EXAMPLE].decode(errors="backslashreplace")


def readings(batch: Batch, rows: NDArray[np.int64], ignored: list[int]) -> list[Readings | None]:
    """Each row's values, if they are few. Seven digits keep messages and checkpoints small."""
    if batch.vectors.shape[1] > _MOST_READINGS:
        return [None] * len(rows)
    numbers = np.ma.filled(batch.vectors[rows].astype(np.float64), np.nan)
    numbers[:, ignored] = np.nan
    result: list[Any] = [[_reading(value) for value in row] for row in numbers.tolist()]
    for column, texts in batch.categories.items():
        for values, text in zip(result, texts[rows], strict=True):
            values[column] = text and text[:_LONGEST_CATEGORY].encode(errors="replace").decode()
    return result


def _reading(value: float) -> float | None:
    if math.isnan(value):
        return None
    return float(f"{value:.7g}") if abs(value) < 1e5 else round(value, 2)


def with_examples(cluster: Cluster, known: dict[int, Example]) -> Cluster:
    examples = [known[row.offset] for row in cluster.examples if row.offset in known]
    return msgspec.structs.replace(cluster, examples=examples)


def with_records(outliers: list[Outlier], known: dict[int, Example]) -> list[Outlier]:
    return [
        msgspec.structs.replace(
            outlier, **msgspec.structs.asdict(example) | {"timestamp": outlier.timestamp}
        )
        for outlier in outliers
        if (example := known.get(outlier.offset))
    ]
