"""JSON text as a document, and how deeply it nests, judged before it is parsed."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from shoal.formats.records import MAX_NESTING, BadRecordError

_OPEN_ARRAY, _OPEN_OBJECT = b"[{"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STRING_OR_NAN = re.compile(
    rb"(%b)|[-+]?(?:nan|inf(?:inity)?)" % _STRING.pattern, re.DOTALL | re.IGNORECASE
)


def parse_json(text: bytes) -> Any:
    """Raises `BadRecordError`."""
    if is_too_deep(text):
        raise BadRecordError("too_deep", f"nested more than {MAX_NESTING} levels deep")
    try:
        return msgspec.json.decode(text)
    except UnicodeDecodeError:
        detail = "not UTF-8 text"
    except msgspec.DecodeError as error:
        detail = str(error)
    try:
        return _parse_leniently(text)
    except ValueError:
        raise BadRecordError("malformed", detail) from None


def _parse_leniently(text: bytes) -> Any:
    """Allow what spoils only one value: NaN, infinity, a raw line break, half of an emoji."""
    standard = _STRING_OR_NAN.sub(lambda match: match[1] or b"NaN", text).decode()
    document = json.loads(standard, strict=False)
    if "\\ud" in standard.lower():  # a lone surrogate could not be written out again
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    return document


def is_too_deep(text: bytes) -> bool:
    """A parser's own limit is the room left on the stack, which varies from call to call."""
    if text.rfind(_OPEN_OBJECT) <= 0 and text.rfind(_OPEN_ARRAY) <= 0:
        return False
    if _count(text, b"[") + _count(text, b"{") <= MAX_NESTING:
        return False
    codes = np.frombuffer(_STRING.sub(b"", text), np.uint8) | 0x20  # folds [] onto {}
    steps = (codes == ord("{")).view(np.int8) - (codes == ord("}")).view(np.int8)
    return bool(steps[steps != 0].cumsum(dtype=np.int32).max(initial=0) > MAX_NESTING)


def are_all_shallow(texts: Sequence[bytes], longest: int) -> bool:
    """True only if none has enough brackets to be too deep. Far cheaper than asking of each."""
    if longest <= 2 * MAX_NESTING:
        return True
    codes = np.frombuffer(bytearray().join(texts), np.uint8)
    codes |= 0x20
    opened = np.flatnonzero(np.equal(codes, _OPEN_OBJECT, out=codes.view(np.bool_)))
    return bool((opened[MAX_NESTING:] - opened[:-MAX_NESTING] >= longest).all())


def is_plain(text: bytes, after: tuple[bytes, ...]) -> bool:
    """True only if each inner array follows one of `after`, and the nesting is within the limit."""
    at = text.find(_OPEN_ARRAY)
    while at >= 0:
        if not text.endswith(after, 0, at):
            return False
        at = text.find(_OPEN_ARRAY, at + 1)
    return not text.rfind(_OPEN_OBJECT) or 3 * _count(text, b"{") < MAX_NESTING


def _count(text: bytes, byte: bytes) -> int:
    return len(text) - len(text.replace(byte, b""))  # several times faster than bytes.count
