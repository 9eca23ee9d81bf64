"""What a picture shows, whatever its format: nodes in nested boxes, and edges."""

from __future__ import annotations

from collections.abc import Container
from typing import Literal, NamedTuple

from skerry.analysis.structure import is_wrapper
from skerry.ir.control import OPERANDS
from skerry.ir.core import Block, Operation, Value
from skerry.ir.functions import is_function
from skerry.ir.gc_pause import GcPause
from skerry.ir.nodes import is_control, is_island, wrapped_op
from skerry.ir.records import CONSTANT, DATAFLOW, SYMBOL_TABLE
from skerry.ir.roles import is_resource
from skerry.ir.symbols import symbol_name

EdgeKind = Literal["data", "control", "yield", "branch"]


class Box:
    """The inside of `op`, or else one of its regions or blocks."""

    def __init__(self, title: str, parent: Box | None, op: Operation | None = None) -> None:
        self.title = title
        self.parent = parent
        self.op = op


class Node:
    """An op or a block argument. `values` are what it gives, as the input named them."""

    def __init__(self, box: Box | None, op: Operation | None, values: tuple[Value, ...]) -> None:
        self.box = box
        self.op = op
        self.values = values
        self.folded: dict[int, Operation | Value] = {}
        """The constants and variables that are written inside this node, by operand index."""
        self.hidden_neighbours = 0


class Edge(NamedTuple):
    source: Node
    output: int
    target: Node
    input: int
    kind: EdgeKind


class Graph:
    """The picture of `root`.

    An island around one op is that op's node. Constants, and variables that are function
    arguments, would send edges all over the picture. So they are written into the nodes of their
    users, unless `all_nodes` is set or they are among `kept`.
    """

    def __init__(
        self, root: Operation, all_nodes: bool = False, kept: Container[object] = ()
    ) -> None:
        self.root = root
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.focus: set[Node] = set()
        self.node_of: dict[Operation | Value, Node] = {}
        self._all_nodes = all_nodes
        self._kept = kept
        self._forwarded: dict[Value, Value] = {}
        self._folded: dict[Value, Operation | Value] = {}
        self._inputs: list[tuple[Value, Node, int]] = []
        self._first_nodes: dict[Block, Node] = {}
        with GcPause():
            if root.record.has(SYMBOL_TABLE):
                self._add_regions(root, None, None)
            else:
                self._add_op(root, None)
        self._connect()

    def narrow(self, focus: set[Node], depth: int) -> None:
        """Keep only the nodes within `depth` edges of `focus`."""
        neighbours: dict[Node, set[Node]] = {node: set() for node in self.nodes}
        for edge in self.edges:
            neighbours[edge.source].add(edge.target)
            neighbours[edge.target].add(edge.source)
        near, frontier = set(focus), set(focus)
        while frontier and depth:
            frontier = {neighbour for node in frontier for neighbour in neighbours[node]} - near
            near |= frontier
            depth -= 1
        for node in frontier:
            node.hidden_neighbours = len(neighbours[node] - near)
        self.focus = focus
        self.nodes = [node for node in self.nodes if node in near]
        self.edges = [edge for edge in self.edges if edge.source in near and edge.target in near]

    def _add_op(self, op: Operation, box: Box | None) -> None:
        shown = (wrapped_op(op) if is_island(op) else None) or op
        if self._is_folded_constant(op, shown):
            self._folded[op.results[0]] = shown
            return
        node = Node(box, shown, op.results)
        inputs = list(enumerate([*shown.operands, *(op.operands if shown is not op else ())]))
        if any(region.blocks for region in shown.regions) and applied_op(shown) is None:
            if not _fills_function(shown):
                node.box = Box(_title(shown), box, shown)
            passed_on = self._add_regions(shown, node.box, node)
            inputs = [(index, value) for index, value in inputs if index not in passed_on]
            if not inputs and not self._needs_own_node(op, shown):
                return
        self._add_node(node, op, shown, *op.results, *shown.results)
        self._inputs += [(value, node, index) for index, value in inputs]

    def _needs_own_node(self, op: Operation, shown: Operation) -> bool:
        """Whether the box of `shown`, an op without operands, leaves something to show."""
        if not is_wrapper(shown) or shown is not op or self._is_kept(op):
            return not is_function(shown) and not shown.record.has(SYMBOL_TABLE)
        waits = any(is_control(operand) for operand in shown.body.terminator.operands)
        return waits or any(
            result.is_used and result not in self._forwarded for result in op.results
        )

    def _is_folded_constant(self, op: Operation, shown: Operation) -> bool:
        if self._all_nodes or not shown.record.has(CONSTANT) or op.operands or not op.results:
            return False
        value, *others = op.results
        return (
            value.is_used and not self._is_kept(op) and not any(other.is_used for other in others)
        )

    def _add_regions(self, op: Operation, box: Box | None, node: Node | None) -> set[int]:
        """Returns the indices of the operands of `op` that were wired to block arguments."""
        passed_on: set[int] = set()
        control = op.record.control
        for number, region in enumerate(op.regions):
            name = f"region {number}" if control is None else control.body_name(number)
            outer = Box(name, box) if len(op.regions) > 1 else box
            for index, block in enumerate(region.blocks):
                inner = Box(f"^bb{index}", outer) if len(region.blocks) > 1 else outer
                start = len(self.nodes)
                fed = _feeding_operands(op, number) if index == 0 else {}
                passed_on |= self._add_arguments(block, inner, op, fed)
                for other in block.ops:
                    if node is not None and len(region.blocks) == 1 and _is_plain_exit(other):
                        self._add_exit(other, op, node)
                    else:
                        self._add_op(other, inner)
                if start < len(self.nodes):
                    self._first_nodes[block] = self.nodes[start]
        return passed_on

    def _add_arguments(
        self, block: Block, box: Box | None, op: Operation, fed: dict[int, int]
    ) -> set[int]:
        wired = set()
        for index, argument in enumerate(block.arguments):
            is_kept = argument in self._kept
            if index in fed and not is_kept and _is_only_handed_back(argument, block):
                self._forwarded[argument] = op.operands[fed[index]]
            elif _is_variable(argument) and not is_kept and not self._all_nodes:
                self._folded[argument] = argument
            elif argument.is_used or is_kept:
                node = Node(box, None, (argument,))
                self._add_node(node, argument)
                if index in fed:
                    self._inputs.append((op.operands[fed[index]], node, 0))
                    wired.add(fed[index])
        return wired

    def _add_exit(self, exit: Operation, parent: Operation, node: Node) -> None:
        """A terminator gets no node: its operands go to the op that holds it, or beyond."""
        is_wire = is_wrapper(parent) and not self._is_kept(parent) and not _is_wrapped(parent)
        for index, value in enumerate(exit.operands):
            if is_wire and index < len(parent.results) and not is_control(value):
                self._forwarded[parent.results[index]] = value
            elif value.op is not None or value not in self._forwarded:
                self._inputs.append((value, node, len(parent.operands) + index))

    def _is_kept(self, op: Operation) -> bool:
        return op in self._kept or any(result in self._kept for result in op.results)

    def _add_node(self, node: Node, *keys: Operation | Value) -> None:
        self.nodes.append(node)
        self.node_of.update(dict.fromkeys(keys, node))

    def _connect(self) -> None:
        for value, target, index in self._inputs:
            origin = self._origin(value)
            source = self.node_of.get(origin)
            if origin in self._folded:
                target.folded[index] = self._folded[origin]
            elif source is not None:
                output = 0 if origin.op is None else origin.index
                self.edges.append(Edge(source, output, target, index, _kind(origin, target, index)))
        for node in self.nodes:
            for index, block in enumerate(node.op.successors if node.op else ()):
                self.edges.append(Edge(node, index, self._first_nodes[block], 0, "branch"))

    def _origin(self, value: Value) -> Value:
        seen = set()
        while value in self._forwarded and value not in seen:
            seen.add(value)
            value = self._forwarded[value]
        return value


