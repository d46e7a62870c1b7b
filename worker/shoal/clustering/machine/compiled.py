"""How the per-vector loops are compiled and cached.

Compiled code never allocates, so it runs without reference counting, and never uses fastmath.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, codegen, compiler
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]

# numba stamps a cache with one file alone, and so serves old code when a callee changes.
_SOURCE_STAMP = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
).hexdigest()

_CPU_NAME, _CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()[1:]
HAS_AVX512 = _CPU_NAME == "x86-64-v4" or "+avx512f" in _CPU_FEATURES


class _Locator(caching.UserWideCacheLocator):
    """One folder per version of the source. It need not be writable, as in a container."""

    def get_cache_path(self) -> str:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        return str(Path(os.environ.get("NUMBA_CACHE_DIR") or home, "shoal", _SOURCE_STAMP[:16]))

    def get_source_stamp(self) -> str:
        return _SOURCE_STAMP

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def _guard_against_spurious_io_errors(self) -> Any:
        return contextlib.suppress(OSError)


class _Part(codegen.JITCodeLibrary):
    """A helper's code, which is optimised and assembled only as part of a kernel.

    numba would do both for each helper, and again at each level of calls above it.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), func.__qualname__)  # type: ignore[no-untyped-call]
        return super().compile_extra(func)  # type: ignore[no-untyped-call]


_PART = {"no_cpython_wrapper": True, "pipeline_class": _PartCompiler}


def _compile(function: Function, **options: Any) -> Any:
    jit: Any = numba.njit
    return jit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def kernel(function: Function) -> Function:
    """Compiled code that Python calls. It is cached on disk."""
    compiled = _compile(function, nogil=True)
    compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compiled code that only compiled code calls."""
    return cast(Function, _compile(function, **_PART))


def inlined(function: Function) -> Function:
    """A helper on the per-vector path, where a call would cost more than the work."""
    return cast(Function, _compile(function, **_PART, forceinline=True))
