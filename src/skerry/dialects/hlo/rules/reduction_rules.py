"""Ops that run a scalar computation over the elements of tensors."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.quantized import quantization
from skerry.dialects.hlo.rules.sizes import (
    Shape,
    check_dimension,
    check_dimensions,
    check_one_each,
    common_shape,
    differ,
    shapes_differ,
    spell,
    without,
)
from skerry.dialects.hlo.rules.type_classes import bit_width, check_types, element_kind
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, ranked_shape, rule
from skerry.dialects.hlo.rules.windows import window_counts
from skerry.ir.diagnostics import Error
from skerry.ir.types import (
    I1,
    FloatType,
    TupleType,
    Type,
    are_shapes_compatible,
    element_type,
    spell_types,
)


def accumulated_elements(
    op: TypedOp, inputs: Sequence[Type], region: int = 0, kept: Shape = ()
) -> list[Type]:
    """The element types in which a region combines two values of each of `inputs`.

    The values are scalars, or have some of the dimensions `kept`, in order.
    """
    body, count = op.body(region), len(inputs)
    if len(body.results) == 1 and isinstance(body.results[0], TupleType):
        raise OldFormError("needs its body to return tensors, not a tuple")
    if len(body.arguments) != 2 * count or len(body.results) != count:
        raise Error(
            f"needs a body with {2 * count} arguments and {count} results, but has "
            f"{len(body.arguments)} and {len(body.results)}"
        )
    _check_arguments("the first arguments of its body", body.arguments[:count], body.results)
    _check_arguments(
        "the other arguments of its body", body.arguments[count:], body.results, mixes_floats=True
    )
    elements = [element_type(type) for type in body.results]
    for source, type, element in zip(inputs, body.results, elements, strict=True):
        remaining = iter(kept)
        if not all(
            any(not differ(size, other) for other in remaining) for size in ranked_shape(type)
        ):
            raise Error(f"needs a body that works on scalars, but has {spell(ranked_shape(type))}")
        if not _is_promotable(element_type(source), element):
            raise Error(f"cannot accumulate {element_type(source)} in a body of {element}")
    return elements


def _check_arguments(
    what: str, actual: list[Type], expected: list[Type], *, mixes_floats: bool = False
) -> None:
    """As `check_types`, but scales count. XLA lets some bodies mix floats of any precision."""
    if len(actual) != len(expected) or not all(
        are_shapes_compatible(one, other) and _is_same_element(one, other, mixes_floats)
        for one, other in zip(actual, expected, strict=True)
    ):
        raise Error(
            f"needs {what} to be ({spell_types(expected)}), but has ({spell_types(actual)})"
        )


def _is_same_element(first: Type, second: Type, mixes_floats: bool) -> bool:
    one, other = element_type(first), element_type(second)
    return one is other or (
        mixes_floats and isinstance(one, FloatType) and isinstance(other, FloatType)
    )


def _is_promotable(source: Type, target: Type) -> bool:
    old, new = quantization(source), quantization(target)
    if old is not None and new is not None:
        return old.expressed is new.expressed and old.width <= new.width
    kinds = {element_kind(source), element_kind(target)}
    is_alike = len(kinds) == 1 or kinds <= {"bool", "signed", "unsigned"}
    return kinds == {"float"} or (is_alike and bit_width(source) <= bit_width(target))


def _input_shape(op: TypedOp) -> Shape:
    """For an op whose operands are inputs, and then an initial value for each."""
    if not op.operands or len(op.operands) % 2:
        raise Error("expects inputs, and an initial value for each")
    return common_shape("inputs", op.shapes(0, len(op.operands) // 2))


def _reduced(op: TypedOp, shape: Shape, kept: Shape) -> list[Type]:
    count = len(op.operands) // 2
    elements = accumulated_elements(op, op.operands[:count], kept=kept)
    accumulated_elements(op, op.operands[count:], kept=kept)
    for initial, type in zip(op.shapes(count), op.body().results, strict=True):
        if shapes_differ(initial, ranked_shape(type)):
            raise Error(f"has an initial value of shape {spell(initial)} for a body of {type}")
    return [op.tensor(shape, element) for element in elements]


@rule("reduce", "tensor* -> tensor*")
def _reduce(op: TypedOp) -> list[Type]:
    shape, dimensions = _input_shape(op), op.integers("dimensions")
    check_dimensions("dimensions", dimensions, shape)
    kept = without(shape, dimensions)
    return _reduced(op, kept, kept)


@rule("reduce_window", "tensor* -> tensor*")
def _reduce_window(op: TypedOp) -> list[Type]:
    shape, window = _input_shape(op), op.integers("window_dimensions")
    check_one_each("window_dimensions", window, shape)
    return _reduced(op, window_counts(op, shape, window, op.pairs("padding")), window)


@rule("select_and_scatter", "tensor tensor tensor[0] -> tensor")
def _select_and_scatter(op: TypedOp) -> Type:
    pair = _scalars(op, op.operands[:1]) * 2
    _check_arguments(
        "the arguments of its select body", op.body().arguments, pair, mixes_floats=True
    )
    _check_verdict(op, "its select body")
    op.common_element("an operand and a source", (0, 1))
    accumulated_elements(op, op.operands[2:], 1)
    (element,) = accumulated_elements(op, op.operands[1:2], 1)
    shape, window = op.shape(0), op.integers("window_dimensions")
    check_one_each("window_dimensions", window, shape)
    counts = window_counts(op, shape, window, op.pairs("padding"))
    if shapes_differ(op.shape(1), counts):
        raise Error(f"has {spell(counts)} windows, but a source of shape {spell(op.shape(1))}")
    return op.tensor(shape, element)


def _scalars(op: TypedOp, types: Sequence[Type]) -> list[Type]:
    return [op.tensor((), element_type(type)) for type in types]


def _check_verdict(op: TypedOp, what: str) -> None:
    check_types(f"the result of {what}", op.body().results, [op.tensor((), I1)])


@rule("sort", "tensor tensor* -> tensor*")
def _sort(op: TypedOp) -> list[Type]:
    shape, dimension = common_shape("inputs", op.shapes()), op.integer("dimension", -1)
    if not -len(shape) <= dimension < 0:
        check_dimension("dimension", dimension, shape)
    pairs = [scalar for scalar in _scalars(op, op.operands) for _ in range(2)]
    _check_arguments("the arguments of its comparator", op.body().arguments, pairs)
    _check_verdict(op, "its comparator")
    return op.operands


@rule("map", "tensor tensor* -> tensor")
def _map(op: TypedOp) -> Type:
    shape, body = common_shape("inputs", op.shapes()), op.body()
    if op.integers("dimensions") != list(range(len(shape))):
        raise Error(f"needs all dimensions of {spell(shape)}, not {op.integers('dimensions')}")
    _check_arguments("the arguments of its body", body.arguments, _scalars(op, op.operands))
    check_types("the result of its body", body.results, _scalars(op, body.results[:1]))
    if not body.results:
        raise Error("needs its body to return a scalar")
    return op.tensor(shape, element_type(body.results[0]))
