"""An Avro payload as a document."""

import json
from io import BytesIO
from typing import Any

import fastavro

from shoal.formats.decoders.registered import Parser, Schema
from shoal.formats.records import BadRecordError


def compile_schema(schema: Schema) -> Any:
    named: dict[str, Any] = {}
    try:
        for text in schema.references.values():
            fastavro.parse_schema(json.loads(text), named)
        return fastavro.parse_schema(json.loads(schema.text), named)
    except Exception as error:  # fastavro's errors share no base class
        raise BadRecordError("unknown_schema", f"not valid Avro: {error}") from None


def parser_for(schema: Schema) -> Parser:
    compiled = compile_schema(schema)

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
