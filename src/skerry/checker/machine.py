"""The state of a symbolic run, and the ops that take one step."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Final, final

from skerry.checker import meanings as kinds
from skerry.checker.devices import Placement
from skerry.checker.meanings import END, PLAIN, Meaning, Meanings
from skerry.checker.normal_form import Speller
from skerry.checker.shape_ops import Shapes
from skerry.checker.state import Access, Resources, allocated_kind, must_execute, shared_name
from skerry.checker.terms import PER_REPLICA, TUPLE, Terms
from skerry.checker.trace import ALL, KEPT, SHAREABLE, UNIQUE, Event, Ledger, Trace
from skerry.ir.attributes import IntegerAttr, SymbolRef
from skerry.ir.core import Module, Operation, Value
from skerry.ir.roles import is_resource
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I1, TupleType, Type, leaf_types, tensor_type

MOST_UNORDERED_EVENTS: Final = 30_000
"""The order between events in graphs takes memory quadratic in their number."""


class UndecidedError(Exception):
    """The checker cannot tell, for the reason given."""


@final
class World:
    """What all runs of two programs share. `steps` counts the ops that they have run."""

    def __init__(self, before: Module, after: Module) -> None:
        self.terms = Terms()
        self.meanings = Meanings(self.terms, Speller(self.terms, before, after))
        self.resources = Resources(self.terms)
        self.shapes = Shapes()
        self.symbols = SymbolTables()
        self.nowhere = Placement()
        self.functions: dict[int, SymbolRef] = {}
        self.replica_outputs: dict[int, tuple[int, int]] = {}
        self.steps = 0
        self._weights: dict[int, int] = {}
        self._random = Random(0)
        self._serial = 0

    def weight(self, write: int) -> int:
        """A random number for a write, so that a sum stands for a set of writes."""
        weight = self._weights.get(write)
        if weight is None:
            weight = self._weights[write] = self._random.getrandbits(56)
        return weight

    def serial(self) -> int:
        self._serial += 1
        return self._serial


@final
class Machine:
    """One run of one program.

    With `by_state`, an event is stamped with the writes that it sees when ops run in the order of
    the text, so that programs which agree have equal terms. Otherwise each has a stamp of its own.

    `now` holds the events that the next op must wait for. `scope` is the uninterpreted op around
    it, if any, and `trusts_flag` tells whether some op around it is marked stateless.
    `call_site` is a hash of where the active calls stand in the input.
    """

    def __init__(self, world: World, by_state: bool) -> None:
        self.world = world
        self.terms = world.terms
        self.by_state = by_state
        self.trace = Trace()
        self.values: dict[Value, int] = {}
        self.placement = world.nowhere
        self.now = ALL
        self.scope: list[int] = []
        self.trusts_flag = False
        self.replicas = 1
        self.call_site = 0
        self._writes = Ledger()
        self._repeats: dict[tuple[int, ...], int] = {}

    def advance(self, op: Operation | None) -> Operation | None:
        """Run ops from `op` on, and give the first one that takes more than a step."""
        meanings, terms, values = self.world.meanings, self.terms, self.values
        origins, placement, steps = self.trace.origins, self.placement, 0
        while op is not None:
            meaning = meanings.of(op)
            if meaning.kind >= END:
                break
            operands = [values[operand] for operand in op.operands]
            if meaning.kind == PLAIN:
                if meaning.commutes:
                    self._order_operands(operands)
                term = terms.intern((meanings.label(meaning, placement), *operands))
                values[op.results[0]] = term
                origins[term] = op
            else:
                self.bind(op.results, self._step(op, meaning, operands))
            steps += 1
            op = op.next
        self.world.steps += steps
        return op

    def operands(self, op: Operation) -> list[int]:
        return [self.values[operand] for operand in op.operands]

    def bind(self, targets: Sequence[Value], terms: list[int]) -> None:
        """Give `targets` these terms, leaf by leaf if their tuples nest differently."""
        if len(targets) != len(terms):
            terms = self.regroup(self.terms.flatten(terms), [target.type for target in targets])
        for index, target in enumerate(targets):
            self.values[target] = terms[index]

    def regroup(self, leaves: Sequence[int], types: Sequence[Type]) -> list[int]:
        terms = self.terms.regroup(leaves, types)
        if terms is None:
            raise UndecidedError(f"{len(leaves)} values are passed where {len(types)} are expected")
        return terms

    def numbered(self, name: object, term: int, types: Sequence[Type]) -> list[int]:
        """Terms of these types, about which nothing is known but that they come from `term`."""
        count = len(leaf_types(types))
        return self.regroup([self.terms.make((name, at), [term]) for at in range(count)], types)

    def note_settings(self, op: Operation, meaning: Meaning, subject: object) -> None:
        for name, value in meaning.settings:
            self.trace.note(subject, name, value, op)

    def note_cluster(self, op: Operation, meaning: Meaning, replicas: int) -> None:
        own = meaning.placement
        if own is not None and own.cluster:
            subject = ("cluster", own.cluster)
            self.note_settings(op, meaning, subject)
            self.trace.note(subject, "num_replicas", replicas, op)
        else:
            self.note_settings(op, meaning, "cluster")

    # Leaves

    def apply(self, op: Operation, meaning: Meaning, operands: list[int]) -> int:
        """The term for an uninterpreted op as a whole. Its effects, if any, happen."""
        parts = self.terms.flatten(operands) if meaning.has_tuples else operands
        label = self.world.meanings.label(meaning, self.placement)
        if meaning.settings:
            self.note_settings(op, meaning, label)
        if meaning.is_unknown and (self.trusts_flag or meaning.is_stateless):
            # Merged into an op that is not marked stateless, it would count as an effect.
            self.trace.ambiguous = True
            return self.happen(op, label, parts, [], SHAREABLE)
        accesses = self.world.resources.accesses(op, meaning, operands)
        allocated = allocated_kind(meaning)
        if any(is_write for _, is_write in accesses) or must_execute(meaning):
            return self.happen(op, label, parts, accesses, KEPT)
        if allocated is not None and shared_name(op, allocated) is None:
            return self.happen(op, label, parts, accesses, UNIQUE)
        if accesses:
            return self.happen(op, label, parts, accesses, SHAREABLE)
        term = self.terms.intern((label, *parts))
        self.trace.origins[term] = op
        return term

    def happen(
        self, op: Operation, label: int, parts: list[int], accesses: list[Access], role: int
    ) -> int:
        key = (label, *parts, *self.scope)
        stamp = self._state(key, accesses, role) if self.by_state else self.world.serial()
        term = self.terms.intern((*key, -1 - stamp))
        for resource, is_write in accesses:
            if is_write and self.by_state:
                self._writes.add(resource, self.world.weight(term))
        events = self.trace.events
        events.append(Event(len(events), op, term, accesses, role, self.now, self.call_site))
        self.trace.origins[term] = op
        if self.now != ALL:
            if len(events) > MOST_UNORDERED_EVENTS:
                raise UndecidedError(f"graphs have over {MOST_UNORDERED_EVENTS:,} effects")
            self.now |= 1 << (len(events) - 1)
        self.world.steps += 4
        return term

    def results(self, meaning: Meaning, term: int) -> list[int]:
        if len(meaning.leaf_types) != 1:
            return self.numbered("result", term, meaning.result_types)
        return self.regroup([term], meaning.result_types) if meaning.has_tuples else [term]

    def _state(self, key: tuple[int, ...], accesses: list[Access], role: int) -> int:
        state = sum([sum(self._writes.overlapping(resource)) for resource, _ in accesses])
        if role == SHAREABLE or any(is_write for _, is_write in accesses):
            return state
        # No state tells this event from its twins, so they are counted.
        repeats = self._repeats[key] = self._repeats.get(key, -1) + 1
        self.trace.ambiguous = self.trace.ambiguous or repeats > 0
        return state + repeats

    def _leaf(self, op: Operation, meaning: Meaning, operands: list[int]) -> list[int]:
        results = self.results(meaning, self.apply(op, meaning, operands))
        allocated = allocated_kind(meaning)
        if allocated is not None:
            name = shared_name(op, allocated)
            device = self.world.meanings.placed(meaning, self.placement).device
            for result, handle in zip(op.results, results, strict=True):
                if is_resource(result.type) and name is None:
                    self.world.resources.bind_fresh(handle)
                elif is_resource(result.type) and name is not None:
                    self.world.resources.bind_named(handle, name, device)
        return results

    def _order_operands(self, operands: list[int]) -> None:
        first, second = operands
        if not self.by_state:
            first, second = self.terms.skeleton(first), self.terms.skeleton(second)
        if first > second:
            operands.reverse()

    # Structure that takes one step

    def _step(self, op: Operation, meaning: Meaning, operands: list[int]) -> list[int]:
        kind, terms = meaning.kind, self.terms
        if kind == kinds.LITERAL:
            return [self._literal(op, meaning)]
        if kind == kinds.LEAF:
            return self._leaf(op, meaning, operands)
        if kind == kinds.IDENTITY:
            self.note_settings(op, meaning, meaning.name)
            self._note_device(op, meaning, meaning.content)
            return operands
        if kind == kinds.CAST:
            return operands
        if kind == kinds.TO_BOOL:
            is_boolean = op.operands[0].type is tensor_type((), I1)
            return operands if is_boolean else [terms.truth(operands[0])]
        if kind == kinds.WIDEN:
            integer = self.apply(op, meaning, operands)
            terms.widened[integer] = operands[0]
            return [integer]
        if kind == kinds.MAKE_TUPLE:
            return [terms.intern((TUPLE, *terms.flatten(operands)))]
        if kind == kinds.TAKE_ELEMENT:
            type = op.operands[0].type
            assert isinstance(type, TupleType)
            return [terms.element(operands[0], type, op.attr("index", IntegerAttr).value)]
        if kind == kinds.FUNCTION_VALUE:
            function = terms.make(("function", meaning.references[0].name))
            self.world.functions[function] = meaning.references[0]
            return [function]
        if kind == kinds.FED:
            # Each placeholder is an input of its own.
            label = self.world.meanings.label(meaning, self.placement)
            return [self.happen(op, label, operands, [], UNIQUE)]
        if kind == kinds.RESTATES_SHAPE:
            return [self.apply(op, meaning, operands[:-1])]
        if kind == kinds.EINSUM:
            # A unary einsum is spelled as a binary one without its first factor, which is 1.
            is_unary = terms.constants.get(terms.widened.get(operands[0], operands[0])) == 1
            return [self.apply(op, meaning, operands[1:] if is_unary else operands)]
        if kind == kinds.SHAPE:
            return [self._shape(op, meaning, operands)]
        return self._replication_step(op, meaning, operands)

    def _shape(self, op: Operation, meaning: Meaning, operands: list[int]) -> int:
        shapes = self.world.shapes
        if shapes.holds(op, operands):
            term = self.terms.make("satisfied witness")
            shapes.satisfied.add(term)
        else:
            term = self.apply(op, meaning, operands)
            shapes.learn(op, term)
        return term

    def _literal(self, op: Operation, meaning: Meaning) -> int:
        label = self.world.meanings.label(meaning, self.placement)
        term = self.terms.intern((label,))
        self.trace.origins[term] = op
        if meaning.integer is not None:
            self.terms.constants[term] = meaning.integer
        self._note_device(op, meaning, label)
        return term

    def _note_device(self, op: Operation, meaning: Meaning, subject: object) -> None:
        """An op that may be copied or skipped must still not be given another device."""
        if meaning.placement is not None and meaning.placement.device:
            self.trace.note(subject, "device", meaning.placement.device, op)

    def _replication_step(self, op: Operation, meaning: Meaning, operands: list[int]) -> list[int]:
        if meaning.kind == kinds.REPLICATED_INPUT:
            return [self.per_replica(operands)]
        if meaning.kind == kinds.REPLICATED_OUTPUT:
            return self.of_each_replica(operands[0], len(op.results))
        if meaning.kind == kinds.PARTITIONED_OUTPUT:
            return self._partitioned_output(op, meaning, operands[0])
        if meaning.kind == kinds.METADATA:
            self.note_cluster(op, meaning, op.int_attr("num_replicas") or 1)
        return []

    def _partitioned_output(self, op: Operation, meaning: Meaning, whole: int) -> list[int]:
        """Splitting one replica's output is the same as splitting in every replica."""
        source = self.world.replica_outputs.get(whole)
        if source is None:
            return self._leaf(op, meaning, [whole])
        shards = self._leaf(op, meaning, [source[0]])
        return [self._of_replica(shard, source[1]) for shard in shards]

    def per_replica(self, terms: Sequence[int]) -> int:
        return terms[0] if len(terms) == 1 else self.terms.intern((PER_REPLICA, *terms))

    def of_each_replica(self, term: int, count: int) -> list[int]:
        return [term] if count == 1 else [self._of_replica(term, at) for at in range(count)]

    def _of_replica(self, term: int, replica: int) -> int:
        output = self.terms.make(("replica", replica), [term])
        self.world.replica_outputs[output] = (term, replica)
        return output
