"""A Protobuf message as a document."""

from collections.abc import Callable
from datetime import UTC
from functools import lru_cache
from typing import Any

from shoal.formats.records import UNREADABLE

_Convert = Callable[[Any], Any]
_Step = tuple[str, bool, _Convert | None]  # name, may be absent, converter


def as_document(message: Any, plan: list[_Step] | None = None) -> dict[str, Any]:
    """An unset field is its default, such as 0, unless the schema lets it be absent."""
    document: dict[str, Any] = {}
    for name, may_be_absent, convert in plan or plan_for(message.DESCRIPTOR):
        if may_be_absent and not message.HasField(name):
            document[name] = None
        else:
            value = getattr(message, name)
            document[name] = convert(value) if convert else value
    return document


@lru_cache(maxsize=1024)
def plan_for(descriptor: Any) -> list[_Step]:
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
        return _as_time
    if field.message_type.file.name == "google/protobuf/wrappers.proto":
        return lambda wrapper: wrapper.value
    return as_document


def _as_time(timestamp: Any) -> Any:
    try:
        return timestamp.ToDatetime(UTC)
    except (OverflowError, ValueError):
        return UNREADABLE
