"""`--simplify`."""

from __future__ import annotations

from functools import partial

from skerry.ir.core import Module, Operation
from skerry.passes.general.cse import cse
from skerry.passes.hlo.support.branches_and_loops import constant_branch, simplify_loop
from skerry.passes.hlo.support.movement_rules import MOVEMENT_RULES
from skerry.passes.hlo.support.static_shapes import static_form_rules
from skerry.rewrite.patterns import Pattern, rewrite_all
from skerry.rewrite.rewrite_rules import Rule
from skerry.rewrite.rewriter import Rewriter
from skerry.rewrite.tuples import cancel_tuple_op

_CONTROL_FLOW = ("stablehlo.case", "stablehlo.if", "stablehlo.while")


def simplify(module: Module) -> None:
    """Simplify StableHLO with exact rewrites only: no result changes by a bit.

    - Reshapes, broadcasts, transposes, slices, pads and converts that do nothing go, and chains of
      them become one op. Two converts do only if the first loses nothing.
    - A moved splat becomes a splat, a `dynamic_slice` at constants a `slice`, and a dynamic op
      whose shapes are all static its static form. Tuples that are taken apart again go.
    - An `if`, `case` or `select` on a constant gives way to what it chooses. Comparisons, clamps
      and converts of integer splats count as constants.
    - A `while` stops carrying values that never change, or that nothing needs.
    - Constants leave loops and branches, and dead and repeated ops go, as by `--cse`.

    No arithmetic is done: that is `--fold-constants`. An op with an attribute that the rewrite
    would lose, such as a sharding, stays. MHLO needs `--upgrade-to-stablehlo` first.
    """
    with Rewriter(module) as rewriter:
        patterns: list[tuple[str, Rule | Pattern]] = [
            *[("*", rule) for rule in (*MOVEMENT_RULES, *static_form_rules(None))],
            ("stablehlo.*tuple*", lambda op, b: _has_own_attributes(op) and cancel_tuple_op(op, b)),
            ("stablehlo.if", constant_branch),
            ("stablehlo.case", constant_branch),
            ("stablehlo.while", partial(simplify_loop, rewriter)),
        ]
        rewrite_all(module, patterns)
        _share(module)
        # Values that have become one can make a loop's invariant, or a pair of ops cancel.
        while rewrite_all(module, patterns):
            _share(module)


def _has_own_attributes(op: Operation) -> bool:
    return op.attrs.entries.keys() <= op.record.attributes.keys()


def _share(module: Module) -> None:
    for constant in module.walk("stablehlo.constant"):
        outermost = constant
        while (
            (parent := outermost.parent)
            and parent.name in _CONTROL_FLOW
            and not parent.attrs.entries
        ):
            outermost = parent
        if outermost is not constant:
            constant.move_before(outermost)
    cse(module)
