"""A packed model: each number and array of the stored schema in its order, without padding.

That is a third of a model's room in memory, and is also how a group is stored.
"""

import math
from typing import Annotated, Any, Final

import numpy as np
from numpy.typing import NDArray

from shoal.clustering.arrays import Integers, record_type
from shoal.clustering.compiler.jit import helper, inlined, kernel
from shoal.clustering.compiler.structs import address_of, struct
from shoal.clustering.groups.memory import copy
from shoal.clustering.model import Model
from shoal.clustering.online.intake import COMPACT_SHARE
from shoal.clustering.online.pool import FIRST_SLOTS, SLOT_GROWTH
from shoal.clustering.outliers.state import COMPACT_PROTOTYPES, COMPACT_STRANGEST
from shoal.clustering.results import NOISE
from shoal.clustering.storage.axes import AXES, axis_lengths, measure_axes, owner_of, whole_array
from shoal.clustering.storage.schema import MAY_BE_NAN, MODEL_ARRAYS, NUMBERS

_OWN_NUMBERS = [name for name in NUMBERS if name != "next_id"]  # The groups share their ids.
PARTS = [*_OWN_NUMBERS, *MODEL_ARRAYS]
_FIRST_ARRAY = len(_OWN_NUMBERS)
_LONGEST_FIXED_AXIS = 16

_PART = record_type(
    ("address", "i8"),
    ("rows", "i4"),  # the place in `lengths` that says how many
    ("columns", "i4"),
    ("stride", "i4"),  # in bytes, from row to row
    ("step", "i4"),  # and from column to column
    ("element_size", "i4"),
    ("most_rows", "i4"),
    ("is_float", "?"),
    ("low", "i8"),  # see `_in_order`
    ("high", "i8"),
)
Parts = Annotated[NDArray[Any], _PART, 1]


@struct
class Packing:
    """Where one model keeps each part. None of that model's arrays may be replaced."""

    parts: Parts
    lengths: Integers  # of the axes with names, and then the numbers from 0
    word: Integers  # scratch for one element
    word_address: Final[int]


def _in_order(bound: float, kind: np.dtype[Any]) -> int:
    """A whole number that sorts as the value does. For a float, it is the bits with a sign."""
    if kind.kind != "f":
        return int(min(bound, 2**63 - 1))
    bits = np.array(abs(bound), kind).view(f"<i{kind.itemsize}").item()
    return int(-bits if bound < 0 else bits)


def packing_for(model: Model) -> Packing:
    def place(axis: str | int) -> int:
        return AXES.index(axis) if isinstance(axis, str) else len(AXES) + axis

    def described(name: str, kind: np.dtype[Any], low: float, high: float) -> tuple[Any, ...]:
        bounds = _in_order(low, kind), _in_order(high, kind)
        return kind.kind == "f", *((-(2**63) + 1, 2**63 - 1) if name == MAY_BE_NAN else bounds)

    parts = []
    for name in _OWN_NUMBERS:
        kind, size = np.dtype(NUMBERS[name][0]), np.dtype(NUMBERS[name][0]).itemsize
        where = address_of(*owner_of(model, name)), place(1), place(1), size, size, size, 1
        parts.append((*where, *described(name, kind, *NUMBERS[name][1:])))
    for name, (stored_as, axes, low, high) in MODEL_ARRAYS.items():
        array, kind = whole_array(model, name), np.dtype(stored_as)
        assert array.itemsize == kind.itemsize, f"{name} has another type in memory"
        rows, columns = (*map(place, axes), place(1))[:2]
        stride, step = (*array.strides, kind.itemsize)[:2]
        where = array.ctypes.data, rows, columns, stride, step, kind.itemsize, len(array)
        parts.append((*where, *described(name, kind, low, high)))
    word = np.zeros(1, np.int64)
    return Packing(
        parts=np.array(parts, _PART),
        lengths=np.arange(-len(AXES), _LONGEST_FIXED_AXIS + 1),
        word=word,
        word_address=word.ctypes.data,
    )


