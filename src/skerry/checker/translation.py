"""Turning a function into terms: calls, conditionals, replicas, and the bodies of other ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.checker.blocks import run_blocks
from skerry.checker.callees import SHARDY, Boundary, boundary_of, call_boundary, without_restated
from skerry.checker.concurrency import run_graph, run_parallel
from skerry.checker.devices import Placement, Settings
from skerry.checker.loops import run_loop
from skerry.checker.machine import Machine
from skerry.checker.meanings import Action, Meaning
from skerry.checker.normal_form import spell_leaf_types, without_shape
from skerry.checker.runs import Run, defines_cluster
from skerry.checker.side_effects import apply, perform, read_reference
from skerry.checker.state import Access, Changes, Resource, State
from skerry.checker.terms import Kind, Task, UndecidedError, finish
from skerry.ir.attributes import DenseArrayAttr, SymbolRef
from skerry.ir.control import Branch, Replicate, Selector
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.dialect import EXPOSED
from skerry.ir.functions import has_body, is_function, is_return, signature_of
from skerry.ir.records import UNREGISTERED
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.symbols import symbol_name
from skerry.ir.types import I1, Type, element_type, tensor_type

RECURSION: Final = "recursive call"
_NEGATIONS: Final = ("tf.LogicalNot", "stablehlo.not")


@final
class Translator:
    """Runs one function on `machine`. `exit` is the op that ended the last block."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.terms = machine.terms
        self.exit: Operation | None = None
        self.carried: dict[object, dict[object, list[Resource]]] = {}
        self._world = machine.world
        self._active: dict[Operation, int] = {}
        self._boundaries: dict[Operation, Boundary] = {}

    def translate(self, function: Operation, arguments: list[int]) -> Run:
        machine, run = self.machine, self.machine.run
        run.entered.add(function)
        self._active[function] = 1
        try:
            run.results = finish(self.region(function.regions[0], arguments))
        except KeyError as error:
            if not isinstance(error.args[0], Value):
                raise
            raise UndecidedError("a region uses a value before its definition") from None
        run.exit = self.exit
        run.state = machine.state.snapshot(machine.resources.everything)
        return run

    # Blocks

    def region(self, region: Region, arguments: list[int]) -> Task:
        """Run a region, and give the operands of the op that leaves it."""
        if not region.blocks:
            return []
        if len(region.blocks) > 1:
            return (yield run_blocks(self, region, arguments))
        end = yield from self.block(region.blocks[0], arguments)
        if end is None and _ends_without_terminator(region):
            # Nothing says which of its values an unknown op takes.
            ops = region.blocks[0].ops
            return self.machine.leaves([one for op in ops for one in op.results if not one.uses])
        return self.leave(end)

    def block(self, block: Block, arguments: list[int]) -> Task:
        """Run a block, and give the op that ends it, if any."""
        if block.arguments:
            self.machine.bind(block.arguments, arguments)
        return (yield from self.until_end(self.machine.advance(block.first)))

    def until_end(self, op: Operation | None) -> Task:
        machine = self.machine
        while op is not None:
            self._world.spend(8)
            meaning = self._world.meanings.of(op)
            if meaning.action is Action.END:
                break
            if meaning.may_declare and isinstance(op.parent, Module):
                op = machine.advance(op.next)
                continue
            placement, trusts_flag = machine.placement, machine.trusts_flag
            results = yield self._structure(op, meaning, machine.operands(op))
            machine.placement, machine.trusts_flag = placement, trusts_flag
            machine.define(op, results)
            op = machine.advance(op.next)
        return op

    def leave(self, end: Operation | None) -> list[int]:
        self.exit = end
        if end is None:
            return []
        machine, meaning = self.machine, self._world.meanings.of(end)
        values = machine.operands(end)
        if meaning.effects != () and not is_return(end):
            apply(machine, end, meaning, values, [], [])
        elif meaning.attributes and not values:
            machine.run.must_run.append(machine.marked(self.terms.nothing, meaning.attributes, end))
        elif meaning.attributes:
            return [machine.marked(value, meaning.attributes, end) for value in values]
        return values

    def _structure(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        machine, action = self.machine, meaning.action
        if action is Action.OPAQUE:
            return self._opaque(op, meaning, operands)
        machine.placement = machine.placed(meaning)
        machine.run.enclosing_devices.add(op.string_attr("device") or "")
        machine.trusts_flag = machine.trusts_flag or meaning.is_stateless
        if action is Action.BRANCH:
            return self._conditional(op, meaning, operands)
        if action is Action.LOOP:
            return run_loop(self, op, meaning, operands)
        if action is Action.INDIRECT_CALL:
            return self._indirect_call(op, meaning, operands)
        if action is Action.CALL:
            return self._direct_call(op, meaning, operands)
        if not defines_cluster(op):
            self.enter(self.settings(op, meaning))
        if action is Action.REPLICATE:
            return self._replicate(op)
        if action is Action.PARALLEL:
            return run_parallel(self, op)
        if action is Action.GRAPH:
            return run_graph(self, op)
        return self._once(op, meaning, operands)

    def settings(self, op: Operation, meaning: Meaning) -> Settings:
        """The attributes of structure, with the symbols that they name besides its bodies."""
        control = op.record.control
        bodies = [] if control is None else control.references(op)
        named = [self._symbol(op, one) for one in meaning.references if one not in bodies]
        return (*meaning.attributes, ("symbols", tuple(named))) if named else meaning.attributes

    def enter(self, settings: Settings, replicas: int = 1) -> None:
        """Tie `settings` to each op that runs from here on."""
        if settings or replicas > 1:
            own = Placement(settings=settings)
            own.replicas = replicas
            self.machine.placement = self.machine.side.placed(own, self.machine.placement)

    def _once(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        region = op.regions[0]
        results = yield self.region(region, operands)
        if region.blocks and region.blocks[0].arguments:
            return results
        # Operands that the region does not get are what it assumes.
        assumed = [term for term in operands if term not in self._world.shapes.satisfied]
        if not assumed:
            return results
        return [self.terms.make(Kind.OTHER, meaning.name, [one, *assumed]) for one in results]

    def _replicate(self, op: Operation) -> Task:
        machine, control = self.machine, op.record.control
        assert isinstance(control, Replicate)
        arguments = []
        for index in range(len(op.body.arguments)):
            sources = [op.operands[port.index] for port in control.argument_sources(op, 0, index)]
            arguments.append(machine.per_replica(machine.leaves(sources)))
        count = control.replicas(op)
        self.enter((), count)
        returned = yield self.region(op.regions[0], arguments)
        return [one for term in returned for one in machine.of_each_replica(term, count)]

    # Calls

    def body(self, op: Operation, index: int, arguments: list[int], types: Sequence[Type]) -> Task:
        """Run one body of control flow. `types` are its results, in case it is not declared."""
        control = op.record.control
        assert control is not None
        if not control.callees:
            return self.region(op.regions[index], arguments)
        return self._call(op, index, control.references(op)[index], arguments, types)

    def _direct_call(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        machine, own = self.machine, call_boundary(op, self._world.meanings.speller)
        if not defines_cluster(op):
            settings = self.settings(op, meaning)
            is_sharded = SHARDY in op.attrs and len(op.results) > 0
            self.enter(
                tuple(
                    [one for one in settings if not (is_sharded and one[0] in (SHARDY, "symbols"))]
                )
            )
        operands = self._mark(op, operands, own.arguments)
        results = yield self.body(op, 0, operands, meaning.result_types)
        for name, value in meaning.optional:
            for result in results:
                machine.run.note(result, name, value, op)
        returned = () if self.exit is None else self.exit.operands
        return self._mark(op, results, without_restated(own.results, returned))

    def _indirect_call(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        machine = self.machine
        origin = machine.run.origins.get(operands[0])
        if origin is None or origin.name != "func.constant":
            label = self.terms.label(Kind.EFFECT, meaning.name, meaning.attributes)
            term = perform(machine, op, label, operands, [(machine.resources.everything, True)])
            return machine.results(op, term, len(meaning.result_types))
        self.enter(meaning.attributes)
        callee = origin.attr("value", SymbolRef)
        return (yield self._call(op, 0, callee, operands[1:], meaning.result_types))

    def _call(
        self, op: Operation, body: int, name: SymbolRef, arguments: list[int], types: Sequence[Type]
    ) -> Task:
        machine, function = self.machine, self._world.symbols.resolve(op, name)
        if function is None or not is_function(function):
            return self._unfollowed(op, "call", name.name, arguments, types)
        signature = signature_of(function)
        types = spell_leaf_types(signature.results)
        boundary = self._boundaries.get(function)
        if boundary is None:
            boundary = boundary_of(function, self._world.meanings.speller)
            self._boundaries[function] = boundary
        if not has_body(function):
            return self._unfollowed(op, "call", (name.name, boundary.key()), arguments, types)
        if self._active.get(function, 0) > machine.choices.reentries:
            machine.run.reentered.add(function)
            return self._unfollowed(op, RECURSION, symbol_name(function), arguments, types)
        if len(op.operands) == len(arguments) == len(signature.inputs):
            for at, type in enumerate(signature.inputs):
                if is_ref(op.operands[at].type) and not is_ref(type):
                    arguments[at] = read_reference(machine, op, arguments[at])
        values, path, placement = machine.values, machine.path, machine.placement
        machine.values, machine.path = {}, path.through(op, body)
        was_exposed, machine.is_exposed = (
            machine.is_exposed,
            machine.is_exposed and EXPOSED in function.attrs,
        )
        machine.run.entered.add(function)
        self._active[function] = self._active.get(function, 0) + 1
        self.enter(boundary.settings)
        passed = op.operands[max(0, len(op.operands) - len(signature.inputs)) :]
        arguments = self._mark(function, arguments, without_restated(boundary.arguments, passed))
        results = yield self.region(function.regions[0], arguments)
        self._active[function] -= 1
        machine.values, machine.path, machine.placement = values, path, placement
        machine.is_exposed = was_exposed
        return self._mark(function, results, boundary.results)

    def _mark(self, op: Operation, terms: list[int], settings: dict[int, Settings]) -> list[int]:
        if not settings:
            return terms
        return [self.machine.marked(one, settings.get(at, ()), op) for at, one in enumerate(terms)]

    def _unfollowed(
        self, op: Operation, name: str, callee: object, inputs: list[int], types: Sequence[Type]
    ) -> list[int]:
        """A call with unknown effects."""
        machine, placement = self.machine, self.machine.placement
        where = (*placement.key(), placement.replicas)
        label = self.terms.label(Kind.EFFECT, name, (("callee", callee),), where, _shapeless(types))
        accesses: list[Access] = [(machine.resources.everything, True)]
        is_marked, is_before = machine.trusts_flag, machine.side.is_before
        if name != RECURSION and machine.identities.trusts(op, (label,), is_marked, is_before):
            accesses = []
        return machine.results(op, perform(machine, op, label, inputs, accesses), len(types))

    # Conditionals

    def predicate(self, term: int) -> tuple[int, bool]:
        """The value that decides as `term` does, and whether it decides the other way."""
        terms, is_negated = self.terms, False
        while True:
            term = terms.resolve(term, self.machine.state.known)
            label = terms.label_of(term)
            if label.name in _NEGATIONS and not label.detail and self._is_scalar(term):
                is_negated = not is_negated
            elif label.name != "truth":
                return term, is_negated
            term = terms.children(term)[0]

    def _is_scalar(self, term: int) -> bool:
        op = self.machine.run.origins.get(term)
        return op is not None and (
            op.results[0].type is tensor_type((), I1) or self._world.is_scalar_negation(op)
        )

    def _conditional(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        control = op.record.control
        assert isinstance(control, Branch)
        count, selector = control.body_count(op), operands[0]
        if self.terms.label_of(selector).name == "stablehlo.reshape":
            # Old HLO allowed an index of any shape with one element.
            selector = self.terms.children(selector)[0]
        arms = list(range(count))
        source = self.machine.run.origins.get(selector)
        if control.selector is Selector.BOOLEAN:
            tests = [selector]
        elif control.selector is Selector.CASES:
            tests = [
                self.equals(selector, case) for case in op.attr("cases", DenseArrayAttr).values
            ]
            arms = [*arms[1:], 0]
        elif count > 1 and source is not None and self._widens(source, selector):
            tests, arms = [self.terms.children(selector)[0]], [1, 0]
        else:
            tests = [self.equals(selector, case) for case in range(count - 1)]
        settings = tuple([one for one in self.settings(op, meaning) if one[0] != "cases"])
        label = self.terms.label(Kind.GATE, "conditional", settings, self.machine.placement.key())
        # A later conditional may see through the gate, so the ops inside carry its settings too.
        self.enter(tuple([one for one in settings if one[0] != "_lower_using_switch_merge"]))
        tasks = [self._arm(op, meaning, control, arm) for arm in arms]
        return (yield self.choose(op, label, tests, tasks, 0))

    def _widens(self, op: Operation, term: int) -> bool:
        label = self.terms.label_of(term)
        is_convert = label.name == "stablehlo.convert" and not label.detail
        return is_convert and element_type(op.operands[0].type) is I1

    def equals(self, selector: int, case: int) -> int:
        term = self.terms.make(Kind.OTHER, "equals", [selector], case)
        if selector in self.terms.integers:
            self.terms.integers[term] = int(self.terms.integers[selector] == case)
        return term

    def _arm(self, op: Operation, meaning: Meaning, control: Branch, arm: int) -> Task:
        passed = op.operands[1:]
        blocks = [] if control.callees else op.regions[arm].blocks
        if blocks:
            count = len(blocks[0].arguments)
            ports = [control.argument_sources(op, arm, at)[0] for at in range(count)]
            passed = tuple([op.operands[port.index] for port in ports])
        return (yield self.body(op, arm, self.machine.leaves(passed), meaning.result_types))

    def choose(
        self, op: Operation, label: int, tests: list[int], arms: list[Task], first: int
    ) -> Task:
        """Run the first arm whose test holds, or else the last, from the arm `first` on."""
        if first == len(tests):
            return (yield arms[first])
        machine, terms, state = self.machine, self.terms, self.machine.state
        predicate, is_negated = self.predicate(tests[first])
        tasks = [arms[first], self.choose(op, label, tests, arms, first + 1)]
        if is_negated:
            tasks.reverse()
        constant = terms.integers.get(predicate)
        way = state.known.get(predicate) if constant is None else constant != 0
        if way is not None:
            return (yield tasks[0 if way else 1])
        machine.run.testers.setdefault(predicate, op)
        machine.run.branches += 2
        if machine.body_depth:
            terms.local_predicates.add(predicate)
        values: list[list[int]] = []
        changes: list[Changes] = []
        must_run = machine.run.must_run
        for task in tasks:
            is_true, count = not values, len(must_run)
            state.known[predicate] = is_true
            state.begin()
            claims = machine.run.open_scope()
            values.append((yield task))
            machine.run.close_scope(claims)
            changes.append(state.roll_back())
            del state.known[predicate]
            for at in range(count, len(must_run)):
                must_run[at] = terms.make(Kind.OTHER, "only if", [predicate, must_run[at]], is_true)
        for resource, term in state.join(label, predicate, changes[0], changes[1]).items():
            state.put(resource, term)
            if term is not None:
                machine.run.origins.setdefault(term, op)
        if len(values[0]) != len(values[1]):
            raise UndecidedError("two branches give different numbers of values")
        results = []
        for if_true, if_false in zip(values[0], values[1], strict=True):
            results.append(terms.gate(label, predicate, if_true, if_false))
            machine.resources.bind_any_of(results[-1], [if_true, if_false])
            machine.run.origins.setdefault(results[-1], op)
        return results

    # Ops that are not interpreted

    def _opaque(self, op: Operation, meaning: Meaning, operands: list[int]) -> Task:
        """Each region and named function becomes a term over arguments that stand for any."""
        machine = self.machine
        placement, trusts_flag, first = machine.placement, machine.trusts_flag, self.mark()
        machine.placement = machine.placed(meaning)
        machine.run.enclosing_devices.add(machine.placement.device)
        machine.trusts_flag = trusts_flag or meaning.is_stateless
        handles = [operands[slot] for slot in meaning.handles]
        bodies: list[int] = []
        for region in op.regions:
            types = [one.type for one in region.blocks[0].arguments] if region.blocks else []
            task = self.region(region, self.parameters(types, handles, 0))
            bodies.append((yield self.abstract(task, _shapeless(spell_leaf_types(types)))))
        for index, reference in enumerate(meaning.references):
            symbol = self._world.symbols.resolve(op, reference)
            if symbol is None or not is_function(symbol):
                named = (("symbol", self._symbol(op, reference)),)
                bodies.append(self.terms.make(Kind.OTHER, "symbol", (), named))
            else:
                inputs = spell_leaf_types(signature_of(symbol).inputs)
                task = self._call(op, index, reference, self.parameters(inputs, handles, 0), [])
                bodies.append((yield self.abstract(task, _shapeless(inputs))))
        machine.placement, machine.trusts_flag = placement, trusts_flag
        accesses, must_run = self.absorb(first)
        if op.name == "func.constant":
            accesses, must_run = [], False
        return apply(machine, op, meaning, operands, bodies, accesses, must_run)

    def _symbol(self, op: Operation, reference: SymbolRef) -> object:
        symbol = self._world.symbols.resolve(op, reference)
        if symbol is None or is_function(symbol):
            return reference
        attributes = self._world.meanings.of(symbol).attributes
        return (reference, tuple([one for one in attributes if one[0] != "sym_visibility"]))

    def parameters(self, types: Sequence[Type], handles: list[int], block: int) -> list[int]:
        """The arguments of a body, which are named by how deep it lies among such bodies."""
        terms: list[int] = []
        for at, type in enumerate(spell_leaf_types(types)):
            detail = (self.machine.body_depth, block, at, without_shape(type))
            # A handle is told apart by the handles that it may be.
            sources = handles if is_resource(type) else []
            terms.append(self.terms.make(Kind.INPUT, "an argument of a region", sources, detail))
            self.machine.resources.bind_any_of(terms[-1], sources)
        return terms

    def abstract(self, task: Task, detail: object) -> Task:
        """A term for all that `task` gives and does, whatever state it starts in."""
        machine, run, everything = self.machine, self.machine.run, self.machine.resources.everything
        outer, count = machine.state, len(run.must_run)
        start = self.terms.make(
            Kind.INPUT, "the state in a region", (), (machine.body_depth, detail)
        )
        machine.state = State(self.terms, everything, start)
        machine.state.known = outer.known
        machine.body_depth += 1
        claims = run.open_scope()
        results = yield task
        run.close_scope(claims)
        machine.body_depth -= 1
        state = machine.state.snapshot(everything)
        machine.state = outer
        inner = self.terms.make(Kind.SET, "effects", sorted(run.must_run[count:]))
        del run.must_run[count:]
        # A body without effects mentions no state, so that it can be told from one that has some.
        children = [*results, inner] if state == start else [*results, inner, state]
        return self.terms.make(Kind.BODY, "body", children, (detail, len(results)))

    def mark(self) -> int:
        return len(self.machine.run.events)

    def absorb(self, first: int) -> tuple[list[Access], bool]:
        """The accesses of the events from `first` on, and whether one of them must run."""
        events = self.machine.run.events[first:]
        accesses = [access for event in events for access in event.accesses]
        must_run = any(
            event.is_kept and not any(access[1] for access in event.accesses) for event in events
        )
        return accesses, must_run


def _ends_without_terminator(region: Region) -> bool:
    """Whether the region of an unknown op ends in an op that is known to be no terminator."""
    owner, last = region.parent, region.blocks[0].last
    if owner is None or last is None:
        return False
    return owner.record.has(UNREGISTERED) and not last.record.has(UNREGISTERED)


def _shapeless(types: Sequence[Type]) -> tuple[Type, ...]:
    return tuple([without_shape(type) for type in types])
