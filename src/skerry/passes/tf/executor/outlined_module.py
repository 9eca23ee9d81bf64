"""The nested module that TPU islands are outlined to, and inlined from."""

from __future__ import annotations

from skerry.dialects.tf.marks import OUTLINED_MODULE
from skerry.ir.attributes import SymbolRef
from skerry.ir.core import Operation
from skerry.ir.records import UNREGISTERED
from skerry.rewrite.inline import owns_state


def points_into_outlined_module(reference: SymbolRef) -> bool:
    return len(reference.path) > 1 and reference.path[0] == OUTLINED_MODULE


def as_seen_inside(reference: SymbolRef) -> SymbolRef:
    """`@f` for `@_tpu_v1_compat_outlined::@f`. Any other reference stays as it is."""
    return SymbolRef(*reference.path[1:]) if points_into_outlined_module(reference) else reference


def holds_state(symbol: Operation) -> bool:
    """Whether `symbol` is known to hold state, so that a copy of it is something else."""
    return any(
        "is_mutable" in op.attrs or (owns_state(op) and not op.record.has(UNREGISTERED))
        for op in (symbol, *symbol.descendants())
    )
