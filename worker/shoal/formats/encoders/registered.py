"""Documents in Confluent's wire format, under the subject's latest schema or else a new one."""

import json
import re
from collections.abc import Callable, Container, Iterator
from io import BytesIO
from typing import Any, Literal, Protocol

import msgspec

from shoal.errors import InputError, ShoalError
from shoal.formats.decoders.registered import MAGIC, Registry, Schema
from shoal.formats.records import BadRecordError

Kind = Literal["double", "long", "string", "array"]
Encode = Callable[[Any], bytes]

_PROTOBUF_TYPES = {
    "double": "optional double",
    "long": "optional int64",
    "string": "optional string",
    "array": "repeated double",
}


class WritableRegistry(Registry, Protocol):
    def latest_id(self, subject: str) -> int | None: ...
    def register(self, subject: str, schema: Schema) -> int: ...


def registered_encoder(
    registry: WritableRegistry, subject: str, format_name: str, kinds: Callable[[], dict[str, Kind]]
) -> Encode:
    """`kinds` gives the type at each path. It is only called if a schema has to be made."""
    describe, writer_for = _FORMATS[format_name]
    schema_id = registry.latest_id(subject)
    if schema_id is None:
        tree = _nested(paths := kinds())
        for path in paths if format_name != "json" else []:
            is_name = re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", path, re.ASCII)
            if not is_name or not paths.keys().isdisjoint(prefixes(path)):
                raise InputError(f"{path!r} cannot name a field in {format_name}; rename it")
        new = Schema(format_name, describe(tree), {})
        try:
            writer_for(new)
        except BadRecordError as error:
            raise InputError(f"a schema for these columns is {error.detail}") from None
        schema_id = registry.register(subject, new)
    schema = registry.schema(schema_id)
    if schema is None or schema.format != format_name:
        raise ShoalError(f"input.format: the latest schema of {subject} is not {format_name}")
    try:
        header, write = MAGIC + schema_id.to_bytes(4), writer_for(schema)
    except BadRecordError as error:
        raise ShoalError(f"the latest schema of {subject} is {error.detail}") from None

    def encode(document: Any) -> bytes:
        try:
            return header + write(document)
        except Exception as error:  # The three libraries' errors share no base class.
            problem = str(error).partition("\n")[0][:200]
            raise BadRecordError("malformed", f"does not fit {subject}: {problem}") from None

    return encode


def prefixes(path: str) -> list[str]:
    """
    >>> prefixes("motor.rpm.max")
    ['motor.rpm', 'motor']
    """
    return [path.rsplit(".", cut + 1)[0] for cut in range(path.count("."))]


def _nested(row: dict[str, Any], flat: Container[str] = ()) -> dict[str, Any]:
    """The row with a column such as `motor.rpm` as the field `rpm` of the record `motor`.

    A column stays as it is if it is in `flat`, or if `motor` is a column with a value of its own.
    """
    document = dict(row)
    for path in [name for name in row if "." in name and name not in flat]:
        if all(isinstance(row.get(parent, {}), dict) for parent in prefixes(path)):
            *parents, leaf = path.split(".")
            branch = document
            for parent in parents:
                inner = branch.get(parent)
                branch[parent] = dict(inner) if isinstance(inner, dict) else {}
                branch = branch[parent]
            branch[leaf] = document.pop(path)
    return document


def _describe_avro(kinds: dict[str, Any]) -> str:
    def avro_type(kind: Any, name: str) -> Any:
        if not isinstance(kind, dict):
            return {"type": "array", "items": "double"} if kind == "array" else kind
        fields = [
            {"name": key, "type": ["null", avro_type(inner, f"{name}.{key}_")], "default": None}
            for key, inner in kind.items()
        ]
        return {"type": "record", "name": name, "fields": fields}

    return json.dumps(avro_type(kinds, "Row"))


def _avro_writer(schema: Schema) -> Encode:
    import fastavro

    from shoal.formats.decoders.avro import compile_schema

    compiled = compile_schema(schema)

    def write(document: Any) -> bytes:
        document = _nested(document)
        fastavro.schemaless_writer(stream := BytesIO(), compiled, document)
        return stream.getvalue()

    return write


def _describe_protobuf(kinds: dict[str, Any]) -> str:
    """Fields are `optional`, so that a missing reading is not taken for 0."""

    def message(name: str, kinds: dict[str, Any]) -> Iterator[str]:
        yield f"message {name} {{"
        for number, (key, kind) in enumerate(kinds.items(), 1):
            if isinstance(kind, dict):
                yield from (f"  {line}" for line in message(f"{key}_Fields", kind))
            declared = f"{key}_Fields" if isinstance(kind, dict) else _PROTOBUF_TYPES[kind]
            yield f"  {declared} {key} = {number};"
        yield "}"

    return "\n".join(['syntax = "proto3";', "", *message("Row", kinds), ""])


def _protobuf_writer(schema: Schema) -> Encode:
    from google.protobuf.json_format import ParseDict

    from shoal.formats.decoders.protobuf import compile_schema

    first_message = compile_schema(schema)((0,))

    def write(document: Any) -> bytes:
        message = ParseDict(msgspec.to_builtins(_nested(document)), first_message(), True)
        return b"\0" + bytes(message.SerializeToString())

    return write


def _describe_json(kinds: dict[str, Any]) -> str:
    def json_type(kind: Any) -> Any:
        if isinstance(kind, dict):
            return {"type": "object", "properties": {key: json_type(kind[key]) for key in kind}}
        return {"type": [{"double": "number", "long": "integer"}.get(kind, kind), "null"]}

    return json.dumps(json_type(kinds))


def _json_writer(schema: Schema) -> Encode:
    from jsonschema.validators import validator_for
    from referencing import Registry as References
    from referencing.jsonschema import DRAFT7

    parsed = json.loads(schema.text)
    named = [(n, DRAFT7.create_resource(json.loads(text))) for n, text in schema.references.items()]
    validator = validator_for(parsed)(parsed, registry=References().with_resources(named))

    def write(document: Any) -> bytes:
        encoded = msgspec.json.encode(_nested(document, parsed.get("properties", ())))
        validator.validate(msgspec.json.decode(encoded))
        return encoded

    return write


_FORMATS = {
    "avro": (_describe_avro, _avro_writer),
    "protobuf": (_describe_protobuf, _protobuf_writer),
    "json": (_describe_json, _json_writer),
}
