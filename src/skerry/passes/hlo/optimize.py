"""`--optimize`."""

from __future__ import annotations

from typing import Final

from skerry.build.builder import Builder
from skerry.ir.core import Module, Operation
from skerry.ir.types import TensorType
from skerry.passes.general.inline_calls import inline_calls
from skerry.passes.hlo.arithmetic_rules import ARITHMETIC_RULES
from skerry.passes.hlo.fold_constants import fold_weights
from skerry.passes.hlo.layout_rules import LAYOUT_RULES, hoist_move, sink_move
from skerry.passes.hlo.shape_rules import refine_types, static_form
from skerry.passes.hlo.simplify import Patterns, simplify_with

_PATTERNS: Final[Patterns] = [
    *[("*", rule) for rule in (*ARITHMETIC_RULES, *LAYOUT_RULES)],
    ("stablehlo.*dynamic_*", static_form),
    ("stablehlo.reshape", hoist_move),
    ("stablehlo.transpose", hoist_move),
    ("*hlo.*", sink_move),
    ("*hlo.*", refine_types),
]


def optimize(module: Module) -> None:
    """Clean up a StableHLO model for a back end. Rounding may change, but accuracy does not.

    It does all that `--inline` and `--simplify` do, and repeats these until nothing is left to do:

    - What follows from constants and weights, of any size, is computed on XLA, which needs JAX. A
      large result is stored only if it is no larger than what it comes from.
    - Dynamic ops become static where their sizes are known. Signatures stay as they are.
    - Batch norms, scales and shifts are folded into the f32 or f64 weights of convolutions and
      dots.
    - Transposes and reshapes move later, until they cancel or become part of a dot.
    - Arithmetic that does nothing is removed, and so are the conversions to f64 that exporters put
      around f32 ops.

    An op with an attribute that a rewrite would lose, such as a sharding, stays. MHLO needs
    `--upgrade-to-stablehlo` first.
    """
    # These two need NumPy, which listing the passes should not wait for.
    from skerry.passes.hlo.precision_rules import EXACT_RULES, ROUNDING_RULES
    from skerry.passes.hlo.weight_rules import WEIGHT_RULES

    inline_calls(module)
    _adopt_constants(module)
    patterns = [
        *[("*", rule) for rule in (*EXACT_RULES, *ROUNDING_RULES, *WEIGHT_RULES)],
        *_PATTERNS,
    ]
    simplify_with(module, patterns)
    while fold_weights(module):
        simplify_with(module, patterns)


def _adopt_constants(module: Module) -> None:
    """torch-mlir leaves some constants in `arith`, which is no part of StableHLO."""

    def is_for_stablehlo(op: Operation) -> bool:
        users = op.result.users
        return isinstance(op.result.type, TensorType) and all(
            u.dialect == "stablehlo" for u in users
        )

    for op in filter(is_for_stablehlo, module.walk("arith.constant")):
        if op.result.is_used:
            op.replace_with(
                Builder.before(op).create("stablehlo.constant", (), op.result_types, op.attrs)
            )
