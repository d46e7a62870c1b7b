"""How the per-vector loops are compiled and cached.

Compiled code never allocates, so it runs without reference counting, and never uses fastmath.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba stamps a cache with one file alone, and so serves old code when a callee changes.
_SOURCE_STAMP = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
).hexdigest()


class _Locator(caching.UserWideCacheLocator):
    """One folder per version of the source. It need not be writable, as in a container."""

    def get_cache_path(self) -> str:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        return str(Path(os.environ.get("NUMBA_CACHE_DIR") or home, "shoal", _SOURCE_STAMP[:16]))

    def get_source_stamp(self) -> str:
        return _SOURCE_STAMP

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)  # type: ignore[no-untyped-call]


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def _guard_against_spurious_io_errors(self) -> Any:
        return contextlib.suppress(OSError)


def kernel(function: Function) -> Function:
    """Compiled code that Python calls. It is cached on disk."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return compiled  # type: ignore[no-any-return]


def helper(function: Function) -> Function:
    """Compiled code that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)  # type: ignore[return-value]


def inlined(function: Function) -> Function:
    """A helper on the per-vector path, where passing the model would cost more than the work."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)  # type: ignore[return-value]
