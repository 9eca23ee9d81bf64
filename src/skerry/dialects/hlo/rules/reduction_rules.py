"""Ops that run a scalar computation over the elements of tensors."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.dialects.hlo.rules.quantized import quantization
from skerry.dialects.hlo.rules.sizes import check_dimensions, common_shape, spell, without
from skerry.dialects.hlo.rules.type_classes import bit_width, check_types, element_kind
from skerry.dialects.hlo.rules.typed_op import OldFormError, TypedOp, ranked_shape, rule
from skerry.ir.diagnostics import Error
from skerry.ir.types import TupleType, Type, element_type


def accumulated_elements(op: TypedOp, inputs: Sequence[Type], region: int = 0) -> list[Type]:
    """The element types in which a region combines two scalars of each of `inputs`."""
    body, count = op.body(region), len(inputs)
    if len(body.results) == 1 and isinstance(body.results[0], TupleType):
        raise OldFormError("needs its body to return tensors, not a tuple")
    if len(body.arguments) != 2 * count or len(body.results) != count:
        raise Error(
            f"needs a body with {2 * count} arguments and {count} results, but has "
            f"{len(body.arguments)} and {len(body.results)}"
        )
    check_types("the arguments of its body", body.arguments, body.results * 2)
    elements = [element_type(type) for type in body.results]
    for source, type, element in zip(inputs, body.results, elements, strict=True):
        if ranked_shape(type):
            raise Error(f"needs a body that works on scalars, but has {spell(ranked_shape(type))}")
        if not _is_promotable(element_type(source), element):
            raise Error(f"cannot accumulate {element_type(source)} in a body of {element}")
    return elements


def _is_promotable(source: Type, target: Type) -> bool:
    old, new = quantization(source), quantization(target)
    if old is not None and new is not None:
        return old.expressed is new.expressed and old.width <= new.width
    kinds = {element_kind(source), element_kind(target)}
    is_alike = len(kinds) == 1 or kinds <= {"bool", "signed", "unsigned"}
    return is_alike and bit_width(source) <= bit_width(target)


def _reduced_elements(op: TypedOp) -> list[Type]:
    """For an op whose operands are inputs, and then an initial value for each."""
    count = len(op.operands) // 2
    if not count or len(op.operands) % 2:
        raise Error("expects inputs, and an initial value for each")
    elements = accumulated_elements(op, op.operands[:count])
    for shape in op.shapes(count):
        if shape:
            raise Error(f"needs scalars as initial values, but has {spell(shape)}")
    accumulated_elements(op, op.operands[count:])
    return elements


@rule("reduce", "tensor* -> tensor*")
def _reduce(op: TypedOp) -> list[Type]:
    elements, dimensions = _reduced_elements(op), op.integers("dimensions")
    shape = common_shape("inputs", op.shapes(0, len(elements)))
    check_dimensions("dimensions", dimensions, shape)
    return [op.tensor(without(shape, dimensions), element) for element in elements]
