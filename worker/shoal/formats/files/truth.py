"""The column of true labels that `shoal replay --truth` names, which no vector may hold."""

from typing import Any

from shoal.clustering.settings import Feature
from shoal.config import InputSettings
from shoal.errors import InputError, SettingsError
from shoal.formats.files.block import Block
from shoal.formats.paths import EACH
from shoal.formats.shape import Shape
from shoal.formats.values import category

# "none" and "unknown" are not here, because they often name a class.
_NO_LABEL = {"na", "n/a", "#n/a", "nan", "null"}


def ignoring(name: str, settings: InputSettings) -> InputSettings:
    """Raises `SettingsError` if the settings ask for the column to be in the vector."""
    asked_for: dict[str, list[str]] = {
        "input.fields": settings.fields or [],
        "input.vector": [settings.vector] if settings.vector else [],
        "clustering.features": [n for n, f in settings.features.items() if f.kind != "ignore"],
    }
    for key, names in asked_for.items():
        if name in names:
            raise SettingsError(
                f"--truth: {name!r} is also in {key}, but the truth must stay out of the vector"
            )
    return settings.with_features({**settings.features, name: Feature(kind="ignore")})


def index_in_array(path: str, shape: Shape) -> int | None:
    """Which item of the vector the path leads to, if the vector is an array that holds it.

    >>> index_in_array("row.3", Shape(4, "row")), index_in_array("label", Shape(4, "row"))
    (3, None)
    """
    *above, last = path.split(".")
    array = shape.vector.split(".") if shape.vector else []
    if shape.fields or len(above) != len(array) or not last.isdecimal():
        return None
    is_inside = all(step in (given, EACH) for given, step in zip(above, array, strict=True))
    return int(last) if is_inside else None


def true_labels(block: Block, path: str) -> list[str | None]:
    """Each row's label by position, as the same text in every format."""
    return [_label(value, block, at) for at, value in enumerate(block.values_at(path))]


def _label(value: Any, block: Block, position: int) -> str | None:
    if isinstance(value, list | dict):
        raise InputError(
            f"--truth: {block.place(position)} has a list or an object there, not one label"
        )
    text = category(value)
    return None if text is None or text.lower() in _NO_LABEL else text
