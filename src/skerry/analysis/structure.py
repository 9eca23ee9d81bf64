"""What the structure of an op allows a rewrite to do."""

from __future__ import annotations

from skerry.ir.captures import blocks_in
from skerry.ir.control import OPERANDS, Once, Port
from skerry.ir.core import Block, Operation, Region
from skerry.ir.functions import is_function
from skerry.ir.records import FUSED_REGIONS, ISOLATED, UNREGISTERED


def may_be_terminator(op: Operation) -> bool:
    """Whether `op` must stay last in its block. An unregistered op that stands there might."""
    return op.is_terminator or (op.next is None and op.record.has(UNREGISTERED))


def has_open_regions(op: Operation) -> bool:
    """Whether the regions of `op` are plain code, which may use any value around it."""
    return not op.record.has(ISOLATED | UNREGISTERED | FUSED_REGIONS)


def is_wrapper(op: Operation) -> bool:
    """Whether `op` only runs one block where it stands, as an island or a cluster does."""
    if not isinstance(op.record.control, Once) or not op.has_regions or not has_open_regions(op):
        return False
    return op.regions[0].only_block is not None and not op.body.arguments


def function_running(op: Operation) -> Operation | None:
    """The function that runs `op` each time it runs itself, with at most wrappers in between."""
    parent = op.parent
    while parent is not None and is_wrapper(parent):
        parent = parent.parent
    return parent if parent is not None and is_function(parent) else None


def blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in blocks_in(region)]


def exits(region: Region) -> list[Operation]:
    """The ops that leave `region`."""
    ends = [block.last for block in region.blocks]
    return [end for end in ends if end is not None and not end.successors and not end.results]


def users_at(op: Operation, port: Port) -> list[Operation]:
    """The ops whose operand `port` is: `op` itself, or those that leave one of its regions."""
    if port.body == OPERANDS:
        return [op]
    return exits(op.regions[port.body]) if port.body < len(op.regions) else []


def depth_of(op: Operation) -> int:
    """How many ops hold `op`."""
    depth, parent = 0, op.parent
    while parent is not None:
        depth, parent = depth + 1, parent.parent
    return depth


def height_of(op: Operation) -> int:
    """How deep the regions in `op` nest."""
    inner = [height_of(child) for block in blocks_of(op) for child in block.ops if child.regions]
    return 1 + max(inner, default=0) if op.regions else 0


def innermost_first(root: Operation, *names: str) -> list[Operation]:
    """The ops with regions and one of `names` in `root`, each after those that it holds."""
    found: list[Operation] = []
    _collect_innermost_first(root, names, found)
    return found


def _collect_innermost_first(
    parent: Operation, names: tuple[str, ...], found: list[Operation]
) -> None:
    for block in blocks_of(parent):
        op = block.first
        while op is not None:
            if op.has_regions:
                _collect_innermost_first(op, names, found)
                if op.name in names:
                    found.append(op)
            op = op.next
