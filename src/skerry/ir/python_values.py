"""Attributes as plain Python values, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from skerry.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    StringAttr,
    TypeAttr,
    bool_attr,
    float_attr,
)
from skerry.ir.codecs import codec_of
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr, ResourceAttr
from skerry.ir.named_values import NamedValue
from skerry.ir.strings import from_bytes
from skerry.ir.types import F32, I1, I64, FloatType, IntegerType, Type


def is_attribute(value: object) -> bool:
    """Whether `value` is an attribute itself, and not a `NamedValue` that passes for one."""
    return issubclass(type(value), Attribute)


def is_array(value: object) -> bool:
    return type(value).__module__.startswith(("numpy", "jax", "ml_dtypes"))


def to_python(attribute: Attribute) -> Any:
    """The nearest Python value. An attribute that has none is returned as it is."""
    if attribute is UNIT:
        return True
    if isinstance(attribute, IntegerAttr):
        return _number(attribute.value, attribute.type)
    if isinstance(attribute, (FloatAttr, StringAttr, TypeAttr)):
        return attribute.value
    if isinstance(attribute, ArrayAttr):
        return [to_python(element) for element in attribute.elements]
    if isinstance(attribute, DictAttr):
        return {name: to_python(entry) for name, entry in attribute.entries.items()}
    if isinstance(attribute, DenseArrayAttr):
        return [_number(value, attribute.type) for value in attribute.values]
    if isinstance(attribute, ResourceAttr) and attribute.is_elided:
        return attribute
    if isinstance(attribute, ElementsAttr):
        from skerry.ir.arrays import to_array

        return to_array(attribute)
    if isinstance(attribute, OpaqueAttr):
        return codec_of(attribute.name.partition(".")[0]).decode(attribute)
    return attribute


def reads_as(attribute: Attribute, value: Any) -> bool:
    """Whether `value` is what `attribute` gives in Python, which may have lost some detail."""
    if isinstance(attribute, ElementsAttr) and not is_array(value):
        return False
    return _is_same(to_python(attribute), value)


def _is_same(read: Any, value: Any) -> bool:
    if type(read) is not type(value):
        return False
    if isinstance(read, list):
        return len(read) == len(value) and all(map(_is_same, read, value))
    if isinstance(read, dict):
        return read.keys() == value.keys() and all(_is_same(read[key], value[key]) for key in read)
    if is_array(read):
        return (read.dtype, read.shape) == (value.dtype, value.shape) and _is_same_data(read, value)
    if isinstance(read, NamedValue):
        return bool(read.attribute == value.attribute)
    return repr(read) == repr(value) if isinstance(read, float) else bool(read == value)


def _is_same_data(first: Any, second: Any) -> bool:
    if first.dtype == object:
        return bool((first == second).all())
    # Two splats are compared without expanding them.
    is_splat = not any(first.strides) and not any(second.strides)
    part = (slice(1 if is_splat else None),) * first.ndim
    return bool(first[part].tobytes() == second[part].tobytes())


def to_attribute(value: Any, like: Attribute | None = None) -> Attribute:
    """The attribute for `value`, of the type of `like` if that fits, else `i64` or `f32`."""
    try:
        return _attribute(value, like)
    except RecursionError:
        raise Error("this value is nested too deep to be an attribute") from None


def _attribute(value: Any, like: Attribute | None) -> Attribute:
    if isinstance(value, NamedValue):
        return value.attribute
    if isinstance(value, Attribute):
        return value
    if is_array(value):
        if isinstance(like, (IntegerAttr, FloatAttr, StringAttr, DenseArrayAttr, ArrayAttr)):
            return _attribute(value.tolist(), like)
        from skerry.ir.arrays import from_array

        return from_array(value)
    if isinstance(value, bool):
        return UNIT if value and like is UNIT else bool_attr(value)
    if isinstance(value, (int, float)):
        return _number_attribute(value, like)
    if isinstance(value, (str, bytes)):
        return StringAttr(value if isinstance(value, str) else from_bytes(value))
    if isinstance(value, Type):
        return TypeAttr(value)
    if isinstance(value, Mapping):
        old = like.entries if isinstance(like, DictAttr) else {}
        return DictAttr({name: _attribute(item, old.get(name)) for name, item in value.items()})
    if isinstance(value, (list, tuple, range)):
        return _list_attribute(list(value), like)
    raise Error(f"a {type(value).__name__} cannot be an attribute")


def _number(stored: int, type: IntegerType | FloatType) -> bool | int | float:
    if isinstance(type, FloatType):
        return type.format.decode(stored)
    return bool(stored) if type is I1 else stored


def _number_attribute(value: float, like: Attribute | None) -> Attribute:
    if isinstance(like, FloatAttr):
        return float_attr(value, like.type)
    if not isinstance(value, int):
        return float_attr(value, F32)
    type = like.type if isinstance(like, IntegerAttr) and like.type is not I1 else I64
    lowest = 0 if type.prefix == "ui" else -(1 << type.width - 1)
    if not lowest <= value < lowest + (1 << type.width):
        raise Error(f"{value} does not fit in {type.text}")
    return IntegerAttr(value, type)


def _list_attribute(values: list[Any], like: Attribute | None) -> Attribute:
    if isinstance(like, DenseArrayAttr):
        if isinstance(like.type, FloatType):
            values = [like.type.format.encode(value) for value in values]
        return DenseArrayAttr(map(int, values), like.type)
    if isinstance(like, ElementsAttr):
        from skerry.ir.arrays import from_array

        return from_array(values, like.type.element)
    old = like.elements if isinstance(like, ArrayAttr) and like.elements else (None,)
    return ArrayAttr(
        [_attribute(value, old[min(at, len(old) - 1)]) for at, value in enumerate(values)]
    )
