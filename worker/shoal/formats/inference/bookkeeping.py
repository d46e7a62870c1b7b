"""Tell times, counters and codes from measurements by their values, with the name as a hint."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal.formats.inference.fields import FEWEST_TO_JUDGE, Field
from shoal.formats.inference.names import name_of
from shoal.formats.times import compact_date

_TIME_WORDS = {
    *("t", "dt", "bt", "time", "date", "at", "when", "stamp", "clock", "elapsed", "year", "day"),
    *("created", "updated", "modified", "expires", "seen", "start", "end", "first", "last"),
}
_TIME_UNITS = {"s", "sec", "secs", "seconds", "ms", "millis", "us", "ns", "switched", "flow"}
_COUNT_WORDS = {
    *("n", "i", "no", "nr", "num", "number", "count", "cnt", "counter", "total", "cum"),
    *("cumulative", "pos", "offset", "record", "frame", "tick", "ticks", "energy", "wh", "kwh"),
}
# These can rise for a long time, and still say what state a thing is in.
_MEASURED_WORDS = {
    *("odometer", "odo", "mileage", "miles", "km", "distance", "altitude", "depth", "level", "age"),
    *("temp", "temperature", "pressure", "speed", "rpm", "weight", "price", "wavelength", "hz"),
}
_SOURCES = ("sensor", "meter", "probe", "channel", "dev")  # an id, or else the reading itself
_SIZE_WORDS = {"bytes", "mem", "memory", "size", "used", "free", "rss", "heap", "freq", "frequency"}
_EARLIEST, _LATEST = 1.1e9, 2.6e9  # 2004 to 2052
_CODE = re.compile(r"(?=.*[A-Za-z])(?=(\D*\d){3})[\w-]+")  # 85123A, but not an error such as E01
# The gaps in sorted values spread at least as much as their mean. A counter's steps are more even.
_EVEN_STEPS, _FAIRLY_EVEN_STEPS = 0.6, 1.5
_NEARLY_ALL = 0.95  # a counter may start again, and a record may come late
_MOST_KEYS = 6
_FEWEST_STEPS = 2 * FEWEST_TO_JUDGE  # by device, where each key is another chance to be misled

_DATE_PARTS = {
    "year|yr|yyyy|yy": (0, 2100),
    "quarter|qtr": (1, 4),
    "month|mnth|mon|mo|mm": (1, 12),
    "week|wk|weekofyear|week of year|week number": (0, 53),
    "day of year|dayofyear|doy|julian day": (1, 366),
    "day of week|dayofweek|weekday|dow": (0, 7),
    "day of month|dayofmonth|day|dy|dd": (1, 31),
    "hour of day|hour|hr|hh": (0, 24),
    "minute|min|mn": (0, 59),
    "second|sec|ss": (0, 60),
}
_AFTER_YEAR = ((1, 12), (1, 31), (0, 24), (0, 59), (0, 60))


def role_by_values(field: Field, keys: Sequence[dict[int, Any]]) -> str | None:
    """`keys` are the values of fields that may name a device, as from `device_keys`."""
    name = set(name_of(field.path).split())
    if _is_code(field):
        return "a code"
    recurs = 4 * len(set(field.numbers.values())) <= len(field.numbers)
    if field.is_whole and recurs and name_of(field.path) in _SOURCES:
        return "an id"
    if name & _MEASURED_WORDS:
        return None
    if _is_time(list(field.numbers.values()), name):
        return "a time"
    if len(field.numbers) >= FEWEST_TO_JUDGE and _is_counter(field, name, keys):
        return "a counter"
    return None


def device_keys(fields: Sequence[Field]) -> list[dict[int, Any]]:
    """The values of those fields that take turns, as the ids of devices on one topic do."""
    keys: list[dict[int, Any]] = []
    for field in fields:
        values = field.numbers | {at: str(value) for at, value in field.others.items()}
        ordered = [values[at] for at in sorted(values)]
        changes, distinct = sum(a != b for a, b in pairwise(ordered)), len(set(ordered))
        if (
            4 * changes > len(values)
            and changes > distinct
            and len(values) - distinct >= _FEWEST_STEPS
        ):
            keys.append(values)
        if len(keys) == _MOST_KEYS:
            break
    return keys


def date_parts(fields: Sequence[Field]) -> set[str]:
    """The fields that spell a date or a time of day together. One alone may be a measurement."""
    groups: dict[str, dict[str, Field]] = defaultdict(dict)
    for field in (field for field in fields if field.is_whole):
        name, values = name_of(field.path), field.numbers.values()
        for part, (low, high) in _DATE_PARTS.items():
            stem, found = re.subn(rf"\b({part})\b", "", name, count=1)
            if found and low <= min(values) and max(values) <= high:
                groups[stem.strip()][part] = field
                break
    paths = _unnamed_date(fields)
    for stem, group in groups.items():
        # `rain_day` and `rain_hour` are amounts, but `pickup_year` and `pickup_day` are a date.
        is_dated = any(map(_is_year, group.values())) or stem == "" or len(group) > 3
        if len(group) > 1 and is_dated and "per" not in stem.split():
            paths |= {field.path for field in group.values()}
    return paths


def _unnamed_date(fields: Sequence[Field]) -> set[str]:
    """In any language, or none: a year and the columns after it, while they put rows in order."""
    for start in (at for at, field in enumerate(fields) if _is_year(field)):
        run = [fields[start]]
        for field, (low, high) in zip(fields[start + 1 : start + 6], _AFTER_YEAR, strict=False):
            values = field.numbers.values()
            if not field.is_whole or min(values) < low or max(values) > high:
                break
            before, dates = _rows(run), _rows([*run, field])
            if len(set(before)) == len(before) or dates != sorted(dates):
                break
            run.append(field)
        if len(run) > 1 and len(set(_rows(run))) >= FEWEST_TO_JUDGE:
            return {field.path for field in run}
    return set()


def _rows(fields: list[Field]) -> list[tuple[float, ...]]:
    return [tuple(field.numbers.get(at, 0) for field in fields) for at in fields[0].numbers]


def _is_year(field: Field) -> bool:
    return field.is_whole and all(1900 <= value <= 2100 for value in field.numbers.values())


def _is_code(field: Field) -> bool:
    if not field.is_whole:
        return False
    if any(re.fullmatch(r"0\d+", text) for text in field.quoted):
        return True
    if any(
        isinstance(value, str) and _CODE.fullmatch(value[:40]) for value in field.others.values()
    ):
        return True
    lengths = {len(f"{number:.0f}") for number in field.numbers.values()}
    is_numbered = re.fullmatch(r".+ (no|nr|num|number)", name_of(field.path))
    return bool(is_numbered) and len(lengths) == 1 and min(lengths) >= 4


def _is_time(numbers: list[float], name: set[str]) -> bool:
    named = bool(name & _TIME_WORDS)
    are_epochs = not name & _SIZE_WORDS and any(
        all(_EARLIEST <= n / unit < _LATEST for n in numbers) for unit in (1, 1e3, 1e6, 1e9)
    )
    # Much is measured in billions, but little that varies stays between 1.1 and 2.6 trillion.
    if are_epochs and (named or (numbers[0] > _LATEST and len(set(numbers)) >= FEWEST_TO_JUDGE)):
        return True
    if len(numbers) < FEWEST_TO_JUDGE:
        return False
    if all(map(compact_date, numbers)):
        return True
    if not are_epochs and not _says_time(name):
        return False
    rises = sum(a < b for a, b in pairwise(numbers))
    if numbers == sorted(numbers) and rises >= (1 if are_epochs else FEWEST_TO_JUDGE - 1):
        return True
    # Several producers' clocks interleave, and so rise only on the whole.
    rises_on_the_whole = max(numbers[:FEWEST_TO_JUDGE]) < min(numbers[-FEWEST_TO_JUDGE:])
    return rises_on_the_whole and name != {"t"}  # `t` may be a temperature


def _says_time(name: set[str]) -> bool:
    """And nothing else, since a file may well be sorted by `response_time`."""
    return bool(name & _TIME_WORDS) and name <= _TIME_WORDS | _TIME_UNITS


def _is_counter(field: Field, name: set[str], keys: Sequence[dict[int, Any]]) -> bool:
    values, hinted = list(field.numbers.values()), bool(name & _COUNT_WORDS) or _says_time(name)
    if not (field.is_whole or hinted):
        return False
    fall = -np.diff(values).min()
    if field.is_whole and fall > 0 and _counts_in_ones(values):
        return True
    if field.is_whole and "counter" in name and 2 * len(set(values)) > len(values):
        return True  # of so many devices that none has sent twice
    for key in [{}, *keys]:
        steps = _steps(field, key)
        rises = steps[steps > 0]
        if len(rises) < (_FEWEST_STEPS if key else FEWEST_TO_JUDGE - 1):
            continue
        # Neither sorting nor a common drift makes each device rise from a level of its own.
        never_falls = (steps >= 0).mean() >= _NEARLY_ALL and 2 * len(rises) > len(steps)
        if key and never_falls and fall > 2 * rises.mean():
            return True
        limit = _FAIRLY_EVEN_STEPS if hinted and field.is_whole else _EVEN_STEPS
        if len(rises) >= _NEARLY_ALL * len(steps) and rises.std() < limit * rises.mean():
            return True
    return False


def _steps(field: Field, key: dict[int, Any]) -> NDArray[np.float64]:
    """Each value less the one before it from the same device."""
    last: dict[Any, float] = {}
    steps = []
    for place, value in field.numbers.items():
        if (device := key.get(place)) in last:
            steps.append(value - last[device])
        last[device] = value
    return np.array(steps)


def _counts_in_ones(values: list[float]) -> bool:
    """Whether the values are a few interleaved runs of n, n + 1, n + 2, which may wrap around.

    This needs no device's id, which is often only in the record's key.
    """
    ends: Counter[float] = Counter()
    continued = 0
    for value in values:
        if ends[value - 1]:
            ends[value - 1] -= 1
            continued += 1
        ends[value] += 1
    return continued >= 0.85 * len(values)  # random readings on a few levels stay under 0.8
