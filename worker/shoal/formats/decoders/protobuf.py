"""Protobuf payloads."""

import struct
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from shoal.formats.decoders.protobuf_documents import as_document, plan_for
from shoal.formats.decoders.protobuf_files import files_of
from shoal.formats.decoders.protobuf_runs import add_wrapper, run_reader
from shoal.formats.decoders.registered import HEADER_BYTES, Parser, RunShortcut, Schema, Shortcuts
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape

_Pick = Callable[[Any], bytes | None]
_Picker = tuple[Any, _Pick, RunShortcut | None]  # The first is the message's class.
_MOST_INDEXES = 32
_MISFITS = (DecodeError, IndexError, ValueError, OverflowError)


def compile_schema(schema: Schema) -> Callable[[tuple[int, ...]], Any]:
    """Gives the class of a message by its indexes: (1, 0) is the first inside the second."""
    return _classes(_files(schema))


def _files(schema: Schema) -> list[Any]:
    """The schema's own file is the last. It is a copy, which may be changed."""
    try:
        return files_of(schema)
    except (DecodeError, ValueError) as error:
        raise _invalid(error) from None


def _invalid(error: Exception) -> BadRecordError:
    return BadRecordError("unknown_schema", f"not valid Protobuf: {error}")


def _classes(files: list[Any]) -> Callable[[tuple[int, ...]], Any]:
    pool = descriptor_pool.DescriptorPool()
    try:
        for file in files:
            pool.Add(file)
    except TypeError as error:
        raise _invalid(error) from None

    @lru_cache(maxsize=256)
    def message_class(indexes: tuple[int, ...]) -> Any:
        names, siblings = [file.package] if file.package else [], file.message_type
        for index in indexes:
            names.append(siblings[index].name)
            siblings = siblings[index].nested_type
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))

    return message_class


def parser_for(schema: Schema) -> Parser:
    message_class = compile_schema(schema)

    def parse(payload: bytes) -> Any:
        try:
            indexes, start = _read_indexes(payload)
            return as_document(message_class(indexes).FromString(payload[start:]))
        except _MISFITS:
            raise BadRecordError("malformed", "the record does not fit its schema") from None

    return parse


def shortcuts_for(schema: Schema, shape: Shape, extras: tuple[str, ...]) -> Shortcuts | None:
    """Reads the numbers straight off the schema's first message, which is the usual one."""
    wanted = {path.partition(".")[0] for path in extras}
    if not _files(schema)[-1].message_type or shape.vector in wanted:
        return None
    found = _fields_picker(schema, shape) if shape.fields else _array_picker(schema, shape)
    if found is None:
        return None
    message_class, pick, run = found
    plan = [step for step in plan_for(message_class.DESCRIPTOR) if step[0] in wanted]
    parse, start = message_class.FromString, HEADER_BYTES + 1

    def read(value: bytes) -> tuple[bytes, Any] | None:
        try:
            if value[HEADER_BYTES] == 0 and (row := pick(message := parse(value[start:]))):
                return row, as_document(message, plan) if plan else None
        except _MISFITS:
            pass
        return None

    return Shortcuts(read, None if plan else run)


def _array_picker(schema: Schema, shape: Shape) -> _Picker | None:
    """On the wire, packed floats are `bytes`. Declared so, they are read in one piece."""
    files = _files(schema)
    field = next((f for f in files[-1].message_type[0].field if f.name == shape.vector), None)
    if field is None or field.label != field.LABEL_REPEATED:
        return None
    if field.type not in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return None
    size = shape.dimensions * (4 if field.type == field.TYPE_FLOAT else 8)
    field.type = field.TYPE_BYTES
    field.ClearField("options")

    def pick(message: Any) -> bytes | None:
        pieces = getattr(message, shape.vector)
        return piece if len(pieces) == 1 and len(piece := pieces[0]) == size else None

    wrapper, classes = add_wrapper(files[-1]), _classes(files)
    return classes((0,)), pick, run_reader(classes(wrapper), field, size)


def _fields_picker(schema: Schema, shape: Shape) -> _Picker | None:
    message_class = compile_schema(schema)((0,))
    chains = [_fields_along(message_class.DESCRIPTOR, path) for path in shape.fields]
    if len(chains) < 2 or not all(chains):
        return None
    zero_may_be_absent = any(field.has_presence for chain in chains for field in chain)
    numbers_of, pack = attrgetter(*shape.fields), struct.Struct(f"{shape.dimensions}d").pack

    def pick(message: Any) -> bytes | None:
        numbers = numbers_of(message)
        return None if zero_may_be_absent and 0 in numbers else pack(*numbers)

    return message_class, pick, None


def _fields_along(descriptor: Any, path: str) -> list[Any]:
    """The field of each step of a path that ends in one plain number, or else nothing."""
    chain: list[Any] = []
    for name in path.split("."):
        if not descriptor or name not in descriptor.fields_by_name:
            return []
        chain.append(field := descriptor.fields_by_name[name])
        descriptor = field.message_type
    others = (field.CPPTYPE_BOOL, field.CPPTYPE_ENUM, field.CPPTYPE_STRING, field.CPPTYPE_MESSAGE)
    is_plain = field.cpp_type not in others and not field.has_default_value
    return chain if is_plain and not any(step.is_repeated for step in chain) else []


def _read_indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """A count and that many indexes, as zigzag varints. A count of 0 is short for (0,)."""
    if not payload[0]:
        return (0,), 1
    numbers: list[int] = []
    at = 0
    while not numbers or len(numbers) <= numbers[0]:
        is_long = payload[at] >= 0x80
        zigzag = payload[at] - 0x80 + (payload[at + 1] << 7) if is_long else payload[at]
        if zigzag % 2 or len(numbers) > _MOST_INDEXES:
            raise ValueError("not a message index")
        numbers.append(zigzag // 2)
        at += 1 + is_long
    return tuple(numbers[1:]) or (0,), at
