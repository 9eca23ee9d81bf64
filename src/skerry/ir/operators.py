"""Python's operators on values, which build with the innermost `with builder:`."""

from __future__ import annotations

from typing import Any

from skerry.ir.builder import Builder, active_builder
from skerry.ir.core import Value
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import STANDARD, dialect_of
from skerry.ir.op_functions import functions_of
from skerry.ir.primitives import Primitive
from skerry.ir.types import element_type
from skerry.ir.vocabulary import vocabulary_of


def apply_operator(primitive: Primitive, operands: list[Any]) -> Value:
    """Build the op that is `primitive` in the dialect around."""
    builder = active_builder()
    if builder is None:
        raise Error("an operator on values needs a place for its op: use `with builder:`")
    values = [operand for operand in operands if isinstance(operand, Value)]
    dialect = builder.dialect or _dialect_around(builder, values)
    name = vocabulary_of(dialect).operator_op(primitive, element_type(values[0].type))
    result: Value = getattr(functions_of(builder, dialect), name)(*operands)
    return result


def _dialect_around(builder: Builder, values: list[Value]) -> str:
    """That of the builder's origin, or else of the nearest op whose dialect has arithmetic."""
    neighbours = [builder.origin, *[value.op for value in values], builder.previous]
    for op in filter(None, [*neighbours, builder.block.first]):
        constant = dialect_of(op).constant
        if constant != STANDARD.constant:
            return constant.partition(".")[0]
    return "stablehlo"
