"""`input.where`: which records of a mixed topic or file are read."""

from typing import Any

from shoal.config import InputSettings
from shoal.formats.paths import lookup
from shoal.formats.values import category


def is_selected(document: Any, settings: InputSettings) -> bool:
    """Every path must have one of its values."""
    return all(matches(lookup(document, path), wanted) for path, wanted in settings.where.items())


def matches(value: Any, wanted: list[str]) -> bool:
    """
    >>> matches(6, ["5", "6.0"]), matches(None, ["null"]), matches("cpu", ["mem"])
    (True, True, False)
    """
    text = category(value) or "null"
    return text in wanted or text in map(category, wanted)
