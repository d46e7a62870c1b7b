"""Event times, as Unix seconds."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from email.utils import parsedate_to_datetime
from typing import Any
from zoneinfo import ZoneInfo

from shoal.formats.records import BadRecordError
from shoal.formats.values import NUMBER_TYPES

# As seconds this is the year 5138, and as milliseconds 1973, so the size tells the unit.
_MOST_SECONDS = 1e11
# Read as epochs, compact dates of these lengths would lie before 1977 or after 2500.
_COMPACT_LENGTHS = (8, 12, 14, 17)
_COMPACT = re.compile(r"(19[7-9]\d|20\d\d)(\d\d)(\d\d)(\d\d)?(\d\d)?(\d\d)?(\d{3})?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?\b.*|[0-3]\d[0-3]\d(19|20)\d\d")
_ZONE = re.compile(r"(.*\d[Zz]?)(?: ?\[([\w/+:-]+)\]| ([A-Za-z_]+/[\w/+-]+|[A-Z]{2,5}))")
_UNREADABLE = "is neither an ISO 8601 time nor an epoch number"
DATE_OR_EPOCH = "could be epoch seconds or a date and hour; write the date as ISO 8601"
SPREADSHEET_2000, SPREADSHEET_2050 = 36_526, 54_789  # These count days from 1900.


def event_time(value: Any) -> float:
    """Read an ISO 8601 time (UTC unless it says otherwise) or an epoch in s, ms, µs or ns.

    >>> event_time("1970-01-02T00:00:00Z"), event_time(1_700_000_000_500), event_time(None)
    (86400.0, 1700000000.5, nan)
    """
    if value is None or value == "" or value != value:
        return math.nan
    try:
        if isinstance(value, str):
            value = _parse(value.strip())
        if type(value) in NUMBER_TYPES:
            value = compact_date(value) or value
        if type(value) in NUMBER_TYPES:
            for per_second in (1, 1e3, 1e6, 1e9):
                if abs(seconds := float(value) / per_second) < _MOST_SECONDS:
                    return seconds
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime.combine(value, time())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    raise bad_time(_UNREADABLE)


def compact_date(number: Any, lengths: tuple[int, ...] = _COMPACT_LENGTHS) -> datetime | None:
    """The date that a number's digits spell, from the year down.

    >>> compact_date(202401311230), compact_date(20241301)
    (datetime.datetime(2024, 1, 31, 12, 30), None)
    """
    is_present_epoch = 1e9 <= number < 1.97e9 or 1e12 <= number < 1e13  # spares the usual case
    if is_present_epoch or not 1e7 < number < 1e17:
        return None
    if len(digits := str(int(number))) not in lengths or number % 1:
        return None
    if match := _COMPACT.fullmatch(digits):
        year, month, day, hour, minute, second, milli = map(int, match.groups("0"))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, 1000 * milli)
    return None


def bad_time(problem: str) -> BadRecordError:
    return BadRecordError("bad_time", f"input.time {problem}")


def _parse(text: str) -> float | datetime:
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if _YEAR_LAST.fullmatch(text) and not (text.isdecimal() and compact_date(int(text))):
        raise bad_time("could have the day or the month first; write it as ISO 8601")
    if text.isdecimal():
        if compact_date(int(text), (10,)):
            raise bad_time(DATE_OR_EPOCH)
        return int(text)
    if text.removeprefix("-").replace(".", "", 1).isdecimal():
        return float(text)
    with suppress(ValueError):
        return _clock_time(text)
    if not (match := _ZONE.fullmatch(text[:100])):
        raise bad_time(_UNREADABLE)
    moment, zone = _clock_time(match[1]), match[2] or match[3]
    if moment.tzinfo or zone in ("UTC", "GMT"):
        return moment
    if "/" not in zone:
        raise bad_time("has a zone's abbreviation, which is ambiguous; write its offset")
    try:
        return moment.replace(tzinfo=ZoneInfo(zone))
    except (KeyError, OSError):
        raise bad_time("names an unknown time zone") from None


def _clock_time(text: str) -> datetime:
    """ISO 8601, or as in HTTP and e-mail if that ends in a digit."""
    if text[:1].isalpha() and text[-1].isdecimal():
        return parsedate_to_datetime(text)
    return datetime.fromisoformat(text.replace("/", "-", 2).upper())
