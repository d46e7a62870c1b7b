"""A model as bytes: a signature, the format's number, its body, and a CRC-32. Nothing is pickled.

Each format's reader gives the plain data of `schema`, and `conversion` makes a model of that.
"""

import struct
import zlib
from typing import Any

import numpy as np

from shoal.clustering.model import State
from shoal.clustering.storage import format1, format2
from shoal.clustering.storage.conversion import from_stored, to_stored
from shoal.clustering.storage.new_settings import ignore_columns, with_settings
from shoal.clustering.storage.schema import corrupt
from shoal.errors import NewerFormatError, StateError

VERSION = 2

_READERS = {1: format1.read, 2: format2.read}
_SIGNATURE = b"shoal\x00"
_PREFIX = struct.Struct("<6sH")
_CHECKSUM = struct.Struct("<I")
_UNREADABLE = ValueError, TypeError, KeyError, OverflowError, RecursionError, struct.error


def encode(state: State) -> bytes:
    data = bytearray(_PREFIX.pack(_SIGNATURE, VERSION))
    format2.write(to_stored(state), data)
    return b"".join([data, _CHECKSUM.pack(zlib.crc32(data))])


def decode(data: bytes, changed: dict[str, Any]) -> State:
    """Read any format up to `VERSION`, with some settings changed."""
    view = memoryview(data)
    if len(view) < _PREFIX.size + _CHECKSUM.size or view[: len(_SIGNATURE)] != _SIGNATURE:
        raise StateError("these bytes are not a stored shoal model")
    if _CHECKSUM.pack(zlib.crc32(view[: -_CHECKSUM.size])) != view[-_CHECKSUM.size :]:
        raise corrupt("its checksum does not match")
    version = _PREFIX.unpack_from(view)[1]
    if version > VERSION:
        raise NewerFormatError(f"the stored model has format {version}; upgrade shoal to open it")
    try:
        with np.errstate(all="ignore"):  # Damaged values are refused when they are validated.
            stored = _READERS[version](view[_PREFIX.size : -_CHECKSUM.size])
        state = from_stored(stored)
    except StateError:
        raise
    except _UNREADABLE as error:
        raise corrupt(error) from None
    if all(getattr(stored.settings, key, ...) == value for key, value in changed.items()):
        return state
    state = from_stored(with_settings(stored, changed))
    if state.model and state.layout:
        ignore_columns(state.model, state.layout.ignored)
    return state
