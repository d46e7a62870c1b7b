"""Tables with named columns: pandas and polars frames, and `Table`, which needs neither."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering.features.layout import layout_for
from shoal.clustering.settings import ClusteringSettings
from shoal.errors import InputError

_NAMES_SHOWN = 10


class Table(NamedTuple):
    """`categories` holds the values of each category by column, in place of those in `values`."""

    values: ArrayLike
    names: tuple[str, ...] | None = None
    categories: Mapping[int, Sequence[Any] | NDArray[Any]] = {}


def listed(names: Collection[Any]) -> str:
    shown = ", ".join(repr(name)[:80] for name in list(names)[:_NAMES_SHOWN])
    return shown + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")


def _as_arrow(column: Any) -> Any:
    """Arrow reads every kind of column that these libraries have, with their ways to say null."""
    import pyarrow

    try:
        return pyarrow.array(column, from_pandas=True)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise ValueError(error) from None


def _numbers(column: Any, name: Any) -> NDArray[np.float64]:
    try:
        values = np.asarray(column)
        if values.dtype.kind not in "biufmM":
            values = _as_arrow(column).to_numpy(zero_copy_only=False)
        if values.dtype.kind in "mM":
            raise ValueError("it holds times")
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"the column {name!r} does not hold numbers ({error}): leave it out, or pass "
            f"features={{{name!r}: 'category'}} or 'ignore'"
        ) from None


def _texts(column: Any) -> list[Any]:
    try:
        return list(_as_arrow(column).to_pylist())
    except ValueError:  # Arrow refuses a mix of text and numbers.
        return list(column)


def from_frame(frame: Any, settings: ClusteringSettings, known: tuple[str, ...] | None) -> Table:
    """The columns that the model knows, in its order. NaN and null are missing readings."""
    labels = list(frame.columns)
    if len(set(labels)) < len(labels):
        twice = {label for label in labels if labels.count(label) > 1}
        raise InputError(f"X has more than one column named {listed(twice)}")
    names = tuple(labels) if all(isinstance(label, str) for label in labels) else None
    if known and names and names != known:
        skipped = {key for key, each in settings.features.items() if each.kind == "ignore"}
        if absent := [name for name in known if name not in {*names, *skipped}]:
            raise InputError(f"X lacks the columns {listed(absent)}; it has {listed(names)}")
        labels, names = list(known), known
    layout = layout_for(settings, len(labels), names or known) if labels else None
    unread = {*layout.categories, *layout.ignored} if layout else set()
    if unread or labels != list(frame.columns) or (values := np.asarray(frame)).dtype.kind != "f":
        values = np.zeros((len(frame), len(labels)), order="F")
        for column, label in enumerate(labels):
            if column not in unread:
                values[:, column] = _numbers(frame[label], label)
    categories = (
        {column: _texts(frame[labels[column]]) for column in layout.categories} if layout else {}
    )
    return Table(np.ma.MaskedArray(values, np.isnan(values)), names, categories)


def seconds(times: Any) -> NDArray[Any]:
    """Unix seconds, from numbers or from any kind of date. One without a zone is in UTC."""
    # NumPy would take a pandas column with a zone one object at a time.
    zoned = getattr(getattr(times, "dtype", None), "tz", None)
    values = None if zoned else np.asarray(times)
    if values is None or values.dtype.kind == "O":
        values = _as_arrow(times).to_numpy(zero_copy_only=False)
    if values.dtype.kind == "M":
        return np.asarray((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    return values
