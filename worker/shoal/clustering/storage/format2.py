"""Format 2: one MessagePack document, with each array as its shape and little-endian bytes."""

from datetime import timedelta
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.clustering.settings import ClusteringSettings, checked_settings
from shoal.clustering.storage.schema import ARRAYS, Stored

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Arrays = dict[str, tuple[tuple[Count, ...], memoryview]]


class _Document(msgspec.Struct):
    settings: dict[str, Any]
    first_id: Count
    columns: Count
    names: tuple[str, ...] | None
    numbers: dict[str, int | float | bool]
    category_texts: list[tuple[float, str]]
    arrays: Arrays


_decoder = msgspec.msgpack.Decoder(_Document)


def plain_settings(settings: ClusteringSettings) -> dict[str, Any]:
    """A horizon that is a duration is written as its days, seconds and microseconds."""
    plain = settings.model_dump()
    if isinstance(horizon := settings.horizon, timedelta):
        plain["horizon"] = [horizon.days, horizon.seconds, horizon.microseconds]
    return plain


def read_settings(plain: dict[str, Any]) -> ClusteringSettings:
    if isinstance(horizon := plain.get("horizon"), list):
        plain = plain | {"horizon": timedelta(*horizon)}
    return checked_settings(plain)


def plain_arrays(arrays: dict[str, NDArray[Any]]) -> Arrays:
    return {
        name: (array.shape, np.ascontiguousarray(array, ARRAYS[name].type).ravel().view("u1").data)
        for name, array in arrays.items()
    }


def read_arrays(plain: Arrays) -> dict[str, NDArray[Any]]:
    return {
        name: np.frombuffer(data, ARRAYS[name].type).reshape(shape)
        for name, (shape, data) in plain.items()
    }


def write(stored: Stored) -> bytes:
    document = _Document(
        plain_settings(stored.settings),
        stored.first_id,
        stored.columns,
        stored.names,
        stored.numbers,
        sorted(stored.category_texts.items()),
        plain_arrays(stored.arrays),
    )
    return msgspec.msgpack.encode(document)


def read(body: memoryview) -> Stored:
    document = _decoder.decode(body)
    return Stored(
        read_settings(document.settings),
        document.first_id,
        document.columns,
        document.names,
        document.numbers,
        read_arrays(document.arrays),
        dict(document.category_texts),
    )
