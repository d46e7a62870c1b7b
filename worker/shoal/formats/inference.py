"""Infer the shape from the first records: the one numeric array, or else the numeric fields.

The sample votes, so an odd record is outvoted. Every choice depends on the sample alone.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from shoal.clustering.settings import MAX_DIMENSIONS
from shoal.config import InputSettings
from shoal.formats.bookkeeping import role_by_name, role_by_values
from shoal.formats.paths import ROOT, leaves, lookup
from shoal.formats.records import BadRecordError
from shoal.formats.shape import Shape, listed

_NUMBER_TYPES = {int, float, Decimal}
_RAREST_FIELD_SHARE = 0.1


class Ballot(NamedTuple):
    """What one record offers: the widths of its numeric arrays, its numbers, and all else."""

    arrays: dict[str, int]
    numbers: dict[str, Any]
    others: dict[str, str]


class Inference(NamedTuple):
    """`left_out` says why each other field is not used. `tied` means that order broke a tie."""

    shape: Shape
    left_out: dict[str, str]
    tied: bool = False

    def __str__(self) -> str:
        by_reason = defaultdict(list)
        for path, why in self.left_out.items():
            by_reason[why].append(path or "unnamed")
        reasons = "; ".join(f"{listed(paths)} ({why})" for why, paths in by_reason.items())
        return f"using {self.shape}" + (f"; leaving out {reasons}" if reasons else "")


def ballot(document: Any, settings: InputSettings) -> Ballot:
    """Raises `BadRecordError` if no shape that the settings allow could read this record."""
    offer = Ballot({}, {}, {})
    path = settings.vector
    for name, value in [(path, lookup(document, path))] if path else leaves(document):
        is_array = isinstance(value, list) and value and set(map(type, value)) <= _NUMBER_TYPES
        if is_array and len(value) > MAX_DIMENSIONS:
            raise BadRecordError(
                "too_large", f"{len(value)} numbers; the limit is {MAX_DIMENSIONS}"
            )
        if is_array and settings.dimensions in (None, len(value)):
            offer.arrays[name] = len(value)
        elif is_array and name in (path, ROOT):
            detail = f"{len(value)} numbers, not {settings.dimensions}"
            raise BadRecordError("wrong_dimensions", detail)
        elif value is None or value != value:
            offer.others[name] = "empty"
        elif type(value) in _NUMBER_TYPES and not path and isinstance(document, dict):
            offer.numbers[name] = value
        else:
            offer.others[name] = "not a number"
    if len(offer.numbers) > MAX_DIMENSIONS:
        raise BadRecordError("too_large", f"over {MAX_DIMENSIONS} numeric fields")
    if not offer.arrays and all(map(role_by_name, offer.numbers)):
        if isinstance(array := lookup(document, path) if path else document, list) and array:
            raise BadRecordError("not_a_number", "the array holds something other than numbers")
        if path:
            raise BadRecordError("no_vector", f"no array of numbers at {path!r}")
        detail = "no numbers but ids and times; a number in quotes counts as text"
        raise BadRecordError("no_vector", detail)
    return offer


def infer(ballots: Sequence[Ballot], settings: InputSettings) -> Inference:
    """Raises `BadRecordError` if the choice is one that only the user can make."""
    widths: dict[str, Counter[int]] = defaultdict(Counter)
    for offer in ballots:
        for path, width in offer.arrays.items():
            widths[path][width] += 1
    arrays = [path for path in widths if 2 * widths[path].total() >= len(ballots)]
    # An array whose length varies is a list of something, such as tags, and a last resort.
    steady = [path for path in arrays if 2 * max(widths[path].values()) >= len(ballots)]
    steady = [path for path in steady if path not in settings.keep] or steady
    if len(steady) > 1 and ROOT not in steady:
        detail = f"several arrays of numbers ({listed(steady)}); choose one with input.vector"
        raise BadRecordError("no_vector", detail)
    if not steady and (inference := _infer_fields(ballots, settings)):
        return inference
    if not arrays:
        detail = "the first records share no numbers; set input.vector or input.fields"
        raise BadRecordError("no_vector", detail)

    path = min(steady or arrays)
    (width, votes), *rivals = widths[path].most_common(2)
    tied = 2 * widths[path].total() == len(ballots) or any(votes == n for _, n in rivals)
    others = (name for offer in ballots for part in offer for name in part if name != path)
    return Inference(Shape(width, path), dict.fromkeys(others, "not in the array"), tied)


def _infer_fields(ballots: Sequence[Ballot], settings: InputSettings) -> Inference | None:
    seen = Counter(path for offer in ballots for path in offer.numbers)
    usual = {path for path, count in seen.items() if 2 * count > len(ballots)}
    voters = [offer for offer in ballots if 2 * len(usual & offer.numbers.keys()) >= len(usual)]
    columns: dict[str, list[Any]] = defaultdict(list)
    unfit: Counter[str] = Counter()
    left_out: dict[str, str] = {}
    for offer in voters:
        for path, number in offer.numbers.items():
            columns[path].append(number)
        for path, why in (offer.others | dict.fromkeys(offer.arrays, "an array")).items():
            unfit[path] += why != "empty"
            if why != "empty" or path not in left_out:
                left_out[path] = "the event time" if path == settings.time else why

    fields, doubtful = [], []
    for path, numbers in columns.items():
        if unfit[path] > len(numbers):
            continue
        if role := "the event time" if path == settings.time else role_by_name(path):
            left_out[path] = role
        elif len(numbers) < _RAREST_FIELD_SHARE * len(voters):
            left_out[path] = "mostly empty"
        elif role := "in input.keep" if path in settings.keep else role_by_values(path, numbers):
            left_out[path] = role
            doubtful.append(path)
        else:
            fields.append(path)
    fields = _in_order(fields or doubtful, voters)
    if not fields or len(fields) > MAX_DIMENSIONS:
        return None
    if settings.dimensions not in (None, len(fields)):
        detail = f"input.dimensions is {settings.dimensions}, but the fields are {listed(fields)}"
        raise BadRecordError("wrong_dimensions", detail)
    for path in fields:
        left_out.pop(path, None)
    return Inference(Shape(len(fields), fields=tuple(fields)), left_out, tied=not usual)


def _in_order(fields: list[str], ballots: Sequence[Ballot]) -> list[str]:
    """The records' own order if they agree on one, else by name, so that partitions agree too."""
    wanted = set(fields)
    orders = [[path for path in offer.numbers if path in wanted] for offer in ballots]
    fullest = max(orders, key=len, default=[])
    rank = {path: place for place, path in enumerate(fullest)}
    if len(rank) == len(fields) and all(sorted(o, key=rank.__getitem__) == o for o in orders):
        return fullest
    return sorted(fields, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path))
