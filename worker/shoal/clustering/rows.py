"""The door: users' arrays are checked whole, then handed on in pieces of bounded size."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shoal.clustering.machine.compiled import kernel
from shoal.clustering.model import Floats
from shoal.clustering.settings import MAX_DIMENSIONS, MAX_MAGNITUDE
from shoal.errors import InputError

PIECE = 1 << 16  # values that are converted at a time, and stay in the cache until they are used
NO_TIMES = np.empty(0)
_NATIVE = np.dtype(np.float64), np.dtype(np.float32)


@kernel
def _count_unfit(values: NDArray[np.floating[Any]]) -> int:
    unfit = 0
    for k in range(len(values)):
        unfit += not abs(values[k]) <= MAX_MAGNITUDE
    return unfit


def all_fit(values: NDArray[Any]) -> bool:
    """Whether every value is finite and within the limit."""
    if values.dtype in _NATIVE and values.flags.carray:
        return not _count_unfit(values.ravel())
    return all(not _count_unfit(piece.ravel()) for _, piece in _pieces(values))


def _pieces(values: NDArray[Any]) -> Iterator[tuple[int, Floats]]:
    step = max(1, PIECE // values.shape[1])
    for start in range(0, len(values), step):
        yield start, _plain(values[start : start + step])


def _is_plain(array: NDArray[Any]) -> bool:
    """The one array type that learning is compiled for. Read-only would be another."""
    return bool(array.dtype == np.float64 and array.flags.carray)


def _plain(array: NDArray[Any]) -> Floats:
    return array if _is_plain(array) else np.array(array, np.float64, order="C")


class Rows:
    """A checked batch of vectors."""

    __slots__ = ("mask", "values")

    def __init__(self, given: ArrayLike, dimensions: int | None) -> None:
        self.mask = (
            np.asarray(given.mask)
            if isinstance(given, np.ma.MaskedArray) and given.mask.any()
            else None
        )
        try:
            self.values = np.asarray(given)
            if self.values.dtype.kind in "OSU":
                self.values = self.values.astype(np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"X must be rows of numbers, all of one length: {error}") from None
        self._check_shape(dimensions)
        if self.mask is not None or not all_fit(self.values):
            self._check_values()

    def _check_values(self) -> None:
        for start, piece in self._filled(0.0):
            if not all_fit(piece):
                row, column = np.argwhere(~(np.abs(piece) <= MAX_MAGNITUDE))[0]
                raise InputError(
                    f"X[{start + row}, {column}] is {piece[row, column]}: values must be finite "
                    f"and within ±{MAX_MAGNITUDE:g} (mask a missing reading with numpy.ma)"
                )

    def _check_shape(self, dimensions: int | None) -> None:
        if self.values.dtype.kind not in "biuf":
            raise InputError(f"X must hold real numbers, not {self.values.dtype}")
        if self.values.shape == (0,):
            self.values = self.values.reshape(0, dimensions or 1)
        if self.values.ndim != 2:
            raise InputError(f"X must have one row per vector, not the shape {self.values.shape}")
        width = self.values.shape[1]
        if dimensions not in (None, width):
            raise InputError(f"X has {width} dimensions, and the model has {dimensions}")
        if not 1 <= width <= MAX_DIMENSIONS:
            raise InputError(f"X has {width} dimensions; the limits are 1 and {MAX_DIMENSIONS}")
        if self.mask is not None and (sparse := 2 * self.mask.sum(axis=1) > width).any():
            raise InputError(f"X[{sparse.argmax()}] has most of its readings missing")

    def _filled(self, missing: float) -> Iterator[tuple[int, Floats]]:
        for start, piece in _pieces(self.values):
            if self.mask is not None:
                piece = _plain(np.where(self.mask[start : start + len(piece)], missing, piece))
            yield start, piece

    def pieces(self) -> Iterable[tuple[int, Floats]]:
        """Each piece's first row and its values, with NaN for a missing reading."""
        if self.mask is None and _is_plain(self.values):
            return ((0, self.values),)
        return self._filled(np.nan)


def checked_times(given: ArrayLike | None, count: int) -> Floats:
    """Unix seconds, with NaN where a row has no time."""
    if given is None:
        return NO_TIMES
    try:
        times = np.asarray(given)
        if times.dtype.kind == "M":
            times = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        times = _plain(times)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be Unix seconds or datetime64: {error}") from None
    if times.shape != (count,):
        raise InputError(f"times has the shape {times.shape}, and X has {count} rows")
    if _count_unfit(times) and (np.abs(times) > MAX_MAGNITUDE).any():
        raise InputError("times must be finite, or NaN for a row that has none")
    return times
