"""What sets a cluster apart, in words: the fields in which it is farthest from the others."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

MOST_TRAITS = 3  # in a label
_WEAKEST_TRAIT = 0.25  # This is a share of the cluster's strongest trait.
_MOST_DIGITS = 15
_LONGEST_PART = 60  # characters of a name or a value in a label
_EMBEDDING_COLUMNS = 64  # A machine may have some dozens of numbered sensors.
_UNNAMED_COLUMNS = 32

Names = Sequence[str] | None


class Trait(Struct, frozen=True):
    """`contrast` is `value` less the mean of the `others`, in the units that the model compares.

    For a category it is the value's share of the cluster, less its share of the others.
    """

    name: str
    value: str
    others: str | None
    contrast: float
    is_category: bool = False


def number(value: float, *, beside: float = 0.0) -> str:
    """Three significant digits, or more if needed to tell `value` from `beside`."""
    digits = 3
    if value and (gap := abs(value - beside)):
        extra = math.floor(math.log10(abs(value))) - math.floor(math.log10(gap))
        digits = min(max(digits, extra + 2), _MOST_DIGITS)
    if 10 ** (digits - 1) <= abs(value) < 10**_MOST_DIGITS:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def is_embedding(names: Names, columns: int) -> bool:
    """Whether the columns are many and only numbered, so that none means anything by itself.

    >>> is_embedding([f"dim_{j}" for j in range(384)], 384), is_embedding(None, 3)
    (True, False)
    """
    if not names:
        return columns > _UNNAMED_COLUMNS
    return columns >= _EMBEDDING_COLUMNS and _has_long_series(tuple(names))


@lru_cache(maxsize=8)
def _has_long_series(names: tuple[str, ...]) -> bool:
    stems = np.unique([re.sub(r"\d+", "", name) for name in names], return_counts=True)
    return bool(stems[1].max() >= _EMBEDDING_COLUMNS)


def column_name(names: Names, column: int) -> str:
    name = names[column] if names else str(column)
    return f"column {name}" if name.isdecimal() else name


def strongest_traits(
    names: Names,
    center: NDArray[np.float64],
    others: NDArray[np.float64] | None,
    contrasts: NDArray[np.float64],
    most: int,
) -> list[Trait]:
    """`center` is NaN where it has no value. Without `others`, these are its first values."""
    order = np.argsort(-np.abs(contrasts), kind="stable")
    traits = []
    for j in order[~np.isnan(center[order])][:most].tolist():
        name, value = column_name(names, j), float(center[j])
        if others is None:
            traits.append(Trait(name, number(value), None, 0.0))
        else:
            shown = number(value, beside=others[j]), number(others[j], beside=value)
            traits.append(Trait(name, *shown, float(contrasts[j])))
    return traits


def label_of(traits: list[Trait]) -> str:
    """Such as `amount ↑ 912`: higher than in the other clusters. Weak traits are left out."""
    traits = sorted(traits, key=lambda trait: -abs(trait.contrast))[:MOST_TRAITS]
    least = _WEAKEST_TRAIT * abs(traits[0].contrast) if traits else 0.0
    return ", ".join(_phrase(trait) for trait in traits if abs(trait.contrast) >= least)


def _phrase(trait: Trait) -> str:
    sign = "=" if trait.is_category or not trait.contrast else "↑" if trait.contrast > 0 else "↓"
    return f"{_shortened(trait.name)} {sign} {_shortened(trait.value)}"


def _shortened(text: str) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    half = _LONGEST_PART // 2
    return text if len(text) <= _LONGEST_PART else f"{text[:half]}…{text[-half:]}"