def applied_op(op: Operation) -> Operation | None:
    """The one op that a region like that of a reduction applies to its arguments."""
    blocks = op.regions[0].blocks if len(op.regions) == 1 and op.operands else []
    if len(blocks) != 1 or not blocks[0].arguments or len(blocks[0].ops) != 2:
        return None
    inner, exit = blocks[0].ops
    is_plain = inner.operands == blocks[0].arguments and exit.operands == inner.results
    return inner if is_plain and not inner.regions else None


def _feeding_operands(op: Operation, body: int) -> dict[int, int]:
    """For arguments of a region of `op`, the operand that each starts as."""
    control, count = op.record.control, len(op.regions[body].entry.arguments)
    if control is None:
        return {index: index for index in range(count)} if count == len(op.operands) else {}
    fed = {}
    for index in range(count):
        ports = control.argument_sources(op, body, index)
        given = [port.index for port in ports if port.body == OPERANDS]
        if len(given) == 1 and given[0] < len(op.operands):
            fed[index] = given[0]
    return fed


def _kind(value: Value, target: Node, index: int) -> EdgeKind:
    if is_control(value):
        return "control"
    return "yield" if target.op is not None and index >= len(target.op.operands) else "data"


def _fills_function(op: Operation) -> bool:
    """Whether `op` is a graph whose box would only repeat that of its function."""
    is_alone = op.previous is None and op.next is not None and op.next.next is None
    return op.record.has(DATAFLOW) and is_alone


def _is_variable(argument: Value) -> bool:
    parent = None if argument.block is None else argument.block.parent
    return is_resource(argument.type) and parent is not None and is_function(parent)


def _is_plain_exit(op: Operation) -> bool:
    parent = op.parent
    is_exit = op.is_terminator and not op.successors
    return is_exit and parent is not None and not is_function(parent)


def _is_only_handed_back(argument: Value, block: Block) -> bool:
    """Whether `block` does nothing with a loop's value but return it unchanged."""
    end = block.last
    offset = 0 if end is None else len(end.operands) - len(block.arguments)
    is_returned = end is not None and end.is_terminator
    return not argument.is_used or (
        is_returned and argument.uses == [(end, argument.index + offset)]
    )


def _is_wrapped(op: Operation) -> bool:
    island = op.parent
    return island is not None and is_island(island) and wrapped_op(island) is op


def _title(op: Operation) -> str:
    name = symbol_name(op)
    if name is None:
        return op.name
    return f"@{name}" if is_function(op) else f"{op.name} @{name}"
