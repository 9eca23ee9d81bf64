"""Attributes as plain Python values, and back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from skerry.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DictAttr,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    TypeAttr,
    bool_attr,
    float_attr,
)
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr, ResourceAttr
from skerry.ir.strings import from_bytes
from skerry.ir.types import F32, I1, I64, FloatType, IntegerType, Type


class AttributeView(MutableMapping[str, Any]):
    """An op's attributes as Python values. A new value keeps the type of the one it replaces."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def __getitem__(self, name: str) -> Any:
        return to_python(self._op.attrs.entries[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._op.set_attr(name, to_attribute(value, self._op.attrs.get(name)))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._op.set_attr(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._op.attrs.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._op.attrs.entries)

    def __len__(self) -> int:
        return len(self._op.attrs.entries)

    def __repr__(self) -> str:
        shown = (
            f"{name!r}: {'<large constant>' if value.bulky else value.text}"
            for name, value in self._op.attrs.entries.items()
        )
        return "{" + ", ".join(shown) + "}"


def to_python(attribute: Attribute) -> Any:
    """The nearest Python value. An attribute that has none is returned as it is."""
    if attribute is UNIT:
        return True
    if isinstance(attribute, IntegerAttr):
        return _number(attribute.value, attribute.type)
    if isinstance(attribute, (FloatAttr, StringAttr, TypeAttr)):
        return attribute.value
    if isinstance(attribute, ArrayAttr):
        return [to_python(each) for each in attribute.elements]
    if isinstance(attribute, DictAttr):
        return {name: to_python(each) for name, each in attribute.entries.items()}
    if isinstance(attribute, DenseArrayAttr):
        return [_number(each, attribute.type) for each in attribute.values]
    if isinstance(attribute, ResourceAttr) and attribute.is_elided:
        return attribute
    if isinstance(attribute, ElementsAttr):
        from skerry.ir.arrays import to_array

        return to_array(attribute)
    return attribute


def to_attribute(value: Any, like: Attribute | None = None) -> Attribute:
    """The attribute for `value`, of the type of `like` if that fits, else `i64` or `f32`."""
    if isinstance(value, Attribute):
        return value
    if type(value).__module__.startswith(("numpy", "jax", "ml_dtypes")):
        if isinstance(like, (IntegerAttr, FloatAttr, StringAttr, DenseArrayAttr, ArrayAttr)):
            return to_attribute(value.tolist(), like)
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
        return DictAttr({name: to_attribute(each, old.get(name)) for name, each in value.items()})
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
            values = [like.type.format.encode(each) for each in values]
        return DenseArrayAttr(map(int, values), like.type)
    if isinstance(like, ElementsAttr):
        from skerry.ir.arrays import from_array

        return from_array(values, like.type.element)
    old = like.elements if isinstance(like, ArrayAttr) and like.elements else (None,)
    return ArrayAttr(
        to_attribute(each, old[min(at, len(old) - 1)]) for at, each in enumerate(values)
    )
