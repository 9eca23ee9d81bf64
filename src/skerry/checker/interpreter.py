"""Running structure: calls, branches, loops, graphs, clusters, and the regions of other ops.

These are generators so that calls may nest to any depth: a call hands its callee to `run`.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import Any, Final, final

from skerry.checker import meanings as kinds
from skerry.checker.machine import Machine, UndecidedError
from skerry.checker.meanings import Meaning
from skerry.checker.normal_form import spell_leaf_types
from skerry.checker.paths import Path
from skerry.checker.trace import ALL, KEPT, SHAREABLE, Trace
from skerry.dialects.cf import successor_operands
from skerry.ir.attributes import FALSE, SymbolRef
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.functions import is_function, signature_of
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.types import I1, Type

MOST_TRIPS: Final = 3

_TRIPS_BY_NESTING: Final = (MOST_TRIPS, MOST_TRIPS, 2)  # and one trip in any deeper loop

Task = Generator[Any, None, list[int]]


class EndlessPathError(Exception):
    """On this path a recursion or a loop of `cf` branches does not end within the bound."""


@final
class Interpreter:
    """Runs one function along `path`, until the world has counted `last_step` steps.

    `entered` gains the functions that ran. With `runs_all_nodes`, an outermost graph
    waits for every node, not only for those that its fetch needs.
    """

    def __init__(
        self,
        machine: Machine,
        path: Path,
        entered: set[Operation],
        last_step: int,
        runs_all_nodes: bool,
    ) -> None:
        self._machine = machine
        self._world = machine.world
        self._terms = machine.terms
        self._path = path
        self._entered = entered
        self._last_step = last_step
        self._runs_all_nodes = runs_all_nodes
        # For each unfinished call of a function, the number of branches and loops around it.
        self._active: dict[Operation, list[int]] = {}
        self._graph_depth = 0
        self._loop_depth = 0
        self._branch_depth = 0
        self._last_op: Operation | None = None

    def run(self, function: Operation, arguments: list[int]) -> Trace:
        trace = self._machine.trace
        results: list[int] = []
        stack: list[Iterator[Any]] = [self._activate(function, arguments, results)]
        try:
            while stack:
                callee = next(stack[-1], None)
                if callee is None:
                    stack.pop()
                else:
                    stack.append(callee)
        except KeyError:
            raise UndecidedError("a region uses a value before its definition") from None
        trace.results, trace.exit = self._terms.flatten(results), self._last_op
        if trace.exit is not None and trace.exit.name != "func.return":
            trace.results.append(self._terms.make(self._exit_label()))
        trace.needed = self._machine.now
        return trace

    # Blocks

    def _region(self, region: Region, arguments: list[int]) -> Task:
        """Run a region, and give the operands of the op that leaves it."""
        if not region.blocks:
            return []
        machine, block = self._machine, region.blocks[0]
        visits: dict[Block, int] = {}
        while True:
            if block.arguments:
                machine.bind(block.arguments, arguments)
            end = yield from self._until_end(machine.advance(block.first))
            self._last_op = end
            if end is None or not end.successors:
                return [] if end is None else machine.operands(end)
            block, arguments = self._jump(end)
            visits[block] = visits.get(block, 0) + 1
            self._require_within_bound(visits[block] - 1)

    def _require_within_bound(self, trips: int) -> None:
        # The second program gets more room, since inlining and outlining shift the count.
        if trips > MOST_TRIPS * (1 if self._path.in_before else 4):
            raise EndlessPathError

    def _until_end(self, op: Operation | None) -> Generator[Any, None, Operation | None]:
        machine = self._machine
        while True:
            self._world.steps += 8
            if self._world.steps > self._last_step:
                raise UndecidedError("the check takes too many steps")
            if op is None:
                return None
            meaning = self._world.meanings.of(op)
            if meaning.kind == kinds.END:
                return op
            outer = (machine.placement, machine.trusts_flag)
            results = yield from self._structure(op, meaning, machine.operands(op))
            machine.placement, machine.trusts_flag = outer
            if op.results:
                machine.bind(op.results, results)
            op = machine.advance(op.next)

    def _jump(self, op: Operation) -> tuple[Block, list[int]]:
        machine = self._machine
        operands = machine.operands(op)
        if op.name == "cf.br":
            return op.successors[0], operands
        if op.name == "cf.cond_br":
            way = 1 - self._decide(op, operands[0], 2, True)
        else:
            meaning = self._world.meanings.of(op)
            tested = operands[:1] if op.dialect == "cf" else operands
            choice = machine.apply(op, meaning, tested)
            way = self._decide(op, choice, len(op.successors), False)
            if op.dialect != "cf":
                types = [argument.type for argument in op.successors[way].arguments]
                return op.successors[way], machine.numbered(("successor", way), choice, types)
        return op.successors[way], [machine.values[each] for each in successor_operands(op, way)]

    def _structure(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        machine, kind = self._machine, meaning.kind
        if op.name == "shape.assuming" and operands[0] in self._world.shapes.satisfied:
            return self._region(op.regions[0], [])
        if kind == kinds.OPAQUE:
            return self._opaque(op, meaning, operands)
        self._enter(meaning)
        if op.name in ("tf_device.cluster", "tf_device.cluster_func"):
            machine.note_cluster(op, meaning, machine.replicas)
        else:
            machine.note_settings(op, meaning, kind)
        if kind == kinds.CALL:
            callee = _callees(op)[0]
            return self._call(op, callee, self._read(op, callee, operands), meaning.result_types)
        if kind == kinds.INDIRECT_CALL:
            return self._indirect_call(op, meaning, operands)
        if kind in (kinds.IF, kinds.CASE):
            return self._conditional(op, meaning, operands)
        if kind == kinds.WHILE:
            return self._loop(op, meaning, operands)
        if kind == kinds.REPLICATE:
            return self._replicate(op)
        if kind == kinds.PARALLEL:
            return self._parallel(op)
        return self._graph(op) if kind == kinds.GRAPH else self._region(op.regions[0], operands)

    def _enter(self, meaning: Meaning) -> None:
        machine = self._machine
        machine.placement = self._world.meanings.placed(meaning, machine.placement)
        machine.trace.enclosing_devices.add(machine.placement.device)
        machine.trusts_flag = machine.trusts_flag or meaning.is_stateless

    # Calls

    def _call(
        self, op: Operation, callee: SymbolRef, arguments: list[int], types: Sequence[Type]
    ) -> Task:
        """`types` are those of the results, in case `callee` is nowhere declared."""
        function = self._world.symbols.resolve(op, callee)
        if function is None or function.name != "func.func":
            return self._named_call(op, callee, arguments, types, KEPT)
        types = signature_of(function).results
        if not function.regions[0].blocks:
            return self._named_call(op, callee, arguments, types, KEPT)
        active = self._active.get(function, [])
        if active and active[-1] == self._branch_depth + self._loop_depth:
            # No branch can end this recursion, and the body has been seen once.
            self._machine.trace.is_cut = True
            return self._named_call(op, callee, arguments, types, SHAREABLE)
        self._require_within_bound(len(active))
        results: list[int] = []
        machine = self._machine
        outer, machine.call_site = machine.call_site, hash((machine.call_site, op.offset))
        yield self._activate(function, arguments, results)
        machine.call_site = outer
        return results

    def _read(self, op: Operation, callee: SymbolRef, operands: list[int]) -> list[int]:
        """A call reads each reference that its callee takes as a value, as a `tf.Cast` does."""
        function, machine = self._world.symbols.resolve(op, callee), self._machine
        is_known = function is not None and is_function(function)
        for index, type in enumerate(
            signature_of(function).inputs if function and is_known else ()
        ):
            given = op.operands[index].type if index < len(operands) else type
            if is_ref(given) and not is_ref(type):
                attrs = {"Truncate": FALSE}
                read = create_op("tf.Cast", [Value(given, None, 0)], [type], attrs, (), op)
                meaning = self._world.meanings.of(read)
                term = machine.apply(read, meaning, [operands[index]])
                operands[index] = machine.results(meaning, term)[0]
        return operands

    def _activate(
        self, function: Operation, arguments: list[int], results: list[int]
    ) -> Generator[Any, None, None]:
        machine = self._machine
        self._entered.add(function)
        self._active.setdefault(function, []).append(self._branch_depth + self._loop_depth)
        caller_values, machine.values = machine.values, {}
        returned = yield from self._region(function.regions[0], arguments)
        results.extend(returned)
        machine.values = caller_values
        self._active[function].pop()

    def _named_call(
        self, op: Operation, callee: SymbolRef, inputs: list[int], types: Sequence[Type], role: int
    ) -> list[int]:
        """A call that is not followed: it has unknown effects if `role` is KEPT, and else none."""
        machine = self._machine
        if machine.trusts_flag:
            machine.trace.ambiguous, role = True, SHAREABLE
        content = (f"call of @{callee.name}", (), spell_leaf_types(types))
        label = self._terms.label((content, machine.placement.key))
        accesses = self._world.resources.unknown() if role == KEPT else []
        term = machine.happen(op, label, self._terms.flatten(inputs), accesses, role)
        return machine.numbered("result", term, types)

    def _indirect_call(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        callee = self._world.functions.get(operands[0])
        if callee is None:
            return self._machine.results(meaning, self._machine.apply(op, meaning, operands))
        return (yield from self._call(op, callee, operands[1:], meaning.result_types))

    # Branches and loops

    def _decide(self, op: Operation, term: int, count: int, is_boolean: bool) -> int:
        terms = self._terms
        if count > 1 and not is_boolean and term in terms.widened:
            term, count, is_boolean = terms.widened[term], 2, True
        term = terms.predicate(term)
        known = terms.constants.get(term)
        if known is not None and is_boolean:
            return int(known != 0)
        if known is not None:
            return known if 0 <= known < count else count - 1
        key = term if self._machine.by_state else terms.skeleton(term)
        return self._path.decide(op, key, term, count, is_boolean)

    def _conditional(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        callees = _callees(op)
        if meaning.kind == kinds.IF:
            way = 1 - self._decide(op, operands[0], 2, True)
        else:
            way = self._decide(op, operands[0], len(callees) or len(op.regions), False)
        self._branch_depth += 1
        if callees:
            results = yield from self._call(op, callees[way], operands[1:], meaning.result_types)
        else:
            # Old HLO passes each branch an operand of its own.
            results = yield from self._region(op.regions[way], operands[1 + way : 2 + way])
        self._branch_depth -= 1
        return results

    def _loop(self, op: Operation, meaning: Meaning, state: list[int]) -> Task:
        callees = _callees(op)
        depth = self._loop_depth
        most_trips = _TRIPS_BY_NESTING[depth] if depth < len(_TRIPS_BY_NESTING) else 1
        self._loop_depth += 1
        for trip in range(most_trips + 1):
            if callees:
                tested = yield from self._call(op, callees[0], state, [I1])
            else:
                tested = yield from self._region(op.regions[0], state)
            # The condition of a WhileRegion may forward values to the body.
            state = tested[1:] or state
            if trip == most_trips or not self._decide(op, tested[0], 2, True):
                break
            if callees:
                state = yield from self._call(op, callees[1], state, meaning.result_types)
            else:
                state = yield from self._region(op.regions[1], state)
        self._loop_depth = depth
        return state

    # Concurrency

    def _replicate(self, op: Operation) -> Task:
        from skerry.dialects.tf_device import replicate_inputs

        machine = self._machine
        arguments = [
            machine.per_replica([machine.values[each] for each in inputs])
            for inputs in replicate_inputs(op)
        ]
        count = op.int_attr("n") or 1
        outer, machine.replicas = machine.replicas, count
        returned = yield from self._region(op.regions[0], arguments)
        machine.replicas = outer
        return [each for term in returned for each in machine.of_each_replica(term, count)]

    def _parallel(self, op: Operation) -> Task:
        machine = self._machine
        start = finish = self._fork()
        results: list[int] = []
        for region in op.regions:
            machine.now = start
            returned = yield from self._region(region, [])
            results.extend(returned)
            finish |= machine.now
        machine.now = finish
        return results

    def _graph(self, graph: Operation) -> Task:
        """Run every node in the order of the text, noting which events each has to wait for."""
        machine = self._machine
        start = self._fork()
        finished: dict[Operation | None, int] = {}
        self._graph_depth += 1
        node = graph.body.first
        while node is not None and node.next is not None:
            machine.now = _after_inputs(node, finished, start)
            if node.name == "tf_executor.island":
                end = machine.advance(node.body.first)
                if end is not node.body.last:
                    end = yield from self._until_end(end)
                assert end is not None
                for index, output in enumerate(end.operands):
                    machine.values[node.results[index]] = machine.values[output]
            elif node.name != "tf_executor.ControlTrigger":
                raise UndecidedError(
                    f"'{node.name}' at line {node.line} is TensorFlow 1 control flow, "
                    "whose frames and dead values are not modelled"
                )
            finished[node] = machine.now
            node = node.next
        assert node is not None
        self._graph_depth -= 1
        if self._runs_all_nodes and self._graph_depth == 0:
            machine.now = (1 << len(machine.trace.events)) - 1
        else:
            machine.now = _after_inputs(node, finished, start)
        return [machine.values[each] for each in node.operands[: len(graph.results)]]

    def _fork(self) -> int:
        now = self._machine.now
        return (1 << len(self._machine.trace.events)) - 1 if now == ALL else now

    # Ops that are not interpreted

    def _opaque(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        """Run each region and named function once, on arguments that stand for any."""
        machine = self._machine
        head = machine.apply(op, meaning, operands)
        own = machine.trace.events[-1] if machine.trace.events else None
        self._enter(meaning)
        outer, machine.scope = machine.scope, [head]
        handles = [operands[slot] for slot in meaning.handles]
        parts = [head]
        for index, region in enumerate(op.regions):
            types = [each.type for each in region.blocks[0].arguments] if region.blocks else []
            self._last_op = None
            returned = yield from self._region(region, self._any(index, head, types, handles))
            parts.append(self._terms.make(self._exit_label(), self._terms.flatten(returned)))
        for index, reference in enumerate(meaning.references, len(op.regions)):
            symbol = self._world.symbols.resolve(op, reference)
            if symbol is None or symbol.name != "func.func":
                content = None if symbol is None else self._world.meanings.of(symbol).content
                parts.append(self._terms.make(("symbol", reference.name, content)))
                continue
            arguments = self._any(index, head, signature_of(symbol).inputs, handles)
            returned = yield from self._call(op, reference, arguments, [])
            parts.append(self._terms.make("body", self._terms.flatten(returned)))
        machine.scope = outer
        term = self._terms.make("with bodies", parts)
        machine.trace.origins[term] = op
        if own is not None and own.term == head:
            own.outcome = term
        return machine.results(meaning, term)

    def _any(self, index: int, head: int, types: Sequence[Type], handles: list[int]) -> list[int]:
        arguments = self._machine.numbered(("argument of body", index), head, types)
        for argument, type in zip(arguments, types, strict=True):
            if is_resource(type):
                self._world.resources.bind_any_of(argument, handles)
        return arguments

    def _exit_label(self) -> object:
        end = self._last_op
        if end is None or end.name == "tf.Yield":
            return "body"
        return self._world.meanings.of(end).content


def _callees(op: Operation) -> list[SymbolRef]:
    return [] if op.record.control is None else op.record.control.references(op)


def _after_inputs(node: Operation, finished: dict[Operation | None, int], start: int) -> int:
    """The events that have happened once all that `node` uses is there."""
    past = start
    for user in [node, *node.descendants()]:
        for operand in user.operands:
            events = finished.get(operand.op, start)
            if events is not start and events is not past:
                past = events if past is start else past | events
    return past
