"""The `stablehlo` dialect."""

from __future__ import annotations

from skerry.dialects.hlo.constant_syntax import CONSTANT_SYNTAX
from skerry.dialects.hlo.kinds import ANY, MUST_EXECUTE, Kind, register_dialect
from skerry.dialects.hlo.shared_ops import RETIRED_OPS, SHARED_OPS
from skerry.ir.core import Operation
from skerry.ir.records import CONSTANT, ISOLATED
from skerry.ir.types import IntegerType, element_type


def _constant_name(op: Operation) -> list[tuple[int, str]]:
    element = element_type(op.results[0].type)
    return [(0, "c" if isinstance(element, IntegerType) and element.prefix != "index" else "cst")]


register_dialect(
    "stablehlo",
    {
        **SHARED_OPS,
        **RETIRED_OPS,
        "async_done": Kind(1, ANY, effects=MUST_EXECUTE),
        "async_start": Kind(ANY, 1, regions=1, traits=ISOLATED, effects=MUST_EXECUTE),
        "constant": Kind(
            0, 1, "value", CONSTANT_SYNTAX, traits=CONSTANT, result_names=_constant_name
        ),
    },
)