def young_size(model: Model) -> int:
    """Packed, when it has filled the first slots of a compact pool, and until it takes more."""
    pool, vectors = model.pool, FIRST_SLOTS**2 / SLOT_GROWTH
    slots = min(FIRST_SLOTS, pool.capacity)
    lengths = axis_lengths(model) | {"slots": slots, "sampled": int(vectors / COMPACT_SHARE)}
    lengths["square_rows"] = 1 if pool.shares_squares else slots
    if model.rules.summarises:
        lengths |= {"referenced": pool.dimensions, "distances": int(vectors / 2)}
        lengths["strangest"] = COMPACT_STRANGEST
        lengths["active"] = lengths["pending"] = COMPACT_PROTOTYPES
    return 8 * len(NUMBERS) + sum(
        np.dtype(array.type).itemsize * math.prod(int(lengths.get(a, a)) for a in array.axes)
        for array in MODEL_ARRAYS.values()
    )


@inlined
def _move_rows(address: int, stride: int, at: int, width: int, rows: int, unpacking: bool) -> None:
    for row in range(rows):
        unpacked, packed = address + row * stride, at + row * width
        copy(unpacked if unpacking else packed, packed if unpacking else unpacked, width)


@inlined
def _transfer(packing: Packing, first: int, stop: int, at: int, unpacking: bool) -> int:
    """Copy those parts from or to the address `at`, and return where they end."""
    for number in range(first, stop):
        part = packing.parts[np.uint64(number)]
        rows, columns = packing.lengths[part.rows], packing.lengths[part.columns]
        stride, width, address = (
            int(np.int64(part.stride)),
            columns * part.element_size,
            part.address,
        )
        if part.step != part.element_size:  # It is one field of a table of records.
            rows, stride, width = (
                rows * columns,
                int(np.int64(part.step)),
                int(np.int64(part.element_size)),
            )
        elif stride == width:
            rows, width = min(rows, 1), rows * width
        # A copy of a known size takes one instruction, and any other a call.
        if width == 8:
            _move_rows(address, stride, at, 8, rows, unpacking)
        elif width == 4:
            _move_rows(address, stride, at, 4, rows, unpacking)
        elif width == 2:
            _move_rows(address, stride, at, 2, rows, unpacking)
        elif width == 1:
            _move_rows(address, stride, at, 1, rows, unpacking)
        else:
            _move_rows(address, stride, at, width, rows, unpacking)
        at += rows * width
    return at


@helper
def packed_size(packing: Packing, model: Model) -> int:
    measure_axes(model, packing.lengths)
    size = 0
    for part in packing.parts:
        size += packing.lengths[part.rows] * packing.lengths[part.columns] * part.element_size
    return size


@helper
def pack(packing: Packing, address: int) -> None:
    """Into as much room as `packed_size` has just asked for."""
    _transfer(packing, 0, len(packing.parts), address, False)


@helper
def _unpack_numbers(packing: Packing, address: int) -> int:
    return _transfer(packing, 0, _FIRST_ARRAY, address, True)


@helper
def unpack(packing: Packing, model: Model, address: int) -> None:
    arrays, pool = _unpack_numbers(packing, address), model.pool
    measure_axes(model, packing.lengths)
    _transfer(packing, _FIRST_ARRAY, len(packing.parts), arrays, True)
    for slot in range(pool.top, len(pool.micro)):
        pool.micro[slot].weight, pool.micro[slot].cluster = 0.0, NOISE
    model.indexed_by = 0


@helper
def _is_in_range(packing: Packing, part: Any, address: int, count: int) -> bool:
    size, fits = int(np.int64(part.element_size)), True
    unused = 64 - 8 * size
    for k in range(count):
        copy(packing.word_address, address + k * size, size)
        value = packing.word[0] << unused >> unused
        if part.is_float and value < 0:
            value = -(value & (2**63 - 1) >> unused)
        fits &= part.low <= value <= part.high
    return fits


@kernel
def unpack_checked(packing: Packing, model: Model, address: int, size: int) -> int:
    """Return -1, or else the first part that is damaged, and leave `model` of no use."""
    at, end = address, address + size
    for number in range(len(packing.parts)):
        part = packing.parts[number]
        if number == _FIRST_ARRAY:
            _unpack_numbers(packing, address)
            measure_axes(model, packing.lengths)
        rows = packing.lengths[part.rows]
        count = rows * packing.lengths[part.columns]
        present = rows <= part.most_rows and at + count * part.element_size <= end
        if not (present and _is_in_range(packing, part, at, count)):
            return number
        at += count * part.element_size
    unpack(packing, model, address)
    return -1 if at == end else len(packing.parts) - 1
