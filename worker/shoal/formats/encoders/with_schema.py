"""A file's rows made to fit the topic's schema, or a new one that suits the file."""

import math
from contextlib import suppress
from datetime import date, time
from functools import cached_property
from typing import Any

import msgspec

from shoal.config import Settings
from shoal.formats.decoders import decoder_for
from shoal.formats.encoders.registered import Kind, WritableRegistry, prefixes, registered_encoder
from shoal.formats.files import VectorFile
from shoal.formats.paths import lookup
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape, columns_of_kind

to_json = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


class SchemaEncoder:
    """`shape` says where a record holds its vector, which may differ from where the file does."""

    def __init__(
        self, file: VectorFile, shape: Shape, settings: Settings, registry: WritableRegistry
    ) -> None:
        self._file, self._shape = file, shape
        self._decoder = decoder_for(settings.input, registry)
        # The vector has no value for these fields, so they are taken from the row.
        unread = columns_of_kind("category", shape, settings.input)
        unread += columns_of_kind("ignore", shape, settings.input)
        self._unread = [shape.fields[column] for column in unread] if shape.fields else []
        paths = (*shape.fields, shape.vector, *settings.input.extras)
        self._parents = {parent for path in paths for parent in prefixes(path)}
        subject = f"{settings.input_topic}-value"
        self._write = registered_encoder(
            registry, subject, settings.input.format, lambda: self._kinds
        )

    def encode(self, document: Any, readings: dict[str, Any]) -> bytes:
        """The row as it is if that fits, and otherwise with plain numbers and texts."""
        if any(isinstance(lookup(document, parent), str) for parent in self._parents):
            # Protobuf takes a text in place of a record without complaint, and writes nothing.
            with suppress(BadRecordError):
                return self._write(self._converted(document, readings))
        with suppress(BadRecordError):
            return self._write(document)
        return self._write(self._converted(document, readings))

    def encode_bad(self, document: Any) -> bytes | None:
        """A row that gives no vector, if it fits the schema and would still give none."""
        if not isinstance(document, dict):
            document = {self._shape.vector: document}
        found = {path: lookup(document, path) for path in self._shape.fields}
        readings = {path: each for path, each in found.items() if type(each) in (int, float)}
        with suppress(BadRecordError):
            value = self.encode(document, dict.fromkeys(found) | readings)
            # Protobuf may turn a missing reading into 0, which the worker would learn.
            self._decoder.prepare([value])
            if self._decoder.decode([value], self._shape).rejects:
                return value
        return None

    def _converted(self, document: dict[str, Any], readings: dict[str, Any]) -> dict[str, Any]:
        values = {}
        for path, kind in self._kinds.items():
            value = lookup(document, path)
            if path in readings and path not in self._unread and type(value) is not int:
                value = readings[path]
            if isinstance(value, float) and not math.isfinite(value):
                value = None
            values[path] = _as_text(value) if kind == "string" else value
        rest = {k: v for k, v in document.items() if k not in self._parents or isinstance(v, dict)}
        return rest | values

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        """What a new schema holds: the vector and the other fields that the settings name."""
        shape, settings = self._shape, self._file.settings
        numbers = {*shape.fields}.difference(self._unread)
        others = [path for path in (*settings.extras, *self._unread) if path not in numbers]
        types: dict[str, set[type]] = {path: set() for path in others}
        # The whole file is read, because a column of numbers may hold a text far down.
        for block, batch, _ in self._file.batches() if others else []:
            for document in block.documents(batch.sources.tolist(), settings, self._file.shape):
                for path, seen in types.items():
                    value = lookup(document, path)
                    seen.add(str if type(value) is int and abs(value) >= 2**63 else type(value))
        kinds = {path: _kind(seen - {type(None)}) for path, seen in types.items()}
        if shape.vector:
            return kinds | {shape.vector: "array"}
        fields = {path: kinds.pop(path, "double") for path in shape.fields}
        return kinds | fields


def _kind(types: set[type]) -> Kind:
    if types == {int}:
        return "long"
    return "double" if types and types <= {int, float} else "string"


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return value.isoformat() if isinstance(value, date | time) else to_json(value).decode()
