"""Merging the conditionals of a block that always take the same branch."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Final

from skerry.analysis.annotations import placement_of
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects
from skerry.build.builder import Builder
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, bool_attr
from skerry.ir.core import Block, Operation, Value, erase_ops
from skerry.ir.dialect import dialect_of
from skerry.ir.types import Type
from skerry.rewrite.edits import cast, move_body, with_results
from skerry.rewrite.schedule import Schedule

_OTHER_PLACEMENT: Final = ("_parallel_execution_ids", "mhlo.frontend_attributes")
_RESULT_LAYOUTS: Final = frozenset(
    {"_XlaSharding", "mhlo.sharding", "result_layout", "sdy.sharding", "xla_shape"}
)
"""Attributes that describe all results in one piece, and so cannot be carried over."""
_BRANCH_NAMES: Final = ("_then_func_name", "_else_func_name", "_branch_func_names")
_SHAPE_LISTS: Final = ("_output_shapes", "output_shapes")


def merge_in_block(
    block: Block, effects: Effects, predicate_of: Callable[[Operation], Hashable | None]
) -> list[Value]:
    """Merge the conditionals for which `predicate_of` gives the same, as far as dependences allow.

    It gives None for other ops. Returns the predicates that have lost a user.
    """
    candidates = _alike(block, predicate_of)
    if not candidates:
        return []
    graph = DependenceGraph(block, effects)
    if graph.uses_later_values:
        return []
    schedule = Schedule(graph)
    groups = [group for group in schedule.join_all(candidates) if len(group) > 1]
    schedule.apply()
    dropped = [op.operands[0] for group in groups for op in group[1:]]
    for group in groups:
        _merge(group)
    return dropped


def _alike(
    block: Block, predicate_of: Callable[[Operation], Hashable | None]
) -> list[list[Operation]]:
    """The conditionals that may merge if nothing links them, in order of first appearance."""
    alike: dict[Hashable, list[Operation]] = {}
    attrs: DictAttr | None = None
    placement: Hashable = None
    for op in block.ops:
        predicate = predicate_of(op) if op.regions else None
        if predicate is not None and _is_mergeable(op):
            if op.attrs is not attrs:
                attrs = op.attrs
                placement = (*placement_of(op).items(), *map(attrs.get, _settings_of(op)))
            alike.setdefault((predicate, op.name, len(op.regions), placement), []).append(op)
    return [ops for ops in alike.values() if len(ops) > 1]


def _settings_of(op: Operation) -> list[str]:
    """The attributes that conditionals must share to merge, besides their placement."""
    own = [name for name in op.record.attributes if name != "is_stateless"]
    return [*_OTHER_PLACEMENT, *[name for name in own if name not in _BRANCH_NAMES]]


def _is_mergeable(op: Operation) -> bool:
    """Old HLO conditionals, which pass operands to their branches, are not."""
    if len(op.operands) != 1 or not _RESULT_LAYOUTS.isdisjoint(op.attrs.entries):
        return False
    for region in op.regions:
        if len(region.blocks) != 1 or region.blocks[0].arguments:
            return False
    compatible = dialect_of(op).compatible
    for region in op.regions:
        for index, value in enumerate(region.entry.terminator.operands):
            if not compatible(value.type, op.results[index].type):
                return False
    return True


def _merge(members: list[Operation]) -> None:
    """Replace adjacent conditionals by one."""
    first = members[0]
    branches = {region.blocks[0]: side for op in members for side, region in enumerate(op.regions)}
    for op in members[:-1]:
        for result in op.results:
            _forward_into_branches(op, result, branches)
    kept = [(op, result) for op in members for result in op.results if result.is_used]
    attrs = _merged_attrs(members, kept)
    for side in range(len(first.regions)):
        end = first.regions[side].entry.terminator
        yielded = [_yielded(op, side, result) for op, result in kept]
        for op in members[1:]:
            move_body(op.regions[side].blocks[0], end)
        end.set_operands(yielded)
    with_results(first, [result for _, result in kept], (), DictAttr(attrs, first.attrs.properties))
    erase_ops(members[1:])


def _yielded(op: Operation, side: int, result: Value) -> Value:
    return op.regions[side].blocks[0].terminator.operands[result.index]


def _forward_into_branches(op: Operation, result: Value, branches: dict[Block, int]) -> None:
    """Make the users of `result` in any of the `branches` use what `op` yields on their side."""
    forwarded: dict[int, Value] = {}
    home = op.block
    for user, slot in result.uses:
        block = user.block
        while block is not None and block is not home and block not in branches:
            block = None if block.parent is None else block.parent.block
        if block is not None and block is not home:
            side = branches[block]
            if side not in forwarded:
                forwarded[side] = _cast_to(result.type, _yielded(op, side, result), op, side)
            user.set_operand(slot, forwarded[side])


def _cast_to(type: Type, value: Value, op: Operation, side: int) -> Value:
    """`value` with this type, at the end of a branch of `op`."""
    if value.type is type:
        return value
    builder = Builder.before(op.regions[side].entry.terminator)
    return cast(builder, value, type, dialect_of(op))


def _merged_attrs(
    members: list[Operation], kept: Sequence[tuple[Operation, Value]]
) -> dict[str, Attribute]:
    """The attributes of all members. Where they differ the first one's stand, but for these."""
    attrs: dict[str, Attribute] = {}
    for op in reversed(members):
        attrs.update(op.attrs.entries)
    for name in _BRANCH_NAMES:
        if name not in members[0].attrs:
            attrs.pop(name, None)
    if "is_stateless" in attrs:
        attrs["is_stateless"] = bool_attr(all(op.int_attr("is_stateless") for op in members))
    # This one numbers the inputs of the functional op that the first member once was.
    if "_read_only_resource_inputs" in attrs:
        attrs["_read_only_resource_inputs"] = ArrayAttr(())
    for name in _SHAPE_LISTS:
        if attrs.pop(name, None) is not None:
            shapes = [shape for op, result in kept for shape in _listed_shape(op, name, result)]
            if len(shapes) == len(kept):
                attrs[name] = ArrayAttr(shapes)
    return attrs


def _listed_shape(op: Operation, name: str, result: Value) -> Sequence[Attribute]:
    shapes = op.attrs.get(name)
    return shapes.elements[result.index : result.index + 1] if isinstance(shapes, ArrayAttr) else ()
