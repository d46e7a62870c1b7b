"""The LLVM instructions behind `lanes`. An array arrives here as the pointer to its data.

What has no result returns a null pointer, which is how numba spells None.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

LANES = 16
TAGS = 4096

_INFINITY = 0x7F800000
_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, LANES)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    if "{}" in name:
        name = name.format(f"v{LANES}{result.element.intrinsic_name}")
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)  # type: ignore[no-untyped-call]


def _address(builder: Any, data: Any, at: Any) -> Any:
    lanes = ir.VectorType(data.type.pointee, LANES)
    return builder.bitcast(builder.gep(data, [at]), lanes.as_pointer())


def splat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    single = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(single, empty, _INDICES([0] * LANES))


def load_some(builder: Any, data: Any, at: Any, count: Any) -> Any:
    address = _address(builder, data, at)
    limit = splat(builder, builder.trunc(count, _INDEX))
    mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), limit)
    lanes = address.type.pointee
    return call(builder, "llvm.masked.load.{}.p0", lanes, address, _INDEX(1), mask, lanes(None))


def load(builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(builder, data, at), align=1)


def prefetch(builder: Any, data: Any, at: Any) -> Any:
    address = builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)
    read, second_level, as_data = _INDEX(0), _INDEX(2), _INDEX(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, as_data)
    return cgutils.voidptr_t(None)


def store(builder: Any, data: Any, at: Any, value: Any) -> Any:
    builder.store(value, _address(builder, data, at), align=1)
    return cgutils.voidptr_t(None)


def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def least(builder: Any, a: Any, b: Any) -> Any:
    return where_less(builder, a, b, a, b)


def fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    width = LANES
    while width > 1:
        width //= 2
        low, high = (
            builder.shuffle_vector(
                value, value, ir.VectorType(_INDEX, width)(list(range(start, start + width)))
            )
            for start in (0, width)
        )
        value = combine(builder, low, high)
    return builder.extract_element(value, _INDEX(0))


def totals(builder: Any, data: Any) -> Any:
    """Each round adds the halves of what is left of two rows, just as `fold` does for one."""
    rows, half = [load(builder, data, _INDEX(k * LANES)) for k in range(LANES)], LANES // 2
    while half:
        low = [k + k // half * half for k in range(LANES)]
        halves = _INDICES(low), _INDICES([k + half for k in low])
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.fadd(*(builder.shuffle_vector(*two, h) for h in halves)) for two in pairs]
        half //= 2
    return rows[0]


def transpose(builder: Any, source: Any, start: Any, stride: Any, target: Any, at: Any) -> Any:
    def row(first: Any, step: Any, k: int) -> Any:
        return builder.add(first, builder.mul(step, step.type(k)))

    rows = [load(builder, source, row(start, stride, k)) for k in range(LANES)]
    half = LANES // 2
    zips = [_INDICES([end + k // 2 + k % 2 * LANES for k in range(LANES)]) for end in (0, half)]
    for _ in range(4):
        rows = [
            builder.shuffle_vector(rows[k], rows[k + half], z) for k in range(half) for z in zips
        ]
    stored = [store(builder, target, row(at, at.type(LANES), k), rows[k]) for k in range(LANES)]
    return stored[-1]


def tag(builder: Any, value: Any, tags: Any) -> Any:
    kept = builder.and_(builder.bitcast(value, _INDICES), _INDICES([-TAGS] * LANES))
    return builder.bitcast(builder.or_(kept, builder.bitcast(tags, _INDICES)), value.type)


def tag_of(builder: Any, value: Any) -> Any:
    bits = builder.zext(builder.bitcast(value, _INDEX), ir.IntType(64))
    finite = builder.icmp_unsigned("<", bits, bits.type(_INFINITY))
    return builder.select(finite, builder.and_(bits, bits.type(TAGS - 1)), bits.type(-1))


def _mask(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(LANES)), ir.IntType(64))


def less_bits(builder: Any, a: Any, b: Any) -> Any:
    return _mask(builder, builder.fcmp_ordered("<", a, b))


def same_bits(builder: Any, a: Any, b: Any) -> Any:
    a, b = builder.bitcast(a, _INDICES), builder.bitcast(b, _INDICES)
    return _mask(builder, builder.icmp_signed("==", a, b))


def narrow(builder: Any, value: Any) -> Any:
    return builder.fptrunc(value, ir.VectorType(ir.FloatType(), LANES))


def on_bits(name: str) -> Callable[..., Any]:
    """An integer operation on the bits of float32 lanes."""

    def apply(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(a, _INDICES), builder.bitcast(b, _INDICES)
        return builder.bitcast(call(builder, f"llvm.{name}.{{}}", _INDICES, *bits), a.type)

    return apply
