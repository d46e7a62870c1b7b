"""Tell whether raw bytes were written in the layout that they are read in.

Bytes in another layout put arbitrary bits into the exponents, which no measurement does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_REMEDIES = {
    "<f4": "are float32; set input.format=float32",
    "<f8": "are float64; set input.format=float64",
    ">f4": "are big-endian float32; the producer must write little-endian",
    ">f8": "are big-endian float64; the producer must write little-endian",
}
_NO_FLOATS = "may be integers, half-precision floats or no numbers at all"
_USUAL = 1e20  # and its inverse. Half of all float32 bit patterns lie beyond.
_EVERYDAY = 1e7  # a fifth of the bit patterns lie within
_SOME = 0.05  # misread float64 has a quarter of its values beyond, and other layouts more
_ENOUGH = 16  # so many values are not all usual by chance


class WrongLayout(NamedTuple):
    """`is_certain` is false while there are too few different values to rule out chance."""

    detail: str
    is_certain: bool


@np.errstate(invalid="ignore")  # arbitrary bits include signalling NaNs
def wrong_layout(data: bytes, dtype: np.dtype[Any]) -> WrongLayout | None:
    """
    >>> wrong_layout(np.linspace(1, 2, 50).astype(">f4").tobytes(), np.dtype("<f4")).detail[-71:]
    'The bytes are big-endian float32; the producer must write little-endian'
    """
    numbers = _view(data, dtype.str)
    is_certain = len(np.unique(numbers)) >= _ENOUGH
    if halves := _count_float32_halves(data, dtype):
        detail = f"the records are not float64. The bytes {_REMEDIES['<f4']}"
        return WrongLayout(detail, halves >= _ENOUGH)
    sizes = _sizes(numbers)
    if not len(sizes) or _share_beyond(sizes, _USUAL) < _SOME:
        return _round_float64(data, dtype, is_certain)
    seen = f"read as {dtype.name}, the values run from {sizes.min():.0e} to {sizes.max():.0e}"
    # Small whole numbers read as floats are subnormal, in either byte order.
    subnormal = (sizes < np.finfo(dtype).tiny).mean() > 0.5
    # Whole float64 numbers also read as float32, but with a zero beside each.
    for layout in sorted(_REMEDIES, key=lambda each: not _view(data, each)[1::2].any()):
        other = _sizes(_view(data, layout))
        if len(other) and _share_beyond(other, _USUAL) < _SOME / 5:
            return WrongLayout(f"{seen}. The bytes {_REMEDIES[layout]}", is_certain or subnormal)
    at_both_ends = min((sizes > _USUAL).mean(), (sizes < 1 / _USUAL).mean()) > _SOME
    if subnormal or (at_both_ends and is_certain):
        return WrongLayout(f"{seen}. The bytes {_NO_FLOATS}", True)
    return None


def _count_float32_halves(data: bytes, dtype: np.dtype[Any]) -> int:
    """How many different float32 stand in the lower halves of float64, if nothing else does.

    Two float32 can pass for a float64, but a real one's lower half is zero or arbitrary bits.
    """
    if dtype.itemsize != 8:
        return 0
    # A float32 that was widened has only three bits there.
    lower = _view(data, "<f4")[::2][_view(data, "<u4")[::2] % (1 << 29) != 0]
    if 4 * len(lower) <= len(data) // 8 or _share_beyond(np.abs(lower), _EVERYDAY) >= _SOME:
        return 0
    return len(np.unique(lower))


def _round_float64(data: bytes, dtype: np.dtype[Any], is_certain: bool) -> WrongLayout | None:
    """Whole numbers as float64 read as a zero and then a float32 between 1.875 and 16."""
    numbers = _view(data, dtype.str)
    if dtype.itemsize != 4 or len(numbers) % 2 or numbers[::2].any():
        return None
    upper = _sizes(numbers[1::2])
    if not len(upper) or upper.min() < 1.5 or upper.max() > 16:
        return None
    return WrongLayout(f"every other value is 0. The bytes {_REMEDIES['<f8']}", is_certain)


def _view(data: bytes, layout: str) -> NDArray[Any]:
    return np.frombuffer(data, layout, len(data) // np.dtype(layout).itemsize)


def _sizes(numbers: NDArray[Any]) -> NDArray[Any]:
    """Zero, NaN and infinity say nothing of the layout."""
    sizes: NDArray[Any] = np.abs(numbers[np.isfinite(numbers)])
    return sizes[sizes > 0]


def _share_beyond(sizes: NDArray[Any], limit: float) -> float:
    return 1 - float(((sizes < limit) & (sizes > 1 / limit)).mean())
