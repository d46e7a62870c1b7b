"""The shortcut for JSON with named fields or a short array: a msgspec type that fits the shape.

No record can affect its neighbours, and None stands for a record that is in any doubt.
"""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import starmap
from operator import attrgetter, itemgetter
from types import GenericAlias
from typing import Any

import msgspec

from shoal.formats.decoders.registered import HEADER_BYTES
from shoal.formats.json_text import are_all_shallow, is_too_deep
from shoal.formats.paths import EACH, nest
from shoal.formats.records import MAX_RECORD_BYTES
from shoal.formats.shape import Shape

MOST_JOINED = 4 << 20  # bytes of a batch that may be copied to be looked at in one piece
DOUBTS = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)


def typed_records(
    values: Sequence[bytes], shape: Shape, extras: tuple[str, ...], documents: list[Any]
) -> list[Any]:
    """Named fields, or an array that is bare or at a path."""
    if not (typed := _typed_reader(shape, extras)):
        return [None] * len(values)
    decode, pick = typed
    width, longest = shape.dimensions, max(map(len, values), default=0)
    pack = struct.Struct(f"{width}d").pack
    within_limits = longest * len(values) <= MOST_JOINED and are_all_shallow(values, longest)
    rows: list[Any] = []
    numbers_of = itemgetter(0 if shape.vector else slice(width))
    if within_limits:
        picked: Iterable[Any] = map(pick, map(decode, values))
        if extras:
            usual: list[Any] = []
            with suppress(*DOUBTS):
                usual.extend(picked)
            documents[: len(usual)], picked = usual, map(numbers_of, usual)
        with suppress(*DOUBTS, struct.error):  # no Python runs up to the first unusual record
            rows.extend(starmap(pack, picked))
    done = len(rows)
    rows += [None] * (len(values) - done)
    for position, value in enumerate(values[done:], done):
        try:
            text = value if value[0] else value[HEADER_BYTES:]
            if not within_limits and (len(value) > MAX_RECORD_BYTES or is_too_deep(text)):
                continue
            numbers = pick(decode(text))
        except DOUBTS:
            continue
        if extras:
            documents[position], numbers = numbers, numbers_of(numbers)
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
    numbers = GenericAlias(tuple, (float,) * shape.dimensions)
    if not shape.fields and not shape.vector:
        return None if extras else (msgspec.json.Decoder(numbers).decode, tuple)
    paths = (*(shape.fields or [shape.vector]), *extras)
    parents = {path[:at] for path in paths for at, letter in enumerate(path) if letter == "."}
    if (shape.fields and len(paths) < 2) or shape.vector in extras or parents.intersection(paths):
        return None
    if EACH in shape.vector:
        return None
    attributes: dict[str, str] = {}
    array = {shape.vector: (numbers, ())}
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
