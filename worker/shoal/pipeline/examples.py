"""The records behind examples, which the model knows only by row number."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET
from msgspec.structs import asdict, replace
from numpy.typing import NDArray

from shoal.clustering.results import Example, Outlier
from shoal.config import InputSettings
from shoal.formats.batch import Batch
from shoal.formats.records import Records
from shoal.formats.shape import Shape, columns_of_kind

# Bytes of JSON for one kept value. Messages must stay within what a broker accepts.
MOST_KEPT_IN_EXAMPLE = 500
MOST_KEPT_IN_ASSIGNMENT = 16_000
_MOST_READINGS = 32
_LONGEST_CATEGORY = 100  # characters
# These are tables, as a logarithm or a power may differ between processors in its last digit.
_LOWEST_POWER = -15
_SIZES = np.array([float(f"1e{power}") for power in range(_LOWEST_POWER, 14)])
_POWERS = np.array([float(10**power) for power in range(23)])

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


def _readings(batch: Batch, rows: NDArray[np.intp], ignored: list[int]) -> list[Readings | None]:
    """Each row's values, if they are few. Seven digits keep messages and checkpoints small."""
    if batch.vectors.shape[1] > _MOST_READINGS:
        return [None] * len(rows)
    numbers = np.ma.filled(batch.vectors[rows].astype(np.float64), np.nan)
    numbers[:, ignored] = np.nan
    cells = _rounded(numbers).astype(object)
    cells[np.isnan(numbers)] = None
    result: list[Any] = cells.tolist()
    for column, texts in batch.categories.items():
        for values, text in zip(result, texts[rows], strict=True):
            values[column] = text and text[:_LONGEST_CATEGORY].encode(errors="replace").decode()
    return result


def _rounded(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """To seven digits, but never fewer than two decimals. Extreme sizes stay as they are."""
    sizes = np.abs(numbers)
    decimals = np.clip(6 - _LOWEST_POWER - _SIZES.searchsorted(sizes, "right") + 1, 2, 22)
    is_usual, scales = (sizes >= _SIZES[0]) & (sizes < _SIZES[-1]), _POWERS[decimals]
    return np.where(is_usual, np.rint(numbers * scales) / scales, numbers)


def with_record(outlier: Outlier, example: Example) -> Outlier:
    """It keeps the model's time, as the record may have had none."""
    return replace(outlier, **asdict(example) | {"timestamp": outlier.timestamp})


def examples_at(
    wanted: NDArray[np.int64],
    rows: NDArray[np.int64],
    batch: Batch,
    shape: Shape,
    records: Records,
    settings: InputSettings,
) -> dict[int, Example]:
    """`rows` are what the model calls the batch's vectors, and `wanted` some of them, in order."""
    if not len(wanted):
        return {}
    places = rows.searchsorted(wanted)
    is_alone = rows.searchsorted(wanted, "right") == places + 1  # or else it is unknown which it is
    details = times_and_readings(batch, places, shape, settings)
    columns = wanted.tolist(), batch.sources[places].tolist(), details, is_alone.tolist()
    examples, previous, keep = {}, -1, settings.kept
    for row, source, (time, values), alone in zip(*columns, strict=True):
        if source != previous:  # The rows of a packed record share these.
            previous, record = source, records[source]
            offset, key = record.offset(), key_text(record.key())
            fields = shortened(batch.kept(source), MOST_KEPT_IN_EXAMPLE) if keep else {}
        examples[row] = Example(offset, key, fields, UNSET, time, values if alone else None)
    return examples


def times_and_readings(
    batch: Batch, places: NDArray[np.intp], shape: Shape, settings: InputSettings
) -> Iterator[tuple[float | None, Readings | None]]:
    times = [math.nan] * len(places) if batch.times is None else batch.times[places].tolist()
    values = _readings(batch, places, columns_of_kind("ignore", shape, settings))
    return zip((None if math.isnan(time) else time for time in times), values, strict=True)
