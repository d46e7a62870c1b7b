"""Format 2: one MessagePack document, with each array as its shape and little-endian bytes."""

from datetime import timedelta
from typing import Annotated, Any

import msgspec
import numpy as np

from shoal.clustering.settings import checked_settings
from shoal.clustering.storage.schema import ARRAYS, Stored

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class _Document(msgspec.Struct):
    """A horizon that is a duration is written as its days, seconds and microseconds."""

    settings: dict[str, Any]
    first_id: _Count
    columns: _Count
    names: tuple[str, ...] | None
    numbers: dict[str, int | float | bool]
    category_texts: list[tuple[float, str]]
    arrays: dict[str, tuple[tuple[_Count, ...], memoryview]]


_decoder = msgspec.msgpack.Decoder(_Document)


def write(stored: Stored, into: bytearray) -> None:
    settings = stored.settings.model_dump()
    if isinstance(horizon := stored.settings.horizon, timedelta):
        settings["horizon"] = [horizon.days, horizon.seconds, horizon.microseconds]
    arrays = {
        name: (array.shape, np.ascontiguousarray(array, ARRAYS[name].type).ravel().view("u1").data)
        for name, array in stored.arrays.items()
    }
    texts = sorted(stored.category_texts.items())
    document = _Document(
        settings, stored.first_id, stored.columns, stored.names, stored.numbers, texts, arrays
    )
    msgspec.msgpack.Encoder().encode_into(document, into, len(into))


def read(body: memoryview) -> Stored:
    document = _decoder.decode(body)
    if isinstance(horizon := document.settings.get("horizon"), list):
        document.settings["horizon"] = timedelta(*horizon)
    return Stored(
        checked_settings(document.settings),
        document.first_id,
        document.columns,
        document.names,
        document.numbers,
        {
            name: np.frombuffer(data, ARRAYS[name].type).reshape(shape)
            for name, (shape, data) in document.arrays.items()
        },
        dict(document.category_texts),
    )
