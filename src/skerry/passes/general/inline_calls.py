"""`--inline`: which calls to inline, and in what order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Final

from skerry.analysis.annotations import cluster_name, defined_cluster
from skerry.analysis.components import components
from skerry.analysis.structure import depth_of, height_of
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import enclosing_function, has_body, is_plain_function
from skerry.ir.nodes import enclosing_island, is_island
from skerry.ir.records import RANDOM_GENERATOR
from skerry.ir.symbol_closure import (
    erase_unreachable,
    is_hidden,
    modules_in,
    ops_in_scope,
    referenced_symbols,
)
from skerry.ir.symbols import SymbolTables
from skerry.rewrite.dataflow import adapt_calls_to_graphs
from skerry.rewrite.inline import (
    callee_of,
    inline_call,
    nests_too_deep,
    obstacle_to_inlining,
    owns_state,
)

_MOST_COPIED_OPS: Final = 2_000_000
"""A few dozen functions that each call the next twice would otherwise fill any memory."""
_COPIES_TO_SPARE: Final = 100_000
_GROWTH: Final = 50

_Call = tuple[Operation, Operation]
"""A call and its callee."""


def inline_calls(
    module: Module,
    *,
    default_pipeline: str = "",
    op_pipelines: Sequence[str] = (),
    max_iterations: int = 4,
    inlining_threshold: int = -1,
) -> None:
    """Replace calls by the bodies of their callees, and erase private functions left unused.

    It inlines `func.call`, `tf.PartitionedCall`, `tf.StatefulPartitionedCall`, `tf.LegacyCall` and
    your own calls, with a `tf.Cast` where types differ. Inlined ops get the device and cluster
    attributes of the call, unless they have their own. Nothing is folded. A call stays if:

    - it or its callee is marked `no_inline`, or it is a `tf` op and its callee is marked
      `tf._noinline`;
    - it, its callee, or an argument or result of either has an attribute that the ops cannot take
      over, such as `_XlaMustCompile`, frontend attributes, a sharding, or one that Skerry does not
      know;
    - the callee is recursive, has no body, or has several blocks while the call is in a region;
    - the callee would have to be copied, and holds an op with state of its own: a stateful random
      op, an unnamed resource, a placeholder or an unknown `tf` op;
    - its regions would nest too deep to be read back;
    - the callee defines a TPU cluster with the name of one in the caller;
    - it is a node of a graph that was imported without fetches, so a session may ask for it.

    `inlining-threshold` also keeps callees with more than that percentage of their caller's ops;
    -1 sets no limit. `default-pipeline` and `op-pipelines` must be empty, and `max-iterations` has
    no effect, because Skerry does not simplify callees between rounds.
    """
    del max_iterations
    if default_pipeline or op_pipelines:
        raise Error("pass 'inline' runs no pipeline on callees: name those passes after it instead")

    def is_disposable(op: Operation) -> bool:
        return is_plain_function(op) and has_body(op) and is_hidden(op, module)

    # Calls in dead functions would make their callees look shared.
    erase_unreachable(module, is_disposable)
    _Inliner(module, inlining_threshold, _MOST_COPIED_OPS, _is_not_fetchable).run()
    erase_unreachable(module, is_disposable)


def _is_not_fetchable(call: Operation, _callee: Operation) -> bool:
    parent, exposes_all = call.parent, dialect_of(call).exposes_all
    function = enclosing_function(call)
    if parent is None or function is None or exposes_all is None or cluster_name(call):
        return True
    return not ((parent is function or is_island(parent)) and exposes_all(function))


def inline_where(module: Module, wanted: Callable[[Operation, Operation], bool]) -> None:
    """Inline the calls for which `wanted(call, callee)` holds, within the limits of `--inline`.

    The caller goes on to work on every copy, so their number is also bound by the module's size.
    """
    most_copied = min(_MOST_COPIED_OPS, _COPIES_TO_SPARE + _GROWTH * len(module.descendants()))
    _Inliner(module, -1, most_copied, wanted).run()


class _Contents:
    """What deciding on a call needs to know about the ops of a function."""

    def __init__(self, function: Operation) -> None:
        ops = function.descendants()
        self.size = len(ops)
        self.has_own_state = any(_must_not_be_copied(op) for op in ops)
        self.clusters = set(filter(None, map(defined_cluster, ops)))
        self.height = height_of(function)

    def add(self, callee: _Contents, depth: int) -> None:
        """Count the body of a callee in place of its call, which stands `depth` regions deep."""
        self.height = max(self.height, depth + callee.height - 1)
        self.size += callee.size - 2
        self.has_own_state |= callee.has_own_state
        self.clusters |= callee.clusters


class _Inliner:
    """Shared callees are finished before they are copied, and the others after they have moved.

    So each op is moved once however long a chain of calls is, and no call is inlined twice.
    """

    def __init__(
        self,
        root: Module,
        threshold: int,
        most_copied: int,
        wanted: Callable[[Operation, Operation], bool],
    ) -> None:
        self.wanted = wanted
        self.root = root
        self.threshold = threshold
        self.most_copied = most_copied
        self.tables = SymbolTables()
        members = [op for module in modules_in(root) for op in module.body.ops]
        self.calls = {op: self._calls_in(op) for op in members}
        self.references: Counter[Operation] = Counter()
        self._count_references([root, *members])
        self.contents: dict[Operation, _Contents] = {}
        self.recursive: set[Operation] = set()
        self.copied_ops = 0
        self.islands: dict[Operation, None] = {}

    def run(self) -> None:
        callees_first: list[Operation] = []
        for group in components(list(self.calls), self._callees):
            if len(group) > 1 or group[0] in self._callees(group[0]):
                self.recursive.update(group)
            callees_first += group
        for op in callees_first:
            if not self._can_move(op):
                self._expand(op)
        for op in reversed(callees_first):
            self._expand(op)
        filled = [island for island in self.islands if not island.is_erased]
        adapt_calls_to_graphs(self.root, dict.fromkeys(with_descendants(filled)))

    def _expand(self, caller: Operation) -> None:
        """Inline the calls in `caller`, and those that come with them, unless that was done."""
        pending = self.calls.pop(caller, [])[::-1]
        # Splitting a block moves the ops after the call, so those calls are taken last to first.
        splitting: list[_Call] = []
        while pending or splitting:
            is_postponed = not pending
            call, callee = (pending or splitting).pop()
            if not is_postponed and len(callee.regions[0].blocks) > 1:
                splitting.append((call, callee))
            elif self._should_inline(call, callee, caller):
                pending += self._inline(call, callee, caller)[::-1]

    def _inline(self, call: Operation, callee: Operation, caller: Operation) -> list[_Call]:
        """Returns the calls that came with the body and have not been looked at."""
        island = enclosing_island(call)
        if island is not None:
            self.islands[island] = None
        self._contents_of(caller).add(self._contents_of(callee), depth_of(call) - depth_of(caller))
        if self._can_move(callee):
            inline_call(call, callee, consume=True)
            self.tables.around(callee).erase(callee)
            return self.calls.pop(callee, [])
        self.references[callee] -= 1
        self._count_references(inline_call(call, callee))
        self.copied_ops += self._contents_of(callee).size
        return []

    def _should_inline(self, call: Operation, callee: Operation, caller: Operation) -> bool:
        if callee in self.recursive or _is_marked_to_stay(call, callee):
            return False
        if not self.wanted(call, callee) or obstacle_to_inlining(call, callee) is not None:
            return False
        inner, outer = self._contents_of(callee), self._contents_of(caller)
        if self.threshold == 0 or 0 < self.threshold < inner.size * 100 // max(outer.size, 1):
            return False
        if not inner.clusters.isdisjoint(outer.clusters) or nests_too_deep(call, inner.height):
            return False
        return self._can_move(callee) or self._can_copy(call, inner)

    def _can_move(self, function: Operation) -> bool:
        return self.references[function] == 1 and is_hidden(function, self.root)

    def _can_copy(self, call: Operation, callee: _Contents) -> bool:
        if callee.has_own_state:
            return False
        if self.copied_ops + callee.size > self.most_copied:
            call.warn(f"is not inlined: the pass copies at most {self.most_copied:,} ops")
            return False
        return True

    def _contents_of(self, function: Operation) -> _Contents:
        if function not in self.contents:
            self.contents[function] = _Contents(function)
        return self.contents[function]

    def _calls_in(self, holder: Operation) -> list[_Call]:
        found = [(op, callee_of(op, self.tables)) for op in ops_in_scope(holder)]
        return [(op, callee) for op, callee in found if callee is not None]

    def _callees(self, caller: Operation) -> list[Operation]:
        return [callee for _, callee in self.calls.get(caller, [])]

    def _count_references(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            self.references.update(referenced_symbols(op, self.tables))


def _is_marked_to_stay(call: Operation, callee: Operation) -> bool:
    if "no_inline" in call.attrs or "no_inline" in callee.attrs:
        return True
    # A framework's mark binds only its own calls.
    return bool(callee.int_attr(f"{call.dialect}._noinline"))


def _must_not_be_copied(op: Operation) -> bool:
    """A generator without a seed counts too, since one can be set later."""
    effects = op.record.effects or ()
    return owns_state(op) or any(effect.resource == RANDOM_GENERATOR for effect in effects)
