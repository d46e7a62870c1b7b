"""From a table's columns to a model's dimensions, as `clustering.features` says.

Each column is a dimension. A category's holds a code for its value, and it adds `CODE_BITS` more,
which spell that code out. Any two values then lie about equally far apart, however many there are,
and every partition agrees on where.
"""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from shoal.clustering.arrays import FloatRows, Floats
from shoal.clustering.settings import MAX_DIMENSIONS, ClusteringSettings, Feature
from shoal.errors import SettingsError

CODE_BITS = 16
# Codes and their bits are this small so that they add nothing to a radius in the input's units, or
# to a vector's length. The scale enlarges the bits again.
CODE_UNIT = 2.0**-200
LONGEST_TEXT = 200  # characters of a category's value that are shown

_CODE_BYTES = 6  # A float64 holds these exactly.


class Layout(NamedTuple):
    """`listed` holds the settings by column number. `names` is None for unnamed columns."""

    columns: int
    names: tuple[str, ...] | None
    listed: dict[int, Feature]
    categories: tuple[int, ...]
    ignored: tuple[int, ...]

    @property
    def dimensions(self) -> int:
        return self.columns + CODE_BITS * len(self.categories)

    def name(self, column: int) -> str:
        return self.names[column] if self.names else str(column)

    def matches(self, other: "Layout") -> bool:
        """Whether the two have the same dimensions."""
        return (self.columns, self.categories) == (other.columns, other.categories)

    def bits_of(self, category: int) -> range:
        """The dimensions that spell out the code of the category with that place."""
        first = self.columns + CODE_BITS * category
        return range(first, first + CODE_BITS)


def layout_for(settings: ClusteringSettings, columns: int, names: Sequence[str] | None) -> Layout:
    """With names, a listed one that is not among them is skipped: it was left out on the way."""
    places = {name: place for place, name in enumerate(names or ())}
    listed = {}
    for key, feature in settings.features.items():
        if key in places:
            listed[places[key]] = feature
        elif key.isdecimal() and int(key) < columns:
            listed[int(key)] = feature
    categories, ignored = (
        tuple(sorted(column for column, feature in listed.items() if feature.kind == kind))
        for kind in ("category", "ignore")
    )
    layout = Layout(columns, tuple(names) if names else None, listed, categories, ignored)
    if layout.dimensions > MAX_DIMENSIONS:
        raise SettingsError(
            f"features: a category takes {CODE_BITS} dimensions, and the limit is {MAX_DIMENSIONS}"
        )
    if len(ignored) == columns:
        raise SettingsError("features: every column is ignored")
    return layout


def unknown_features(settings: ClusteringSettings, layout: Layout) -> list[str]:
    """The listed names that match no column. One that is to be ignored need not be there."""
    return [
        key
        for key, feature in settings.features.items()
        if feature.kind != "ignore"
        and key not in (layout.names or ())
        and not (key.isdecimal() and int(key) < layout.columns)
    ]


def as_text(value: Any) -> str | None:
    """A category's value as text, so that 6, 6.0 and "6" agree. None stands for a missing one."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return None if value != value else str(int(value) if value.is_integer() else value)
    return str(value)


@lru_cache(maxsize=4096)
def _code(text: str) -> float:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=_CODE_BYTES).digest()
    return (1 + int.from_bytes(digest)) * CODE_UNIT


def codes_for(values: Iterable[Any], feature: Feature, texts: dict[float, str]) -> Floats:
    """The code of each value, or NaN. `texts` gains the text of each code."""
    absent = {None, *map(as_text, feature.missing)}
    each = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if set(map(type, each)) != {str}:
        each = list(map(as_text, each))
    codes: dict[str | None, float] = dict.fromkeys(each, np.nan)
    for text in codes:
        if text is not None and text not in absent:
            # A long text is not worth its room in the cache.
            code = codes[text] = (
                _code(text) if len(text) <= LONGEST_TEXT else _code.__wrapped__(text)
            )
            texts[code] = text[:LONGEST_TEXT].encode(errors="replace").decode()
    return np.fromiter(map(codes.get, each), np.float64, len(each))


def expand(layout: Layout, values: FloatRows, codes: Sequence[Floats]) -> FloatRows:
    """The rows that the loop learns, given the codes of each category. NaN is a missing reading."""
    rows = np.empty((len(values), layout.dimensions))
    rows[:, : layout.columns] = values
    for column, feature in layout.listed.items():
        for code in feature.missing:
            # A float32 column holds the nearest value to the code that it can.
            with np.errstate(over="ignore"):
                rows[np.isin(rows[:, column], [code, float(np.float32(code))]), column] = np.nan
    rows[:, layout.ignored] = 0.0
    for place, (column, own) in enumerate(zip(layout.categories, codes, strict=True)):
        absent, bits = np.isnan(own), layout.bits_of(place)
        whole = (np.where(absent, 0.0, own) / CODE_UNIT).astype("<i8").view(np.uint8).reshape(-1, 8)
        spelled = np.unpackbits(whole[:, : CODE_BITS // 8], axis=1, bitorder="little")
        rows[:, column], rows[:, bits.start : bits.stop] = own, spelled * CODE_UNIT
        rows[absent, bits.start : bits.stop] = np.nan
    return rows
