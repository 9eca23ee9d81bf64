"""Flatten and regroup: between nested tuples and their leaves, for types, values and whole ops.

A rewrite takes tuples apart and puts them together again at each boundary, which keeps every step
valid. `fold_tuples` then removes the pairs that cancel.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from skerry.build.builder import Builder
from skerry.ir.attributes import DictAttr, IntegerAttr
from skerry.ir.core import Block, Operation, Value
from skerry.ir.dialect import Dialect, dialect_of
from skerry.ir.types import I32, TupleType, Type, leaf_types
from skerry.rewrite.patterns import rewrite_all
from skerry.rewrite.rewriter import Rewriter


def has_tuples(types: Iterable[Type]) -> bool:
    for type in types:
        if isinstance(type, TupleType):
            return True
    return False


def leaf_positions(types: Sequence[Type]) -> dict[tuple[int, ...], range]:
    """For each path of indices into `types`, the empty one too, the leaves that lie under it."""
    positions: dict[tuple[int, ...], range] = {}
    _place_leaves(types, (), 0, positions)
    return positions


def _place_leaves(
    types: Sequence[Type],
    path: tuple[int, ...],
    start: int,
    positions: dict[tuple[int, ...], range],
) -> int:
    end = start
    for index, type in enumerate(types):
        if isinstance(type, TupleType):
            end = _place_leaves(type.elements, (*path, index), end, positions)
        else:
            positions[(*path, index)] = range(end, end + 1)
            end += 1
    positions[path] = range(start, end)
    return end


def flatten(builder: Builder, values: Iterable[Value], dialect: Dialect) -> list[Value]:
    """The leaves of `values`."""
    leaves: list[Value] = []
    for value in values:
        type = value.type
        if isinstance(type, TupleType):
            leaves += flatten(builder, _elements(builder, value, type, dialect), dialect)
        else:
            leaves.append(value)
    return leaves


def _elements(builder: Builder, value: Value, type: TupleType, dialect: Dialect) -> list[Value]:
    definer = value.op
    if definer is not None and _packs(definer) and tuple(definer.operand_types) == type.elements:
        return list(definer.operands)
    name = dialect.get_element
    return [
        builder.create(name, [value], [element], {"index": IntegerAttr(index, I32)}).result
        for index, element in enumerate(type.elements)
    ]


def regroup(
    builder: Builder, leaves: Iterator[Value], types: Iterable[Type], dialect: Dialect
) -> list[Value]:
    """Values of `types`, made of as many of `leaves` as that takes: the inverse of `flatten`."""
    values: list[Value] = []
    for type in types:
        if isinstance(type, TupleType):
            elements = regroup(builder, leaves, type.elements, dialect)
            values.append(builder.create(dialect.make_tuple, elements, [type]).result)
        else:
            values.append(next(leaves))
    return values


def flatten_operands(op: Operation, dialect: Dialect) -> None:
    if has_tuples(op.operand_types):
        op.set_operands(flatten(Builder.before(op), op.operands, dialect))


def flatten_arguments(block: Block, dialect: Dialect) -> None:
    """Give `block` the leaves of its arguments. Each has the location of its tuple."""
    old = block.arguments
    types = [argument.type for argument in old]
    if not has_tuples(types):
        return
    leaves = block.add_arguments(leaf_types(types))
    groups = regroup(Builder.at_start(block), iter(leaves), types, dialect)
    positions, locations = leaf_positions(types), block.argument_locations
    for index, argument in enumerate(old):
        argument.replace_uses_with(groups[index])
        groups[index].name = argument.name
        if locations and argument in locations:
            location = locations.pop(argument)
            for position in positions[(index,)]:
                locations[leaves[position]] = location
    block.erase_arguments(old)


def flatten_op(op: Operation, attrs: DictAttr, dialect: Dialect) -> None:
    """Replace `op` by one with `attrs` that takes and gives leaves, as its regions do."""
    for region in op.regions:
        for block in region.blocks:
            flatten_arguments(block, dialect)
            if block.last is not None and block.last.is_terminator:
                flatten_operands(block.last, dialect)
    builder, types = Builder.before(op), op.result_types
    operands = flatten(builder, op.operands, dialect)
    flat = builder.create(op.name, operands, leaf_types(types), attrs, op.take_regions())
    op.replace_with(regroup(builder, iter(flat.results), types, dialect))


def fold_tuples(root: Operation) -> None:
    """Remove each `tuple` and `get_tuple_element` in `root` that cancels another or is unused."""
    rewrite_all(root, [("*tuple*", cancel_tuple_op)], may_erase=_is_tuple_op)
    with Rewriter(root) as rewriter:
        for op in reversed(root.descendants()):
            if _is_tuple_op(op) and rewriter.is_dead(op):
                op.erase()


def cancel_tuple_op(op: Operation, builder: Builder) -> Value | None:
    """The pattern for an element of a tuple just made, and for a tuple of another's elements."""
    if not _is_tuple_op(op):
        return None
    same = _element_given(op) if _unpacks(op) else _tuple_taken_apart(op)
    is_same = same is not None and same.type is op.result.type and same is not op.result
    return same if is_same else None


def _element_given(op: Operation) -> Value | None:
    definer = op.operands[0].op
    if definer is None or not _packs(definer):
        return None
    return definer.operands[op.attr("index", IntegerAttr).value]


def _tuple_taken_apart(op: Operation) -> Value | None:
    """The tuple whose elements, in order, are the operands of `op`."""
    whole = None
    for index, operand in enumerate(op.operands):
        getter = operand.op
        if getter is None or not _unpacks(getter) or getter.int_attr("index") != index:
            return None
        if whole is not None and getter.operands[0] is not whole:
            return None
        whole = getter.operands[0]
    return whole


def _packs(op: Operation) -> bool:
    return op.name == dialect_of(op).make_tuple


def _unpacks(op: Operation) -> bool:
    return op.name == dialect_of(op).get_element


def _is_tuple_op(op: Operation) -> bool:
    return _packs(op) or _unpacks(op)
