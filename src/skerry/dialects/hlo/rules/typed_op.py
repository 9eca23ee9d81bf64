"""An op as a rule sees it, and the decorator that declares a rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from skerry.dialects.hlo import structs
from skerry.dialects.hlo.rules.quantized import elements_agree, quantization
from skerry.dialects.hlo.rules.sizes import Shape, bounded_type, shape_of
from skerry.dialects.hlo.rules.type_classes import TypeClass, type_class
from skerry.ir.attributes import Attribute, IntegerAttr, OpaqueAttr
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr
from skerry.ir.inference import TypeQuery
from skerry.ir.types import I64, TensorType, Type, dialect_type, element_type


class OpenResultError(Exception):
    """The rule needs a result type that it was not given."""


class OldFormError(Exception):
    """The op has a form that was right in its year, to which today's rule does not apply."""


class Body(NamedTuple):
    """The types that a region takes and returns."""

    arguments: list[Type]
    results: list[Type]


class TypedOp:
    """Its types are of the classes that the rule declares, and its attributes fit the schema."""

    def __init__(self, query: TypeQuery) -> None:
        self.query = query
        self.dialect = query.record.dialect
        self.operands = query.operands
        self.attrs = query.attrs.entries

    def note_outdated(self, reason: str) -> None:
        """Say why a form that was once right is refused today."""
        # MHLO lives on in old dumps, and CHLO beside it, so their forms of every year stay right.
        if self.dialect == "stablehlo":
            self.query.outdated = reason

    def check_class(self, what: str, type: Type, wanted: TypeClass) -> None:
        if not wanted.admits(type):
            raise Error(f"needs {what} to be {wanted}, but has {clip(type.text)}")
        if demand := wanted.outdated(type):
            self.note_outdated(f"needs {demand}, but has {clip(type.text)}")
        else:
            wanted.admitted.add(type)

    # Operands and regions

    def check_operand(self, index: int, wanted: str) -> None:
        self.check_class(f"operand #{index}", self.operands[index], type_class(wanted))

    def shape(self, index: int) -> Shape:
        return ranked_shape(self.operands[index])

    def shapes(self, start: int = 0, stop: int | None = None) -> list[Shape]:
        return [ranked_shape(type) for type in self.operands[start:stop]]

    def element(self, index: int) -> Type:
        return element_type(self.operands[index])

    def common_element(self, what: str, indices: Sequence[int]) -> Type:
        first = self.element(indices[0])
        for index in indices[1:]:
            if not elements_agree(first, self.element(index)):
                found = f"{first} and {self.element(index)}"
                raise Error(f"needs {what} of one element type, but has {found}")
        return first

    def constant(self, index: int) -> list[int] | None:
        """The integers of an operand, if it is a constant."""
        return structs.dimension_list(self.query.constant(index))

    def body(self, index: int = 0) -> Body:
        blocks = self.query.regions[index].blocks
        end = blocks[0].last if blocks else None
        if end is None:
            raise Error(f"expects region #{index} to have a block that returns")
        return Body([argument.type for argument in blocks[0].arguments], end.operand_types)

    # Attributes

    def integer(self, name: str, default: int = 0) -> int:
        value = self.attrs.get(name)
        return value.value if isinstance(value, IntegerAttr) else default

    def integers(self, name: str, default: Sequence[int] = ()) -> list[int]:
        values = structs.dimension_list(self.attrs.get(name))
        return list(default) if values is None else values

    def pairs(self, name: str) -> list[tuple[int, int]] | None:
        """The rows of an attribute of shape Nx2."""
        value = self.attrs.get(name)
        if value is None:
            return None
        numbers = structs.dimension_list(value)
        shape = value.type.shape if isinstance(value, DenseAttr) else None
        if numbers is None or shape is None or len(shape) != 2 or shape[1] != 2:
            raise Error(f"needs {name} to be integers of shape Nx2, but has {clip(value.text)}")
        if isinstance(value, DenseAttr) and value.type.element is not I64:
            self.note_outdated(f"needs {name} to be of i64, but has {clip(value.text)}")
        return list(zip(numbers[::2], numbers[1::2], strict=True))

    def enum(self, name: str) -> str | None:
        return structs.enum_case(self.attrs.get(name))

    def struct(self, name: str, kind: str) -> dict[str, Any]:
        return struct_fields(self.attrs[name], kind)

    # Results

    def results(self) -> list[Type]:
        if self.query.results is None:
            raise OpenResultError
        return self.query.results

    def result(self, index: int = 0) -> Type:
        results = self.results()
        if index >= len(results):
            raise Error(f"needs more results than {len(results)}")
        return results[index]

    def require_exact_results(self) -> None:
        """The results may not know more or less of their shapes than the rule gives."""
        self.query.is_exact = self.dialect == "stablehlo"

    def result_shape(self, index: int = 0) -> Shape:
        return ranked_shape(self.result(index))

    def result_element(self, default: Type | None = None, index: int = 0) -> Type:
        """An element type that the op is free to choose."""
        if default is not None and self.query.results is None:
            return default
        return element_type(self.result(index))

    def kept(self, element: Type) -> Type:
        """`element`, for a result that must keep even its scales and zero points."""
        given = self.result_element(element)
        if given is not element and quantization(given) and quantization(element):
            raise Error(f"cannot change how it is quantized, from {element} to {given}")
        return element

    def tensor(self, shape: Shape, element: Type) -> TensorType:
        return bounded_type(self.dialect, shape, element)

    def token(self) -> Type:
        return dialect_type(f"{self.dialect}.token")


def ranked_shape(type: Type) -> Shape:
    if not isinstance(type, TensorType):
        raise Error(f"needs a tensor, but has {clip(type.text)}")
    if type.shape is None:
        raise OldFormError(f"needs ranked tensors, but has {type}")
    return shape_of(type)


@lru_cache(maxsize=1024)
def struct_fields(attr: Attribute, kind: str) -> dict[str, Any]:
    """The fields of a struct such as "gather". They are shared, and must not be changed."""
    if not isinstance(attr, OpaqueAttr) or attr.name.partition(".")[2] != kind:
        raise Error(f"needs a struct of the kind '{kind}', but has {clip(attr.text)}")
    return structs.fields(attr)


Rule = Callable[[TypedOp], Type | Sequence[Type]]
_R = TypeVar("_R", bound=Rule)
RULES: dict[str, tuple[str, Rule]] = {}
"""By the name of an op, with its dialect if only that one has the rule: a signature and a rule."""


def rule(names: str, signature: str) -> Callable[[_R], _R]:
    """Declare the rule of the ops `names`.

    `signature` gives the class of each operand and result, as in `tensor int[0]* -> tensor`. One
    class on each side may have a star, and stand for any number of values.
    """

    def declare(function: _R) -> _R:
        RULES.update(dict.fromkeys(names.split(), (signature, function)))
        return function

    return declare
