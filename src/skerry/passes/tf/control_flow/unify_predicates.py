"""`--tf-unify-predicates`."""

from __future__ import annotations

from collections.abc import Hashable

from skerry.analysis.numbering import ValueNumbering
from skerry.ir.core import Module, Operation, Value
from skerry.rewrite.rewriter import Rewriter


def unify_predicates(module: Module) -> None:
    """Make conditionals that test equal values test the same value, so that they can merge.

    For a `tf.IfRegion` or `tf.CaseRegion`, values are equal if one is a copy of the other (by
    `tf.Identity`, or by a `tf.ToBool` or `tf.Cast` that changes no element), if one block computes
    them alike, or if it reads them from one variable with no write between. Unlike `--cse`, this
    changes only predicates, and erases only the ops that it leaves unused.
    """
    with Rewriter(module) as rewriter:
        numbering = ValueNumbering(rewriter.effects, through_copies=True)
        tested: list[Value] = []
        for function in module.walk("func.func"):
            conditionals = list(function.walk("tf.IfRegion", "tf.CaseRegion"))
            if len(conditionals) > 1:
                tested += [conditional.operands[0] for conditional in conditionals]
                _unify(conditionals, numbering)
        rewriter.erase_dead([value.op for value in tested if value.op is not None])


def _unify(conditionals: list[Operation], numbering: ValueNumbering) -> None:
    originals = [numbering.original(conditional.operands[0]) for conditional in conditionals]
    keys = [(value.block, numbering.of_value(value)) for value in originals]
    # Of equal values in one block, the earliest dominates the users of all.
    earliest: dict[Hashable, Value] = {}
    for key, value in zip(keys, originals, strict=True):
        known = earliest.setdefault(key, value)
        if value.op is not None and known.op is not None and value.op.is_before(known.op):
            earliest[key] = value
    retyped: dict[Hashable, Value] = {}
    for key, conditional in zip(keys, conditionals, strict=True):
        predicate, shared = conditional.operands[0], earliest[key]
        if shared.type is not predicate.type:
            shared = retyped.setdefault((conditional.block, shared, predicate.type), predicate)
        conditional.set_operand(0, shared)
