"""The `math` dialect."""

from __future__ import annotations

from typing import Final

from skerry.ir.records import register
from skerry.syntax.op_names import register_op_names
from skerry.syntax.standard_forms import standard_op

_ON_FLOATS: Final = " $operands$flags(fastmath)$attrs : "
_ON_INTEGERS: Final = " $operands$attrs : $same_type"
_UNARY: Final = (
    "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log "
    "log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc"
)
_FAMILIES: Final = (
    (_UNARY, 1, _ON_FLOATS + "$same_type"),
    ("atan2 copysign powf", 2, _ON_FLOATS + "$same_type"),
    ("isfinite isinf isnan isnormal", 1, _ON_FLOATS + "$type(same, mask)"),
    ("fpowi", 2, _ON_FLOATS + "$type(same, same), $operand_type(1)"),
    ("clampf", 3, " $operand to [$operands(1)]$flags(fastmath)$attrs : $same_type"),
    ("absi ctlz ctpop cttz", 1, _ON_INTEGERS),
    ("ipowi", 2, _ON_INTEGERS),
)

register(
    *[
        standard_op(f"math.{name}", description, count)
        for names, count, description in _FAMILIES
        for name in names.split()
    ],
    standard_op(
        "math.fma",
        " $operands(? $rounding?)$flags(fastmath)$attrs : $same_type",
        3,
        ("roundingmode",),
    ),
    standard_op(
        "math.sincos", _ON_FLOATS + "$type(same, same+same)", 1, results=2, names=("sin", "cos")
    ),
)
register_op_names({"math.abs": "math.absf"})
