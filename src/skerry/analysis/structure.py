"""What the structure of an op allows a rewrite to do."""

from __future__ import annotations

from typing import Final

from skerry.ir.core import Block, Operation
from skerry.ir.records import ISOLATED, UNREGISTERED

HLO_DIALECTS: Final = frozenset({"mhlo", "stablehlo"})
_HLO_CONTROL_FLOW: Final = (".if", ".case", ".while")


def may_be_terminator(op: Operation) -> bool:
    """Whether `op` must stay last in its block. An unregistered op that stands there might."""
    return op.is_terminator or (op.next is None and op.record.has(UNREGISTERED))


def has_open_regions(op: Operation) -> bool:
    """Whether the regions of `op` are plain code, which may use any value around it.

    The body of an HLO reduction, sort or scatter is not: XLA compiles it as part of the op.
    """
    if op.record.has(ISOLATED | UNREGISTERED):
        return False
    return op.dialect not in HLO_DIALECTS or op.name.endswith(_HLO_CONTROL_FLOW)


def blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]
