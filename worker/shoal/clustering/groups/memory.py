"""Memory by its address, so that compiled code can grow a group's block without Python's help."""

import ctypes
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from shoal.clustering.online.simd import llvm
from shoal.clustering.online.simd.extension import compiled_as

_WORD: Any = ir.IntType(64)
_REALLOCATE = "PyMem_RawRealloc"  # It needs no interpreter lock.
_reallocate = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(
    (_REALLOCATE, ctypes.pythonapi)
)
free = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyMem_RawFree", ctypes.pythonapi))


def _call_reallocate(builder: Any, address: Any, size: Any) -> Any:
    kind = ir.FunctionType(_WORD, [_WORD, _WORD])
    function = cgutils.get_or_insert_function(builder.module, kind, _REALLOCATE)  # type: ignore[no-untyped-call]
    return builder.call(function, [address, size])


def _call_copy(builder: Any, target: Any, source: Any, size: Any) -> None:
    target, source = (builder.inttoptr(at, cgutils.voidptr_t) for at in (target, source))
    cgutils.raw_memcpy(builder, target, source, size, 1)  # type: ignore[no-untyped-call]


def _call_fetch(builder: Any, address: Any) -> None:
    llvm.prefetch(builder, builder.inttoptr(address, cgutils.voidptr_t), _WORD(0))


@compiled_as(_call_fetch, lambda *_: types.none)
def fetch(address: int) -> None:
    """Ask for a cache line. Any address is harmless."""


@compiled_as(_call_reallocate, lambda *_: types.int64)
def reallocate(address: int, size: int) -> int:
    """A block of that size with the contents of the one at `address`, if any. 0 is a failure."""
    return int(_reallocate(int(address), int(size)))


@compiled_as(_call_copy, lambda *_: types.none)
def copy(target: int, source: int, size: int) -> None:
    ctypes.memmove(int(target), int(source), int(size))
