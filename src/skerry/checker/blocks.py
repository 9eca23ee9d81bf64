"""Regions of several blocks. Jumps without a cycle become gates; others are compared in place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from skerry.checker.side_effects import perform
from skerry.checker.state import in_order
from skerry.checker.terms import Kind, Task
from skerry.ir.core import Block, Operation, Region
from skerry.ir.dominance import post_order, successors
from skerry.ir.functions import is_jump
from skerry.ir.records import UNREGISTERED
from skerry.ir.types import leaf_types

if TYPE_CHECKING:
    from skerry.checker.translation import Translator

_MOST_PATHS: Final = 256
_FOLLOWED: Final = ("cf.br", "cf.cond_br", "cf.switch")


def run_blocks(translator: Translator, region: Region, arguments: list[int]) -> Task:
    order = post_order(region.blocks[0])[::-1]
    owner = region.parent
    if owner is not None and owner.record.has(UNREGISTERED):
        # Such an op may start at any of its blocks.
        unreached = [block for block in region.blocks if block not in order]
        return _in_place(translator, order + unreached, arguments)
    paths: dict[Block, int] = {}
    for block in reversed(order):
        # A successor that has no count yet closes a cycle.
        counts = [paths.get(successor, _MOST_PATHS + 1) for successor in successors(block)]
        is_followed = block.last is not None and block.last.name in _FOLLOWED
        paths[block] = (sum(counts) if is_followed else _MOST_PATHS + 1) if counts else 1
    if paths[order[0]] <= _MOST_PATHS:
        return _follow(translator, order[0], arguments)
    return _in_place(translator, order, arguments)


def _follow(translator: Translator, block: Block, arguments: list[int]) -> Task:
    from skerry.dialects.cf import case_values

    end = yield from translator.block(block, arguments)
    if end is None or not end.successors:
        return translator.leave(end)
    arms = [_jump(translator, end, way) for way in range(len(end.successors))]
    if is_jump(end):
        return (yield arms[0])
    tests = translator.machine.leaves(end.operands[:1])
    if end.name == "cf.switch":
        tests = [translator.equals(tests[0], case) for case in case_values(end)]
        arms = [*arms[1:], arms[0]]
    own = ("operandSegmentSizes", "case_values", "case_operand_segments")
    stated = translator.machine.world.meanings.of(end).attributes
    settings = tuple([entry for entry in stated if entry[0] not in own])
    where = translator.machine.placement.key()
    label = translator.terms.label(Kind.GATE, "conditional", settings, where)
    return (yield translator.choose(end, label, tests, arms, 0))


def _jump(translator: Translator, end: Operation, way: int) -> Task:
    from skerry.dialects.cf import successor_operands

    passed = translator.machine.leaves(successor_operands(end, way))
    return (yield _follow(translator, end.successors[way], passed))


def _in_place(translator: Translator, order: list[Block], arguments: list[int]) -> Task:
    machine, first = translator.machine, translator.mark()
    numbers = {block: number for number, block in enumerate(order)}
    bodies: list[int] = []
    count, origin = 0, order[0].terminator
    for block in order:
        passed = arguments
        if bodies:
            types = [argument.type for argument in block.arguments]
            passed = translator.parameters(types, [], numbers[block])
        targets = tuple([numbers[successor] for successor in successors(block)])
        task = _one_block(translator, block, passed)
        bodies.append((yield translator.abstract(task, (numbers[block], targets))))
        if not targets and block.last is not None:
            count = max(count, len(leaf_types(block.last.operand_types)))
    accesses, must_run = translator.absorb(first)
    written = {resource for resource, is_write in accesses if is_write}
    touched = [(one, one in written) for one in in_order([access[0] for access in accesses])]
    label = translator.terms.label(Kind.EFFECT, "blocks")
    return machine.results(
        origin, perform(machine, origin, label, bodies, touched, must_run), count
    )


def _one_block(translator: Translator, block: Block, arguments: list[int]) -> Task:
    end = yield from translator.block(block, arguments)
    values = translator.leave(end)
    if end is None or not end.successors:
        return values
    label = translator.machine.label(translator.machine.world.meanings.of(end))
    return [translator.terms.intern((label, *values))]
