"""Constants as NumPy arrays. Importing this module imports NumPy."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

from skerry.ir.buffer_file import BufferFile
from skerry.ir.diagnostics import Error
from skerry.ir.elements import (
    DenseAttr,
    DenseStringsAttr,
    ElementsAttr,
    FileBytes,
    ResourceAttr,
    SparseAttr,
    dense_attr,
    payload_attr,
)
from skerry.ir.floats import FLOAT_FORMATS
from skerry.ir.strings import from_bytes, to_bytes
from skerry.ir.types import (
    F32,
    F64,
    I1,
    INDEX,
    Type,
    complex_type,
    dialect_type,
    float_type,
    integer_type,
    tensor_type,
)

_PIECE = 1 << 16
"""So many elements stay in the processor's cache."""


def _dtype_table() -> dict[Type, np.dtype[Any]]:
    names: dict[Type, str] = {I1: "bool", complex_type(F32): "complex64"}
    names |= {complex_type(F64): "complex128", float_type("bf16"): "bfloat16"}
    for prefix, kind in (("i", "int"), ("ui", "uint"), ("si", "int")):
        names |= {integer_type(bits, prefix): f"{kind}{bits}" for bits in (2, 4, 8, 16, 32, 64)}
    names |= {float_type(f"f{bits}"): f"float{bits}" for bits in (16, 32, 64)}
    small = (name for name in FLOAT_FORMATS if "E" in name)
    names |= {float_type(name): f"float{name[1]}_{name[2:].lower()}" for name in small}
    names[INDEX] = "int64"
    return {type: np.dtype(getattr(ml_dtypes, name, name)) for type, name in names.items()}


_DTYPES = _dtype_table()
# Reversed, so that a signless integer wins over its signed twin.
_ELEMENT_TYPES = {dtype: type for type, dtype in reversed(_DTYPES.items())}


def dtype_of(element: Type) -> np.dtype[Any]:
    if element not in _DTYPES:
        raise Error(f"NumPy has no dtype for {element.text}")
    return _DTYPES[element]


def to_array(constant: ElementsAttr) -> NDArray[Any]:
    """A read-only array. A splat is broadcast, so it takes no memory; strings are `bytes`."""
    shape = [size or 0 for size in constant.type.shape or ()]
    if isinstance(constant, SparseAttr):
        values = to_array(constant.values)
        flat = np.full(constant.count, b"" if values.dtype == object else 0, values.dtype)
        if values.size:
            indices = to_array(constant.indices).reshape(values.size, -1)
            flat[np.ravel_multi_index(tuple(indices.T), shape)] = values
    elif isinstance(constant, DenseStringsAttr):
        flat = np.array([to_bytes(string) for string in constant.strings], dtype=object)
    else:
        flat = np.frombuffer(_data(constant), dtype_of(constant.type.element))
    if not constant.is_splat and flat.size != constant.count:
        raise Error(f"a constant of type {constant.type.text} holds {flat.size} elements")
    return np.broadcast_to(flat.reshape(() if constant.is_splat else shape), shape)


def from_array(values: ArrayLike, element: Type | None = None) -> ElementsAttr:
    """The constant with these values, converted to `element` if that is given."""
    array = np.asarray(values)
    if array.dtype.kind in "OSU":
        strings = [item if isinstance(item, str) else from_bytes(item) for item in array.flat]
        type = tensor_type(array.shape, element or dialect_type("tf_type.string"))
        return DenseStringsAttr(type, [str(string) for string in strings])
    element = element or _ELEMENT_TYPES.get(array.dtype.newbyteorder("="))
    element = element or _ELEMENT_TYPES.get(array.dtype)
    if element is None:
        raise Error(f"MLIR has no type for the dtype {array.dtype}")
    is_broadcast = array.size > 0 and not any(array.strides)
    stored = array[(slice(1),) * array.ndim] if is_broadcast else array
    return dense_attr(tensor_type(array.shape, element), stored.astype(dtype_of(element)).tobytes())


class ConstantConverter:
    """Gives constants another element type. The large ones that it makes share one buffer file.

    They are converted a piece at a time, and XLA maps the file, so no whole copy is ever in memory.
    """

    def __call__(
        self,
        constant: ElementsAttr,
        element: Type,
        adjust: Callable[[NDArray[Any]], NDArray[Any]] = lambda array: array,
    ) -> ElementsAttr:
        """`adjust` first changes the values, each by itself."""
        array, dtype = to_array(constant), dtype_of(element)
        if constant.is_splat or array.size <= _PIECE:
            stored = array[(slice(1),) * array.ndim] if constant.is_splat else array
            return from_array(np.broadcast_to(adjust(np.asarray(stored)), array.shape), element)
        flat = array.reshape(-1)
        pieces = (adjust(flat[at : at + _PIECE]) for at in range(0, flat.size, _PIECE))
        start = self._file.append(piece.astype(dtype).view(np.uint8).data for piece in pieces)
        payload = FileBytes(self._file, start, flat.size * dtype.itemsize)
        return payload_attr(tensor_type(array.shape, element), payload)

    @cached_property
    def _file(self) -> BufferFile:
        return BufferFile()


def _data(constant: ElementsAttr) -> bytes | memoryview:
    is_resource = isinstance(constant, ResourceAttr) and not constant.is_elided
    if not isinstance(constant, DenseAttr) and not is_resource:
        raise Error(f"the constant of type {constant.type.text} was elided, so it has no values")
    payload = constant.payload
    if isinstance(payload, FileBytes):
        return payload.file.view(payload.start, payload.size)
    return payload.decode()
