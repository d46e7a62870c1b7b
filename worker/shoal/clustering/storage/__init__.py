"""A model as bytes: a signature, the format's number, its body, and a CRC-32. Nothing is pickled.

Each format's reader gives the plain data of `schema`, and `conversion` makes a model of that.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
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


def sealed(signature: bytes, body: bytes | bytearray) -> bytes:
    prefix = _PREFIX.pack(signature, VERSION)
    return b"".join([prefix, body, _CHECKSUM.pack(zlib.crc32(body, zlib.crc32(prefix)))])


@contextmanager
def unsealed(
    signature: bytes, data: bytes | memoryview, what: str
) -> Iterator[tuple[int, memoryview]]:
    """The format's number and the body. A failure to read that is reported as damage."""
    view = memoryview(data)
    if len(view) < _PREFIX.size + _CHECKSUM.size or view[: len(signature)] != signature:
        raise StateError(f"these bytes are not a stored shoal {what}")
    if _CHECKSUM.pack(zlib.crc32(view[: -_CHECKSUM.size])) != view[-_CHECKSUM.size :]:
        raise corrupt("its checksum does not match")
    version = _PREFIX.unpack_from(view)[1]
    if version > VERSION:
        raise NewerFormatError(f"the stored {what} has format {version}; upgrade shoal to open it")
    try:
        yield version, view[_PREFIX.size : -_CHECKSUM.size]
    except StateError:
        raise
    except _UNREADABLE as error:
        raise corrupt(error) from None


def encode(state: State) -> bytes:
    return sealed(_SIGNATURE, format2.write(to_stored(state)))


def decode(data: bytes, changed: dict[str, Any]) -> State:
    """Read any format up to `VERSION`, with some settings changed."""
    with unsealed(_SIGNATURE, data, "model") as (version, body):
        with np.errstate(all="ignore"):  # Damaged values are refused when they are validated.
            stored = _READERS[version](body)
        state = from_stored(stored)
    if all(getattr(stored.settings, key, ...) == value for key, value in changed.items()):
        return state
    state = from_stored(with_settings(stored, changed))
    if state.model and state.layout:
        ignore_columns(state.model, state.layout.ignored)
    return state
