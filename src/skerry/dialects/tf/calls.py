"""The `tf` ops that call functions: the calls proper, and functional If, Case and While."""

from __future__ import annotations

from typing import Final

from skerry.ir.attributes import ArrayAttr, SymbolRef
from skerry.ir.core import Operation

_CALLEE_ATTRIBUTES: Final = {
    "tf.PartitionedCall": ("f",),
    "tf.StatefulPartitionedCall": ("f",),
    "tf.TPUPartitionedCall": ("f",),
    "tf.LegacyCall": ("f",),
    "tf.If": ("then_branch", "else_branch"),
    "tf.While": ("cond", "body"),
}


def callee_references(op: Operation) -> list[SymbolRef]:
    """A call's callee, the branches of an If or Case, or a While's condition and body."""
    if op.name != "tf.Case":
        return [op.attr(name, SymbolRef) for name in _CALLEE_ATTRIBUTES.get(op.name, ())]
    branches = op.attr("branches", ArrayAttr).elements
    references = [each for each in branches if isinstance(each, SymbolRef)]
    if not references or len(references) != len(branches):
        raise op.error("attribute 'branches' must list one or more functions")
    return references
