"""What one record holds, by path, with its lists and its packed text opened."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.formats.inference.names import role_by_name
from shoal.formats.inference.result import with_reasons
from shoal.formats.named_lists import as_object
from shoal.formats.paths import LONGEST_PREFIX, ROOT, lookup_each
from shoal.formats.records import BadRecordError
from shoal.formats.values import NUMBER_TYPES, reading, unpacked

MOST_ITEMS = 16  # of a list of objects; a longer one is a series, and not parts of one reading
_MOST_PATHS = 4 * MAX_DIMENSIONS


class Array(tuple[Any, ...]):
    """A list of numbers."""


class Profile(NamedTuple):
    """`values` holds single values and `Array`s.

    `lists` has the length of each list of objects or of arrays, and `named_lists` the path of
    each list whose items are known by name. The root's path is empty.
    """

    values: dict[str, Any]
    lists: dict[str, int]
    named_lists: set[str]


def profile(document: Any, settings: InputSettings) -> Profile:
    """Raises `BadRecordError` if no shape that the settings allow could read this record."""
    found, path = Profile({}, {}, set()), settings.vector
    if path:
        document = lookup_each(document, path)[0]
    for name, value in _walk(document, path or ROOT, found, is_root=not path):
        found.values[name] = value
        if len(found.values) > _MOST_PATHS:
            raise BadRecordError("too_large", f"over {_MOST_PATHS} fields")

    whole = found.values.get(path or ROOT)
    if isinstance(whole, Array):
        _check_width(len(whole), settings)
        return found
    if path:
        if path in found.lists:
            raise BadRecordError("not_a_number", f"{path!r} is a list of lists; try '{path}.*'")
        if not isinstance(whole, list) or not whole:
            raise BadRecordError("no_vector", f"no array of numbers at {path!r}")
    if isinstance(whole, list) and whole:
        raise BadRecordError("not_a_number", "the array holds something other than numbers")
    _check_for_numbers(found, settings)
    return found


def _walk(
    value: Any, path: str, found: Profile, is_root: bool = False
) -> Iterator[tuple[str, Any]]:
    if isinstance(value, str | bytes):
        value = unpacked(value)
    if isinstance(value, list) and _is_array(value):
        yield path, Array(value)
        return
    members = value if isinstance(value, dict) else None
    if isinstance(value, list) and value and len(path) <= LONGEST_PREFIX:
        if members := as_object(value):
            found.named_lists.add(path)
        elif all(isinstance(item, dict | list) for item in value):
            found.lists[path] = len(value)
            members = dict(enumerate(value[:MOST_ITEMS]))
    if members is None or len(path) > LONGEST_PREFIX:
        yield path, value
        return
    prefix = "" if is_root else f"{path}."
    for key, member in members.items():
        yield from _walk(member, f"{prefix}{key}", found)


def _is_array(items: list[Any]) -> bool:
    """Numbers in quotes need a fraction among them, as whole ones are usually tags."""
    types = set(map(type, items))
    if types != {str}:
        return bool(items) and types <= NUMBER_TYPES
    return any("." in item for item in items) and not any(map(math.isnan, map(reading, items)))


def _check_width(width: int, settings: InputSettings) -> None:
    if width > MAX_DIMENSIONS:
        raise BadRecordError("too_large", f"{width} numbers; the limit is {MAX_DIMENSIONS}")
    if settings.dimensions not in (None, width):
        raise BadRecordError("wrong_dimensions", f"{width} numbers, not {settings.dimensions}")


def _check_for_numbers(found: Profile, settings: InputSettings) -> None:
    seen: dict[str, str] = {}
    for path, value in found.values.items():
        feature = settings.features.get(path)
        if isinstance(value, Array) or (feature and feature.kind != "ignore"):
            return
        if math.isnan(number := reading(value)):
            seen[path] = "empty" if value is None else "text" if type(value) is str else "no number"
        elif role := role_by_name(path, number.is_integer()):
            seen[path] = role
        else:
            return
    if ROOT in seen and len(seen) == 1:
        raise BadRecordError("no_vector", "neither an array of numbers nor an object that has any")
    raise BadRecordError("no_vector", f"no measurements, only {with_reasons(seen) or 'nothing'}")
