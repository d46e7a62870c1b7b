"""Users' rows and times are checked whole, and then handed on in pieces of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering.arrays import FloatRows, Floats
from shoal.clustering.compiler.jit import kernel
from shoal.clustering.features.frames import Table, from_frame, listed, seconds
from shoal.clustering.features.layout import Layout, codes_for, expand, layout_for, unknown_features
from shoal.clustering.settings import MAX_DIMENSIONS, MAX_MAGNITUDE, ClusteringSettings
from shoal.errors import InputError, SettingsError

PIECE = 1 << 16  # values that are converted at a time, and stay in the cache until they are used
NO_TIMES = np.empty(0)
_NATIVE = np.dtype(np.float64), np.dtype(np.float32)


@kernel
def _count_unfit(values: NDArray[np.floating[Any]]) -> int:
    unfit = 0
    for k in range(len(values)):
        unfit += not abs(np.float64(values[k])) <= MAX_MAGNITUDE
    return unfit


def all_fit(values: NDArray[Any]) -> bool:
    """Whether every value is finite and within the limit."""
    if values.dtype in _NATIVE and values.flags.carray:
        return not _count_unfit(values.ravel())
    return all(not _count_unfit(piece.ravel()) for _, piece in _pieces(values))


def _pieces(values: NDArray[Any]) -> Iterator[tuple[int, FloatRows]]:
    step = max(1, PIECE // values.shape[1])
    for start in range(0, len(values), step):
        yield start, _plain(values[start : start + step])


def _is_plain(array: NDArray[Any]) -> bool:
    """The one array type that learning is compiled for. Read-only would be another."""
    return bool(array.dtype == np.float64 and array.flags.carray)


def _plain(array: NDArray[Any]) -> FloatRows:
    return array if _is_plain(array) else np.array(array, np.float64, order="C")


class Rows:
    """A checked batch of vectors, for a model with that layout or for a new one.

    `gaps` says whether any reading may be missing.
    """

    __slots__ = ("_categories", "_mask", "_values", "count", "gaps", "layout")

    def __init__(self, given: Any, settings: ClusteringSettings, layout: Layout | None) -> None:
        table = _as_table(given, settings, layout)
        self._values: NDArray[Any] = _as_array(table.values, settings, layout)
        self._mask: NDArray[np.bool_] | None = None
        if isinstance(table.values, np.ma.MaskedArray) and table.values.mask.any():
            self._mask = np.asarray(table.values.mask)
        self.count, columns = self._values.shape
        if not layout or (table.names and not layout.names):
            layout = layout_for(settings, columns, table.names)
            unknown = unknown_features(settings, layout)
            if unknown and self.count and not isinstance(given, Table):
                has = f"the columns {listed(layout.names)}" if layout.names else "no column names"
                raise SettingsError(f"features: {listed(unknown)} is not in X, which has {has}")
        self.layout, self._categories = layout, table.categories
        self.gaps = self._mask is not None
        if layout.listed:
            self._set_aside_unread()
        if self._values.dtype.kind not in "biuf":
            self._values = _as_numbers(self._values)
        if self._mask is not None or not all_fit(self._values):
            self._check_values()

    def _set_aside_unread(self) -> None:
        """Take out the columns that are not read as numbers, which may hold anything."""
        layout, values, mask = self.layout, self._values, self._mask
        self.gaps |= bool(layout.categories) or any(f.missing for f in layout.listed.values())
        self._categories = dict(self._categories)
        for column in set(layout.categories) - set(self._categories):
            own = values[:, column].astype(object)
            if mask is not None:
                own[mask[:, column]] = None
            self._categories[column] = own
        if unread := [*layout.categories, *layout.ignored]:
            self._values = values.copy(order="K")
            self._values[:, unread] = 0
            if mask is not None:
                self._mask = mask.copy()
                self._mask[:, unread] = False

    def _check_values(self) -> None:
        if self._mask is not None:
            sparse = 2 * self._mask.sum(axis=1) > self.layout.columns
            if sparse.any():
                raise InputError(f"X[{sparse.argmax()}] has most of its readings missing")
        for start, piece in self._filled(0.0):
            if not all_fit(piece):
                row, column = np.argwhere(~(np.abs(piece) <= MAX_MAGNITUDE))[0]
                raise InputError(
                    f"X[{start + row}, {column}] is {piece[row, column]}: values must be finite "
                    f"and within ±{MAX_MAGNITUDE:g} (mask a missing reading with numpy.ma)"
                )

    def _filled(self, missing: float) -> Iterator[tuple[int, FloatRows]]:
        for start, piece in _pieces(self._values):
            if self._mask is not None:
                piece = _plain(np.where(self._mask[start : start + len(piece)], missing, piece))
            yield start, piece

    def _expanded(self, texts: dict[float, str]) -> Iterator[tuple[int, FloatRows]]:
        layout = self.layout
        for start, piece in self._filled(np.nan):
            codes = [
                codes_for(self._categories[c][start : start + len(piece)], layout.listed[c], texts)
                for c in layout.categories
            ]
            yield start, expand(layout, piece, codes)

    def pieces(self, texts: dict[float, str]) -> Iterable[tuple[int, FloatRows]]:
        """Each piece's first row and its dimensions, with NaN for a missing reading.

        `texts` gains the category values of each piece, by their codes.
        """
        if self.layout.listed:
            return self._expanded(texts)
        if self._mask is None and _is_plain(self._values):
            return ((0, self._values),)
        return self._filled(np.nan)


def _as_table(given: Any, settings: ClusteringSettings, layout: Layout | None) -> Table:
    if type(given) is np.ndarray:
        return Table(given)
    if hasattr(given, "columns") and hasattr(given, "dtypes"):
        return from_frame(given, settings, layout.names if layout else None)
    return given if isinstance(given, Table) else Table(given)


def _as_array(
    given: ArrayLike, settings: ClusteringSettings, layout: Layout | None
) -> NDArray[Any]:
    try:
        # In a list, NumPy would turn the numbers into text if there were text beside them.
        values = np.asarray(
            given, object if settings.features and isinstance(given, list) else None
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must be rows of numbers, all of one length: {error}") from None
    if values.shape == (0,):
        return values.reshape(0, layout.columns if layout else 1)
    if values.ndim != 2:
        raise InputError(f"X must have one row per vector, not the shape {values.shape}")
    width = values.shape[1]
    if layout and layout.columns != width:
        raise InputError(f"X has {width} dimensions, and the model has {layout.columns}")
    if not 1 <= width <= MAX_DIMENSIONS:
        raise InputError(f"X has {width} dimensions; the limits are 1 and {MAX_DIMENSIONS}")
    return values


def _as_numbers(values: NDArray[Any]) -> FloatRows:
    if values.dtype.kind not in "OSU":
        raise InputError(f"X must hold real numbers, not {values.dtype}")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"X must be rows of numbers, all of one length: {error}") from None


def checked_times(given: ArrayLike | None, count: int) -> Floats:
    """Unix seconds, with NaN where a row has no time."""
    if given is None:
        return NO_TIMES
    try:
        times = _plain(seconds(given))
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be Unix seconds or dates: {error}") from None
    if times.shape != (count,):
        raise InputError(f"times has the shape {times.shape}, and X has {count} rows")
    if _count_unfit(times) and (np.abs(times) > MAX_MAGNITUDE).any():
        raise InputError("times must be finite, or NaN for a row that has none")
    return times
