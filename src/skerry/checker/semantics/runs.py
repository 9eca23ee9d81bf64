"""What a symbolic run leaves behind, and the choices that steer it."""

from __future__ import annotations

from typing import final

from skerry.checker.kernel.state import Access, Resource
from skerry.ir.core import Operation
from skerry.ir.types import Type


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
        self.pruned: set[Instance] = set()
        """The writes that never run, and so are no events at all."""
        self.stamps: dict[Instance, int] = {}
        self.reentries = 0
        """How often a recursive function is followed into itself."""


TypeConstraints = set[tuple[int, Type]]


@final
class Run:
    """One function as terms: its `results`, its final `state`, and the ops that `must_run`.

    `constraints` are the types that the text gives to terms, and `inner_constraints` those that
    hold only in some branch or loop. `notes` are the attributes that may be added or lost.
    `outermost` has the values that are computed whatever the predicates are, each with whether the
    function itself holds its op. `hidden_write` is an op that writes inside one marked stateless.
    `failing` has the ops that can raise, each with the predicates of each place where it runs.
    `fetchable` has the nodes that a session may ask for, with a bit for each event that it runs.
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
        self.constraints: TypeConstraints = set()
        self.inner_constraints: list[TypeConstraints] = []
        self.hidden_write: Operation | None = None
        self.notes: dict[tuple[int, str], dict[object, Operation]] = {}
        self.outermost: dict[int, bool] = {}
        self.enclosing_devices: set[str] = set()
        self.entered: set[Operation] = set()
        self.reentered: set[Operation] = set()
        self.failing: dict[int, list[dict[int, bool]]] = {}
        self.fetchable: list[tuple[Operation, int]] = []
        self.branches = 0
        self.loops = 0

    def open_scope(self) -> TypeConstraints:
        """Set constraints aside from here on, until `close_scope` is given what this returns."""
        outer, self.constraints = self.constraints, set()
        return outer

    def close_scope(self, outer: TypeConstraints) -> None:
        self.inner_constraints.append(self.constraints)
        self.constraints = outer

    def all_constraints(self) -> TypeConstraints:
        if not self.inner_constraints:
            return self.constraints
        found = set(self.constraints)
        for constraints in self.inner_constraints:
            found.update(constraints)
        return found

    def note(self, term: int, name: str, value: object, op: Operation) -> None:
        self.notes.setdefault((term, name), {}).setdefault(value, op)
