"""Sixteen floats at once, for compiled code.

Left to itself the compiler sums in an order that depends on the processor, or does not vectorise
at all. Spelling the lanes out is faster, and gives the same bits on every machine that may take
over a partition. Arrays must be contiguous, and positions count elements from their start.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
TAGS = 4096
TAG_BITS = np.arange(TAGS, dtype=np.int32).view(np.float32)

_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, LANES)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


def _operation(result: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """Make `emit(builder, *values)` callable from compiled code, with the type `result(*types)`."""

    def typed(*given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(given, values, strict=True)
            ]
            return emit(builder, *plain)

        return result(*given)(*given), generate

    by_arity = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        3: lambda _, a, b, c: typed(a, b, c),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }
    return intrinsic(by_arity[emit.__code__.co_argcount - 1])


def _first(first: Any, *_: Any) -> Any:
    return first


def _lanes_of(array: Any, *_: Any) -> Any:
    return _Lanes(array.dtype)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    name = name.format(f"v{LANES}{result.element.intrinsic_name}")
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)  # type: ignore[no-untyped-call]


def _address(builder: Any, data: Any, at: Any) -> Any:
    lanes = ir.VectorType(data.type.pointee, LANES)
    return builder.bitcast(builder.gep(data, [at]), lanes.as_pointer())


def _splat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    single = builder.insert_element(empty, value, _INDEX(0))
    return builder.shuffle_vector(single, empty, _INDICES([0] * LANES))


def _load_some(builder: Any, data: Any, at: Any, count: Any) -> Any:
    address = _address(builder, data, at)
    limit = _splat(builder, builder.trunc(count, _INDEX))
    mask = builder.icmp_signed("<", _INDICES(list(range(LANES))), limit)
    lanes = address.type.pointee
    return _call(builder, "llvm.masked.load.{}.p0", lanes, address, _INDEX(1), mask, lanes(None))


def _store(builder: Any, data: Any, at: Any, value: Any) -> Any:
    builder.store(value, _address(builder, data, at), align=1)
    return cgutils.voidptr_t(None)


def _where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _least(builder: Any, a: Any, b: Any) -> Any:
    return _where_less(builder, a, b, a, b)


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


def _tag(builder: Any, value: Any, tags: Any) -> Any:
    kept = builder.and_(builder.bitcast(value, _INDICES), _INDICES([-TAGS] * LANES))
    return builder.bitcast(builder.or_(kept, builder.bitcast(tags, _INDICES)), value.type)


def _tag_of(builder: Any, value: Any) -> Any:
    return builder.zext(
        builder.and_(builder.bitcast(value, _INDEX), _INDEX(TAGS - 1)), ir.IntType(64)
    )


def _less_bits(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(mask, ir.IntType(64))


load = _operation(_lanes_of, lambda b, data, at: b.load(_address(b, data, at), align=1))
load_some = _operation(_lanes_of, _load_some)  # (array, at, count): zeros past the count
load_one = _operation(_lanes_of, lambda b, data, at: _splat(b, b.load(b.gep(data, [at]))))
store = _operation(lambda *_: types.none, _store)
splat = _operation(_Lanes, _splat)
narrow = _operation(
    lambda _: _Lanes(types.float32), lambda b, a: b.fptrunc(a, ir.VectorType(ir.FloatType(), LANES))
)
fma = _operation(_first, lambda b, x, y, z: _call(b, "llvm.fma.{}", x.type, x, y, z))  # x * y + z
where_less = _operation(lambda a, b, then, _: then, _where_less)
less_bits = _operation(lambda *_: types.int64, _less_bits)  # bit k is set if a[k] < b[k]
first_bit = _operation(_first, lambda b, bits: b.cttz(bits, ir.IntType(1)(1)))
# These two return their second argument where the first is NaN.
least = _operation(_first, _least)
greatest = _operation(_first, lambda b, x, y: _where_less(b, y, x, x, y))
total = _operation(lambda a: a.dtype, lambda b, a: _fold(b, a, ir.IRBuilder.fadd))
lowest = _operation(lambda a: a.dtype, lambda b, a: _fold(b, a, _least))
# One of TAG_BITS replaces the last bits of float32 values, to be sorted with them.
# Infinity becomes NaN, unless the tag is 0.
tag = _operation(_first, _tag)
tag_of = _operation(lambda _: types.int64, _tag_of)


def _define(symbol: Any, instruction: Any) -> None:
    apply = _operation(_first, lambda builder, a, b: instruction(builder, a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) and a == b else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
