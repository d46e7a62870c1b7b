"""Shortcuts for JSON arrays through simdjson, which makes no Python object for each number.

No record can affect its neighbours, and None stands for a record or a batch that is in any doubt.
"""

from collections.abc import Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from shoal.clustering.features.rows import all_fit
from shoal.formats.decoders.json_typed import DOUBTS, MOST_JOINED
from shoal.formats.decoders.registered import HEADER_BYTES
from shoal.formats.json_text import is_plain
from shoal.formats.paths import EACH, lookup
from shoal.formats.records import MAX_RECORD_BYTES
from shoal.formats.shape import Shape

_OPEN_ARRAY, _CLOSE_ARRAY = b"[]"
_SENTINEL = 1e200  # beyond any value that may be learned
_SEPARATOR = b",%a," % _SENTINEL
_LONGEST_JOINED = 1024  # bytes; a longer record gains nothing by it
_AFTER_KEY = (b":", b": ")
_AFTER_KEY_OR_LIST = (*_AFTER_KEY, b":[", b": [")


def whole_batch(values: Sequence[bytes], shape: Shape) -> NDArray[np.float64] | None:
    """Bare arrays in one parse, with a number after each that shows whether its length is right."""
    sizes = np.fromiter(map(len, values), np.intp, len(values))
    if not len(sizes) or sizes.max() > _LONGEST_JOINED:
        return None
    text = _SEPARATOR.join([b"[0", *values, b"0]"])
    codes = np.frombuffer(text, np.uint8)
    ends = (sizes + len(_SEPARATOR)).cumsum() + len(b"[0")
    if (codes[ends - sizes] != _OPEN_ARRAY).any() or (codes[ends - 1] != _CLOSE_ARRAY).any():
        return None
    if np.count_nonzero(codes == _OPEN_ARRAY) != len(values) + 1:  # as_buffer would flatten it
        return None
    try:
        document: Any = _parser_of(get_ident()).parse(text)
        numbers = np.frombuffer(document.as_buffer(of_type="d"))[2:-1]
        rows = numbers.reshape(len(values), shape.dimensions + 1)
    except DOUBTS:
        return None
    vectors = rows[:, :-1].copy()
    return vectors if all_fit(vectors) else None  # a sentinel among them does not fit


@lru_cache(maxsize=4)
def _parser_of(thread: int) -> simdjson.Parser:
    """Fresh memory for each batch would cost more than the parsing."""
    return simdjson.Parser(MOST_JOINED)


def long_arrays(
    values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
) -> list[Any]:
    """One long array in each record, bare or at a path."""
    parse: Any = simdjson.Parser(MAX_RECORD_BYTES).parse
    keys = shape.vector.split(".") if shape.vector else []
    # as_buffer flattens nested arrays, so the text must show that the vector has none.
    after = _AFTER_KEY_OR_LIST if keys[1:] and keys[-1] == EACH else _AFTER_KEY
    size = 8 * shape.dimensions
    rows: list[Any] = [None] * len(values)
    for position, value in enumerate(values):
        try:
            text = value if value[0] else value[HEADER_BYTES:]
            document = parse(text)
            row = (_descend(document, keys) if keys else document).as_buffer(of_type="d")
            is_flat = is_plain(text, after) if keys else not text.rfind(_OPEN_ARRAY)
            if row.size == size and len(value) <= MAX_RECORD_BYTES and is_flat:
                if extras:
                    documents[position] = {path: _pick(document, path) for path in extras}
                rows[position] = row
        except DOUBTS:
            pass
        document = None  # the parser refuses to go on while its last document is in use
    return rows


def _descend(node: Any, keys: list[str]) -> Any:
    for key in keys:
        if key == EACH and type(node) is simdjson.Array:
            if len(node) != 1:
                raise LookupError("several vectors")
            node = node[0]
        elif len(set(node.keys())) < len(node):
            raise LookupError("simdjson would take the first of two equal keys, and not the last")
        else:
            node = node[key]
    return node


def _pick(document: Any, path: str) -> Any:
    key, dot, _ = path.partition(".")
    if dot and path not in document:
        return lookup({key: _as_python(document[key])}, path)
    return _as_python(document.get(path))


def _as_python(value: Any) -> Any:
    if isinstance(value, simdjson.Object):
        return value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value
