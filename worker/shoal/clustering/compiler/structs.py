"""Mutable structs that Python and compiled code share, and that a call passes as one pointer.

A named tuple cannot hold a counter, and numba takes microseconds to unpack one that comes from
Python, which is more than learning a vector takes. A jitclass would not reach the disk cache.

>>> from shoal.clustering.arrays import Floats, np
>>> @struct
... class Total:
...     values: Floats
...     count: int = 0
>>> Total(values=np.ones(3)).count
0
"""

import ctypes
from typing import (
    Any,
    ClassVar,
    Final,
    NamedTuple,
    TypeVar,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type)

_WORD = ir.IntType(64)
_SCALARS: dict[Any, tuple[Any, Any]] = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}


class _Field(NamedTuple):
    kind: Any  # its numba type
    offset: int
    constant: bool  # whether compiled code may assume that it does not change


class _StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, _Field]) -> None:
        self.fields = fields
        super().__init__(name)


class _Struct(ctypes.Union):
    """A scalar is a C field. An array or struct is a Python attribute, with its address in C."""

    __slots__ = ()
    _defaults: ClassVar[dict[str, Any]]
    _arrays: ClassVar[dict[str, tuple[np.dtype[Any], int]]]
    _structs: ClassVar[dict[str, type]]
    _type: ClassVar[_StructType]

    def __init__(self, **values: Any) -> None:
        values = self._defaults | values
        if values.keys() != self._type.fields.keys():
            raise TypeError(f"{values.keys() ^ self._type.fields.keys()} do not fit")
        self.address = ctypes.addressof(self)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._arrays:
            if (value.dtype, value.ndim) != self._arrays[name] or not value.flags.carray:
                raise TypeError(f"{name} must be a contiguous array of {self._arrays[name]}")
            getattr(self, f"{name}_at")[:] = value.ctypes.data, *value.shape
        elif name in self._structs:
            super().__setattr__(f"{name}_at", value.address)
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a copy of a struct would point into the original")


@dataclass_transform(kw_only_default=True)
def struct(cls: Class) -> Class:
    """Fields are `int`, `float`, `bool`, the array types of `arrays`, or other structs.

    Compiled code can assign to a scalar that is not `Final`. Only Python can replace an array.
    """
    layout: list[tuple[str, Any]] = []
    kinds, arrays, structs, final = {}, {}, {}, set()
    for name, hint in cls.__annotations__.items():
        if cast(Any, get_origin(hint)) is Final:
            (hint,) = get_args(hint)
            final.add(name)
        if hint in _SCALARS:
            layout.append((name, _SCALARS[hint][0]))
            kinds[name] = _SCALARS[hint][1]
        elif isinstance(hint, type) and issubclass(hint, _Struct):
            layout.append((f"{name}_at", ctypes.c_int64))
            kinds[name], structs[name] = hint._type, hint
        else:
            _, element, axes = get_args(hint)
            layout.append((f"{name}_at", ctypes.c_int64 * (1 + axes)))
            kinds[name] = types.Array(numba.from_dtype(np.dtype(element)), axes, "C")
            arrays[name] = np.dtype(element), axes
    members = {
        "__doc__": cls.__doc__,
        "__module__": cls.__module__,
        "__slots__": ("address", *arrays, *structs),
        # numba hashes a buffer's format at each call, and that of a union is a single letter.
        "_fields_": [("_all", type("Fields", (ctypes.Structure,), {"_fields_": layout}))],
        "_anonymous_": ["_all"],
        "_defaults": {name: getattr(cls, name) for name in kinds if hasattr(cls, name)},
        "_arrays": arrays,
        "_structs": structs,
    }
    made: Any = type(cls.__name__, (_Struct,), members)
    fields = {
        name: _Field(kind, getattr(made, stored).offset, name in final or stored != name)
        for (name, kind), (stored, _) in zip(kinds.items(), layout, strict=True)
    }
    made._type = _StructType(cls.__name__, fields)
    return cast(Class, made)


def reset(instance: Any) -> None:
    """Give each field that has a default that value again."""
    for name, value in instance._defaults.items():
        setattr(instance, name, value)


def address_of(instance: Any, name: str) -> int:
    """Of a scalar field."""
    return int(instance.address + instance._type.fields[name].offset)


register_model(_StructType)(models.OpaqueModel)
typeof_impl.register(_Struct)(lambda instance, _: instance._type)


@unbox(_StructType)  # type: ignore[no-untyped-call, untyped-decorator]
def _unbox(_: _StructType, instance: Any, call: Any) -> Any:
    address = call.pyapi.object_getattr_string(instance, "address")
    pointer = call.pyapi.long_as_voidptr(address)
    call.pyapi.decref(address)
    return NativeValue(pointer)  # type: ignore[no-untyped-call]


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:  # type: ignore[override]
        return kind.fields[name].kind if name in kind.fields else None


def _pointer(builder: Any, base: Any, offset: int, to: Any) -> Any:
    return builder.bitcast(builder.gep(base, [_WORD(offset)]), to.as_pointer())


@lower_getattr_generic(_StructType)  # type: ignore[no-untyped-call, untyped-decorator]
def _get(context: Any, builder: Any, owner: _StructType, base: Any, name: str) -> Any:
    kind, offset, constant = owner.fields[name]

    def word(number: int, of: Any) -> Any:
        value = builder.load(_pointer(builder, base, offset + 8 * number, of))
        if constant:
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(kind, types.Array):
        model = context.data_model_manager[kind]
        return model.from_data(builder, word(0, model.get_data_type()))
    # numba's own way to build an array goes through memory, which takes far longer to compile.
    model = context.data_model_manager[kind]
    array, place = model.get_value_type()(None), model.get_field_position
    data = word(0, array.type.elements[place("data")])
    size = stride = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    count = None
    for axis in reversed(range(kind.ndim)):
        length = word(1 + axis, _WORD)
        array = builder.insert_value(array, length, [place("shape"), axis])
        array = builder.insert_value(array, stride, [place("strides"), axis])
        count = builder.mul(count, length) if count else length
        stride = builder.mul(stride, length) if axis else stride
    for field, value in ("data", data), ("itemsize", size), ("nitems", count):
        array = builder.insert_value(array, value, place(field))
    return array


@lower_setattr_generic(_StructType)  # type: ignore[no-untyped-call, untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    (owner, given), (base, value) = signature.args, values
    kind, offset, constant = owner.fields[name]
    if constant:
        raise TypeError(f"compiled code cannot assign to {owner}.{name}")
    model = context.data_model_manager[kind]
    data = model.as_data(builder, context.cast(builder, value, given, kind))
    builder.store(data, _pointer(builder, base, offset, model.get_data_type()))
