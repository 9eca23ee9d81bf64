"""The classes of types that operands and results may have, and when two types agree.

A class is written as kinds between bars, and then perhaps what is known of the shape in brackets:
`float|complex`, `int[0]` for a scalar, `index|int[1,static]`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from skerry.dialects.hlo.rules.quantized import check_quantized_type, elements_agree, quantization
from skerry.dialects.hlo.rules.sizes import merge_shapes, shape_of
from skerry.ir.diagnostics import Error, clip
from skerry.ir.types import (
    F32,
    F64,
    I1,
    INDEX,
    ComplexType,
    DialectType,
    FloatType,
    IntegerType,
    ShapedType,
    TensorType,
    TupleType,
    Type,
    leaf_types,
    spell_types,
)
from skerry.syntax.file_parser import parse_type

_WIDTHS = (2, 4, 8, 16, 32, 64)
_FOREIGN_FLOATS = ("tf32", "f80", "f128")
_GROUPS = {
    "int": "signed unsigned",
    "tensor": "bool signed unsigned float complex quantized",
    "any": "bool signed unsigned float complex quantized per-axis",
    "value": "bool signed unsigned float complex quantized per-axis token tuple",
}
_NOUNS = {
    "bool": "booleans",
    "signed": "signed integers",
    "unsigned": "unsigned integers",
    "index": "indices",
    "float": "floats",
    "complex": "complex numbers",
    "quantized": "per-tensor quantized numbers",
    "per-axis": "per-axis quantized numbers",
}


@cache
def element_kind(element: Type) -> str:
    """One of the keys of `_NOUNS`, or "" for an element type that HLO does not have."""
    if isinstance(element, IntegerType):
        if element is I1 or element is INDEX:
            return "bool" if element is I1 else "index"
        kind = {"i": "signed", "ui": "unsigned"}.get(element.prefix, "")
        return kind if element.width in _WIDTHS else ""
    if isinstance(element, FloatType):
        return "" if element.text in _FOREIGN_FLOATS else "float"
    if isinstance(element, ComplexType):
        return "complex" if element.element in (F32, F64) else ""
    parts = quantization(element)
    if parts is None or parts.width not in _WIDTHS[:-1] or not parts.has_valid_parameters():
        return ""
    return "quantized" if parts.axis is None else "per-axis"


def is_token(type: Type) -> bool:
    return isinstance(type, DialectType) and type.name.endswith("hlo.token")


def bit_width(element: Type) -> int:
    if isinstance(element, ComplexType):
        return 2 * bit_width(element.element)
    if isinstance(element, (IntegerType, FloatType)):
        return element.width
    parts = quantization(element)
    return 0 if parts is None else parts.width


class TypeClass:
    def __init__(self, text: str) -> None:
        kinds, _, limits = text.rstrip("]").partition("[")
        names = [name for kind in kinds.split("|") for name in _GROUPS.get(kind, kind).split()]
        self.kinds = list(dict.fromkeys(names))
        self.is_static = "static" in limits
        self.rank = int(limits[0]) if limits[:1].isdigit() else None
        self.admitted: set[Type] = set()

    def admits(self, type: Type) -> bool:
        if "anything" in self.kinds:
            return True
        if isinstance(type, TensorType):
            if element_kind(type.element) not in self.kinds:
                check_quantized_type(type)
                if quantization(type.element) and not element_kind(type.element):
                    raise Error(f"cannot store numbers of the width of {type.element}")
                return False
            if type.shape is None:
                return True
            _check_quantized_axis(type)
            sizes = shape_of(type)
            if self.is_static and self.rank is None and type.element_count is None:
                return False
            return self.rank is None or len(sizes) == self.rank
        if isinstance(type, TupleType):
            return "tuple" in self.kinds and all(map(self._admits_in_tuple, type.elements))
        if isinstance(type, ShapedType):
            return "buffer" in self.kinds and type.text.startswith("memref")
        return "token" in self.kinds and is_token(type)

    def outdated(self, type: Type) -> str:
        """What today's rules ask of an admitted `type` and those of earlier years did not."""
        for leaf in leaf_types([type]):
            if isinstance(leaf, TensorType) and leaf.shape is None and "unranked" not in self.kinds:
                return "ranked tensors"
            if isinstance(leaf, TensorType) and self.is_static and leaf.element_count is None:
                return "a vector of static length"
        return ""

    def _admits_in_tuple(self, type: Type) -> bool:
        return type_class("value|buffer").admits(type)

    def __str__(self) -> str:
        elements = [_NOUNS[kind] for kind in self.kinds if kind in _NOUNS]
        others = {"token": "a token", "tuple": "a tuple of types that HLO has"}
        choices = [others[kind] for kind in self.kinds if kind in others]
        if elements:
            rank = "" if self.rank is None else f"rank-{self.rank} "
            static = "static " if self.is_static else ""
            choices.insert(0, f"a {static}{rank}tensor of {_either(elements)}")
        return _either(choices)


@cache
def type_class(text: str) -> TypeClass:
    return TypeClass(text)


def _either(choices: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _check_quantized_axis(type: TensorType) -> None:
    parts, sizes = quantization(type.element), type.shape or ()
    if parts is None or parts.axis is None:
        return
    if not 0 <= parts.axis < len(sizes):
        raise Error(f"quantizes dimension {parts.axis}, which {clip(type.text)} does not have")
    if sizes[parts.axis] not in (None, len(parts.parameters)):
        raise Error(f"needs a scale for each index of dimension {parts.axis} of {clip(type.text)}")


def awaited_types(future: Type) -> list[Type]:
    """The tensors that a `!stablehlo.future` stands for."""
    awaited = None
    if isinstance(future, DialectType) and future.name == "stablehlo.future":
        awaited = parse_type("tuple" + future.text.removeprefix("!stablehlo.future"))
    if not isinstance(awaited, TupleType) or not all(
        map(type_class("any").admits, awaited.elements)
    ):
        raise Error(f"needs a future of tensors, but has {clip(future.text)}")
    return list(awaited.elements)


def check_type(type: Type) -> None:
    """Check what HLO's own types and encodings hold."""
    if isinstance(type, TensorType):
        shape_of(type)
    elif type.text.startswith("!stablehlo.future"):
        awaited_types(type)
    elif type.text.startswith("!stablehlo.") and not is_token(type):
        raise Error(f"has the unknown type {clip(type.text)}")


def types_agree(first: Type, second: Type) -> bool:
    """Whether two types differ only in what is known of the shape, or in scales and zero points."""
    if first is second:
        return True
    if isinstance(first, TupleType) and isinstance(second, TupleType):
        return all_agree(first.elements, second.elements)
    if not isinstance(first, TensorType) or not isinstance(second, TensorType):
        return False
    return elements_agree(first.element, second.element) and (
        first.shape is None
        or second.shape is None
        or merge_shapes(shape_of(first), shape_of(second)) is not None
    )


def all_agree(first: Sequence[Type], second: Sequence[Type]) -> bool:
    return len(first) == len(second) and all(map(types_agree, first, second))


def check_types(what: str, actual: Sequence[Type], expected: Sequence[Type]) -> None:
    if not all_agree(actual, expected):
        wanted, found = clip(spell_types(expected), 200), clip(spell_types(actual), 200)
        raise Error(f"needs {what} to be ({wanted}), but has ({found})")
