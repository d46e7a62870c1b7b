"""Teaches numba a type of sixteen floats, and to compile a Python function as LLVM instructions."""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from shoal.clustering.arrays import LANES
from shoal.clustering.compiler.jit import INTERPRETED, Function


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


def _declare(function: Any, result: Callable[..., Any]) -> None:
    class Signatures(AbstractTemplate):
        key = function

        def generic(self, given: Any, _: Any) -> Any:
            kind = result(*given)
            return None if kind is None else kind(*given)

    infer_global(function, types.Function(Signatures))  # type: ignore[no-untyped-call]


def compiled_as(
    build: Callable[..., Any], result: Callable[..., Any]
) -> Callable[[Function], Function]:
    """Compiled code runs `build(builder, *values)` instead, which has the type `result(*types)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        plain = [
            context.data_model_manager[kind].get(builder, value, "data")
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return build(builder, *plain) or context.get_dummy_value()

    def decorate(function: Function) -> Function:
        _declare(function, result)
        lower_builtin(function, types.VarArg(types.Any))(generate)  # type: ignore[no-untyped-call]
        return function

    return decorate


def _define(symbol: Any, instruction: Any) -> None:
    _declare(symbol, lambda a, b: a if isinstance(a, LanesType) and a == b else None)
    lower_builtin(symbol, LanesType, LanesType)(  # type: ignore[no-untyped-call]
        lambda _, builder, __, values: instruction(builder, *values)
    )


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def _stack_array(_: Any, count: Any) -> Any:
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


def on_the_stack(function: Function) -> Function:
    """In compiled code, the array of lanes that the function makes is on the stack."""
    return function if INTERPRETED else cast(Function, intrinsic(prefer_literal=True)(_stack_array))
