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

from shoal.clustering.machine import emit

LANES = emit.LANES
LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
TAG_BITS = np.arange(emit.TAGS, dtype=np.int32).view(np.float32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


def _operation(result: Callable[..., Any], build: Callable[..., Any]) -> Any:
    """Let compiled code call `build(builder, *values)`, with the type `result(*types)`."""

    def typed(*given: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(given, values, strict=True)
            ]
            return build(builder, *plain)

        return result(*given)(*given), generate

    by_arity = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        3: lambda _, a, b, c: typed(a, b, c),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
        5: lambda _, a, b, c, d, e: typed(a, b, c, d, e),
    }
    return intrinsic(by_arity[build.__code__.co_argcount - 1])


def _first(first: Any, *_: Any) -> Any:
    return first


def _lanes_of(array: Any, *_: Any) -> Any:
    return _Lanes(array.dtype)


load = _operation(_lanes_of, emit.load)
load_some = _operation(_lanes_of, emit.load_some)  # (array, at, count): zeros past the count
prefetch = _operation(lambda *_: types.none, emit.prefetch)  # any position is harmless
load_one = _operation(_lanes_of, lambda b, data, at: emit.splat(b, b.load(b.gep(data, [at]))))
store = _operation(lambda *_: types.none, emit.store)
# (source, start, stride, target, at): sixteen rows that lie `stride` apart become columns
transpose = _operation(lambda *_: types.none, emit.transpose)
splat = _operation(_Lanes, emit.splat)
narrow = _operation(lambda _: _Lanes(types.float32), emit.narrow)
# x * y + z, rounded once
fma = _operation(_first, lambda b, x, y, z: emit.call(b, "llvm.fma.{}", x.type, x, y, z))
magnitude = _operation(_first, lambda b, a: emit.call(b, "llvm.fabs.{}", a.type, a))
where_less = _operation(lambda a, b, then, _: then, emit.where_less)
less_bits = _operation(lambda *_: types.int64, emit.less_bits)  # bit k is set if a[k] < b[k]
same_bits = _operation(lambda *_: types.int64, emit.same_bits)  # or if they are identical
first_bit = _operation(_first, lambda b, bits: b.cttz(bits, ir.IntType(1)(1)))
# These two return their second argument where the first is NaN.
least = _operation(_first, emit.least)
greatest = _operation(_first, lambda b, x, y: emit.where_less(b, y, x, x, y))
total = _operation(lambda a: a.dtype, lambda b, a: emit.fold(b, a, ir.IRBuilder.fadd))
totals = _operation(_lanes_of, emit.totals)  # of the first sixteen rows of an array
lowest = _operation(lambda a: a.dtype, lambda b, a: emit.fold(b, a, emit.least))
# One of TAG_BITS replaces the last bits of float32 values, to be sorted with them.
# Infinity becomes NaN, unless the tag is 0.
tag = _operation(_first, emit.tag)
tag_of = _operation(lambda _: types.int64, emit.tag_of)  # of one value; -1 unless it is finite
# These order by bits, which is faster. It is the usual order for values with no sign, and NaN is
# the greatest. Values with a sign come in the order of their magnitude, before or after all those.
least_signed_first = _operation(_first, emit.on_bits("smin"))
least_signed_last = _operation(_first, emit.on_bits("umin"))
greatest_signed_last = _operation(_first, emit.on_bits("umax"))


def _registers(_: Any, count: Any) -> Any:
    kind: Any = types.float32[::1]
    size = count.literal_value * LANES

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        room = cgutils.alloca_once(builder, ir.ArrayType(ir.FloatType(), size))  # type: ignore[no-untyped-call]
        context.populate_array(
            array,
            data=builder.bitcast(room, array.data.type),
            shape=[context.get_constant(types.intp, size)],
            strides=[context.get_constant(types.intp, 4)],
            itemsize=4,
            meminfo=None,
        )
        return array._getvalue()

    return kind(count), generate


# (count): an array of that many lanes of float32. Given constant positions, it stays out of memory.
registers: Any = intrinsic(prefer_literal=True)(_registers)


def _define(symbol: Any, instruction: Any) -> None:
    apply = _operation(_first, lambda builder, a, b: instruction(builder, a, b))

    @overload(symbol, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) and a == b else None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
