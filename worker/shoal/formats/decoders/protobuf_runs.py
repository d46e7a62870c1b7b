"""Reads the arrays of a run of Protobuf records in one parse.

Each record becomes a length-delimited piece of one message, so none can affect its neighbours. The
parser merges the pieces, which lists all their arrays. An empty array after each record shows
whether it had exactly one.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from google.protobuf.message import DecodeError

from shoal.formats.decoders.registered import HEADER_BYTES, RunShortcut

_PREFIX_BYTES = HEADER_BYTES + 1  # The last is 0, for the schema's first message.
_RESERVED_NUMBER = 19_000  # No schema may give this to a field.


def add_wrapper(file: Any) -> tuple[int]:
    """Add a message that holds the file's first one, and return its indexes."""
    inner = ".".join(["", *filter(None, [file.package]), file.message_type[0].name])
    file.message_type.add(name="ShoalRun_").field.add(
        name="record",
        number=1,
        label=FieldDescriptorProto.LABEL_OPTIONAL,
        type=FieldDescriptorProto.TYPE_MESSAGE,
        type_name=inner,
    )
    return (len(file.message_type) - 1,)


def run_reader(wrapper: Any, field: Any, size: int) -> RunShortcut:
    """`field` is the array, declared as repeated `bytes`. It must be `size` bytes long."""
    empty_array = _opening(field.number, 0)
    separator = _opening(1, len(empty_array)) + empty_array

    def read(values: Sequence[bytes]) -> list[bytes] | None:
        if not all(map(bytes.startswith, values, repeat(values[0][:HEADER_BYTES] + b"\0"))):
            return None
        parts = zip(map(_frame, map(len, values)), values, repeat(separator))
        try:
            merged = wrapper.FromString(b"".join(chain.from_iterable(parts))).record
        except DecodeError:
            return None
        arrays: list[bytes] = getattr(merged, field.name)[:]
        rows = arrays[::2]
        is_regular = len(arrays) == 2 * len(values) and set(map(len, rows)) == {size}
        return rows if is_regular else None

    return read


@lru_cache(maxsize=4096)
def _frame(length: int) -> bytes:
    """What goes before a record. Its prefix passes for an unknown field, which spares a copy."""
    unknown = _opening(_RESERVED_NUMBER, _PREFIX_BYTES)
    return _opening(1, len(unknown) + length) + unknown


def _opening(number: int, length: int) -> bytes:
    """Of a length-delimited field."""
    return _varint(number << 3 | 2) + _varint(length)


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 0x80)
    return bytes([low | 0x80]) + _varint(rest) if rest else bytes([low])
