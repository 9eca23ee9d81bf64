"""Composites: named ops that mean what a function, their decomposition, does."""

from __future__ import annotations

from typing import Final

from skerry.build.builder import Builder
from skerry.ir.attributes import SymbolRef
from skerry.ir.core import Operation
from skerry.ir.dialect import STANDARD, OpTemplate, dialect_of
from skerry.rewrite.edits import create_call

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
