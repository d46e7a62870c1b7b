"""The LLVM instructions behind `lanes`. An array arrives here as the pointer to its data."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from shoal.clustering.arrays import LANES
from shoal.clustering.compiler.jit import HAS_VNNI

TAGS = 4096
ODD, OTHER_ODD = 0x61C88647, 0x7A143595  # Multiplying by these mixes bits.

_INFINITY = 0x7F800000
_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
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
    return _call(builder, "llvm.masked.load.{}.p0", lanes, address, _INDEX(1), mask, lanes(None))


def load(builder: Any, data: Any, at: Any) -> Any:
    return builder.load(_address(builder, data, at), align=1)


def load_one(builder: Any, data: Any, at: Any) -> Any:
    return splat(builder, builder.load(builder.gep(data, [at])))


def prefetch(builder: Any, data: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)
    read, second_level, as_data = _INDEX(0), _INDEX(2), _INDEX(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, second_level, as_data)


def store(builder: Any, data: Any, at: Any, value: Any) -> None:
    builder.store(value, _address(builder, data, at), align=1)


def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def least(builder: Any, a: Any, b: Any) -> Any:
    return where_less(builder, a, b, a, b)


def greatest(builder: Any, a: Any, b: Any) -> Any:
    return where_less(builder, b, a, a, b)


def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, "llvm.fma.{}", a.type, a, b, c)


def magnitude(builder: Any, a: Any) -> Any:
    return _call(builder, "llvm.fabs.{}", a.type, a)


def exponent(builder: Any, a: Any) -> Any:
    biased = builder.lshr(builder.bitcast(a, _INDICES), _INDICES([23] * LANES))
    return builder.sitofp(builder.sub(biased, _INDICES([127] * LANES)), a.type)


def mantissa(builder: Any, a: Any) -> Any:
    fraction = builder.and_(builder.bitcast(a, _INDICES), _INDICES([2**23 - 1] * LANES))
    return builder.bitcast(builder.or_(fraction, _INDICES([127 << 23] * LANES)), a.type)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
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


def total(builder: Any, a: Any) -> Any:
    return _fold(builder, a, ir.IRBuilder.fadd)


def lowest(builder: Any, a: Any) -> Any:
    return _fold(builder, a, least)


def totals(builder: Any, data: Any) -> Any:
    """Each round adds the halves of what is left of two rows, just as `_fold` does for one."""
    rows, half = [load(builder, data, _INDEX(k * LANES)) for k in range(LANES)], LANES // 2
    while half:
        low = [k + k // half * half for k in range(LANES)]
        halves = _INDICES(low), _INDICES([k + half for k in low])
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.fadd(*(builder.shuffle_vector(*two, h) for h in halves)) for two in pairs]
        half //= 2
    return rows[0]


def transpose(builder: Any, source: Any, start: Any, stride: Any, target: Any, at: Any) -> None:
    def row(first: Any, step: Any, k: int) -> Any:
        return builder.add(first, builder.mul(step, step.type(k)))

    rows = [load(builder, source, row(start, stride, k)) for k in range(LANES)]
    half = LANES // 2
    zips = [_INDICES([end + k // 2 + k % 2 * LANES for k in range(LANES)]) for end in (0, half)]
    for _ in range(4):
        rows = [
            builder.shuffle_vector(rows[k], rows[k + half], z) for k in range(half) for z in zips
        ]
    for k in range(LANES):
        store(builder, target, row(at, at.type(LANES), k), rows[k])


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


def add_hashes(builder: Any, sums: Any, value: Any, at: Any) -> Any:
    words = ir.VectorType(_INDEX, 2 * LANES)
    first = builder.insert_element(words(ir.Undefined), builder.trunc(at, _INDEX), _INDEX(0))
    first = builder.shuffle_vector(first, first, words([0] * 2 * LANES))
    places = builder.add(builder.add(first, first), words(list(range(2 * LANES))))
    mixed = builder.add(
        builder.bitcast(value, words), builder.mul(places, words([ODD] * 2 * LANES))
    )
    mixed = builder.mul(mixed, words([OTHER_ODD] * 2 * LANES))
    mixed = builder.xor(mixed, builder.lshr(mixed, words([15] * 2 * LANES)))
    return builder.bitcast(builder.add(builder.bitcast(sums, words), mixed), sums.type)


def hash_total(builder: Any, sums: Any) -> Any:
    words = builder.bitcast(sums, ir.VectorType(_INDEX, 2 * LANES))
    whole = _call(builder, "llvm.vector.reduce.add.v32i32", _INDEX, words)
    return builder.zext(whole, ir.IntType(64))


def first_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(1))


def narrow(builder: Any, value: Any) -> Any:
    return builder.fptrunc(value, ir.VectorType(ir.FloatType(), LANES))


def widen(builder: Any, value: Any) -> Any:
    return builder.fpext(value, ir.VectorType(ir.DoubleType(), LANES))


def rounded(builder: Any, value: Any) -> Any:
    return _call(builder, "llvm.rint.{}", value.type, value)


def store_bytes(builder: Any, data: Any, at: Any, value: Any) -> None:
    small = builder.trunc(builder.fptosi(value, _INDICES), ir.VectorType(ir.IntType(8), LANES))
    store(builder, builder.bitcast(data, cgutils.voidptr_t), at, small)


def add_products(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    result = builder.bitcast(sums, _INDICES)
    if HAS_VNNI:
        factors = (
            builder.bitcast(each, ir.VectorType(ir.IntType(8), 4 * LANES))
            for each in (unsigned, signed)
        )
        result = _call(builder, "llvm.x86.avx512.vpdpbusd.512", _INDICES, result, *factors)
        return builder.bitcast(result, sums.type)
    # Other processors multiply pairs of 16-bit numbers and add the two, which LLVM recognises.
    halves, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    first, second = (builder.bitcast(each, halves) for each in (unsigned, signed))
    byte = halves([8] * 2 * LANES)
    for a, b in (builder.shl(first, byte), builder.shl(second, byte)), (first, second):
        products = builder.mul(
            builder.sext(builder.lshr(a, byte), wide), builder.sext(builder.ashr(b, byte), wide)
        )
        even, odd = (
            builder.shuffle_vector(products, products, _INDICES(list(range(k, 2 * LANES, 2))))
            for k in range(2)
        )
        result = builder.add(result, builder.add(even, odd))
    return builder.bitcast(result, sums.type)


def as_number(builder: Any, sums: Any) -> Any:
    return builder.sitofp(builder.bitcast(sums, _INDICES), sums.type)


def on_bits(name: str) -> Callable[..., Any]:
    """An integer operation on the bits of float32 lanes."""

    def apply(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(a, _INDICES), builder.bitcast(b, _INDICES)
        return builder.bitcast(_call(builder, f"llvm.{name}.{{}}", _INDICES, *bits), a.type)

    return apply
