"""Reductions that undo structure: regions, branches and blocks."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.build.builder import Builder
from skerry.ir.attributes import ArrayAttr
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.dominance import Dominance, successors
from skerry.ir.functions import (
    create_jump,
    create_return,
    is_function,
    is_jump,
    is_plain_function,
    signature_of,
)
from skerry.rewrite.edits import without
from skerry.tools.reduce.stand_ins import PLACEHOLDER, delete, disconnect, stand_in


def hoistable_regions(module: Module) -> list[Region]:
    """Regions whose ops could stand where the op that holds them stands."""
    return [
        region
        for op in module.descendants()
        if not op.record.parents and not is_function(op)
        for region in op.regions
        if len(region.blocks) == 1
    ]


def hoist_regions(module: Module, regions: Sequence[Region]) -> None:
    """Replace the parent of each region by the ops of that region."""
    emptied: dict[Operation, None] = {}
    for region in regions:
        _hoist(region, emptied)
    disconnect(emptied)
    arguments = [
        argument
        for op in emptied
        for region in op.regions
        for block in region.blocks
        for argument in block.arguments
    ]
    stand_in(module, arguments)
    delete(module, emptied)


def _hoist(region: Region, emptied: dict[Operation, None]) -> None:
    parent, block = region.parent, region.entry
    assert parent is not None
    if parent in emptied:
        return
    emptied[parent] = None
    ops = block.ops
    _forward(block.arguments[::-1], parent.operands[::-1])
    if ops and not ops[-1].results:
        _forward(parent.results, ops[-1].operands)
    # An unknown last op may be a terminator or the very op of interest, so it comes along.
    ops = [op for op in ops if not op.is_terminator]
    for op in ops:
        op.move_before(parent)
    # An island cannot leave its graph, but the ops in it can.
    for op in ops:
        if op.record.parents and op.regions and op.regions[0].blocks:
            _hoist(op.regions[0], emptied)
        elif op.record.parents:
            emptied[op] = None


def _forward(values: Sequence[Value], replacements: Sequence[Value]) -> None:
    for value, replacement in zip(values, replacements, strict=False):
        if value.type is replacement.type:
            value.replace_uses_with(replacement)


def optional_regions(module: Module) -> list[Region]:
    """The regions of ops that may have any number of them."""
    parents = [op for op in module.descendants() if op.record.regions is None]
    return [region for op in parents for region in op.regions]


def drop_regions(module: Module, regions: Sequence[Region]) -> None:
    dropped = set(regions)
    disconnect([op for region in regions for block in region.blocks for op in block.ops])
    for parent in filter(None, dict.fromkeys([region.parent for region in regions])):
        for region in parent.take_regions():
            if region not in dropped:
                parent.add_region(region)


def listed_callees(module: Module) -> list[tuple[Operation, str, int]]:
    """The places in the lists of functions that ops choose from."""
    return [
        (op, name, index)
        for op in module.descendants()
        for name in (op.record.control.callees if op.record.control else ())
        if isinstance(listed := op.attrs.get(name), ArrayAttr)
        for index in range(len(listed.elements))
    ]


def drop_callees(module: Module, places: Sequence[tuple[Operation, str, int]]) -> None:
    dropped: dict[tuple[Operation, str], set[int]] = {}
    for op, name, index in places:
        dropped.setdefault((op, name), set()).add(index)
    for (op, name), indices in dropped.items():
        op.set_attr(name, ArrayAttr(without(op.attr(name, ArrayAttr).elements, indices)))


def branch_edges(module: Module) -> list[tuple[Operation, int]]:
    """Each way out of each branch that has several."""
    branches = [op for op in module.descendants() if len(op.successors) > 1]
    return [(op, index) for op in branches for index in range(len(op.successors))]


def take_edges(module: Module, edges: Sequence[tuple[Operation, int]]) -> None:
    """Make each branch always go one way."""
    jumps = []
    for branch, index in dict(edges).items():
        target = branch.successors[index]
        later = sum(len(block.arguments) for block in branch.successors[index:])
        passed = branch.operands[max(0, len(branch.operands) - later) :][: len(target.arguments)]
        jumps.append(Builder.before(branch).insert(create_jump(target, passed, branch)))
    delete(module, dict(edges))
    _drop_unreachable_blocks(module, jumps)


def function_branches(module: Module) -> list[Operation]:
    functions = filter(is_plain_function, module.descendants())
    blocks = [block for function in functions for block in function.regions[0].blocks]
    return [block.terminator for block in blocks if successors(block)]


def return_early(module: Module, branches: Sequence[Operation]) -> None:
    """Return from the function in place of each branch."""
    doomed, returns = list(branches), []
    for branch in branches:
        assert branch.parent is not None
        builder = Builder.before(branch)
        values = builder.create(PLACEHOLDER, (), signature_of(branch.parent).results)
        returns.append(builder.insert(create_return(values.results, branch)))
        doomed.append(values)
    delete(module, doomed)
    _drop_unreachable_blocks(module, returns)


def _drop_unreachable_blocks(module: Module, terminators: Sequence[Operation]) -> None:
    """Drop the blocks that nothing leads to, from the regions of `terminators`."""
    regions = {op.block.region: None for op in terminators if op.block and op.block.region}
    dead: list[tuple[Region, Block]] = []
    for region in regions:
        dominance = Dominance(region)
        dead += [(region, block) for block in region.blocks if not dominance.is_reachable(block)]
    delete(module, [op for _, block in dead for op in block.ops])
    for region, block in dead:
        region.remove(block)


def lone_jumps(module: Module) -> list[Operation]:
    """The jumps to blocks that have no other predecessor."""
    sources: dict[Block, list[Operation]] = {}
    for op in module.descendants():
        for block in op.successors:
            sources.setdefault(block, []).append(op)
    return [ops[0] for ops in sources.values() if len(ops) == 1 and is_jump(ops[0])]


def merge_blocks(module: Module, jumps: Sequence[Operation]) -> None:
    """Replace each jump by the ops of the block that it leads to."""
    for jump in jumps:
        target = jump.successors[0]
        if target is jump.block or target.region is None:
            continue
        _forward(target.arguments, jump.operands)
        for op in target.ops:
            op.move_before(jump)
        jump.erase()
        target.region.remove(target)
