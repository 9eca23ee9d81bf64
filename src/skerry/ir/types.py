"""Types. They are interned: make them with the functions below, and compare them with `is`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, TypeVar, cast, final

from skerry.ir.diagnostics import Error
from skerry.ir.floats import FLOAT_FORMATS
from skerry.ir.limits import checked_depth


class Type:
    """The base of all types. `text` is the type as MLIR prints it."""

    __slots__ = ("depth", "text")

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.depth: int = checked_depth(depth, "types") if depth > 1 else depth

    def __repr__(self) -> str:
        return self.text

    def __copy__(self) -> Type:
        return self

    def __deepcopy__(self, memo: object) -> Type:
        return self

    def __reduce__(self) -> tuple[object, tuple[str]]:
        raise TypeError("the IR cannot be pickled: send the module's text")


@final
class IntegerType(Type):
    """`i32`, `si8`, `ui4` or `index`. `prefix` is the part before the width."""

    __slots__ = ("prefix", "width")

    def __init__(self, prefix: str, width: int) -> None:
        super().__init__(prefix if prefix == "index" else f"{prefix}{width}")
        self.prefix = prefix
        self.width = width


@final
class FloatType(Type):
    __slots__ = ("format", "width")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.format = FLOAT_FORMATS[name]
        self.width = self.format.width


@final
class ComplexType(Type):
    __slots__ = ("element",)

    def __init__(self, element: Type) -> None:
        super().__init__(f"complex<{element.text}>", element.depth + 1)
        self.element = element


class ShapedType(Type):
    """A vector, memref or tensor. `shape` is None if unranked; a dynamic size in it is None."""

    __slots__ = ("element", "shape")

    def __init__(self, text: str, shape: tuple[int | None, ...] | None, element: Type) -> None:
        super().__init__(text, element.depth + 1)
        self.shape = shape
        self.element = element

    @property
    def element_count(self) -> int | None:
        """The number of elements, or None unless the shape is static."""
        if self.shape is None:
            return None
        count = 1
        for size in self.shape:
            if size is None:
                return None
            count *= size
        return count


@final
class TensorType(ShapedType):
    """A tensor. `encoding` is the text of its encoding attribute, or empty."""

    __slots__ = ("encoding",)

    def __init__(self, shape: tuple[int | None, ...] | None, element: Type, encoding: str) -> None:
        suffix = f", {encoding}" if encoding else ""
        super().__init__(f"tensor<{spell_shape(shape)}{element.text}{suffix}>", shape, element)
        self.encoding = encoding


@final
class TupleType(Type):
    """A tuple of values of the types `elements`."""

    __slots__ = ("elements",)

    def __init__(self, elements: tuple[Type, ...]) -> None:
        super().__init__(f"tuple<{spell_types(elements)}>", _depth_around(elements))
        self.elements = elements


@final
class FunctionType(Type):
    __slots__ = ("inputs", "results")

    def __init__(self, inputs: tuple[Type, ...], results: tuple[Type, ...]) -> None:
        super().__init__(spell_signature(inputs, results), _depth_around(inputs + results))
        self.inputs = inputs
        self.results = results


@final
class DialectType(Type):
    """A type of some dialect, such as `!tf_type.resource<tensor<f32>>`.

    `name` is the part before the brackets, without the `!`. `subtypes` are the types between the
    brackets, where the dialect knows them to be types.
    """

    __slots__ = ("name", "subtypes")

    def __init__(self, name: str, body: str, subtypes: tuple[Type, ...]) -> None:
        super().__init__(f"!{name}{body}", _depth_around(subtypes))
        self.name = name
        self.subtypes = subtypes


def _depth_around(types: tuple[Type, ...]) -> int:
    deepest = 0
    for type in types:
        if type.depth > deepest:
            deepest = type.depth
    return deepest + 1


_T = TypeVar("_T", bound=Type)
_interned: Final[dict[str, Type]] = {}


def intern(candidate: _T) -> _T:
    return cast("_T", _interned.setdefault(candidate.text, candidate))


def integer_type(width: int, prefix: str = "i") -> IntegerType:
    return intern(IntegerType(prefix, width))


def float_type(name: str) -> FloatType:
    return intern(FloatType(name))


def complex_type(element: Type) -> ComplexType:
    return intern(ComplexType(element))


def tensor_type(
    shape: Iterable[int | None] | None, element: Type, encoding: str = ""
) -> TensorType:
    """The tensor of `element`s with this shape: None for unranked, and for a dynamic size."""
    sizes = None if shape is None else tuple(shape)
    for size in sizes or ():
        if size is not None and size < 0:
            raise Error(f"a tensor cannot have the size {size}: a dynamic size is None")
    return intern(TensorType(sizes, element, encoding))


def tuple_type(elements: Iterable[Type]) -> TupleType:
    return intern(TupleType(tuple(elements)))


def function_type(inputs: Iterable[Type], results: Iterable[Type]) -> FunctionType:
    return intern(FunctionType(tuple(inputs), tuple(results)))


def dialect_type(name: str, body: str = "", subtypes: Iterable[Type] = ()) -> DialectType:
    """`!name` followed by `body`, brackets included. `subtypes` alone make their own body."""
    nested = tuple(subtypes)
    return intern(DialectType(name, body or (f"<{spell_types(nested)}>" if nested else ""), nested))


def element_type(type: Type) -> Type:
    """The element type of a shaped type; any other type is its own."""
    return type.element if isinstance(type, ShapedType) else type


def held_type(type: Type) -> Type | None:
    """The type of the variable or the list elements behind a handle or variant, if it says."""
    element = element_type(type)
    subtypes = element.subtypes if isinstance(element, DialectType) else ()
    return subtypes[0] if len(subtypes) == 1 else None


def is_token(type: Type) -> bool:
    return isinstance(type, DialectType) and type.name.endswith(".token")


def leaf_types(types: Iterable[Type]) -> list[Type]:
    """`types`, with each tuple replaced by what it holds at any depth."""
    leaves: list[Type] = []
    for type in types:
        if isinstance(type, TupleType):
            leaves += leaf_types(type.elements)
        else:
            leaves.append(type)
    return leaves


def storage_size(type: Type) -> int | None:
    """The bytes that a value of this type holds, or None if the type does not tell."""
    if isinstance(type, (IntegerType, FloatType)):
        return (type.width + 7) // 8
    if isinstance(type, (ComplexType, ShapedType)):
        count = 2 if isinstance(type, ComplexType) else type.element_count
        size = storage_size(type.element)
        return None if count is None or size is None else count * size
    return None


def spell_shape(shape: tuple[int | None, ...] | None) -> str:
    if shape is None:
        return "*x"
    return "".join(["?x" if size is None else f"{size}x" for size in shape])


def spell_types(types: Sequence[Type]) -> str:
    return ", ".join([type.text for type in types])


def spell_results(types: Sequence[Type]) -> str:
    """What follows `->`: a lone type needs no parentheses, unless it is a function."""
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        return types[0].text
    return f"({spell_types(types)})"


def spell_signature(inputs: Sequence[Type], results: Sequence[Type]) -> str:
    return f"({spell_types(inputs)}) -> {spell_results(results)}"


I1: Final = integer_type(1)
I32: Final = integer_type(32)
I64: Final = integer_type(64)
INDEX: Final = integer_type(64, "index")
F32: Final = float_type("f32")
F64: Final = float_type("f64")
NONE: Final = intern(Type("none"))


# MLIR's rule for types that know more or less about the shape of one value.


def are_shapes_compatible(first: Type, second: Type) -> bool:
    """Whether one value could have the shapes of both types."""
    if not isinstance(first, ShapedType) or not isinstance(second, ShapedType):
        return isinstance(first, ShapedType) == isinstance(second, ShapedType)
    if first.shape is None or second.shape is None:
        return True
    return len(first.shape) == len(second.shape) and all(
        one is None or other is None or one == other
        for one, other in zip(first.shape, second.shape, strict=True)
    )


def are_types_compatible(first: Type, second: Type) -> bool:
    """Whether the element types are the same, and the shapes compatible."""
    return element_type(first) is element_type(second) and are_shapes_compatible(first, second)
