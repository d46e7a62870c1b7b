"""A model as bytes: a fixed prefix, a JSON header, arrays in a fixed order, and a CRC-32.

Offsets never move while a model lives, and a micro-cluster's mean is one row, so a few new vectors
change few parts of the bytes. Nothing is pickled, and all that is read is checked before
compiled code indexes with it.
"""

import struct
import zlib
from datetime import timedelta
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from shoal.clustering.machine.lanes import LANES
from shoal.clustering.model import (
    Model,
    empty_model,
    lists_all,
)
from shoal.clustering.search.index import rebuild_index
from shoal.clustering.settings import (
    MAX_DIMENSIONS,
    ClusteringSettings,
    checked_settings,
)
from shoal.clustering.soundness import check
from shoal.clustering.upkeep.identity import Memory
from shoal.errors import NewerFormatError, SettingsError, StateError

VERSION = 1
FIXED_SETTINGS = ("algorithm", "metric", "scale", "capacity")

_MAGIC = b"shoal\x00"
_PREFIX = struct.Struct("<6sHI")  # magic, version, length of the header
_CHECKSUM = struct.Struct("<I")


class _Header(msgspec.Struct):
    settings: dict[str, Any]
    dimensions: int | None
    first_id: int


class Stored(NamedTuple):
    settings: ClusteringSettings
    first_id: int
    model: Model | None
    memories: list[Memory]


def _arrays(model: Model) -> list[NDArray[Any]]:
    dimensions = model.rules["dimensions"][0]
    per_feature = (
        model.origin,
        model.stretch,
        model.bounds,
        model.steps,
        model.stand_in,
        model.within,
        model.extremes,
    )
    return [
        model.status,
        model.micro[:-1],
        model.cost,
        *(array[..., :dimensions] for array in (*per_feature, model.mean[:-1])),
    ]


def _lagging(model: Model) -> NDArray[np.intp]:
    """The positions in `model.points` that may be behind their means, and so cannot be rebuilt."""
    slots = np.maximum(model.status["behind"][0], 0)
    return np.asarray(slots[:, None] * len(model.query) + np.arange(model.rules["dimensions"][0]))


def _memory_type(dimensions: int) -> np.dtype[Any]:
    fields = [("id", "<i8"), ("first_seen", "<f8"), ("radius", "<f8")]
    return np.dtype([*fields, ("center", "<f8", (dimensions,))])


def encode(stored: Stored) -> bytes:
    model = stored.model
    dimensions = int(model.rules["dimensions"][0]) if model else None
    settings = stored.settings.model_dump()
    if not isinstance(settings["horizon"], int | None):
        settings["horizon"] = f"{settings['horizon'].total_seconds():f}s"
    header = msgspec.json.encode(_Header(settings, dimensions, stored.first_id))
    parts: list[Any] = [_PREFIX.pack(_MAGIC, VERSION, len(header)), header]
    if model and dimensions:
        memories = np.array([tuple(memory) for memory in stored.memories], _memory_type(dimensions))
        lagging = np.where(model.status["behind"].T < 0, 0, model.points[_lagging(model)]).astype(
            "<f4"
        )
        parts += [
            np.ascontiguousarray(array).view(np.uint8)
            for array in (*_arrays(model), lagging, memories)
        ]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, _CHECKSUM.pack(checksum)])


def _decode_model(
    body: memoryview, settings: ClusteringSettings, dimensions: int
) -> tuple[Model, list[Memory]]:
    if not 1 <= dimensions <= MAX_DIMENSIONS or len(body) < settings.capacity * dimensions * 8:
        raise StateError("the stored model is corrupt: it is shorter than its header says")
    model, at = empty_model(settings, dimensions), 0
    for array in _arrays(model):
        array[...] = np.frombuffer(body, array.dtype, array.size, at).reshape(array.shape)
        at += array.nbytes
    lagging = np.frombuffer(body, "<f4", LANES * dimensions, at).reshape(LANES, dimensions)
    memories = np.frombuffer(body, _memory_type(dimensions), offset=at + lagging.nbytes).copy()
    check(model, lagging, memories)
    behind = model.status["behind"].copy()
    rebuild_index(model)
    model.status["behind"] = behind
    model.points[_lagging(model)[behind[0] >= 0]] = lagging[behind[0] >= 0]
    return model, [Memory(*memory) for memory in memories.tolist()]


def _shorten_memory(model: Model, old: ClusteringSettings, new: ClusteringSettings) -> None:
    """Shed at once the weight that a shorter horizon would, or every cluster would seem to fade."""
    factor = 1.0
    if isinstance(new.horizon, int) and new.horizon != old.horizon:
        factor = new.horizon / max(model.status["weight"][0], 1.0)
    elif isinstance(new.horizon, timedelta) and isinstance(old.horizon, timedelta):
        factor = new.horizon / old.horizon
    if factor < 1:
        micro, status = model.micro, model.status
        for weights in (micro["weight"], micro["peak"], status["weight"], status["discarded"]):
            weights *= factor


def decode(data: bytes, changed: dict[str, Any]) -> Stored:
    """Read what `encode` wrote, with some settings changed."""
    view = memoryview(data)
    if len(view) < _PREFIX.size + _CHECKSUM.size or view[: len(_MAGIC)] != _MAGIC:
        raise StateError("these bytes are not a stored shoal model")
    _, version, length = _PREFIX.unpack_from(view)
    if _CHECKSUM.pack(zlib.crc32(view[: -_CHECKSUM.size])) != view[-_CHECKSUM.size :]:
        raise StateError("the stored model is corrupt: its checksum does not match")
    if version != VERSION:
        raise NewerFormatError(f"the stored model has format {version}; upgrade shoal to open it")
    try:
        header = msgspec.json.decode(view[_PREFIX.size : _PREFIX.size + length], type=_Header)
        old = checked_settings(header.settings)
    except (msgspec.MsgspecError, SettingsError, UnicodeError, RecursionError) as error:
        raise StateError(f"the stored model is corrupt: {error}") from None
    settings = checked_settings(dict(old) | changed)
    if header.dimensions is None:
        return Stored(settings, header.first_id, None, [])
    relisted = ["cut_percentile"] if lists_all(old) != lists_all(settings) else []
    for key in (*FIXED_SETTINGS, *relisted):
        if getattr(old, key) != getattr(settings, key):
            raise StateError(
                f"clustering.{key} is {getattr(settings, key)}, but the stored model was built "
                f"with {getattr(old, key)}"
            )
    try:
        body = view[_PREFIX.size + length : -_CHECKSUM.size]
        model, memories = _decode_model(body, settings, header.dimensions)
    except StateError:
        raise
    except ValueError as error:
        raise StateError(f"the stored model is corrupt: {error}") from None
    _shorten_memory(model, old, settings)
    return Stored(settings, header.first_id, model, memories)
