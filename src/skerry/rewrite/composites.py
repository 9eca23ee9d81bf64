"""Composites: named ops that mean what a function, their decomposition, does."""

from __future__ import annotations

from typing import Final

from skerry.analysis.structure import height_of
from skerry.ir.attributes import SymbolRef
from skerry.ir.builder import Builder
from skerry.ir.core import Operation
from skerry.ir.dialect import STANDARD, OpTemplate, dialect_of
from skerry.ir.symbols import SymbolTables
from skerry.rewrite.edits import create_call
from skerry.rewrite.inline import (
    callee_of,
    inline_call,
    nests_too_deep,
    obstacle_to_inlining,
    owns_state,
)

_OWN_ATTRIBUTES: Final = ("composite_attributes", "decomposition", "name", "version")


def composite_name(op: Operation) -> str | None:
    """The name of a composite, such as "acme.gelu". None for any other op."""
    return op.string_attr("name") if op.record.name == dialect_of(op).composite else None


def composite_to_call(composite: Operation) -> Operation:
    """Replace `composite` by a call of its decomposition, which gets attributes like a sharding."""
    kind = OpTemplate(STANDARD.call.name, composite.attrs.updated(dict.fromkeys(_OWN_ATTRIBUTES)))
    callee = composite.attr("decomposition", SymbolRef)
    builder = Builder.before(composite)
    call = create_call(builder, kind, callee, composite.operands, composite.result_types)
    composite.replace_with(call)
    return call


def open_composite(composite: Operation, tables: SymbolTables) -> list[Operation]:
    """Replace `composite` by a copy of its decomposition, which stays. Returns the new ops.

    Where inlining would lose an attribute or copy state, the one new op is a call.
    """
    call = composite_to_call(composite)
    callee = callee_of(call, tables)
    if callee is None or obstacle_to_inlining(call, callee) is not None:
        return [call]
    if any(map(owns_state, callee.descendants())) or nests_too_deep(call, height_of(callee)):
        return [call]
    return inline_call(call, callee)
