"""Small steps that passes take before they move a region."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from skerry.analysis.captures import ops_in, region_captures
from skerry.ir.core import Operation, Region, Value


def innermost_first(root: Operation, *names: str) -> list[Operation]:
    """The ops with regions and one of `names` in `root`, each after those that it holds."""
    found: list[Operation] = []
    _collect_holders(root, names, found)
    return found


def replace_operands(ops: Iterable[Operation], mapping: Mapping[Value, Value]) -> None:
    """Make `ops` use other values. The cost does not grow with the values' other uses."""
    replaced = mapping.keys()
    for op in ops:
        if not replaced.isdisjoint(op.operands):
            for index, operand in enumerate(op.operands):
                if operand in mapping:
                    op.set_operand(index, mapping[operand])


def sink_constants(region: Region, is_constant: Callable[[Operation], bool]) -> list[Operation]:
    """Give `region` its own copy of each constant that it captures. Returns the originals."""
    copies: dict[Value, Value] = {}
    originals: list[Operation] = []
    for value in region_captures([region]):
        constant = value.op
        if constant is not None and value not in copies and is_constant(constant):
            region.entry.insert(constant.clone(copies), region.entry.first)
            originals.append(constant)
    replace_operands(ops_in(region), copies)
    return originals


def _collect_holders(holder: Operation, names: tuple[str, ...], found: list[Operation]) -> None:
    for region in holder.regions:
        for block in region.blocks:
            for op in block.ops:
                if op.regions:
                    _collect_holders(op, names, found)
                    if op.name in names:
                        found.append(op)
