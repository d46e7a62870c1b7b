"""An Avro payload as a document."""

import json
import re
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import fastavro

from shoal.formats.decoders.registered import HEADER_BYTES, Parser, Schema, Shortcuts
from shoal.formats.records import UNREADABLE, BadRecordError
from shoal.formats.shape import Shape

_WIDTHS = {"float": 4, "double": 8}
_LOGICAL_TYPE = re.compile(r'"logicalType"\s*:\s*"(?!decimal")')


def _or_unreadable(convert: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return convert(*arguments)
    except (OverflowError, ValueError):
        return UNREADABLE


# Avro's times reach far past Python's, and such a value must not cost the rest of its record.
# Our readers have names of their own, so that other users of fastavro keep theirs.
for _name, _convert in list(fastavro.read.LOGICAL_READERS.items()):
    fastavro.read.LOGICAL_READERS[_name.replace("-", "-shoal-", 1)] = partial(
        _or_unreadable, _convert
    )


def compile_schema(schema: Schema) -> Any:
    named: dict[str, Any] = {}
    try:
        for text in schema.references.values():
            fastavro.parse_schema(json.loads(text), named)
        return fastavro.parse_schema(json.loads(schema.text), named)
    except Exception as error:  # fastavro's errors share no base class
        raise BadRecordError("unknown_schema", f"not valid Avro: {error}") from None


def parser_for(schema: Schema) -> Parser:
    rename = partial(_LOGICAL_TYPE.sub, r"\g<0>shoal-")
    references = {name: rename(text) for name, text in schema.references.items()}
    compiled = compile_schema(Schema(schema.format, rename(schema.text), references))

    def parse(payload: bytes) -> Any:
        stream = BytesIO(payload)
        try:
            document = fastavro.schemaless_reader(stream, compiled, handle_unicode_errors="replace")
        except Exception as error:
            detail = f"the record does not fit its Avro schema ({type(error).__name__})"
            raise BadRecordError("malformed", detail) from None
        if stream.tell() != len(payload):
            raise BadRecordError("malformed", "the record is longer than its Avro schema allows")
        return document

    return parse


def shortcuts_for(schema: Schema, shape: Shape, extras: tuple[str, ...]) -> Shortcuts | None:
    """An array of floats is nearly always one block: its length, the raw numbers, and a zero.

    Declared as `fixed` bytes of that size, it is read with no Python object for each number.
    """
    record = json.loads(schema.text)
    fields = record.get("fields", []) if isinstance(record, dict) else []
    field = next((field for field in fields if field["name"] == shape.vector), None)
    if field is None or any(path.partition(".")[0] == shape.vector for path in extras):
        return None
    branches = field["type"] if isinstance(field["type"], list) else [field["type"]]
    arrays = [kind for kind in branches if isinstance(kind, dict) and kind["type"] == "array"]
    if not arrays or (width := _WIDTHS.get(str(arrays[0]["items"]))) is None:
        return None
    if any(kind not in ("null", arrays[0]) for kind in branches):
        return None
    fastavro.schemaless_writer(stream := BytesIO(), "long", shape.dimensions)
    length = stream.getvalue()
    arrays[0].clear()
    size = len(length) + shape.dimensions * width + 1
    arrays[0].update(type="fixed", name="shoal.OneBlock", size=size)
    field.pop("default", None)
    parse = parser_for(schema._replace(text=json.dumps(record)))

    def read(value: bytes) -> tuple[bytes, Any] | None:
        try:
            document = parse(value[HEADER_BYTES:])
        except BadRecordError:
            return None
        block = document.pop(shape.vector)
        if not block or not block.startswith(length) or block[-1]:
            return None
        return block[len(length) : -1], document

    return Shortcuts(read)
