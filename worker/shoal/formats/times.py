"""Event times, as Unix seconds."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from shoal.formats.records import BadRecordError

# As seconds this is the year 5138, and as milliseconds 1973, so the size tells the unit.
_MOST_SECONDS = 1e11


def event_time(value: Any) -> float:
    """Read an ISO 8601 time (UTC unless it says otherwise) or an epoch in s, ms, µs or ns.

    >>> event_time("1970-01-02T00:00:00Z"), event_time(1_700_000_000_500), event_time(None)
    (86400.0, 1700000000.5, nan)
    """
    if value is None or value == "":
        return math.nan
    try:
        if isinstance(value, str):
            value = _parse(value.strip())
        if type(value) in (int, float, Decimal):
            for per_second in (1, 1e3, 1e6, 1e9):
                if abs(seconds := float(value) / per_second) < _MOST_SECONDS:
                    return seconds
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, time())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    raise BadRecordError("bad_time", "input.time is neither an ISO 8601 time nor an epoch number")


def _parse(text: str) -> float | datetime:
    is_number = text.removeprefix("-").replace(".", "", 1).isdecimal()
    return float(text) if is_number else datetime.fromisoformat(text.replace("/", "-", 2))
