"""Where in a record its vector is."""

from typing import Annotated

import msgspec

from shoal.clustering.settings import MAX_DIMENSIONS, Kind
from shoal.config import InputSettings
from shoal.formats.paths import EACH, ROOT

_MOST_NAMES_SHOWN = 40
_HARMLESS = "\xa0\u200c\u200d"  # Python calls them unprintable, but words and emoji hold them.


class Shape(msgspec.Struct, frozen=True):
    """Named `fields`, or else an array at the path `vector`."""

    dimensions: Annotated[int, msgspec.Meta(ge=1, le=MAX_DIMENSIONS)]
    vector: str = ROOT
    fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.fields and len(self.fields) != self.dimensions:
            raise ValueError("there must be one field for each dimension")

    def __str__(self) -> str:
        if self.fields:
            noun = "fields" if self.dimensions > 1 else "field"
            return f"{self.dimensions} {noun}: {listed(self.fields)}"
        place = f" at {self.vector!r}" if self.vector else ""
        if EACH in self.vector.split("."):
            return f"each array of {self.dimensions} numbers{place}"
        return f"an array of {self.dimensions} numbers{place}"


def configured_shape(settings: InputSettings) -> Shape | None:
    """The shape, if the settings leave nothing to infer."""
    if settings.fields:
        return Shape(len(settings.fields), fields=tuple(settings.fields))
    if settings.dimensions and (settings.vector or settings.format in ("float32", "float64")):
        return Shape(settings.dimensions, settings.vector or ROOT)
    return None


def column_of(name: str, shape: Shape) -> int | None:
    """The column that a key of `clustering.features` means, by its name or else its number."""
    if name in shape.fields:
        return shape.fields.index(name)
    return int(name) if name.isdecimal() and int(name[:18]) < shape.dimensions else None


def columns_of_kind(kind: Kind, shape: Shape, settings: InputSettings) -> list[int]:
    names = [name for name, feature in settings.features.items() if feature.kind == kind]
    return sorted({column for name in names if (column := column_of(name, shape)) is not None})


def contradicting_key(shape: Shape, settings: InputSettings) -> str | None:
    """The setting, if any, that asks for another shape."""
    if settings.fields and tuple(settings.fields) != shape.fields:
        return "input.fields"
    if settings.vector and settings.vector != shape.vector:
        return "input.vector"
    if settings.dimensions and settings.dimensions != shape.dimensions:
        return "input.dimensions"
    return None


def _escaped(name: str) -> str:
    return "".join(c if c.isprintable() or c in _HARMLESS else repr(c)[1:-1] for c in name)


def listed(names: "list[str] | tuple[str, ...]") -> str:
    """Names from users' data, cut short and safe to print on one line."""
    shown = ", ".join(_escaped(name[:80]) for name in names[:_MOST_NAMES_SHOWN])
    more = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown
