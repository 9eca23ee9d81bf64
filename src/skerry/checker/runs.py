"""What the runs of two programs share, and what each run leaves behind."""

from __future__ import annotations

from typing import Final, final

from skerry.checker.devices import Placement, Settings, cluster_of
from skerry.checker.identities import place_of
from skerry.checker.meanings import METADATA, Meaning, Meanings
from skerry.checker.normal_form import Speller
from skerry.checker.shape_ops import Shapes
from skerry.checker.state import Access, Resource
from skerry.checker.terms import Terms, UndecidedError
from skerry.ir.control import Replicate
from skerry.ir.core import Module, Operation
from skerry.ir.records import PLACES, record_for
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I1, Type, tensor_type

_STEPS: Final = 500_000
_STEPS_PER_OP: Final = 100


@final
class CallPath:
    """The calls that lead to an op. Equal paths are one object."""

    def __init__(self, places: int = 0) -> None:
        self.places = places
        """A hash of where those calls stand in the input."""
        self._longer: dict[tuple[Operation, int], CallPath] = {}

    def through(self, call: Operation, body: int) -> CallPath:
        path = self._longer.get((call, body))
        if path is None:
            path = self._longer[call, body] = CallPath(hash((self.places, call.offset, body)))
        return path


Instance = tuple[CallPath, Operation]
"""An op, as one chain of calls reaches it."""


@final
class Event:
    """An op that touches state. `key` is the key of a term for it and the state that it sees.

    In a graph, `nodes` are the nodes around it, outermost first. The events of an outermost graph
    are numbered from the event `base`, and `past` has a bit for each that this one waits for.
    """

    def __init__(
        self, instance: Instance, key: tuple[int, ...], accesses: list[Access], is_kept: bool
    ) -> None:
        self.instance = instance
        self.op = instance[1]
        self.key = key
        self.accesses = accesses
        self.is_kept = is_kept
        self.is_needed = True
        self.index = 0
        self.surroundings: tuple[str, int, int] = ("", 0, 0)
        """Its cluster, and how many loops and branches are around it."""
        self.base = -1
        self.past = 0
        self.nodes: tuple[Instance, ...] = ()

    def follows(self, other: Event) -> bool:
        if self.base < 0 or self.base != other.base:
            return self.index > other.index
        return self.past >> (other.index - self.base) & 1 == 1


@final
class Choices:
    """How a run settles what its graphs leave open.

    A node `waits` for others besides its inputs, an effect that no fetch needs is `skipped`, and a
    read that races with writes has a stamp that tells it from reads that do not.
    """

    def __init__(self) -> None:
        self.waits: dict[Instance, list[Operation]] = {}
        self.skipped: set[Instance] = set()
        self.stamps: dict[Instance, int] = {}
        self.reentries = 0
        """How often a recursive function is followed into itself."""


Claims = set[tuple[int, Type]]


@final
class Run:
    """One function as terms: its `results`, its final `state`, and the ops that `must_run`.

    `claims` are the types that the text gives to terms, and `inner_claims` those that hold only in
    some branch or loop. `notes` are the attributes that may be added or lost. `outermost` has the
    values that are computed whatever the predicates are, each with whether the function itself
    holds its op. `hidden_write` is an op that writes inside one that is marked stateless.
    """

    def __init__(self) -> None:
        self.results: list[int] = []
        self.state = 0
        self.must_run: list[int] = []
        self.exit: Operation | None = None
        self.events: list[Event] = []
        self.origins: dict[int, Operation] = {}
        self.stores: dict[tuple[Resource, int], Operation] = {}
        self.store_labels: dict[tuple[Resource, int], dict[int, Operation]] = {}
        self.testers: dict[int, Operation] = {}
        self.claims: Claims = set()
        self.inner_claims: list[Claims] = []
        self.hidden_write: Operation | None = None
        self.notes: dict[tuple[int, str], dict[object, Operation]] = {}
        self.outermost: dict[int, bool] = {}
        self.enclosing_devices: set[str] = set()
        self.entered: set[Operation] = set()
        self.reentered: set[Operation] = set()
        self.branches = 0
        self.loops = 0

    def open_scope(self) -> Claims:
        """Set claims aside from here on, until `close_scope` is given what this returns."""
        outer, self.claims = self.claims, set()
        return outer

    def close_scope(self, outer: Claims) -> None:
        self.inner_claims.append(self.claims)
        self.claims = outer

    def all_claims(self) -> Claims:
        if not self.inner_claims:
            return self.claims
        found = set(self.claims)
        for claims in self.inner_claims:
            found.update(claims)
        return found

    def note(self, term: int, name: str, value: object, op: Operation) -> None:
        self.notes.setdefault((term, name), {}).setdefault(value, op)


