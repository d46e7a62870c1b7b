"""What one value of a record stands for: a reading, a category, or something packed into text."""

import base64
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

from shoal.formats.json_text import parse_json
from shoal.formats.records import BadRecordError

NUMBER_TYPES = {int, float, Decimal}

_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_QUOTED_NUMBER = re.compile(rf"\s*+{_NUMBER}\s*+")
_NUMBERS = rf"\s*+{_NUMBER}(?:[\s,;]++{_NUMBER})*+\s*+"
_BRACKETED_NUMBERS = re.compile(rf"[\[{{(]({_NUMBERS})[\]}})]")
# Bare numbers need a decimal point, and no group of thousands, to be told from 1,234,567.89.
_BARE_NUMBERS = re.compile(rf"(?=.*\.)(?![-+]?\d{{1,3}}([, ]\d{{3}})++\.\d*+$){_NUMBERS}")
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0*")
_BASE64_OF_JSON = ("eyJ", "ewo", "eyA", "W3s")  # how `{"`, `{\n`, `{ ` and `[{` begin
# Random bytes give a float of a usual size about once in four, and eight once in 30,000.
_USUAL_SIZES = 1e-12, 1e9
_FEWEST_PACKED = 8
_FEWEST_BARE = 3  # two could be one number with a decimal comma


def reading(value: Any) -> float:
    """A number, also from within quotes. Anything else is NaN, a missing reading.

    >>> reading(7), reading(" 21.5"), reading("N/A"), reading(True)
    (7.0, 21.5, nan, nan)
    """
    if type(value) in NUMBER_TYPES or (type(value) is str and _QUOTED_NUMBER.fullmatch(value)):
        try:
            return float(value)
        except (OverflowError, ValueError):
            pass
    return math.nan


def category(value: Any) -> str | None:
    """The same text for a value in every format. Null, NaN and empty text have none.

    >>> category(6), category(6.0), category("6.0"), category("007"), category(True)
    ('6', '6', '6', '007', 'true')
    """
    if value is None or value != value:
        return None
    if isinstance(value, float | Decimal):
        return str(int(number)) if (number := float(value)).is_integer() else repr(number)
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    if whole := _WHOLE_WITH_POINT.fullmatch(text):
        return whole[1]
    return text.lower() if text in ("True", "False", "TRUE", "FALSE") else text or None


def unpacked(value: str | bytes, dimensions: int | None = None) -> Any:
    """The document or the list of numbers that text or bytes hold, or else the value itself.

    Packed floats are recognised by their size if `dimensions` is known, and else by their values.

    >>> unpacked('{"a": 1}'), unpacked("{1,2}"), unpacked("0.5 1 2"), unpacked("AACAPw==", 1)
    ({'a': 1}, [1.0, 2.0], [0.5, 1.0, 2.0], [1.0])
    """
    with suppress(BadRecordError, ValueError):
        if isinstance(value, bytes):
            if floats := _packed_floats(value, dimensions):
                return floats
            return parse_json(value) if value.startswith((b"{", b"[")) else value
        text = value.strip()
        if text.startswith(("{", "[")):
            with suppress(BadRecordError):
                return parse_json(text.encode())
        if bracketed := _BRACKETED_NUMBERS.fullmatch(text):
            return _split(bracketed[1])
        if _BARE_NUMBERS.fullmatch(text) and len(numbers := _split(text)) >= _FEWEST_BARE:
            return numbers
        data = base64.b64decode(text, validate=True)
        if text.startswith(_BASE64_OF_JSON):
            with suppress(BadRecordError):
                return parse_json(data)
        return _packed_floats(data, dimensions) or value
    return value


def _split(text: str) -> list[float]:
    return list(map(float, text.replace(",", " ").replace(";", " ").split()))


def _packed_floats(data: bytes, dimensions: int | None) -> list[float]:
    """Little-endian float32 or float64 numbers, as embedding APIs and NumPy write them."""
    for width in (4, 8):
        count, spare = divmod(len(data), width)
        if spare or (count != dimensions if dimensions else count < _FEWEST_PACKED):
            continue
        numbers = np.frombuffer(data, f"<f{width}")
        sizes = np.abs(numbers[numbers != 0])
        if dimensions or ((sizes > _USUAL_SIZES[0]) & (sizes < _USUAL_SIZES[1])).all():
            return list(numbers.tolist())
    return []
