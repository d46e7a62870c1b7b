"""Operations on sixteen floats at once, which also have `+`, `-`, `*` and `/`.

Left to itself, the compiler sums in an order that depends on the processor, or does not vectorise
at all. Explicit lanes are faster, and give the same bits on every machine that may take over a
partition. Arrays must be contiguous, and a position counts elements from an array's start.

The NumPy bodies say what each operation means, and are what runs under `NUMBA_DISABLE_JIT=1`.
"""

from typing import Any

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from shoal.clustering.arrays import LANES, Singles
from shoal.clustering.online.simd import llvm
from shoal.clustering.online.simd.extension import LanesType, compiled_as, on_the_stack

Lanes = NDArray[Any]

LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
TAG_BITS = np.arange(llvm.TAGS, dtype=np.int32).view(np.float32)


def _same(first: Any, *_: Any) -> Any:
    return first


def _lanes_of(array: Any, *_: Any) -> Any:
    return LanesType(array.dtype)


def _element(lanes: Any) -> Any:
    return lanes.dtype


def _integer(*_: Any) -> Any:
    return types.int64


def _nothing(*_: Any) -> Any:
    return types.none


@compiled_as(llvm.load, _lanes_of)
def load(array: NDArray[Any], at: int) -> Lanes:
    return array.reshape(-1)[at + np.arange(LANES)]


@compiled_as(llvm.load_some, _lanes_of)
def load_some(array: NDArray[Any], at: int, count: int) -> Lanes:
    """With zeros past the count."""
    return np.pad(array.reshape(-1)[at + np.arange(count)], (0, LANES - count))


@compiled_as(llvm.load_one, _lanes_of)
def load_one(array: NDArray[Any], at: int) -> Lanes:
    """One element, in every lane."""
    return np.full(LANES, array.reshape(-1)[at])


@compiled_as(llvm.prefetch, _nothing)
def prefetch(array: NDArray[Any], at: int) -> None:
    """Ask for a cache line. Any position is harmless."""


@compiled_as(llvm.store, _nothing)
def store(array: NDArray[Any], at: int, lanes: Lanes) -> None:
    array.reshape(-1)[at + np.arange(LANES)] = lanes


@compiled_as(llvm.transpose, _nothing)
def transpose(source: NDArray[Any], start: int, stride: int, target: NDArray[Any], at: int) -> None:
    """Sixteen rows that lie `stride` apart become columns."""
    rows = np.array([load(source, start + k * stride) for k in range(LANES)])
    target.reshape(-1)[at : at + LANES * LANES] = rows.T.ravel()


@on_the_stack
def registers(count: int) -> Singles:
    """Room for that many lanes of float32. Used at constant positions, it stays out of memory."""
    return np.empty(count * LANES, np.float32)


@compiled_as(llvm.splat, LanesType)
def splat(value: Any) -> Lanes:
    return np.full(LANES, value)


@compiled_as(llvm.narrow, lambda _: LanesType(types.float32))
def narrow(lanes: Lanes) -> Lanes:
    return lanes.astype(np.float32)


@compiled_as(llvm.widen, lambda _: LanesType(types.float64))
def widen(lanes: Lanes) -> Lanes:
    return lanes.astype(np.float64)


@compiled_as(llvm.fma, _same)
def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c, rounded once."""
    return np.asarray(a.astype(np.longdouble) * b + c, a.dtype)


@compiled_as(llvm.magnitude, _same)
def magnitude(lanes: Lanes) -> Lanes:
    return np.asarray(np.abs(lanes))


@compiled_as(llvm.exponent, _same)
def exponent(lanes: Lanes) -> Lanes:
    """The whole part of the binary logarithm, of positive float32 values."""
    return np.asarray(np.frexp(lanes)[1] - 1, np.float32)


@compiled_as(llvm.mantissa, _same)
def mantissa(lanes: Lanes) -> Lanes:
    """What is left of them without the exponent, from 1 up to 2."""
    return np.asarray(2 * np.frexp(lanes)[0])


@compiled_as(llvm.where_less, lambda a, b, then, _: then)
def where_less(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(a < b, then, otherwise)


@compiled_as(llvm.least, _same)
def least(a: Lanes, b: Lanes) -> Lanes:
    """`b` where `a` is NaN."""
    return np.where(a < b, a, b)


@compiled_as(llvm.greatest, _same)
def greatest(a: Lanes, b: Lanes) -> Lanes:
    """`b` where `a` is NaN."""
    return np.where(a > b, a, b)


@compiled_as(llvm.total, _element)
def total(lanes: Lanes) -> Any:
    while len(lanes) > 1:
        lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
    return lanes[0]


@compiled_as(llvm.totals, _lanes_of)
def totals(array: NDArray[Any]) -> Lanes:
    """The total of each of an array's first sixteen rows of lanes."""
    return np.array([total(load(array, k * LANES)) for k in range(LANES)])


