"""Notice that a sample holds several kinds of record, and find the field that tells them apart."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from shoal.formats.inference.fields import FEWEST_TO_JUDGE, Field
from shoal.formats.inference.names import name_of
from shoal.formats.records import BadRecordError
from shoal.formats.shape import listed
from shoal.formats.values import category

_CLEAR_MAJORITY = 0.75  # well above a half, so that partitions agree on the main kind
_MOST_KINDS = 30
_NAMES_A_QUANTITY = r"(.* )?(metric|measurement|parameter|variable|quantity|field|units?)( .*)?"


class MainKind(NamedTuple):
    """The places of its records in the sample, and what to tell the user about the others."""

    places: list[int]
    note: str | None = None


def main_kind(
    common: Sequence[Field], places: Collection[int], fields: Sequence[Field]
) -> MainKind:
    """Two records are of a kind if they share at least half of their `common` fields.

    `places` are the records that hold any measurement. Raises `BadRecordError` if no kind prevails.
    """
    order = sorted(places)
    has = np.array([[place in f.places for f in common] for place in order], np.float32)
    shared, sizes = has @ has.T, has.sum(axis=1)
    alike = (2 * shared >= sizes[:, None] + sizes - shared) & (shared > 0)
    members = [order[at] for at in np.flatnonzero(alike[alike.sum(axis=1).argmax()])]
    others = [place for place in order if place not in members]
    if not others:
        return MainKind(members)
    advice = _advice(fields, members, others)
    if advice and len(members) < _CLEAR_MAJORITY * len(order):
        raise BadRecordError("no_vector", f"the records are of several kinds; {advice}")
    if len(members) <= len(others):
        detail = (
            f"the records share few of their fields ({listed([f.path for f in common])}); "
            "pick one kind with input.where, or name the fields in input.fields"
        )
        raise BadRecordError("no_vector", detail)
    return MainKind(members, advice and f"some records are of another kind; {advice}")


def check_one_quantity(measured: Field, fields: Sequence[Field]) -> None:
    """A lone `value` beside a changing name or unit is several quantities, one in each record."""
    if name_of(measured.path) not in ("value", "val", "v", "reading", "state"):
        return
    for field in fields:
        labels = _labels(field)
        kinds, name = Counter(labels.values()), name_of(field.path)
        # `name` may as well be that of a device, and then it is usually numbered.
        is_word = name in ("name", "n", "type") and not any(re.search(r"\d$", k) for k in kinds)
        if (is_word or re.fullmatch(_NAMES_A_QUANTITY, name)) and 1 < len(kinds) < len(labels) / 2:
            detail = f"{measured.path} holds several quantities; {_pick(field, kinds)}"
            raise BadRecordError("no_vector", detail)


def _advice(fields: Sequence[Field], members: list[int], others: list[int]) -> str | None:
    """The field with the fewest values that has others in the main kind than in the rest."""
    if len(members) + len(others) < FEWEST_TO_JUDGE:
        return None  # among so few records, anything differs
    found = []
    for field in fields:
        labels = _labels(field)
        ours, theirs = ({labels.get(place) for place in side} for side in (members, others))
        kinds = Counter(labels[place] for place in [*members, *others] if place in labels)
        recur = len(kinds) <= min(_MOST_KINDS, kinds.total() / 2)
        if recur and None not in ours and theirs != {None} and ours.isdisjoint(theirs):
            found.append((len(ours), not field.others, _pick(field, kinds)))
    return min(found, key=lambda each: each[:2])[2] if found else None


def _pick(field: Field, kinds: Counter[str]) -> str:
    values = [value for value, _ in kinds.most_common()]
    return f"pick one with input.where.{listed([field.path])}, which is one of {listed(values)}"


def _labels(field: Field) -> dict[int, str]:
    values = field.others | (field.numbers if field.is_whole else {})
    return {place: text for place, value in values.items() if (text := category(value))}
