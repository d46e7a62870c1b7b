"""JSON records, plain or with the Schema Registry's header.

msgspec reads any record and says what is wrong with it. Arrays take a shortcut through simdjson,
which makes no Python object for each number. The shortcut takes one record at a time, and leaves
every record that it has a doubt about to msgspec.
"""

import codecs
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import simdjson

from shoal.formats.batch import Batch
from shoal.formats.decoders.base import Decoder
from shoal.formats.decoders.registered import HEADER_BYTES, MAGIC
from shoal.formats.paths import lookup
from shoal.formats.records import MAX_NESTING, MAX_RECORD_BYTES, BadRecordError, check_size
from shoal.formats.shape import Shape

_OPEN_ARRAY, _OPEN_OBJECT = b"[{"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_DOUBTS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)


class JsonDecoder(Decoder):
    def parse(self, value: bytes) -> Any:
        check_size(value)
        has_header = value.startswith(MAGIC)
        text = value[HEADER_BYTES:] if has_header else value.removeprefix(codecs.BOM_UTF8)
        if _is_too_deep(text):
            raise BadRecordError("too_deep", f"nested more than {MAX_NESTING} levels deep")
        try:
            return msgspec.json.decode(text)
        except msgspec.ValidationError as error:
            raise BadRecordError("out_of_range", str(error)) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            detail = str(error) if isinstance(error, msgspec.DecodeError) else "not UTF-8 text"
            if has_header:
                detail = "not JSON, and starts like Avro or Protobuf; check input.format"
            raise BadRecordError("malformed", detail) from None

    def decode(self, values: Sequence[bytes], shape: Shape) -> Batch:
        extras = [*self.settings.keep, *filter(None, [self.settings.time])]
        documents: list[Any] = [None] * len(values)
        if shape.vector:
            rows = _arrays_at_path(values, shape, extras, documents)
        elif shape.fields or extras:
            rows = [None] * len(values)
        else:
            rows = _bare_arrays(values, shape)
        return self.complete(values, shape, rows, documents)


def _bare_arrays(values: Sequence[bytes], shape: Shape) -> list[Any]:
    parse: Any = simdjson.Parser(MAX_RECORD_BYTES).parse
    size = 8 * shape.dimensions
    rows = []
    for value in values:
        try:
            row = parse(value).as_buffer(of_type="d")
            # as_buffer flattens nested arrays, so there must be no second bracket.
            rows.append(row if row.size == size and not value.rfind(_OPEN_ARRAY) else None)
        except _DOUBTS:
            rows.append(None)
    return rows


def _arrays_at_path(
    values: Sequence[bytes], shape: Shape, extras: list[str], documents: list[Any]
) -> list[Any]:
    """Also fills `documents` with the values at the `extras` paths."""
    parse: Any = simdjson.Parser(MAX_RECORD_BYTES).parse
    pointer = "/" + shape.vector.replace("~", "~0").replace("/", "~1").replace(".", "/")
    size = 8 * shape.dimensions
    rows: list[Any] = [None] * len(values)
    for position, value in enumerate(values):
        try:
            text = value if value[0] else value[HEADER_BYTES:]
            document = parse(text)
            row = document.at_pointer(pointer).as_buffer(of_type="d")
            if row.size == size and len(value) <= MAX_RECORD_BYTES and _is_plain(text):
                if extras:
                    documents[position] = {path: _pick(document, path) for path in extras}
                rows[position] = row
        except _DOUBTS:
            pass
        document = None  # the parser refuses to go on while its last document is in use
    return rows


def _pick(document: Any, path: str) -> Any:
    key, dot, _ = path.partition(".")
    if dot and path not in document:
        return lookup({key: _as_python(document[key])}, path)
    return _as_python(document.get(path))


def _as_python(value: Any) -> Any:
    if isinstance(value, simdjson.Object):
        return value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value


def _is_plain(text: bytes) -> bool:
    """True only if no array lies directly inside another, and the nesting is within the limit."""
    at = text.find(_OPEN_ARRAY)
    while at >= 0:
        if not text.endswith((b":", b": "), 0, at):
            return False
        at = text.find(_OPEN_ARRAY, at + 1)
    return not text.rfind(_OPEN_OBJECT) or 2 * _count(text, b"{") <= MAX_NESTING


def _count(text: bytes, byte: bytes) -> int:
    return len(text) - len(text.replace(byte, b""))  # several times faster than bytes.count


def _is_too_deep(text: bytes) -> bool:
    """Measured before parsing, where the limit would otherwise be the room left on the stack."""
    if _count(text, b"[") + _count(text, b"{") <= MAX_NESTING:
        return False
    codes = np.frombuffer(_STRING.sub(b"", text), np.uint8) | 0x20  # folds [] onto {}
    steps = (codes == ord("{")).view(np.int8) - (codes == ord("}")).view(np.int8)
    return bool(steps[steps != 0].cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING)
