"""The decorators that compile a function. None uses fastmath, which would reorder sums."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import config
from numba.core.registry import cpu_target
from numba.core.types import unliteral

from shoal.clustering.compiler import cache
from shoal.clustering.compiler.linking import HELPER_PIPELINE, KERNEL_PIPELINE

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED: bool = bool(config.DISABLE_JIT)  # type: ignore[attr-defined]

_CPU_NAME, _CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()[1:]
HAS_AVX512 = _CPU_NAME == "x86-64-v4" or "+avx512f" in _CPU_FEATURES
HAS_VNNI = "+avx512vnni" in _CPU_FEATURES


def _ignore_literals(dispatcher: Any) -> None:
    """numba would compile another copy of a function for each constant that it is called with."""
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(unliteral, given)], named)


def _compiled(*, cached: bool = False, **options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        jit: Any = numba.njit
        compiled = jit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        if not INTERPRETED:
            _ignore_literals(compiled)
            if cached:
                cache.enable(compiled)
        return cast(Function, compiled)

    return decorate


# Code that creates no array runs without reference counting.
_KERNEL: dict[str, Any] = {"cached": True, "nogil": True, "pipeline_class": KERNEL_PIPELINE}
_HELPER: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": HELPER_PIPELINE}

# Python calls these.
kernel = _compiled(**_KERNEL, _nrt=False)
allocating_kernel = _compiled(**_KERNEL, _nrt=True)

# Only compiled code calls these. `inlined` is for where a call would cost more than the work.
helper = _compiled(**_HELPER, _nrt=False, forceinline=False)
allocating_helper = _compiled(**_HELPER, _nrt=True, forceinline=False)
inlined = _compiled(**_HELPER, _nrt=False, forceinline=True)
