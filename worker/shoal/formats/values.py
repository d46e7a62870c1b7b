"""What one value of a record stands for: a reading, a category or an array of numbers."""

import re
from decimal import Decimal
from typing import Any

_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0*")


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
