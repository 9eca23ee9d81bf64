"""Putting ops into the islands of a graph, and taking them out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from skerry.build.builder import Builder
from skerry.dialects.tf_executor.graph import GRAPH, create_graph, create_island
from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Operation, Value, create_op, erase_ops
from skerry.ir.forms import share_form
from skerry.ir.functions import is_return
from skerry.ir.nodes import control_of, is_control
from skerry.ir.types import TensorType
from skerry.rewrite.edits import replace_operands


def graphs_in(op: Operation) -> list[Operation]:
    """The graphs inside `op`, each after those that it holds."""
    return [inner for inner in reversed(op.descendants()) if inner.record is GRAPH]


def only_graph(function: Operation) -> Operation | None:
    """The graph of a function that holds nothing else but its return."""
    body = function.regions[0].only_block
    if body is None or body.first is None:
        return None
    return body.first if body.first.record is GRAPH and body.first.next is body.last else None


def put_in_graph(function: Operation) -> None:
    """Make the body of `function` a graph of one island, if it fits in one and is no graph yet."""
    body = function.regions[0].only_block
    if body is None or only_graph(function) is not None:
        return
    end = body.terminator
    returned = end.operands
    if not is_return(end) or any(is_control(value) for value in returned):
        return
    contents, nodes = Block(), Block()
    while body.first is not None and body.first is not end:
        contents.append(body.first)
    island = create_island(contents, returned, (), function)
    nodes.append(island)
    graph = create_graph(nodes, island.results[:-1] or island.results, function)
    body.insert(graph, end)
    for index, result in enumerate(graph.results):
        end.set_operand(index, result)


def island_ops(island: Operation) -> list[Operation]:
    """The ops in `island`, without its yield."""
    return island.body.ops[:-1]


def wrap(op: Operation, controls: Iterable[Value], before: Operation) -> Operation:
    """Move `op` to an island of its own, put `before` a node. Its users now use the island."""
    uses = [result.uses for result in op.results]
    body = Block()
    body.append(op)
    island = create_island(body, op.results, controls, op)
    for index, result_uses in enumerate(uses):
        for user, slot in result_uses:
            user.set_operand(slot, island.result_at(index))
    before.require_block().insert(island, before)
    return island


def join_controls(controls: Sequence[Value], before: Operation) -> list[Value]:
    """At most one control that stands for all `controls`. Several are joined by a `tf.NoOp`."""
    if len(controls) <= 1:
        return list(controls)
    return [control_of(wrap(create_op("tf.NoOp", origin=before), controls, before))]


def fill_empty(island: Operation) -> None:
    """Give an island that holds no op one that passes its values on, if they are tensors."""
    end = island.body.terminator
    types = end.operand_types
    if all(isinstance(type, TensorType) for type in types):
        name = "tf.IdentityN" if len(types) > 1 else "tf.Identity" if types else "tf.NoOp"
        filler = share_form(create_op(name, end.operands, types, origin=island))
        island.body.insert(filler, end)
        for index, result in enumerate(filler.results):
            end.set_operand(index, result)


def forward_outputs(island: Operation) -> None:
    """Make the users of `island` use what it yields, once its ops have left it."""
    for index, value in enumerate(island.body.terminator.operands):
        island.results[index].replace_uses_with(value)


def merge_islands(islands: Sequence[Operation], leader: Operation) -> Operation:
    """Replace `islands` with one that runs their ops in this order, where their `leader` stood.

    It waits for all that they waited for, and gives those of their outputs that are still used.
    """
    body = Block()
    attrs = _all_attributes(islands)
    members = set(islands)
    waiting = [island for island in islands if island.operand_count]
    waits = {
        operand: None
        for island in waiting
        for operand in island.operands
        if operand.op not in members
    }
    for island in waiting:
        island.set_operands(())
    inner = move_contents(islands, body, None)
    escaping = [output for output in inner if output.is_used]
    merged = create_island(body, [inner[output] for output in escaping], waits, leader)
    merged.attrs = attrs
    Builder.before(leader).insert(merged)
    for index, output in enumerate(escaping):
        output.replace_uses_with(merged.results[index])
    for island in islands:
        if control_of(island).is_used:
            _hand_over_control(island, merged)
    erase_ops(islands)
    return merged


def move_contents(
    islands: Sequence[Operation], block: Block, before: Operation | None
) -> dict[Value, Value]:
    """Move the ops of `islands` to `block`, where they use each other's results directly.

    Returns the value that each output of the islands stood for. They are left fit only to erase.
    """
    inner: dict[Value, Value] = {}
    for island in islands:
        body = island.body
        end, op = body.terminator, body.first
        while op is not None and op is not end:
            replace_operands(with_descendants([op]) if op.has_regions else [op], inner)
            block.insert(op, before)
            op = body.first
        for index, value in enumerate(end.operands):
            inner[island.result_at(index)] = inner.get(value, value)
        # Letting go now spares most values a second use, which would need a container.
        end.set_operands(())
    return inner


def _hand_over_control(island: Operation, merged: Operation) -> None:
    """Nodes wait for `merged` instead, but for those in its own graphs: their place orders them."""
    control = control_of(island)
    for user, slot in control.uses:
        if user.block is merged.block or user.ancestor_in(merged.body) is None:
            user.set_operand(slot, control_of(merged))
    for user in control.users:
        user.set_operands([operand for operand in user.operands if operand is not control])


def _all_attributes(islands: Sequence[Operation]) -> DictAttr:
    """Where they disagree, the first island counts."""
    attributed = [island.attrs for island in reversed(islands) if island.attrs.entries]
    entries = {name: value for attrs in attributed for name, value in attrs.entries.items()}
    properties = {name: None for attrs in attributed for name in attrs.properties}
    return DictAttr(entries, tuple(properties)) if entries else NO_ATTRIBUTES


def unused_nodes(nodes: list[Operation]) -> list[Operation]:
    return [node for node in nodes if not any(result.is_used for result in node.results)]
