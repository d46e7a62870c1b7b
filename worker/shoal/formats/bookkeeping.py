"""Tell row indexes, ids, times and counters from measurements.

Names decide where they can, because every partition sees the same names.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from shoal.clustering.settings import MAX_MAGNITUDE

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")
# Some words settle it only as the whole name: a heat index or a response time is a measurement.
_WHOLE_NAMES = {
    "a row index": r"|index|idx|row|row (no|num|number|index)|unnamed \d+|index level \d+",
    "an id": r"key|pk|partition|(schema )?version|serial( no| number)?",
    "a time": r"time|date|date ?time|epoch|(event|unix) time",
    "a counter": r"offset",
}
_LAST_WORDS = {
    "an id": r"id|uuid|guid",
    "a time": r"(timestamp|ts|epoch)( (s|ms|us|ns|millis|utc))?|\w+ed at",
    "a counter": r"(seq|sequence)( ?(no|num|number))?|counter",
}
_TIME_WORDS = {"t", "time", "date", "at", "created", "updated", "elapsed", "uptime", "clock"}
_EARLIEST, _LATEST = 1.1e9, 2.6e9  # 2004 to 2052
_FEWEST_TO_SEE_A_TREND = 8  # eight values in random order rise throughout once in 40,320 times


def role_by_name(path: str) -> str | None:
    """
    >>> role_by_name("device.sensorId"), role_by_name("humid"), role_by_name("response_time")
    ('an id', None, None)
    """
    name = " ".join(_words(path.rpartition(".")[2]))
    for role, pattern in _WHOLE_NAMES.items():
        if re.fullmatch(pattern, name):
            return role
    for role, pattern in _LAST_WORDS.items():
        if re.fullmatch(rf"(.* )?({pattern})", name):
            return role
    return None


def role_by_values(path: str, values: Sequence[Any]) -> str | None:
    numbers = [float(value) for value in values if abs(value) <= MAX_MAGNITUDE]
    named_like_a_time = not _TIME_WORDS.isdisjoint(_words(path))
    epochs = any(
        all(_EARLIEST <= n / unit < _LATEST for n in numbers) for unit in (1, 1e3, 1e6, 1e9)
    )
    if named_like_a_time and epochs:
        return "a time"
    if len(numbers) < _FEWEST_TO_SEE_A_TREND:
        return None
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    rises, is_sorted = sum(step > 0 for step in steps), min(steps) >= 0
    # Several producers' clocks interleave, and so rise only on the whole.
    ends = _FEWEST_TO_SEE_A_TREND
    if epochs and ((is_sorted and rises) or max(numbers[:ends]) < min(numbers[-ends:])):
        return "a time"
    if named_like_a_time and is_sorted and rises + 1 >= _FEWEST_TO_SEE_A_TREND:
        return "a time"
    if rises == len(steps) and all(number.is_integer() for number in numbers):
        return "a counter"
    return None


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[-100:])]
