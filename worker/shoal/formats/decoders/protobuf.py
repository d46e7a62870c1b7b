"""A Protobuf payload as a document. The schema is a file descriptor in base64."""

import base64
from collections.abc import Callable
from datetime import UTC
from functools import lru_cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from shoal.formats.decoders.registered import Parser, Schema
from shoal.formats.records import BadRecordError

_Convert = Callable[[Any], Any]
_MOST_INDEXES = 32


def compile_schema(schema: Schema) -> Callable[[tuple[int, ...]], Any]:
    """Gives the class of a message by its indexes: (1, 0) is the first inside the second."""
    pool = descriptor_pool.DescriptorPool()
    try:
        for name, text in [*schema.references.items(), ("record.shoal", schema.text)]:
            file = descriptor_pb2.FileDescriptorProto.FromString(base64.b64decode(text))
            file.name = name
            _add(pool, file)
    except (DecodeError, KeyError, TypeError, ValueError) as error:
        raise BadRecordError("unknown_schema", f"not a Protobuf descriptor: {error}") from None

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
            return _as_document(message_class(indexes).FromString(payload[start:]))
        except (DecodeError, IndexError, ValueError, OverflowError):
            raise BadRecordError("malformed", "the record does not fit its schema") from None

    return parse


def _add(pool: Any, file: Any) -> None:
    """The registry does not list well-known types among the references."""
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            known = descriptor_pool.Default().FindFileByName(name)
            _add(pool, descriptor_pb2.FileDescriptorProto.FromString(known.serialized_pb))
    pool.Add(file)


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


def _as_document(message: Any) -> dict[str, Any]:
    """An unset field is its default, such as 0, unless the schema lets it be absent."""
    document: dict[str, Any] = {}
    for name, may_be_absent, convert in _plan(message.DESCRIPTOR):
        if may_be_absent and not message.HasField(name):
            document[name] = None
        else:
            value = getattr(message, name)
            document[name] = convert(value) if convert else value
    return document


@lru_cache(maxsize=1024)
def _plan(descriptor: Any) -> list[tuple[str, bool, _Convert | None]]:
    return [(field.name, field.has_presence, _converter(field)) for field in descriptor.fields]


def _converter(field: Any) -> _Convert | None:
    if field.message_type and field.message_type.GetOptions().map_entry:
        entry = _converter(field.message_type.fields_by_name["value"]) or (lambda value: value)
        return lambda entries: {str(key): entry(entries[key]) for key in sorted(entries)}
    convert = _item_converter(field)
    if not field.is_repeated:
        return convert
    return (
        (lambda items: [convert(item) for item in items]) if convert else (lambda items: items[:])
    )


def _item_converter(field: Any) -> _Convert | None:
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number) or str(number)
    if not field.message_type:
        return None
    if field.message_type.full_name == "google.protobuf.Timestamp":
        return lambda timestamp: timestamp.ToDatetime(UTC)
    if field.message_type.file.name == "google/protobuf/wrappers.proto":
        return lambda wrapper: wrapper.value
    return _as_document
