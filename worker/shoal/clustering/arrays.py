"""The array types of the core. Each names its element type and its number of axes."""

import math
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = Annotated[NDArray[np.float64], np.float64, 1]
FloatRows = Annotated[NDArray[np.float64], np.float64, 2]
Singles = Annotated[NDArray[np.float32], np.float32, 1]
SingleRows = Annotated[NDArray[np.float32], np.float32, 2]
Integers = Annotated[NDArray[np.int64], np.int64, 1]
Shorts = Annotated[NDArray[np.int16], np.int16, 1]
Words = Annotated[NDArray[np.int32], np.int32, 1]
WordRows = Annotated[NDArray[np.int32], np.int32, 2]
IntegerRows = Annotated[NDArray[np.int64], np.int64, 2]

LANES = 16  # The loop takes this many numbers at once, so rows are padded to a multiple of it.

CACHE_LINE = 64  # bytes
_WORTH_ALIGNING = 1024  # bytes; aligning costs a second array object


def padded(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike, fill: float = 0) -> NDArray[Any]:
    """An array that starts on a cache line, since a load across two lines takes twice as long."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    array: NDArray[Any] = raw[start : start + size].view(dtype).reshape(shape)
    if fill:
        array[...] = fill
    return array


@lru_cache(maxsize=256)
def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.zeros(shape, dtype)


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """For a model's own arrays, which are shared while empty, and aligned once they are large."""
    if not math.prod(shape):
        return _empty(shape, np.dtype(dtype))
    small = math.prod(shape) * np.dtype(dtype).itemsize < _WORTH_ALIGNING
    return np.zeros(shape, dtype) if small else aligned(shape, dtype)


def record_type(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """A structured type whose fields are attributes, in Python as they are in compiled code."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))
