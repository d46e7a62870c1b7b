"""Lists that stand for objects: `[{"name": "temp", "value": 21}]` means `{"temp": 21}`.

Stored shapes hold paths through such lists, so a change here must keep what those paths mean.
"""

import re
from functools import lru_cache
from itertools import chain
from typing import Any

# In order of preference. An item may also have a type, a unit and a quality, which are text too.
_NAME_KEYS = ("name", "n", "key", "metric", "measurement", "parameter", "variable", "sensor", "tag")
_VALUE_KEY = re.compile(r"v|val|reading|[a-z0-9]*_?value", re.IGNORECASE)
_NUMBERED_BY = ("alias", "id", "channel")


def as_object(items: list[Any]) -> dict[str, Any] | None:
    """The items by name, or None if they have no names. As in JSON, the last of a name counts.

    >>> as_object([{"n": "temp", "u": "Cel", "v": 21}, {"n": "door", "vb": True}])
    {'temp': 21, 'door': {'n': 'door', 'vb': True}}
    >>> as_object([{"alias": 7, "value": 1}]), as_object([["a", 1]]), as_object([{"x": 1}])
    ({'alias_7': 1}, {'a': 1}, None)
    """
    if all(type(item) in (list, tuple) and len(item) == 2 for item in items):
        are_named = items and all(type(name) is str and name[:1].isalpha() for name, _ in items)
        return dict(items) if are_named else None
    if not all(type(item) is dict for item in items) or not (key := _name_key(items)):
        return None
    named = ((item.get(key), _value_of(item)) for item in items)
    return {
        name if type(name) is str else f"{key}_{name}": value
        for name, value in named
        if type(name) in (str, int)
    }


def _name_key(items: list[dict[str, Any]]) -> str | None:
    """A customary key, or else the first whose text tells apart the items of a list of values."""
    keys = {key: str(key).lower() for key in dict.fromkeys(chain.from_iterable(items))}
    for usual in _NAME_KEYS:
        for key in (key for key, lower in keys.items() if lower == usual):
            if 2 * sum(type(item.get(key)) is str for item in items) >= len(items):
                return key
    if not any(map(_is_value_key, keys)):
        return None
    for kind, candidates in ((str, items[0]), (int, _NUMBERED_BY)):
        for key in candidates:
            names = {name for item in items if type(name := item.get(key)) is kind}
            if len(names) == len(items) and _could_name(key, names):
                return key
    return None


def _could_name(key: str, names: set[Any]) -> bool:
    """Text that starts with a digit is a time or an id, as in a series of one quantity."""
    if key in _NUMBERED_BY and all(type(name) is int for name in names):
        return True
    return not _is_value_key(key) and all(name[:1].isalpha() for name in names)


def _value_of(item: dict[str, Any]) -> Any:
    """Sparkplug has a key for each type of value, of which one is set."""
    if "value" in item:
        return item["value"]
    values = [value for key, value in item.items() if _is_value_key(key)]
    return next((value for value in values if value is not None), None) if values else item


@lru_cache(maxsize=256)
def _is_value_key(key: str) -> bool:
    return bool(_VALUE_KEY.fullmatch(str(key)))