@compiled_as(llvm.lowest, _element)
def lowest(lanes: Lanes) -> Any:
    return lanes.min()


@compiled_as(llvm.less_bits, _integer)
def less_bits(a: Lanes, b: Lanes) -> int:
    """Bit k is set if a[k] < b[k]."""
    return int((a < b) @ (1 << np.arange(LANES)))


@compiled_as(llvm.same_bits, _integer)
def same_bits(a: Lanes, b: Lanes) -> int:
    """Bit k is set if the float32 values a[k] and b[k] are identical."""
    return int((a.view(np.int32) == b.view(np.int32)) @ (1 << np.arange(LANES)))


@compiled_as(llvm.add_hashes, _same)
def add_hashes(sums: Lanes, lanes: Lanes, at: int) -> Lanes:
    """Hash float64 values with their positions. The sums are uint32, in float64's bits."""
    places = np.arange(2 * at, 2 * (at + LANES), dtype=np.uint32)
    mixed = (lanes.view(np.uint32) + places * np.uint32(llvm.ODD)) * np.uint32(llvm.OTHER_ODD)
    return np.asarray(sums.view(np.uint32) + (mixed ^ mixed >> 15)).view(np.float64)


@compiled_as(llvm.hash_total, _integer)
def hash_total(sums: Lanes) -> int:
    return int(sums.view(np.uint32).sum(dtype=np.uint32))


@compiled_as(llvm.first_bit, _same)
def first_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


@compiled_as(llvm.tag, _same)
def tag(lanes: Lanes, tags: Lanes) -> Lanes:
    """Put one of `TAG_BITS` in place of the last bits of float32 values, to be sorted with them.

    Infinity becomes NaN, unless the tag is 0.
    """
    return np.asarray(lanes.view(np.int32) & -llvm.TAGS | tags.view(np.int32)).view(np.float32)


@compiled_as(llvm.tag_of, _integer)
def tag_of(value: Any) -> int:
    """The tag of one value, or -1 unless it is finite and has no sign."""
    plain = np.isfinite(value) and not np.signbit(value)
    return int(value.view(np.int32)) % llvm.TAGS if plain else -1


@compiled_as(llvm.rounded, _same)
def rounded(lanes: Lanes) -> Lanes:
    return np.asarray(np.rint(lanes))


@compiled_as(llvm.store_bytes, _nothing)
def store_bytes(array: NDArray[Any], at: int, lanes: Lanes) -> None:
    """Whole numbers, as one byte each. The position counts bytes."""
    array.view(np.uint8)[at + np.arange(LANES)] = lanes.astype(np.int32)


@compiled_as(llvm.add_products, _same)
def add_products(sums: Lanes, unsigned: Lanes, signed: Lanes) -> Lanes:
    """Add the dot product of each lane's four bytes. The sums are int32, in float32's bits."""
    products = unsigned.view(np.uint8).astype(np.int32) * signed.view(np.int8)
    added = sums.view(np.int32) + products.reshape(LANES, 4).sum(axis=1, dtype=np.int32)
    return np.asarray(added).view(np.float32)


@compiled_as(llvm.as_number, _same)
def as_number(sums: Lanes) -> Lanes:
    """The value of such sums."""
    return sums.view(np.int32).astype(np.float32)


# The next three order float32 values by their bits, which is faster. That is the usual order for
# values with no sign, and NaN is the greatest. Values with a sign come in the order of their
# magnitude, before or after all of those.


@compiled_as(llvm.on_bits("smin"), _same)
def least_signed_first(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a.view(np.int32) < b.view(np.int32), a, b)


@compiled_as(llvm.on_bits("umin"), _same)
def least_signed_last(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a.view(np.uint32) < b.view(np.uint32), a, b)


@compiled_as(llvm.on_bits("umax"), _same)
def greatest_signed_last(a: Lanes, b: Lanes) -> Lanes:
    return np.where(a.view(np.uint32) > b.view(np.uint32), a, b)
