"""Fast ways from well-formed JSON to a vector's bytes, which make few Python objects.

No record can affect its neighbours, and None stands for a record or a batch that a shortcut has any
doubt about. `documents` is filled with the values at the `extras` paths.
"""

import math
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from threading import get_ident
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
import simdjson
from numpy.typing import NDArray

from shoal.clustering.rows import all_fit
from shoal.formats.decoders.json_nesting import are_all_shallow, is_plain, is_too_deep
from shoal.formats.decoders.registered import HEADER_BYTES
from shoal.formats.paths import lookup, nest
from shoal.formats.records import MAX_RECORD_BYTES
from shoal.formats.shape import Shape

_OPEN_ARRAY, _CLOSE_ARRAY = b"[]"
_FENCE = 1e200  # beyond any value that may be learned
_JOINT = b",%a," % _FENCE
_LONGEST_JOINED = 1024  # bytes; a longer record gains nothing by it
_MOST_JOINED = 4 << 20
_DOUBTS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)


def whole_batch(values: Sequence[bytes], shape: Shape) -> NDArray[np.float64] | None:
    """Bare arrays in one parse, with a number after each that shows whether its length is right."""
    sizes = np.fromiter(map(len, values), np.intp, len(values))
    if not len(sizes) or sizes.max() > _LONGEST_JOINED:
        return None
    text = _JOINT.join([b"[0", *values, b"0]"])
    codes = np.frombuffer(text, np.uint8)
    ends = (sizes + len(_JOINT)).cumsum() + len(b"[0")
    if (codes[ends - sizes] != _OPEN_ARRAY).any() or (codes[ends - 1] != _CLOSE_ARRAY).any():
        return None
    if np.count_nonzero(codes == _OPEN_ARRAY) != len(values) + 1:  # as_buffer would flatten it
        return None
    try:
        document: Any = _parser_of(get_ident()).parse(text)
        numbers = np.frombuffer(document.as_buffer(of_type="d"))[2:-1]
        rows = numbers.reshape(len(values), shape.dimensions + 1)
    except _DOUBTS:
        return None
    vectors = rows[:, :-1].copy()
    return vectors if all_fit(vectors) else None  # a fence among them does not fit


@lru_cache(maxsize=4)
def _parser_of(thread: int) -> simdjson.Parser:
    """Fresh memory for each batch would cost more than the parsing."""
    return simdjson.Parser(_MOST_JOINED)


def bare_arrays(values: Sequence[bytes], shape: Shape) -> list[Any]:
    parse: Any = simdjson.Parser(MAX_RECORD_BYTES).parse
    size = 8 * shape.dimensions
    rows = []
    for value in values:
        try:
            row = parse(value).as_buffer(of_type="d")
            # as_buffer flattens nested arrays, so there must be no second bracket.
            rows.append(row if row.size == size and not value.rfind(_OPEN_ARRAY) else None)
        except _DOUBTS:
            rows.append(None)
    return rows


def arrays_at_path(
    values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
) -> list[Any]:
    parse: Any = simdjson.Parser(MAX_RECORD_BYTES).parse
    pointer = "/" + shape.vector.replace("~", "~0").replace("/", "~1").replace(".", "/")
    size = 8 * shape.dimensions
    rows: list[Any] = [None] * len(values)
    for position, value in enumerate(values):
        try:
            text = value if value[0] else value[HEADER_BYTES:]
            document = parse(text)
            row = document.at_pointer(pointer).as_buffer(of_type="d")
            if row.size == size and len(value) <= MAX_RECORD_BYTES and is_plain(text):
                if extras:
                    documents[position] = {path: _pick(document, path) for path in extras}
                rows[position] = row
        except _DOUBTS:
            pass
        document = None  # the parser refuses to go on while its last document is in use
    return rows


def typed_objects(
    values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
) -> list[Any]:
    """Named fields, or a short array at a path."""
    if not (typed := _typed_reader(shape, extras)):
        return [None] * len(values)
    decode, pick = typed
    width, longest = shape.dimensions, max(map(len, values), default=0)
    pack = struct.Struct(f"{width}d").pack
    within_limits = longest * len(values) <= _MOST_JOINED and are_all_shallow(values, longest)
    rows: list[Any] = []
    if within_limits and not extras:
        with suppress(*_DOUBTS, struct.error):  # no Python runs up to the first unusual record
            rows.extend(starmap(pack, map(pick, map(decode, values))))
    done = len(rows)
    rows += [None] * (len(values) - done)
    for position, value in enumerate(values[done:], done):
        try:
            text = value if value[0] else value[HEADER_BYTES:]
            if not within_limits and (len(value) > MAX_RECORD_BYTES or is_too_deep(text)):
                continue
            numbers = pick(decode(text))
        except _DOUBTS:
            continue
        if extras:
            documents[position] = dict(zip(extras, numbers[-len(extras) :], strict=True))
            numbers = numbers[0] if shape.vector else numbers[:width]
        try:
            rows[position] = pack(*numbers)
        except struct.error:
            if shape.fields:
                rows[position] = pack(*[math.nan if each is None else each for each in numbers])
    return rows


@lru_cache(maxsize=64)
def _typed_reader(
    shape: Shape, extras: tuple[str, ...]
) -> tuple[Callable[[bytes], Any], Callable[[Any], tuple[Any, ...]]] | None:
    """A decoder that skips all other keys, and a getter of the numbers and then the extras."""
    paths = (*(shape.fields or [shape.vector]), *extras)
    parents = {path[:at] for path in paths for at, letter in enumerate(path) if letter == "."}
    if (shape.fields and len(paths) < 2) or shape.vector in extras or parents.intersection(paths):
        return None
    attributes: dict[str, str] = {}
    array = {shape.vector: (GenericAlias(tuple, (float,) * shape.dimensions), ())}
    leaves = dict.fromkeys(shape.fields, (float | None, None)) or array  # types and defaults

    def struct_for(branch: dict[str, Any], above: str) -> Any:
        members: list[Any] = []
        for number, inner in enumerate(branch.values()):
            name = f"member_{number}"
            if isinstance(inner, dict):  # required, or a key such as "a.b" would pass for absent
                members.append((name, struct_for(inner, f"{above}{name}.")))
            else:
                attributes[inner] = above + name
                members.append((name, *leaves.get(inner, (Any, None))))
        keys = {member[0]: key for member, key in zip(members, branch, strict=True)}
        return msgspec.defstruct("Fields", members, rename=keys, kw_only=True, gc=False)

    try:
        decoder = msgspec.json.Decoder(struct_for(nest({path: path for path in paths}), ""))
    except (ValueError, RecursionError):  # msgspec takes no key with a quote or a backslash
        return None
    if shape.fields and not parents and tuple(attributes) == paths:
        return decoder.decode, msgspec.structs.astuple
    return decoder.decode, attrgetter(*[attributes[path] for path in paths])


def _pick(document: Any, path: str) -> Any:
    key, dot, _ = path.partition(".")
    if dot and path not in document:
        return lookup({key: _as_python(document[key])}, path)
    return _as_python(document.get(path))


def _as_python(value: Any) -> Any:
    if isinstance(value, simdjson.Object):
        return value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value
