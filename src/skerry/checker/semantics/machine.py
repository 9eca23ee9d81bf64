"""The state of a symbolic run, which steps through the ops that have no bodies."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Final, final

from skerry.checker.kernel.state import Access, Resources, State
from skerry.checker.kernel.terms import TUPLE, Kind, UndecidedError
from skerry.checker.semantics.context import Context, Side
from skerry.checker.semantics.identities import Identities
from skerry.checker.semantics.old_forms import Typed
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.placement import Placement, Settings, cluster_of
from skerry.checker.semantics.runs import Choices, Event, Instance, Run
from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation, Value, create_op
from skerry.ir.types import TupleType, Type, leaf_types

PER_REPLICA: Final = "per replica"
OF_REPLICA: Final = "replica"


@final
class Machine:
    """One run of one program. Values pass as the terms of their leaves, so tuples do not show.

    `now` has a bit for each event that the next op waits for, from the event `base` on, which is
    negative outside graphs. `liveness` is what keeps a node of TensorFlow 1 control flow alive.
    `trusts_flag` tells whether some op around is marked stateless. If the entry `exposes_all` its
    values, the function that runs `is_exposed` if it is that entry or has taken over its nodes.
    """

    def __init__(
        self,
        context: Context,
        side: Side,
        resources: Resources,
        identities: Identities,
        choices: Choices,
        rules: Mapping[str, LeafRule],
    ) -> None:
        self._rules = rules
        self.context = context
        self.side = side
        self.terms = context.terms
        self.resources = resources
        self.identities = identities
        self.choices = choices
        self.run = Run()
        self.values: dict[Value, int] = {}
        start = self.terms.make(Kind.INPUT, "the state at the start")
        self.state = State(self.terms, resources.everything, start)
        self.placement = side.nowhere
        self.path = side.start
        self.now = 0
        self.base = -1
        self.nodes: tuple[Instance, ...] = ()
        self.liveness: list[int] = []
        self.trusts_flag = False
        self.loop_depth = 0
        self.body_depth = 0
        self.exposes_all = False
        self.is_exposed = True

    def advance(self, op: Operation | None) -> Operation | None:
        """Run ops from `op` on, and give the first one that takes more than a step."""
        cache, terms, values, run = self.context.semantics, self.terms, self.values, self.run
        placement, known, steps = self.placement, self.state.known, 0
        while op is not None:
            semantics = cache.of(op)
            if semantics.is_plain and not self.exposes_all:
                is_cached = semantics.label_placement is placement
                key = [semantics.label if is_cached else self.label(semantics)]
                for operand in op.operands:
                    key.append(terms.resolve(values[operand], known) if known else values[operand])
                if semantics.commutes and key[1] > key[2]:
                    key[1], key[2] = key[2], key[1]
                term, result = terms.intern(tuple(key)), op.results[0]
                values[result] = term
                run.origins[term] = op
                run.constraints.add((term, result.type))
            elif semantics.takes_one_step:
                self.define(op, self.step(op, semantics, self.operands(op)))
            else:
                break
            steps += 1
            op = op.next
        self.context.steps += steps
        return op

    def step(self, op: Operation, semantics: OpSemantics, operands: list[int]) -> list[int]:
        return self._rules[semantics.rule](self, op, semantics, operands)

    # Values

    def operands(self, op: Operation) -> list[int]:
        return self.leaves(op.operands)

    def leaves(self, values: Sequence[Value]) -> list[int]:
        terms, known = self.terms, self.state.known
        found: list[int] = []
        for value in values:
            term = self.values[value]
            if terms.keys[term][0] == TUPLE:
                found.extend(terms.children(term))
            else:
                found.append(term)
        return [terms.resolve(term, known) for term in found] if known else found

    def bind(self, targets: Sequence[Value], leaves: Sequence[int]) -> None:
        at, constraints = 0, self.run.constraints
        for target in targets:
            type = target.type
            if isinstance(type, TupleType):
                types = leaf_types([type])
                own = leaves[at : at + len(types)]
                constraints.update(zip(own, types, strict=False))
                self.values[target] = self.terms.intern((TUPLE, *own))
                at += len(types)
            else:
                if at < len(leaves):
                    constraints.add((leaves[at], type))
                    self.values[target] = leaves[at]
                at += 1
        if at != len(leaves):
            raise UndecidedError(f"{len(leaves)} values are passed where {at} are expected")

    def define(self, op: Operation, leaves: list[int]) -> None:
        self.bind(op.results, leaves)
        if self.exposes_all and not (self.state.known or self.loop_depth or self.body_depth):
            outermost = self.run.outermost
            for leaf in leaves:
                outermost[leaf] = outermost.get(leaf, False) or self.is_exposed

    def results(self, op: Operation, term: int, count: int) -> list[int]:
        results = [term] if count == 1 else [self.terms.result(term, at) for at in range(count)]
        self.run.origins[term] = op
        for result in results:
            self.run.origins[result] = op
        return results

    def marked(self, term: int, settings: Settings, op: Operation) -> int:
        """`term` with attributes on it that do not change its value."""
        if settings:
            term = self.terms.make(Kind.MARKED, "value", [term], settings)
            self.run.origins[term] = op
        return term

    def per_replica(self, terms: Sequence[int]) -> int:
        if len(terms) == 1:
            return terms[0]
        term = self.terms.make(Kind.OTHER, PER_REPLICA, terms)
        self.resources.bind_any_of(term, terms)
        return term

    def of_each_replica(self, term: int, count: int) -> list[int]:
        if count == 1:
            return [term]
        return [self.terms.make(Kind.OTHER, OF_REPLICA, [term], at) for at in range(count)]

    # Labels and events

    def placed(self, semantics: OpSemantics) -> Placement:
        return self.side.placed(semantics.placement, self.placement)

    def label(self, semantics: OpSemantics) -> int:
        """The label of an op as a pure function, where it runs now."""
        if semantics.label_placement is not self.placement:
            name, detail, types = semantics.name, semantics.attributes, semantics.label_types
            if semantics.rule == "constant":
                # Constants are copied to wherever they are needed, in any dialect.
                semantics.label = self.terms.label(Kind.CONSTANT, "constant", detail)
            else:
                placement = self.placed(semantics)
                where: tuple[object, ...] = placement.key()
                if semantics.knows_replica:
                    where = (*where, placement.replicas)
                semantics.label = self.terms.label(Kind.OP, name, detail, where, types)
                self.terms.labels[semantics.label].commutes = semantics.commutes
            semantics.label_placement = self.placement
        return semantics.label

    def record(
        self, op: Operation, key: tuple[int, ...], accesses: list[Access], is_kept: bool
    ) -> bool:
        """Note an event, and tell whether it takes place."""
        if (self.path, op) in self.choices.pruned:
            return False
        events = self.run.events
        event = Event((self.path, op), key, accesses, is_kept)
        event.index = len(events)
        cluster = cluster_of(op) or self.placement.cluster
        event.surroundings = (cluster, self.loop_depth, len(self.state.known))
        events.append(event)
        if self.trusts_flag and any(access[1] for access in accesses):
            self.run.hidden_write = self.run.hidden_write or op
        if self.base >= 0:
            event.base, event.past, event.nodes = self.base, self.now, self.nodes
            self.now |= 1 << (event.index - self.base)
        return not self.choices.skipped or event.instance not in self.choices.skipped

    def note_device(self, op: Operation, semantics: OpSemantics, term: int) -> None:
        """An op that may be copied or skipped must still not be given another device."""
        own = semantics.placement
        if own is not None and own.device:
            self.run.note(term, "device", own.device, op)

    def synthesize(
        self,
        origin: Operation,
        name: str,
        operands: Sequence[Typed],
        type: Type,
        attrs: Mapping[str, Attribute],
    ) -> Typed:
        """The result of an op that the text implies."""
        values = [Value(operand[1], None, 0) for operand in operands]
        op = create_op(name, values, [type], attrs, (), origin)
        semantics = self.context.semantics.by_content(op)
        term = self.step(op, semantics, [operand[0] for operand in operands])[0]
        self.run.constraints.add((term, type))
        return (term, type)


LeafRule = Callable[[Machine, Operation, OpSemantics, list[int]], list[int]]
"""From the terms of an op's operands to those of its results."""
