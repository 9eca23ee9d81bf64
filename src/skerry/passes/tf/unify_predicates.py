"""`--tf-unify-predicates`."""

from __future__ import annotations

from skerry.dialects.tf.types import is_ref
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.types import Type, element_type


def unify_predicates(module: Module) -> None:
    """Make conditionals that test copies of one value test the same value, so that they can merge.

    A `tf.IfRegion` or `tf.CaseRegion` sees through `tf.Identity`, `tf.ToBool`, and `tf.Cast` that
    changes only the shape in a type. Copies that are then unused go.
    """
    sources: dict[Value, Value] = {}
    shared: dict[tuple[Block | None, Value, Type], Value] = {}
    bypassed: list[Operation | None] = []
    for conditional in module.walk("tf.IfRegion", "tf.CaseRegion"):
        predicate = conditional.operands[0]
        source = _source(predicate, sources)
        if source.type is not predicate.type:
            source = shared.setdefault((conditional.block, source, predicate.type), predicate)
        conditional.set_operand(0, source)
        bypassed.append(predicate.op)
    while bypassed:
        op = bypassed.pop()
        if op is not None and not op.is_erased and _is_copy(op) and not op.result.is_used:
            bypassed.append(op.operands[0].op)
            op.erase()


def _source(value: Value, sources: dict[Value, Value]) -> Value:
    """The value at the start of the chain of copies that ends in `value`."""
    chain = []
    while value not in sources and value.op is not None and _is_copy(value.op):
        chain.append(value)
        sources[value] = value
        value = value.op.operands[0]
    source = sources.get(value, value)
    sources.update(dict.fromkeys(chain, source))
    return source


def _is_copy(op: Operation) -> bool:
    """Whether a conditional takes the same branch on the result of `op` as on its operand."""
    if op.name not in ("tf.Identity", "tf.ToBool", "tf.Cast") or is_ref(op.operands[0].type):
        return False
    return op.name != "tf.Cast" or element_type(op.operands[0].type) is element_type(op.result.type)
