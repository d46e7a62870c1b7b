"""Avro and Protobuf in Confluent's wire format: a zero byte, a 4-byte schema id, the payload."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from shoal.config import InputSettings
from shoal.formats.decoders.base import Decoder
from shoal.formats.records import MAX_RECORD_BYTES, BadRecordError, check_size
from shoal.formats.shape import Shape

MAGIC = b"\0"
HEADER_BYTES = 5
NOT_FOUND_CAUSES = (
    "either the user in input.registry may not read the subject, "
    "or the schema was deleted or belongs to another registry"
)

Parser = Callable[[bytes], Any]
# From a value to its vector's bytes and a document with the extras; or None, if in any doubt.
Shortcut = Callable[[bytes], tuple[bytes, Any] | None]
# From consecutive values to their vectors' bytes; or None, if any of them is in doubt.
RunShortcut = Callable[[Sequence[bytes]], list[bytes] | None]

_RUN = 64  # records, so that the copies of wide ones stay in the processor's cache


class Shortcuts(NamedTuple):
    one: Shortcut
    run: RunShortcut | None = None


class Schema(NamedTuple):
    """`references` holds the name and text of every schema that it uses, dependencies first."""

    format: str
    text: str
    references: dict[str, str]


class Registry(Protocol):
    def schema(self, schema_id: int) -> Schema | None:
        """None if the registry says that there is none. Raises `RegistryUnavailableError`."""


def id_in(header: bytes) -> int | None:
    """None if it is not a header, or its id is negative, as no registry's is."""
    is_header = len(header) == HEADER_BYTES and header.startswith(MAGIC) and header[1] < 0x80
    return int.from_bytes(header) if is_header else None


class RegisteredDecoder(Decoder):
    """Each record is read with the schema that wrote it, so schemas may evolve."""

    def __init__(self, settings: InputSettings, registry: Registry) -> None:
        super().__init__(settings)
        self._registry = registry
        self._format = import_module(f"{__package__}.{settings.format}")
        self._schemas: dict[bytes, Schema] = {}
        self._parsers: dict[bytes, Parser] = {}
        self._shortcuts: dict[tuple[Shape, tuple[str, ...]], dict[bytes, Shortcuts | None]] = {}
        self._unusable: dict[bytes, str] = {}

    def prepare(self, values: Sequence[bytes | None]) -> None:
        self._unusable.clear()
        headers = {value[:HEADER_BYTES] for value in values if value}
        for header in headers - self._parsers.keys():
            if (schema_id := id_in(header)) is not None:
                self._load(header, schema_id)

    def parse(self, value: bytes) -> Any:
        check_size(value)
        header = value[:HEADER_BYTES]
        if parser := self._parsers.get(header):
            return parser(value[HEADER_BYTES:])
        if header in self._unusable:
            raise BadRecordError("unknown_schema", self._unusable[header])
        raise BadRecordError("malformed", "no Schema Registry header; check input.format")

    def shortcut(
        self, values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
    ) -> list[Any]:
        shortcuts = self._shortcuts.setdefault((shape, extras), {})
        for header in self._schemas.keys() - shortcuts.keys():
            shortcuts[header] = self._format.shortcuts_for(self._schemas[header], shape, extras)
        rows: list[Any] = [None] * len(values)
        for start in range(0, len(values), _RUN):
            run = values[start : start + _RUN]
            first = max(map(len, run)) <= MAX_RECORD_BYTES and shortcuts.get(run[0][:HEADER_BYTES])
            if first and first.run and (arrays := first.run(run)):
                rows[start : start + _RUN] = arrays
                continue
            for position, value in enumerate(run, start):
                own = len(value) <= MAX_RECORD_BYTES and shortcuts.get(value[:HEADER_BYTES])
                if own and (found := own.one(value)):
                    rows[position], documents[position] = found
        return rows

    def _load(self, header: bytes, schema_id: int) -> None:
        schema = self._registry.schema(schema_id)
        if schema is None:
            self._unusable[header] = f"the registry has no schema {schema_id}: {NOT_FOUND_CAUSES}"
        elif schema.format != self.settings.format:
            self._unusable[header] = f"schema {schema_id} is {schema.format}; check input.format"
        else:
            try:
                self._parsers[header] = self._format.parser_for(schema)
                self._schemas[header] = schema
            except BadRecordError as error:
                self._unusable[header] = f"schema {schema_id} cannot be used: {error.detail}"
