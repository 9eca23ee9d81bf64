"""Copying the part of a function that computes some values from others."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence

from skerry.analysis.effects import Effects
from skerry.analysis.resources import UNKNOWN, Resource
from skerry.analysis.structure import is_wrapper
from skerry.analysis.value_shardings import sharding_attrs
from skerry.ir.captures import captured_values
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.functions import create_function, create_return, dictionary_array
from skerry.ir.nodes import is_control
from skerry.ir.records import DATAFLOW
from skerry.ir.roles import Role, role_of
from skerry.ir.types import function_type


def slice_function(
    function: Operation,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    name: str,
    effects: Effects,
) -> Operation:
    """A detached function that computes `outputs` from `inputs`, all values of `function`.

    It has the ops that the outputs depend on by data, by control edges, or by reading a resource
    that they may write. The last two kinds are left out where they come before an input. Block
    arguments that are needed follow `inputs` as further arguments.

    Graphs, islands and clusters stay around their ops. Ops in other regions, such as a branch or a
    loop body, are lifted out of them.
    """
    part = _Slice(function, inputs, outputs, effects)
    body = _Copier(part).body()
    type = function_type(
        [argument.type for argument in body.arguments], body.terminator.operand_types
    )
    sliced = create_function(name, type, Region(body), None, function)
    sliced.set_attr("arg_attrs", dictionary_array([sharding_attrs(v) for v in part.arguments()]))
    return sliced


class _Slice:
    """What is needed: `values`, ops in `whole`, and some of what the ops in `entered` hold."""

    def __init__(
        self,
        function: Operation,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        effects: Effects,
    ) -> None:
        self.function = function
        self.inputs = dict.fromkeys(inputs)
        self.outputs = outputs
        self.values: set[Value] = set()
        self.whole: set[Operation] = set()
        self.entered: set[Operation] = set()
        self.position = {op: at for at, op in enumerate([function, *function.descendants()])}
        self._effects = effects
        self._start = max([self.position[origin_of(value)] for value in inputs], default=0)
        self._named_inside = {
            parent: value for value in (*inputs, *outputs) for parent in self._around(value.block)
        }
        self._writers: dict[Block, dict[Resource, deque[Operation]]] = {}
        self._pending: list[Value | Operation] = [*outputs]
        while self._pending:
            needed = self._pending.pop()
            if isinstance(needed, Value):
                self._need_value(needed)
            elif needed not in self.whole:
                self._need_op(needed)

    def arguments(self) -> list[Value]:
        further = [value for value in self.values if value.op is None and value not in self.inputs]
        return [*self.inputs, *sorted(further, key=self._argument_order)]

    def _need_value(self, value: Value) -> None:
        if value in self.values:
            return
        self.values.add(value)
        op = value.op
        if op is None or value in self.inputs or (is_control(value) and self._is_past(op)):
            return
        if op.record.has(DATAFLOW) or (is_wrapper(op) and op in self._named_inside):
            self._enter(op.body)
            if not is_control(value):
                self._pending.append(op.body.terminator.operands[value.index])
        elif op in self._named_inside:
            inner = self._named_inside[op].name
            raise op.error(f"is needed as a whole, so it cannot be cut at its value {inner}")
        else:
            self._pending.append(op)

    def _need_op(self, op: Operation) -> None:
        self.whole.add(op)
        self._pending += captured_values([op])
        for result in op.results:
            if role_of(result.type) is Role.BACK_EDGE:
                self._pending += result.users
        accesses = self._effects.accesses(op)
        resources = accesses.reads | accesses.writes
        for outer in (op, *self._around(op.block)):
            self._need_writers(outer, resources)
        self._enter(op.block)

    def _enter(self, block: Block | None) -> None:
        for parent in self._around(block):
            if parent not in self.entered and is_wrapper(parent):
                self._pending += parent.operands
            self.entered.add(parent)

    def _need_writers(self, op: Operation, resources: frozenset[Resource]) -> None:
        """Need the ops before `op` in its block that may write `resources`."""
        if not resources:
            return
        known = self._writers_in(op.require_block())
        for resource in list(known) if UNKNOWN in resources else [*resources, UNKNOWN]:
            writers = known.get(resource)
            while writers and writers[0].is_before(op):
                self._pending.append(writers.popleft())

    def _writers_in(self, block: Block) -> dict[Resource, deque[Operation]]:
        if block not in self._writers:
            found = self._writers[block] = {}
            # In a graph only edges order the nodes.
            is_graph = block.parent is not None and block.parent.record.has(DATAFLOW)
            for op in [] if is_graph else block.ops:
                if not self._is_past(op) and op not in self._named_inside:
                    for resource in self._effects.accesses(op).writes:
                        found.setdefault(resource, deque()).append(op)
        return self._writers[block]

    def _is_past(self, op: Operation) -> bool:
        """Whether `op` has run by the time the inputs exist."""
        return self.position[op] <= self._start

    def _around(self, block: Block | None) -> Iterator[Operation]:
        """The ops of the function that hold `block`, innermost first."""
        parent = None if block is None else block.parent
        while parent is not None and parent is not self.function:
            yield parent
            parent = parent.parent

    def _argument_order(self, argument: Value) -> tuple[int, int]:
        assert argument.block is not None
        return self.position[argument.block.first or self.function], argument.index


class _Copier:
    def __init__(self, part: _Slice) -> None:
        self._slice = part
        self._copies: dict[Value, Value] = {}

    def body(self) -> Block:
        arguments = self._slice.arguments()
        body = Block([value.type for value in arguments])
        self._copies.update(zip(arguments, body.arguments, strict=True))
        self._copy_inside(self._slice.function, body)
        returned = [self._copies[value] for value in self._slice.outputs]
        body.append(create_return(returned, self._slice.function))
        return body

    def _copy_inside(self, parent: Operation, target: Block) -> None:
        for region in parent.regions:
            for op in [op for block in _definitions_first(region) for op in block.ops]:
                if op in self._slice.whole:
                    self._copy_whole(op, target)
                elif op in self._slice.entered and is_wrapper(op):
                    self._copy_wrapper(op, target)
                elif op in self._slice.entered:
                    self._copy_inside(op, target)

    def _copy_whole(self, op: Operation, target: Block) -> None:
        given = {
            result: self._copies[result] for result in op.results if result in self._slice.inputs
        }
        operands = self._operands_for(op)
        copy = op.clone(self._copies)
        copy.set_operands(operands)
        target.append(copy)
        self._copies.update(given)

    def _copy_wrapper(self, op: Operation, target: Block) -> None:
        """Copy what is needed of its body, and let it return just what is needed outside."""
        part, body, end = self._slice, Block(), op.body.terminator
        self._copy_inside(op, body)
        controls = [result for result in op.results if is_control(result)]
        sources = {
            result: end.operands[result.index]
            for result in op.results
            if result in part.values and result not in part.inputs and not is_control(result)
        }
        inner = [output for output in part.outputs if output.op and output not in part.inputs]
        sources.update(
            {nested: nested for nested in inner if origin_of(nested).ancestor_in(op.body)}
        )
        yielded = [self._copies[value] for value in sources.values()]
        body.append(create_op(end.record, yielded, (), end.attrs, (), end))
        results = [*sources, *controls]
        types = [value.type for value in results]
        copy = create_op(op.record, self._operands_for(op), types, op.attrs, [Region(body)], op)
        target.append(copy)
        self._copies.update(zip(results, copy.results, strict=True))

    def _operands_for(self, op: Operation) -> list[Value]:
        """The copies of its operands, without control edges from nodes that were left out."""
        kept = [
            operand for operand in op.operands if operand in self._copies or not is_control(operand)
        ]
        for operand in kept:
            if operand not in self._copies:
                raise op.error("uses a value before its definition, which a function may not do")
        return [self._copies[value] for value in kept]


def origin_of(value: Value) -> Operation:
    """The op that defines `value`, or that holds the block of which it is an argument."""
    origin = value.op or (value.block.parent if value.block else None)
    assert origin is not None
    return origin


def _definitions_first(region: Region) -> list[Block]:
    """The blocks, each after those that dominate it."""
    if len(region.blocks) <= 1:
        return region.blocks
    ordered, seen = [region.entry], {region.entry}
    for block in ordered:  # The list grows as we go.
        fresh = [value for value in dict.fromkeys(block.terminator.successors) if value not in seen]
        ordered += fresh
        seen.update(fresh)
    return ordered + [block for block in region.blocks if block not in seen]
