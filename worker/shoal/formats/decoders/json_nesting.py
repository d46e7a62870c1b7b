"""How deeply JSON text nests, judged before it is parsed."""

import re
from collections.abc import Sequence

import numpy as np

from shoal.formats.records import MAX_NESTING

_OPEN_ARRAY, _OPEN_OBJECT = b"[{"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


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


def is_plain(text: bytes) -> bool:
    """True only if no array lies directly inside another, and the nesting is within the limit."""
    at = text.find(_OPEN_ARRAY)
    while at >= 0:
        if not text.endswith((b":", b": "), 0, at):
            return False
        at = text.find(_OPEN_ARRAY, at + 1)
    return not text.rfind(_OPEN_OBJECT) or 2 * _count(text, b"{") <= MAX_NESTING


def _count(text: bytes, byte: bytes) -> int:
    return len(text) - len(text.replace(byte, b""))  # several times faster than bytes.count
