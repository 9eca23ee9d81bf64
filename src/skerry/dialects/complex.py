"""The `complex` dialect."""

from __future__ import annotations

from typing import Final

from skerry.ir.records import CONSTANT, register
from skerry.syntax.standard_forms import standard_op

_WITH_FLAGS: Final = " $operands$flags(fastmath)$attrs : "
_FAMILIES: Final = (
    (
        "conj cos exp expm1 log log1p neg rsqrt sign sin sqrt tan tanh",
        1,
        _WITH_FLAGS + "$same_type",
    ),
    ("abs angle im re", 1, _WITH_FLAGS + "$type(same, element)"),
    ("add atan2 div mul pow sub", 2, _WITH_FLAGS + "$same_type"),
    ("eq neq", 2, " $operands$attrs : $type(same+same, i1)"),
    ("create", 2, " $operands$attrs : $type(element+element, same)"),
    ("bitcast", 1, " $operand$attrs : $operand_type to $result_types"),
)

register(
    *[
        standard_op(f"complex.{name}", description, count)
        for names, count, description in _FAMILIES
        for name in names.split()
    ],
    standard_op(
        "complex.powi",
        " $operands$optional_flags(fastmath)$attrs : $type(same, same), $operand_type(1)",
        2,
        ("fastmath",),
    ),
    standard_op(
        "complex.constant",
        " $attr(value)$attrs : $result_types",
        0,
        ("value",),
        traits=CONSTANT,
        names=("cst",),
    ),
)
