"""The values that cross the boundary of a set of ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from skerry.ir.core import Block, Operation, Region, Value


def with_descendants(ops: Iterable[Operation]) -> list[Operation]:
    """Each of `ops`, followed by the ops inside it."""
    found: list[Operation] = []
    for op in ops:
        found.append(op)
        op.collect_descendants(found)
    return found


def blocks_in(region: Region) -> list[Block]:
    """Unlike `region.blocks`, this leaves no list behind in a region of one block."""
    only = region.only_block
    return region.blocks if only is None else [only]


def ops_in(region: Region) -> list[Operation]:
    """The ops of `region` at any depth, each before those that it holds."""
    found: list[Operation] = []
    region.collect_ops(found)
    return found


def captured_values(ops: Sequence[Operation]) -> list[Value]:
    """What `ops` use at any depth and do not define, in order of first use."""
    users = with_descendants(ops)
    inside = set(users)
    found: dict[Value, None] = {}
    for user in users:
        for operand in user.operands:
            if (operand.op or _owner_of(operand)) not in inside:
                found[operand] = None
    return list(found)


def region_captures(regions: Iterable[Region]) -> list[Value]:
    """What the ops in `regions` use from outside them, in order of first use."""
    users = [op for region in regions for op in ops_in(region)]
    inside = {op.block for op in users}
    return list({value: None for op in users for value in op.operands if value.block not in inside})


def escaping_values(ops: Sequence[Operation]) -> list[Value]:
    """The results of `ops` that are used outside them, in order of definition."""
    inside = set(with_descendants(ops))
    return [result for op in ops for result in op.results if _escapes(result, inside)]


def _escapes(value: Value, inside: set[Operation]) -> bool:
    return not inside.issuperset([user for user, _ in value.uses])


def _owner_of(argument: Value) -> Operation | None:
    block = argument.block
    return None if block is None else block.parent


def definers_for(op: Operation) -> list[Operation]:
    """The ops whose results are used by `op` or inside it."""
    users = [op]
    op.collect_descendants(users)
    found = []
    for user in users:
        for index in range(user.operand_count):
            definer = user.operand_at(index).op
            if definer is not None:
                found.append(definer)
    return found
