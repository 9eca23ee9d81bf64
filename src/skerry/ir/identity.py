"""Whether two ops are the same in all but the names of their values."""

from __future__ import annotations

from skerry.ir.core import Block, Operation, Value


def are_identical(first: Operation, second: Operation, *, with_locations: bool = True) -> bool:
    """Values and blocks from outside the two ops must be the very same."""
    firsts, seconds = [first, *first.descendants()], [second, *second.descendants()]
    if len(firsts) != len(seconds):
        return False
    values: dict[Value, Value] = {}
    blocks: dict[Block, Block] = {}
    for at in range(len(firsts)):
        old, new = firsts[at], seconds[at]
        if old.record is not new.record or not (old.attrs is new.attrs or old.attrs == new.attrs):
            return False
        # A location may be the name by which a node is fed or fetched.
        is_located = with_locations and (old.written_location or new.written_location)
        if is_located and not old.has_location_of(new):
            return False
        if not _pair_values(old.results, new.results, values):
            return False
        if (old.has_regions or new.has_regions) and not _pair_blocks(old, new, values, blocks):
            return False
    # In a graph a use may come before its definition, so uses wait until all values are paired.
    for at in range(len(firsts)):
        old, new = firsts[at], seconds[at]
        if tuple([values.get(value, value) for value in old.operands]) != new.operands:
            return False
        if tuple([blocks.get(block, block) for block in old.successors]) != new.successors:
            return False
        if at and old.block is not None and blocks[old.block] is not new.block:
            return False
    return True


def _pair_values(
    olds: tuple[Value, ...], news: tuple[Value, ...], pairs: dict[Value, Value]
) -> bool:
    if len(olds) != len(news):
        return False
    for at in range(len(olds)):
        if olds[at].type is not news[at].type:
            return False
        pairs[olds[at]] = news[at]
    return True


def _pair_blocks(
    old: Operation, new: Operation, values: dict[Value, Value], blocks: dict[Block, Block]
) -> bool:
    if [len(region.blocks) for region in old.regions] != [
        len(region.blocks) for region in new.regions
    ]:
        return False
    for region, twin in zip(old.regions, new.regions, strict=True):
        for block, other in zip(region.blocks, twin.blocks, strict=True):
            blocks[block] = other
            if not _pair_values(block.arguments, other.arguments, values):
                return False
    return True
