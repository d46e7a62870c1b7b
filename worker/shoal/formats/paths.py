"""Dotted paths into a document: a parsed record, made of dicts, lists and single values."""

from collections.abc import Iterator
from typing import Any

ROOT = ""

_LONGEST_PREFIX = 200  # or one long key above many short ones would cost their product in memory


def lookup(document: Any, path: str) -> Any:
    """The value at a path, or None. A key may itself hold dots, and a number indexes an array.

    >>> lookup({"motor": {"rpm.max": [900, 950]}}, "motor.rpm.max.1")
    950
    """
    if isinstance(document, dict) and path in document:
        return document[path]
    head, dot, rest = path.partition(".")
    if isinstance(document, dict):
        while dot:
            if head in document and (found := lookup(document[head], rest)) is not None:
                return found
            more, dot, rest = rest.partition(".")
            head = f"{head}.{more}"
    elif isinstance(document, list) and head.isdecimal() and int(head[:18]) < len(document):
        item = document[int(head[:18])]
        return lookup(item, rest) if dot else item
    return None


def leaves(document: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value that is not an object, with its path, in the document's order."""
    if not isinstance(document, dict):
        yield ROOT, document
        return
    for key, value in document.items():
        path = f"{prefix}{key}"
        if isinstance(value, dict) and len(path) <= _LONGEST_PREFIX:
            yield from leaves(value, f"{path}.")
        else:
            yield path, value


def nest(values: dict[str, Any]) -> dict[str, Any]:
    """The document that holds each value at its path."""
    document: dict[str, Any] = {}
    for path, value in values.items():
        *parents, leaf = path.split(".")
        branch = document
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[leaf] = value
    return document
