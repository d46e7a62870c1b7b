"""`input.group_by`: the name of a record's group, from its key or from a value in it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from shoal.formats.records import BadRecordError
from shoal.formats.values import category

LONGEST_GROUP = 200  # characters; a name is part of the keys of its snapshot and its state
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f]")


def group_name(value: Any) -> str:
    """Text is taken as it is, and other bytes as hex. Raises `BadRecordError`.

    >>> group_name("press-4"), group_name(7.0), group_name(b"\\x00\\x00\\x00\\x07")
    ('press-4', '7', '0x00000007')
    """
    if isinstance(value, list | dict):
        raise _no_group("is a list or an object, not one value")
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        value = f"0x{value.hex()}" if "\ufffd" in text or _NOT_TEXT.search(text) else text
    name = value if isinstance(value, str) else category(value)
    if not name:
        raise _no_group("is missing or empty")
    if len(name) > LONGEST_GROUP:
        raise _no_group(f"is longer than {LONGEST_GROUP} characters")
    return name


def plain_names(values: Sequence[Any]) -> Sequence[str] | None:
    """What `group_name` gives for each, without Python code for each. None if any is unusual."""
    kinds, names = set(map(type, values)), None
    if kinds == {str}:
        names = values
    elif kinds == {int}:
        names = list(map(str, values))
    elif kinds == {bytes}:
        with suppress(UnicodeDecodeError):
            names = list(map(bytes.decode, values))
            whole = "".join(names)
            names = None if "\ufffd" in whole or _NOT_TEXT.search(whole) else names
    return names if names and all(names) and max(map(len, names)) <= LONGEST_GROUP else None


def _no_group(problem: str) -> BadRecordError:
    return BadRecordError("no_group", f"the value for input.group_by {problem}")
