"""Named arrays that compiled code takes as a single pointer.

numba spreads a named tuple over some two hundred arguments in every call, and takes microseconds to
recognise one that comes from Python. A bundle is the address of a table of its arrays.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_ENTRY = 4  # an array's address, and its length along up to three axes
_WORD = ir.IntType(64)


class Bundle:
    """The base of a frozen dataclass of contiguous arrays, of the same types in every instance."""

    address: int

    def __post_init__(self) -> None:
        arrays = vars(self)
        if not hasattr(self, "_numba_type_"):
            kinds = {name: numba.typeof(array) for name, array in arrays.items()}  # type: ignore[no-untyped-call]
            type(self)._numba_type_ = _BundleType(type(self).__name__, kinds)  # type: ignore[attr-defined]
        table = np.array([(a.ctypes.data, *a.shape, 0, 0)[:_ENTRY] for a in arrays.values()])
        arrays.update(_table=table, address=table.ctypes.data)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a copy of a bundle would point into the original")


class _BundleType(types.Type):
    def __init__(self, name: str, arrays: dict[str, Any]) -> None:
        self.arrays = arrays
        super().__init__(name)


register_model(_BundleType)(models.OpaqueModel)


@unbox(_BundleType)  # type: ignore[no-untyped-call, untyped-decorator]
def _unbox(_: _BundleType, bundle: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(bundle, "address")
    pointer = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(pointer)  # type: ignore[no-untyped-call]


@infer_getattr
class _Arrays(AttributeTemplate):
    key = _BundleType

    def generic_resolve(self, bundle: _BundleType, name: str) -> Any:  # type: ignore[override]
        return bundle.arrays.get(name)


@lower_getattr_generic(_BundleType)  # type: ignore[no-untyped-call, untyped-decorator]
def _array(context: Any, builder: Any, bundle: _BundleType, table: Any, name: str) -> Any:
    kind, first = bundle.arrays[name], list(bundle.arrays).index(name) * _ENTRY
    array = context.make_array(kind)(context, builder)

    def entry(offset: int, of: Any) -> Any:
        word = builder.gep(builder.bitcast(table, _WORD.as_pointer()), [_WORD(first + offset)])
        value = builder.load(builder.bitcast(word, of.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    shape = [entry(1 + axis, _WORD) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(
        array,
        data=entry(0, array.data.type),
        shape=cgutils.pack_array(builder, shape),  # type: ignore[no-untyped-call]
        strides=cgutils.pack_array(builder, strides),  # type: ignore[no-untyped-call]
        itemsize=strides[-1],
        meminfo=None,
    )
    return array._getvalue()
