"""`--tf-unify-predicates`."""

from __future__ import annotations

from collections.abc import Hashable

from skerry.analysis.effects import Effects
from skerry.analysis.equivalence import computation_key, is_repeatable
from skerry.dialects.tf.types import is_ref
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.types import I1, Type, element_type, tensor_type
from skerry.rewrite.dead_code import erase_dead

_BOOLEAN = tensor_type((), I1)


def unify_predicates(module: Module) -> None:
    """Make conditionals that test equal values test the same value, so that they can merge.

    For a `tf.IfRegion` or `tf.CaseRegion`, values are equal if one is a copy of the other (by
    `tf.Identity`, or by a `tf.ToBool` or `tf.Cast` that changes no element), if one block computes
    them alike, or if it reads them from one variable with no write between. Unlike `--cse`, this
    changes only predicates, and erases only the ops that it leaves unused.
    """
    effects = Effects(module)
    bypassed: list[Operation] = []
    for function in module.walk("func.func"):
        conditionals = list(function.walk("tf.IfRegion", "tf.CaseRegion"))
        originals = _originals(function, effects) if len(conditionals) > 1 else {}
        shared: dict[tuple[Block | None, Value, Type], Value] = {}
        for conditional in conditionals:
            predicate = conditional.operands[0]
            original = originals.get(predicate, predicate)
            if original.type is not predicate.type:
                original = shared.setdefault(
                    (conditional.block, original, predicate.type), predicate
                )
            conditional.set_operand(0, original)
            if predicate.op is not None and not predicate.is_used:
                bypassed.append(predicate.op)
    erase_dead(bypassed, effects)


def _originals(function: Operation, effects: Effects) -> dict[Value, Value]:
    """For values of `function`, the earliest that is equal, which dominates them."""
    originals: dict[Value, Value] = {}
    computed: dict[Hashable, Operation] = {}
    writes_before: dict[Block, dict[Operation, list[Operation]]] = {}
    for op in function.walk("tf.*"):
        block = op.block
        if block is None or op.regions or not op.results:
            continue
        inputs = [originals.get(operand, operand) for operand in op.operands]
        if _is_copy(op, inputs):
            originals[op.result] = inputs[0]
            continue
        # Another block may run on another device, which may round differently.
        context: list[Hashable] = [block]
        if op.name == "tf.ReadVariableOp":
            if block not in writes_before:
                writes_before[block] = effects.predecessors(block)
            context += writes_before[block].get(op, ())
        elif not is_repeatable(op, effects) or any(map(is_ref, op.operand_types)):
            continue
        first = computed.setdefault(computation_key(op, [*context, *inputs]), op)
        originals.update(zip(op.results, first.results, strict=True))
    return originals


def _is_copy(op: Operation, inputs: list[Value]) -> bool:
    if op.name in ("tf.Identity", "tf.Cast"):
        given = inputs[0].type
        return element_type(given) is element_type(op.result.type) and not is_ref(given)
    return op.name == "tf.ToBool" and inputs[0].type is _BOOLEAN
