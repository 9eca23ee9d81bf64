"""Turning a function into terms: its blocks and calls, and what the rules for structure share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Final, final

from skerry.checker.kernel.state import Access, Changes, Resource, State, in_order
from skerry.checker.kernel.terms import Kind, Label, Task, UndecidedError, finish
from skerry.checker.semantics.boundaries import (
    Boundary,
    boundary_of,
    without_restated,
)
from skerry.checker.semantics.context import defines_cluster
from skerry.checker.semantics.machine import Machine
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.placement import Placement, Settings
from skerry.checker.semantics.runs import Run
from skerry.checker.semantics.side_effects import apply, perform, read_reference
from skerry.checker.semantics.types import canonical_leaf_types, without_shape
from skerry.ir.attributes import SymbolRef, wrap_integer
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.dialect import EXPOSED
from skerry.ir.dominance import post_order, successors
from skerry.ir.functions import has_body, is_function, is_jump, is_return, signature_of
from skerry.ir.primitives import Primitive
from skerry.ir.records import UNREGISTERED, record_for
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.symbols import symbol_name
from skerry.ir.types import I1, IntegerType, Type, element_type, leaf_types, tensor_type

RECURSION: Final = "recursive call"
_SIGNS: Final[dict[str, tuple[int, ...]]] = {
    "EQ": (0,),
    "GE": (0, 1),
    "GT": (1,),
    "LE": (-1, 0),
    "LT": (-1,),
    "NE": (-1, 1),
}


@final
class Translator:
    """Runs one function on `machine`. `exit` is the op that ended the last block."""

    def __init__(self, machine: Machine, rules: Mapping[str, StructureRule]) -> None:
        self._rules = rules
        self.machine = machine
        self.terms = machine.terms
        self.exit: Operation | None = None
        self.carried: dict[object, dict[object, list[Resource]]] = {}
        self._context = machine.context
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
            return (yield _run_blocks(self, region, arguments))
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
            self._context.spend(8)
            semantics = self._context.semantics.of(op)
            if semantics.rule == "end":
                break
            if semantics.may_declare and isinstance(op.parent, Module):
                op = machine.advance(op.next)
                continue
            placement, trusts_flag = machine.placement, machine.trusts_flag
            results = yield self._structure(op, semantics, machine.operands(op))
            machine.placement, machine.trusts_flag = placement, trusts_flag
            machine.define(op, results)
            op = machine.advance(op.next)
        return op

    def leave(self, end: Operation | None) -> list[int]:
        self.exit = end
        if end is None:
            return []
        machine, semantics = self.machine, self._context.semantics.of(end)
        values = machine.operands(end)
        if semantics.effects != () and not is_return(end):
            apply(machine, end, semantics, values, [], [])
        elif semantics.attributes and not values:
            machine.run.must_run.append(
                machine.marked(self.terms.nothing, semantics.attributes, end)
            )
        elif semantics.attributes:
            return [machine.marked(value, semantics.attributes, end) for value in values]
        return values

    def _structure(self, op: Operation, semantics: OpSemantics, operands: list[int]) -> Task:
        machine = self.machine
        if semantics.rule != "opaque":
            machine.placement = machine.placed(semantics)
            machine.run.enclosing_devices.add(op.string_attr("device") or "")
            machine.trusts_flag = machine.trusts_flag or semantics.is_stateless
        return self._rules[semantics.rule](self, op, semantics, operands)

    def enter_op(self, op: Operation, semantics: OpSemantics) -> None:
        """Tie the settings of `op` to the ops inside. Those of a cluster are in its placement."""
        if not defines_cluster(op):
            self.enter(self.settings(op, semantics))

    def settings(self, op: Operation, semantics: OpSemantics) -> Settings:
        """The attributes of structure, with the symbols that they name besides its bodies."""
        control = op.record.control
        bodies = [] if control is None else control.references(op)
        named = [self.symbol(op, one) for one in semantics.references if one not in bodies]
        return (*semantics.attributes, ("symbols", tuple(named))) if named else semantics.attributes

    def enter(self, settings: Settings, replicas: int = 1) -> None:
        """Tie `settings` to each op that runs from here on."""
        if settings or replicas > 1:
            own = Placement(settings=settings)
            own.replicas = replicas
            self.machine.placement = self.machine.side.placed(own, self.machine.placement)

    # Calls

    def body(self, op: Operation, index: int, arguments: list[int], types: Sequence[Type]) -> Task:
        """Run one body of control flow. `types` are its results, in case it is not declared."""
        control = op.record.control
        assert control is not None
        if not control.callees:
            return self.region(op.regions[index], arguments)
        return self.call(op, index, control.references(op)[index], arguments, types)

    def call(
        self, op: Operation, body: int, name: SymbolRef, arguments: list[int], types: Sequence[Type]
    ) -> Task:
        machine, function = self.machine, self._context.symbols.resolve(op, name)
        if function is None or not is_function(function):
            return self._unfollowed(op, "call", name.name, arguments, types)
        signature = signature_of(function)
        types = canonical_leaf_types(signature.results)
        boundary = self._boundaries.get(function)
        if boundary is None:
            boundary = boundary_of(function, self._context.semantics.canonicalizer)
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
        arguments = self.with_settings(
            function, arguments, without_restated(boundary.arguments, passed)
        )
        results = yield self.region(function.regions[0], arguments)
        self._active[function] -= 1
        machine.values, machine.path, machine.placement = values, path, placement
        machine.is_exposed = was_exposed
        return self.with_settings(function, results, boundary.results)

    def with_settings(
        self, op: Operation, terms: list[int], settings: dict[int, Settings]
    ) -> list[int]:
        if not settings:
            return terms
        return [self.machine.marked(one, settings.get(at, ()), op) for at, one in enumerate(terms)]

    def _unfollowed(
        self, op: Operation, name: str, callee: object, inputs: list[int], types: Sequence[Type]
    ) -> list[int]:
        """A call with unknown effects."""
        machine, placement = self.machine, self.machine.placement
        where = (*placement.key(), placement.replicas)
        label = self.terms.label(Kind.EFFECT, name, (("callee", callee),), where, shapeless(types))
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
            if is_primitive(label, "not") and self._is_scalar(term):
                is_negated = not is_negated
            elif label.name != "truth":
                return term, is_negated
            term = terms.children(term)[0]

    def _is_scalar(self, term: int) -> bool:
        op = self.machine.run.origins.get(term)
        return op is not None and (
            op.results[0].type is tensor_type((), I1) or self._context.is_scalar_negation(op)
        )

    def equals(self, selector: int, case: int) -> int:
        term = self.terms.make(Kind.OTHER, "equals", [selector], case)
        value = self._integer(selector, 8)
        if value is not None:
            self.terms.integers[term] = int(value == case)
        return term

    def _integer(self, term: int, depth: int) -> int | None:
        """The value of a scalar that at most `depth` simple ops make of integer constants."""
        terms, op = self.terms, self.machine.run.origins.get(term)
        if term in terms.integers or op is None or not depth or terms.kind(term) is not Kind.OP:
            return terms.integers.get(term)
        values = [self._integer(child, depth - 1) for child in terms.children(term)]
        known = [value for value in values if value is not None]
        element = element_type(op.results[0].type) if op.results else None
        is_own = all(key == "comparison_direction" for key, _ in terms.label_of(term).detail)
        if len(known) < len(values) or not isinstance(element, IntegerType) or not is_own:
            return None
        name = terms.label_of(term).name
        if name == "stablehlo.compare":
            sign = (known[0] > known[1]) - (known[0] < known[1])
            return int(sign in _SIGNS[str(op.attributes["comparison_direction"])])
        if name == "stablehlo.clamp":
            return min(max(known[1], known[0]), known[2])
        if name == "stablehlo.convert":
            return int(known[0] != 0) if element is I1 else wrap_integer(known[0], element)
        return None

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
        constant = self._integer(predicate, 8)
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
            constraints = machine.run.open_scope()
            values.append((yield task))
            machine.run.close_scope(constraints)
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

    def symbol(self, op: Operation, reference: SymbolRef) -> object:
        symbol = self._context.symbols.resolve(op, reference)
        if symbol is None or is_function(symbol):
            return reference
        attributes = self._context.semantics.of(symbol).attributes
        return (reference, tuple([one for one in attributes if one[0] != "sym_visibility"]))

    def parameters(self, types: Sequence[Type], handles: list[int], block: int) -> list[int]:
        """The arguments of a body, which are named by how deep it lies among such bodies."""
        terms: list[int] = []
        for at, type in enumerate(canonical_leaf_types(types)):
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
        constraints = run.open_scope()
        results = yield task
        run.close_scope(constraints)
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


def shapeless(types: Sequence[Type]) -> tuple[Type, ...]:
    return tuple([without_shape(type) for type in types])


StructureRule = Callable[[Translator, Operation, OpSemantics, list[int]], Task]
"""From the terms of an op's operands to a task that gives those of its results."""


def is_primitive(label: Label, primitive: Primitive) -> bool:
    """Whether `label` is that of such an op, with no attribute that could change its meaning."""
    is_plain = label.kind is Kind.OP and not label.detail
    return is_plain and record_for(label.name).primitive == primitive


# Regions of several blocks. Jumps without a cycle become gates; others are compared in place.


_MOST_PATHS: Final = 256
_FOLLOWED: Final = ("cf.br", "cf.cond_br", "cf.switch")


def _run_blocks(translator: Translator, region: Region, arguments: list[int]) -> Task:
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
    stated = translator.machine.context.semantics.of(end).attributes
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
    label = translator.machine.label(translator.machine.context.semantics.of(end))
    return [translator.terms.intern((label, *values))]
