"""Regions of one block whose terminator may be left out of the text when it has no operands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skerry.ir.core import Block, Operation, Region
from skerry.ir.records import TERMINATOR
from skerry.syntax.custom import Argument, OpState

if TYPE_CHECKING:
    from skerry.syntax.parser import Parser


def parse_body(
    parser: Parser, state: OpState, terminator: str, arguments: list[Argument] | None = None
) -> Operation:
    """Read a region into `state`, and return its `terminator`, written or implied."""
    region = parser.region(arguments)
    state.regions.append(region)
    if len(region.blocks) > 1:
        raise parser.error(f"'{state.record.name}' expects a single block region", state.offset)
    block = region.blocks[0] if region.blocks else region.append(Block())
    last = block.last
    if last is None or not last.record.has(TERMINATOR):
        return state.implicit_op(block, terminator, [], [])
    if last.name != terminator:
        raise parser.error(f"'{state.record.name}' expects a {terminator} terminator", state.offset)
    return last


def require_terminator(op: Operation, region: Region, terminator: str) -> Operation:
    """The last op of the only block of `region`, which must be a `terminator`."""
    body = region.only_block
    if body is None:
        raise op.error(f"region #{op.regions.index(region)} must have exactly one block")
    last = body.terminator
    if last.record.name != terminator:
        raise last.error(f"invalid {op.name} terminator, {terminator} expected")
    return last
