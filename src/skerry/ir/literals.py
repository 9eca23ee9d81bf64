"""Python's numbers, lists and arrays as constants, and its names for element types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, cast

from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import ElementsAttr, dense_numbers
from skerry.ir.floats import FLOAT_FORMATS
from skerry.ir.types import (
    F32,
    I1,
    I32,
    ComplexType,
    FloatType,
    IntegerType,
    Type,
    complex_type,
    float_type,
    integer_type,
    tensor_type,
)

_DEFAULTS: dict[str, Type] = {"b": I1, "i": I32, "f": F32, "c": complex_type(F32)}


def as_element_type(given: Any) -> Type:
    """A type itself, or the one for a name such as "bf16" or "float32", or for a NumPy dtype."""
    if isinstance(given, Type):
        return given
    if isinstance(given, str) and given in FLOAT_FORMATS:
        return float_type(given)
    if isinstance(given, str) and (found := re.fullmatch(r"([su]?i)(\d+)", given)):
        return integer_type(int(found[2]), found[1])
    import numpy as np

    from skerry.ir.arrays import from_array

    try:
        dtype = np.dtype(getattr(given, "as_numpy_dtype", given))
    except TypeError:
        raise Error(f"{clip(repr(given))} is not an element type") from None
    return from_array(np.zeros((), dtype)).type.element


def literal_attr(
    value: Any, element: Type | None = None, shape: Sequence[int | None] = ()
) -> ElementsAttr:
    """The constant for a number, which fills `shape`, or for a list or an array.

    Without `element`, an array keeps its dtype, and Python's numbers are `f32` and `i32`. A number
    may be rounded to a float type, but one that an integer type cannot hold is an error.
    """
    if isinstance(value, ElementsAttr):
        return value
    if type(value) in (bool, int, float):
        element = element or (I1 if isinstance(value, bool) else _DEFAULTS[type(value).__name__[0]])
        if isinstance(element, FloatType):
            return dense_numbers(tensor_type(shape, element), [element.format.encode(float(value))])
        if isinstance(element, IntegerType):
            _require_fit(value, element)
            return dense_numbers(tensor_type(shape, element), [int(value)])
    return _array_attr(value, element, shape)


def _array_attr(value: Any, element: Type | None, shape: Sequence[int | None]) -> ElementsAttr:
    import numpy as np

    from skerry.ir.arrays import from_array

    try:
        array = np.asarray(value)
    except ValueError:
        raise Error("the rows of a constant must have one length") from None
    if array.dtype == object and not all(isinstance(item, (str, bytes)) for item in array.flat):
        raise Error(f"expected a Value, a number or an array, not {clip(repr(value))}")
    if array.dtype.kind in "OSU" and isinstance(element, (IntegerType, FloatType, ComplexType)):
        raise Error(f"{clip(repr(value))} is not a number")
    if element is None and not hasattr(value, "dtype"):
        element = _DEFAULTS.get(array.dtype.kind)
    if array.dtype.kind == "c" and element and not isinstance(element, ComplexType):
        raise Error(f"a complex number does not fit in {element.text}")
    if isinstance(element, IntegerType):
        for number in np.unique(array).tolist():
            _require_fit(number, element)
    if not array.ndim:
        array = np.broadcast_to(array, cast("Sequence[int]", shape))
    return from_array(array, element)


def _require_fit(number: float, type: IntegerType) -> None:
    lowest = 0 if type.prefix == "ui" or type is I1 else -(1 << type.width - 1)
    if not lowest <= number < lowest + (1 << type.width) or number != int(number):
        raise Error(f"{number} does not fit in {type.text}")