@final
class Side:
    """One of the two modules."""

    def __init__(self, module: Module, meanings: Meanings, original: Side | None) -> None:
        self.module = module
        self.is_before = original is None
        self._original = original
        self._hosts: set[str] | None = None
        self.nowhere = Placement()
        self.start = CallPath()
        self._meanings = meanings
        self._placements: dict[object, Placement] = {}
        self._clusters: dict[str, list[Settings]] | None = None

    def placed(self, own: Placement | None, outer: Placement) -> Placement:
        """Where an op runs inside `outer`. Equal placements are one object."""
        if own is None:
            return outer
        inner = own.within(outer)
        if own.host and self._original is not None and own.host not in self._original.hosts():
            # An op may be given to a new host computation, which does the same.
            inner.host = outer.host
        if inner.cluster != outer.cluster:
            definitions = self._definitions().get(inner.cluster, [])
            inner.definition = tuple([entry for settings in definitions for entry in settings])
            counts = [count for name, count in inner.definition if name == "num_replicas"]
            if inner.replicas == 1:
                inner.replicas = max(counts, default=1)
        return self._placements.setdefault((inner.key(), inner.replicas), inner)

    def hosts(self) -> set[str]:
        """The names of the computations that are marked to run on the host."""
        if self._hosts is None:
            ops = self.module.descendants()
            self._hosts = {op.string_attr("_xla_outside_compilation") or "" for op in ops} - {""}
        return self._hosts

    def _definitions(self) -> dict[str, list[Settings]]:
        """The settings of each cluster, from its metadata or from the op that holds it."""
        if self._clusters is None:
            self._clusters = {}
            for op in self.module.descendants():
                if op.name == METADATA or defines_cluster(op):
                    known = self._clusters.setdefault(cluster_of(op), [])
                    settings = _definition(op, self._meanings.of(op))
                    if settings not in known:
                        known.append(settings)
                        known.sort(key=str)
        return self._clusters


def defines_cluster(op: Operation) -> bool:
    is_cluster = op.record.has(PLACES) and "device" not in op.record.attributes
    return is_cluster and cluster_of(op) not in ("", "__no_replication_cluster")


def _definition(op: Operation, meaning: Meaning) -> Settings:
    replicas, around = op.int_attr("num_replicas") or 1, op.parent
    while around is not None and op.name != METADATA:
        if isinstance(around.record.control, Replicate):
            replicas = around.record.control.replicas(around)
        around = around.parent
    specs = record_for(METADATA).attributes
    stated = [
        (name, value)
        for name, value in meaning.attributes
        if name != "num_replicas" and (name not in specs or str(value) != specs[name].default)
    ]
    return (("num_replicas", replicas), *stated)


@final
class World:
    """What all runs of two modules share. `steps` counts the ops that they have run."""

    def __init__(self, before: Module, after: Module) -> None:
        self.terms = Terms()
        self.meanings = Meanings(Speller(before, after))
        self.before = Side(before, self.meanings, None)
        self.after = Side(after, self.meanings, self.before)
        self.shapes = Shapes()
        self.symbols = SymbolTables()
        self.steps = 0
        self._most_steps = _STEPS
        self._scalar_negations: set[tuple[object, int]] | None = None

    def is_scalar_negation(self, op: Operation) -> bool:
        """Whether either module says so of `op`. Shape inference may have run on only one."""
        if self._scalar_negations is None:
            self._scalar_negations = set()
            for module in (self.before.module, self.after.module):
                ops = [one for one in module.walk("tf.LogicalNot") if one.source is not None]
                others = [one for one in ops if one.result.type is not tensor_type((), I1)]
                self._scalar_negations |= set(map(place_of, ops)) - set(map(place_of, others))
        return place_of(op) in self._scalar_negations

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._most_steps:
            if self._most_steps == _STEPS:
                self._most_steps += _STEPS_PER_OP * (1 + len(self.before.module.descendants()))
            else:
                raise UndecidedError("the check takes too many steps")
