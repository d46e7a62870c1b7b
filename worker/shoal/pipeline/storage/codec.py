"""The bytes of states and journal entries. Decode them inside `reporting_corruption`."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from shoal.errors import StateError
from shoal.pipeline.storage import format1
from shoal.pipeline.storage.schema import Entry, MergeState, State

_FORMAT_2 = b"\x02"  # No state of format 1 begins with this byte.


def encode_state(state: State | MergeState) -> bytes:
    return _FORMAT_2 + msgspec.msgpack.encode(state)


def is_current(data: bytes) -> bool:
    return data.startswith(_FORMAT_2)


def decode_state(data: bytes) -> State:
    if not is_current(data):
        return format1.read_state(data)
    return msgspec.msgpack.decode(memoryview(data)[1:], type=State)


def decode_merge_state(data: bytes) -> MergeState:
    if not is_current(data):
        return format1.read_merge_state(data)
    return msgspec.msgpack.decode(memoryview(data)[1:], type=MergeState)


def encode_entry(entry: Entry, compress_above: float) -> bytes:
    """Compressing is slow, and gains little on floats. It pays where the input is short text."""
    data = msgspec.msgpack.encode(entry)
    return zlib.compress(data, level=1 if len(data) > compress_above else 0)


def decode_entry(data: bytes) -> Entry:
    return msgspec.msgpack.decode(zlib.decompress(data), type=Entry)


@contextmanager
def reporting_corruption() -> Iterator[None]:
    """Turn whatever damaged bytes raise into a `StateError`."""
    try:
        yield
    except StateError:
        raise
    except (ValueError, RecursionError, struct.error, zlib.error) as error:
        raise StateError(f"the state is corrupt: {error}") from None
