"""What the runs of two modules share, and what the next pair may take over."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Final, final

from skerry.checker.kernel.state import Resources
from skerry.checker.kernel.terms import Terms, UndecidedError
from skerry.checker.semantics.canonicalizer import Canonicalizer
from skerry.checker.semantics.identities import Identities, place_of
from skerry.checker.semantics.op_semantics import OpSemantics, SemanticsCache
from skerry.checker.semantics.placement import Placement, Settings, cluster_of
from skerry.checker.semantics.runs import CallPath, Run
from skerry.checker.semantics.shape_guards import ShapeGuards
from skerry.ir.control import Replicate
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.records import PLACES, record_for
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I1, tensor_type

TIME_LIMIT: Final = 600.0
"""The seconds after which a check is undecided, unless the caller says otherwise."""

_STEPS: Final = 500_000


_STEPS_PER_OP: Final = 100


@final
class Side:
    """One of the two modules. If it `has_new_hosts`, its terms leave those out."""

    def __init__(self, module: Module, semantics: SemanticsCache, original: Side | None) -> None:
        self.module = module
        self.is_before = original is None
        self._original = original
        self.has_new_hosts = False
        self._hosts: set[str] | None = None
        self.nowhere = Placement()
        self.start = CallPath()
        self._semantics = semantics
        self._placements: dict[object, Placement] = {}
        self._clusters: dict[str, list[Settings]] | None = None

    def placed(self, own: Placement | None, outer: Placement) -> Placement:
        """Where an op runs inside `outer`. Equal placements are one object."""
        if own is None:
            return outer
        inner = own.within(outer)
        if own.host and self._original is not None and own.host not in self._original.hosts():
            # An op may be given to a new host computation, which does the same.
            inner.host, self.has_new_hosts = outer.host, True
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
                if op.record.primitive == "cluster_metadata" or defines_cluster(op):
                    known = self._clusters.setdefault(cluster_of(op), [])
                    settings = _definition(op, self._semantics.of(op))
                    if settings not in known:
                        known.append(settings)
                        known.sort(key=str)
        return self._clusters


def defines_cluster(op: Operation) -> bool:
    is_cluster = op.record.has(PLACES) and "device" not in op.record.attributes
    return is_cluster and cluster_of(op) not in ("", "__no_replication_cluster")


def _definition(op: Operation, semantics: OpSemantics) -> Settings:
    replicas, around = op.int_attr("num_replicas") or 1, op.parent
    while around is not None and op.record.primitive != "cluster_metadata":
        if isinstance(around.record.control, Replicate):
            replicas = around.record.control.replicas(around)
        around = around.parent
    specs = record_for("tf.TPUReplicateMetadata").attributes
    stated = [
        (name, value)
        for name, value in semantics.attributes
        if name != "num_replicas" and (name not in specs or str(value) != specs[name].default)
    ]
    return (("num_replicas", replicas), *stated)


@final
class Translation:
    """The run of a function, with all that a run of its successor must agree with."""

    def __init__(
        self, run: Run, resources: Resources, identities: Identities, is_open: bool
    ) -> None:
        self.run = run
        self.resources = resources
        self.identities = identities
        self.is_open = is_open


@final
class Clock:
    """The time that a check has left. `progress` hears what it is doing."""

    def __init__(self, limit: float | None, progress: Callable[[str], None] | None = None) -> None:
        if limit is not None and not limit > 0:
            raise Error("a time limit must be more than zero seconds")
        self._limit = TIME_LIMIT if limit is None else limit
        self._end = time.monotonic() + self._limit
        self._progress = progress

    def check(self) -> None:
        if time.monotonic() > self._end:
            raise UndecidedError(f"the time limit of {self._limit:g} seconds is up")

    def report(self, work: str) -> None:
        self.check()
        if self._progress is not None:
            self._progress(work)


@final
class Context:
    """What all runs of two modules share. `runs` counts them, and `steps` the ops they ran.

    In a series of checks, the `previous` context is the one whose second module is `before`. Its
    `translations` of that module are then `reusable`, so each module is translated once.
    """

    def __init__(self, before: Module, after: Module, previous: Context | None = None) -> None:
        if previous is not None and not previous.leads_to(before):
            previous = None
        self.terms: Terms = Terms() if previous is None else previous.terms
        self.shapes: ShapeGuards = ShapeGuards() if previous is None else previous.shapes
        self.semantics: SemanticsCache = (
            SemanticsCache(Canonicalizer(before, after)) if previous is None else previous.semantics
        )
        self.before: Side = Side(before, self.semantics, None)
        self.after: Side = Side(after, self.semantics, self.before)
        self.translations: dict[Operation, Translation] = {}
        self.reusable: dict[Operation, Translation] = {}
        if previous is not None:
            self.semantics.forget_ops()
            self.semantics.canonicalizer.move_on(before, after)
            self.before.start, self.reusable = previous.after.start, previous.translations
        self.symbols = SymbolTables()
        self.clock = Clock(math.inf)
        self.steps = 0
        self.runs = 0
        self._most_steps = _STEPS
        self._scalar_negations: set[tuple[object, int]] | None = None

    def leads_to(self, module: Module) -> bool:
        """Whether `module` is the second here, and was read without regard to the first."""
        is_paired = self.semantics.canonicalizer.depends_on_pair
        return self.after.module is module and not (is_paired or self.after.has_new_hosts)

    def is_scalar_negation(self, op: Operation) -> bool:
        """Whether either module says so of `op`. Shape inference may have run on only one."""
        if self._scalar_negations is None:
            self._scalar_negations = set()
            for module in (self.before.module, self.after.module):
                ops = [one for one in module.descendants() if one.record.primitive == "not"]
                ops = [one for one in ops if one.source is not None]
                others = [one for one in ops if one.result.type is not tensor_type((), I1)]
                self._scalar_negations |= set(map(place_of, ops)) - set(map(place_of, others))
        return place_of(op) in self._scalar_negations

    def spend(self, steps: int) -> None:
        self.steps += steps
        self.clock.check()
        if self.steps > self._most_steps:
            if self._most_steps == _STEPS:
                self._most_steps += _STEPS_PER_OP * (1 + len(self.before.module.descendants()))
            else:
                raise UndecidedError("the check takes too many steps")
