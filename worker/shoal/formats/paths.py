"""Dotted paths into a document: a parsed record, made of dicts, lists and single values."""

from collections.abc import Iterator
from typing import Any

from shoal.formats.named_lists import as_object
from shoal.formats.values import unpacked

ROOT = ""
EACH = "*"

LONGEST_PREFIX = 200  # or one long key above many short ones would cost their product in memory


def lookup(document: Any, path: str, opened: dict[int, Any] | None = None) -> Any:
    """The value at a path, or None.

    A key may itself hold dots. A number or a name picks an item of a list, and a path goes on into
    text that holds JSON or numbers. Lookups in one document may share `opened`, to open each once.

    >>> lookup({"motor": {"rpm.max": [900, 950]}}, "motor.rpm.max.1")
    950
    >>> lookup({"body": '[{"name": "temp", "value": 21}]'}, "body.temp")
    21
    """
    if isinstance(document, dict):
        if path in document:
            return document[path]
        head, dot, rest = path.partition(".")
        while dot:
            if head in document and (found := lookup(document[head], rest, opened)) is not None:
                return found
            more, dot, rest = rest.partition(".")
            head = f"{head}.{more}"
        return None
    inner = _open(document, opened) if isinstance(document, list | str | bytes) else None
    if inner is not None and (found := lookup(inner, path, opened)) is not None:
        return found
    head, dot, rest = path.partition(".")
    if isinstance(document, list) and head.isdecimal() and int(head[:18]) < len(document):
        item = document[int(head[:18])]
        return lookup(item, rest, opened) if dot else item
    return None


def lookup_each(document: Any, path: str) -> list[Any]:
    """The value at a path, or with `*` in place of a list's index, the value for each item.

    >>> lookup_each({"data": [{"v": 1}, {"v": 2}]}, "data.*.v")
    [1, 2]
    """
    above, each, below = f".{path}.".partition(f".{EACH}.")
    if each:
        items = lookup(document, above[1:]) if above else document
        items = unpacked(items) if isinstance(items, str | bytes) else items
        if isinstance(items, list) and items:
            return [lookup(item, below[:-1]) for item in items] if below else items
    return [lookup(document, path) if path else document]


def _open(value: Any, opened: dict[int, Any] | None) -> Any:
    """The object that a list stands for, or the document that text holds, if any."""
    if opened is not None and id(value) in opened:
        return opened[id(value)]
    inner = as_object(value) if isinstance(value, list) else unpacked(value)
    inner = None if inner is value else inner
    if opened is not None:
        opened[id(value)] = inner
    return inner


def leaves(document: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value that is not an object, with its path, in the document's order."""
    if not isinstance(document, dict):
        yield ROOT, document
        return
    for key, value in document.items():
        path = f"{prefix}{key}"
        if isinstance(value, dict) and len(path) <= LONGEST_PREFIX:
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
