"""The state of a symbolic run, and the ops that take one step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final, final

from skerry.checker.devices import Placement, Settings, cluster_of
from skerry.checker.identities import Identities
from skerry.checker.meanings import UPDATES, Action, Meaning
from skerry.checker.normal_form import leaf_range
from skerry.checker.old_forms import Typed, respell
from skerry.checker.runs import Choices, Event, Instance, Run, Side, World
from skerry.checker.side_effects import apply, load, read_reference, store
from skerry.checker.state import Access, Resources, State
from skerry.checker.terms import TUPLE, Kind, UndecidedError
from skerry.ir.attributes import Attribute, IntegerAttr
from skerry.ir.core import Operation, Value, create_op
from skerry.ir.roles import is_ref
from skerry.ir.types import I1, TupleType, Type, leaf_types, tensor_type

PER_REPLICA: Final = "per replica"
_OF_REPLICA: Final = "replica"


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
        world: World,
        side: Side,
        resources: Resources,
        identities: Identities,
        choices: Choices,
    ) -> None:
        self.world = world
        self.side = side
        self.terms = world.terms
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
        meanings, terms, values, run = self.world.meanings, self.terms, self.values, self.run
        placement, known, steps = self.placement, self.state.known, 0
        while op is not None:
            meaning = meanings.of(op)
            if meaning.is_plain and not self.exposes_all:
                is_cached = meaning.label_placement is placement
                key = [meaning.label if is_cached else self.label(meaning)]
                for operand in op.operands:
                    key.append(terms.resolve(values[operand], known) if known else values[operand])
                if meaning.commutes and key[1] > key[2]:
                    key[1], key[2] = key[2], key[1]
                term, result = terms.intern(tuple(key)), op.results[0]
                values[result] = term
                run.origins[term] = op
                run.claims.add((term, result.type))
            elif meaning.takes_one_step:
                self.define(op, self._step(op, meaning, self.operands(op)))
            else:
                break
            steps += 1
            op = op.next
        self.world.steps += steps
        return op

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
        at, claims = 0, self.run.claims
        for target in targets:
            type = target.type
            if isinstance(type, TupleType):
                types = leaf_types([type])
                own = leaves[at : at + len(types)]
                claims.update(zip(own, types, strict=False))
                self.values[target] = self.terms.intern((TUPLE, *own))
                at += len(types)
            else:
                if at < len(leaves):
                    claims.add((leaves[at], type))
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
        return [self.terms.make(Kind.OTHER, _OF_REPLICA, [term], at) for at in range(count)]

    # Labels and events

    def placed(self, meaning: Meaning) -> Placement:
        return self.side.placed(meaning.placement, self.placement)

    def label(self, meaning: Meaning) -> int:
        """The label of an op as a pure function, where it runs now."""
        if meaning.label_placement is not self.placement:
            name, detail, types = meaning.name, meaning.attributes, meaning.label_types
            if meaning.action is Action.CONSTANT:
                # Constants are copied to wherever they are needed, in any dialect.
                meaning.label = self.terms.label(Kind.CONSTANT, "constant", detail)
            else:
                placement = self.placed(meaning)
                where: tuple[object, ...] = placement.key()
                if meaning.knows_replica:
                    where = (*where, placement.replicas)
                meaning.label = self.terms.label(Kind.OP, name, detail, where, types)
                self.terms.labels[meaning.label].commutes = meaning.commutes
            meaning.label_placement = self.placement
        return meaning.label

    def record(
        self, op: Operation, key: tuple[int, ...], accesses: list[Access], is_kept: bool
    ) -> bool:
        """Note an event, and tell whether it takes place."""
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

    def note_device(self, op: Operation, meaning: Meaning, term: int) -> None:
        """An op that may be copied or skipped must still not be given another device."""
        own = meaning.placement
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
        meaning = self.world.meanings.by_content(op)
        term = self._step(op, meaning, [operand[0] for operand in operands])[0]
        self.run.claims.add((term, type))
        return (term, type)

    # Ops

    def _step(self, op: Operation, meaning: Meaning, operands: list[int]) -> list[int]:
        action = meaning.action
        if action is Action.CONSTANT:
            term = self.terms.intern((self.label(meaning),))
            self.run.origins[term] = op
            if meaning.integer is not None:
                self.terms.integers[term] = meaning.integer
            self.note_device(op, meaning, term)
            return [term]
        if action is Action.LOAD:
            value = load(self, op, meaning, operands[0])
            self.note_device(op, meaning, value)
            return [self.marked(value, meaning.attributes, op) if meaning.attributes else value]
        if action is Action.LEAF:
            is_void = op.name == "tf.NoOp" and not operands and not op.results
            return [] if is_void else apply(self, op, meaning, operands, [], [])
        if action is Action.STORE:
            store(self, op, meaning, operands[0], operands[1])
            return []
        if action is Action.UPDATE:
            self._update(op, meaning, operands[0], operands[1])
            return []
        if action is Action.COPY:
            return [self._copy(op, meaning, at, term) for at, term in enumerate(operands)]
        if action is Action.NOTHING:
            return []
        results = self._rare_step(op, meaning, operands)
        if action in (Action.MAKE_TUPLE, Action.TAKE_ELEMENT, Action.TRUTH):
            ignored = ("index", "mhlo.sharding", "xla_shape")
            settings = tuple([entry for entry in meaning.attributes if entry[0] not in ignored])
            return [self.marked(term, settings, op) for term in results]
        return results

    def _rare_step(self, op: Operation, meaning: Meaning, operands: list[int]) -> list[int]:
        action = meaning.action
        if action is Action.MAKE_TUPLE:
            return operands
        if action is Action.TAKE_ELEMENT:
            taken = leaf_range(op.operands[0].type, [op.attr("index", IntegerAttr).value])
            return operands[taken.start : taken.stop]
        if action is Action.TRUTH:
            if op.operands[0].type is tensor_type((), I1):
                return operands
            return self.results(op, self.terms.make(Kind.OTHER, "truth", operands), 1)
        if action is Action.REPLICATED_INPUT:
            return [self.per_replica(operands)]
        if action is Action.REPLICATED_OUTPUT:
            return self.of_each_replica(operands[0], len(op.results))
        if action is Action.PARTITIONED_OUTPUT:
            return self._partitioned_output(op, meaning, operands[0])
        if action is Action.GUARD:
            return [self._guard(op, meaning, operands)]
        if action is Action.DEPENDENCY:
            values = [Value(type, None, 0) for type in op.operand_types]
            barrier = create_op(
                "mhlo.optimization_barrier", values, op.operand_types, op.attrs, (), op
            )
            results = self._step(barrier, self.world.meanings.by_content(barrier), operands)
            return results[: len(meaning.result_types)]

        def make(
            name: str, inputs: Sequence[Typed], type: Type, attrs: Mapping[str, Attribute]
        ) -> Typed:
            return self.synthesize(op, f"stablehlo.{name}", inputs, type, attrs)

        return [respell(op, operands, make)]

    def _copy(self, op: Operation, meaning: Meaning, index: int, term: int) -> int:
        if meaning.reads_references and not is_ref(op.results[index].type):
            term = read_reference(self, op, term)
        self.note_device(op, meaning, term)
        if not meaning.attributes:
            return term
        is_own = any(entry[0] in op.record.attributes for entry in meaning.attributes)
        return self.marked(term, (("op", meaning.name),) * is_own + meaning.attributes, op)

    def _update(self, op: Operation, meaning: Meaning, handle: int, change: int) -> None:
        type, outer = op.operands[1].type, self.placement
        old = load(self, op, meaning, handle)
        self.placement = self.placed(meaning)
        new = self.synthesize(op, UPDATES[op.name], [(old, type), (change, type)], type, {})
        self.placement = outer
        self.run.claims.add((old, type))
        store(self, op, meaning, handle, new[0])

    def _guard(self, op: Operation, meaning: Meaning, operands: list[int]) -> int:
        shapes = self.world.shapes
        if shapes.holds(op, operands):
            term = self.terms.make(Kind.OTHER, "satisfied witness")
            shapes.satisfied.add(term)
        else:
            term = apply(self, op, meaning, operands, [], [])[0]
            shapes.learn(op, term)
        return term

    def _partitioned_output(self, op: Operation, meaning: Meaning, whole: int) -> list[int]:
        """Splitting one replica's output is the same as splitting in every replica."""
        label = self.terms.label_of(whole)
        if label.name != _OF_REPLICA:
            return apply(self, op, meaning, [whole], [], [])
        shards = apply(self, op, meaning, list(self.terms.children(whole)), [], [])
        return [self.terms.make(Kind.OTHER, _OF_REPLICA, [one], label.detail) for one in shards]
