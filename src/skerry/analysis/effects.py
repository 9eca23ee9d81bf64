"""The side effects of ops, with those of their regions and callees."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.accesses import (
    ALLOCATES,
    MUST_EXECUTE,
    NO_ACCESSES,
    OWNS_STATE,
    UNFAMILIAR,
    UNKNOWN_ACCESSES,
    Accesses,
    AccessHistory,
    combine,
)
from skerry.analysis.aliasing import Aliasing
from skerry.analysis.calls import CallGraph
from skerry.analysis.resources import ANY_RESOURCE, UNKNOWN, Resource
from skerry.analysis.structure import function_running, may_be_terminator
from skerry.ir import records
from skerry.ir.captures import blocks_in
from skerry.ir.core import VERIFIED_ALONE, Block, Form, Operation, Value
from skerry.ir.dialect import exposes_all
from skerry.ir.functions import has_body
from skerry.ir.records import CONSTANT, UNREGISTERED, Effect
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.schema import is_set
from skerry.ir.symbols import symbol_name

_SIDE_EFFECT: Final = "has_side_effect"
_MOST_INHERITED: Final = 256
_UNFAMILIAR_ACCESSES: Final = Accesses(marks=UNFAMILIAR)
_OWN_STATE: Final = Accesses(marks=OWNS_STATE)
_READS_ANYTHING: Final = Accesses(reads=ANY_RESOURCE)
# The other side may answer one transfer with another, so all of them keep their order.
_TRANSFER_KINDS: Final = frozenset({"Send", "Recv", "XlaHostCompute"})
_TRANSFERS: Final = "sends and receives"


@final
class Effects:
    """The side effects of the ops in a module, each worked out when it is first asked for.

    An op has its own effects, those of the ops in its regions, and those of every function that it
    names. Ops on which there are no facts may do anything, except inside an op that is marked
    `is_stateless = true`.

    The answers describe the module as it was when they were worked out, unless this is the
    `effects` of a `Rewriter`, which keeps them current.
    """

    def __init__(self, module: Operation) -> None:
        self.module = module
        self._pure_forms: set[Form] = set()
        self.forget_all()

    def forget_all(self) -> None:
        self.calls = CallGraph(self.module)
        self._aliasing = Aliasing(self.calls)
        self._of_op: dict[Operation, Accesses] = {}
        self._of_function: dict[Operation, Accesses] = {}
        self._calls_relying_on: dict[Operation, list[Operation]] = {}
        self._exposes_all: dict[Operation, bool] = {}
        self._replaced_handles: list[tuple[Operation, int, frozenset[Resource]]] = []

    def is_pure(self, op: Operation) -> bool:
        """Whether `op` has no effect at all, so that its results depend on its inputs alone."""
        return self._settled(op).is_pure

    def is_pure_as_far_as_known(self, op: Operation) -> bool:
        """Whether `op` is pure, if the ops on which there are no facts are."""
        self._review_handles()
        return _without_unfamiliar(self._summary(op, self._of_op)).is_pure

    def is_known_to_write(self, op: Operation) -> bool:
        """Whether `op` writes anything, even if the ops on which there are no facts are pure."""
        self._review_handles()
        return bool(self._summary(op, self._of_op).writes)

    def is_repeatable(self, op: Operation) -> bool:
        """Whether `op` is pure, and another like it would give the same results."""
        return self._settled(op) is NO_ACCESSES

    def is_exposed(self, op: Operation) -> bool:
        """Whether callers may ask for the results of `op`, as for any node of a GraphDef."""
        function = function_running(op)
        if function is not None and function not in self._exposes_all:
            self._exposes_all[function] = exposes_all(function)
        return function is not None and self._exposes_all[function]

    def is_removable(self, op: Operation) -> bool:
        """Whether `op` may be erased if nothing uses it: at most, it reads and allocates."""
        if may_be_terminator(op) or "sym_name" in op.attrs:
            return False
        accesses = self._settled(op)
        return not (accesses.writes or accesses.marks & MUST_EXECUTE or self.is_exposed(op))

    def is_ordered(self, op: Operation) -> bool:
        """Whether `op` reads or writes anything, and so may conflict with another op."""
        accesses = self._settled(op)
        return bool(accesses.reads or accesses.writes)

    def conflict(self, first: Operation, second: Operation) -> bool:
        """Whether two ops of one function must keep their order: one writes what the other uses."""
        return self.accesses(first).conflicts_with(self.accesses(second))

    def accesses(self, op: Operation) -> Accesses:
        """The resources that `op` reads and writes, with all that they may alias."""
        own = self._settled(op)
        if not own.reads and not own.writes:
            return own
        in_context = self._aliasing.in_context
        return Accesses(in_context(own.reads), in_context(own.writes), own.marks)

    def predecessors(self, ops: Block | Sequence[Operation]) -> dict[Operation, list[Operation]]:
        """For each op that reads or writes, the earlier ones that it must directly follow.

        Any two ops that conflict are linked by a chain of these.
        """
        sequence = ops.ops if isinstance(ops, Block) else ops
        history = AccessHistory()
        found: dict[Operation, list[Operation]] = {}
        for number, op in enumerate(sequence):
            accesses = self.accesses(op)
            if accesses.reads or accesses.writes:
                found[op] = [sequence[function] for function in history.add(number, accesses)]
        return found

    # What a rewriter tells

    def forget(self, op: Operation) -> None:
        """Drop what is known of `op`, of the ops around it, and of the calls that run those."""
        pending = [op]
        while pending:
            outer: Operation | None = pending.pop()
            while outer is not None:
                self._of_op.pop(outer, None)
                if self._of_function.pop(outer, None) is not None:
                    pending += self._calls_relying_on.pop(outer, ())
                outer = outer.parent

    def note_placed(self, op: Operation) -> None:
        """`op` is new, or has moved."""
        is_new_opener = op.record.opens is not None and self._aliasing.traced(op.result) is None
        if is_new_opener or symbol_name(op) is not None:
            self.forget_all()
        elif self.calls.note_placed(op):
            self._aliasing.forget_callers()

    def note_changed(self, op: Operation) -> None:
        if op.record.opens is not None or symbol_name(op) is not None or self.calls.is_call(op):
            self.forget_all()
        else:
            self.forget(op)

    def note_replaced_handle(self, user: Operation, index: int, old: Value) -> None:
        origins = self._aliasing.traced(old)
        if origins is not None:
            self._replaced_handles.append((user, index, origins))

    def _review_handles(self) -> None:
        """Nearly always, a handle gives way to one that stands for the same resources."""
        replaced, self._replaced_handles = self._replaced_handles, []
        for user, index, origins in replaced:
            new = () if user.is_erased else user.operands[index : index + 1]
            if not user.is_erased and (not new or self._aliasing.origins(new[0]) != origins):
                self.forget_all()
                return

    def __repr__(self) -> str:
        return f"<Effects of {self.module!r}>"

    # Ops

    def _settled(self, op: Operation) -> Accesses:
        """The summary of `op`, with unfamiliar ops taken for what they are where `op` stands."""
        if self._replaced_handles:
            self._review_handles()
        summary = self._summary(op, self._of_op)
        if not summary.marks & UNFAMILIAR:
            return summary
        parent = op.parent
        while parent is not None and not parent.int_attr("is_stateless"):
            parent = parent.parent
        familiar = _without_unfamiliar(summary)
        return familiar if parent is not None else combine([familiar, UNKNOWN_ACCESSES])

    def _summary(self, op: Operation, known: dict[Operation, Accesses]) -> Accesses:
        """The accesses of `op` in terms of the arguments of its function."""
        if op.form in self._pure_forms:
            return NO_ACCESSES
        summary = known.get(op)
        if summary is None:
            summary = known[op] = self._summarize(op, known)
        return summary

    def _summarize(self, op: Operation, known: dict[Operation, Accesses]) -> Accesses:
        parts = self._in_regions(op, known)
        own = self._own(op)
        if own is not NO_ACCESSES:
            parts.append(own)
        elif op.record.owns_state is not None and op.record.owns_state(op):
            parts.append(_OWN_STATE)
        if self.calls.names_symbol(op):
            parts += self._in_callees(op)
        elif not (parts or op.has_regions or op.form is None or op.form is VERIFIED_ALONE):
            self._pure_forms.add(op.form)
        summary = combine(parts)
        if summary.marks & UNFAMILIAR and op.int_attr("is_stateless"):
            return _without_unfamiliar(summary)
        return summary

    def _in_regions(self, op: Operation, known: dict[Operation, Accesses]) -> list[Accesses]:
        parts = []
        for region in op.regions:
            for block in blocks_in(region):
                inner = block.first
                while inner is not None:
                    summary = self._summary(inner, known)
                    if summary is not NO_ACCESSES:
                        parts.append(summary)
                    inner = inner.next
        return parts

    def _own(self, op: Operation) -> Accesses:
        effects = op.record.effects
        may_say = _SIDE_EFFECT in op.attrs.entries or _SIDE_EFFECT in op.record.attributes
        if may_say and is_set(op, _SIDE_EFFECT):
            return UNKNOWN_ACCESSES
        if effects is None:
            return _UNFAMILIAR_ACCESSES if op.record.has(UNREGISTERED) else UNKNOWN_ACCESSES
        if effects:
            return self._declared(op, effects)
        for operand in op.operands:
            # Even a pure op reads the variable behind a reference.
            if is_ref(operand.type):
                return _READS_ANYTHING
        return NO_ACCESSES

    def _declared(self, op: Operation, effects: Sequence[Effect]) -> Accesses:
        reads: set[Resource] = set()
        writes: set[Resource] = set()
        marks = 0
        undeclared = {result for result in (*op.operands, *op.results) if is_resource(result.type)}
        for effect in effects:
            touched = reads if effect.action == "read" else writes
            if effect.action == "allocate":
                marks |= ALLOCATES
                undeclared.difference_update(op.results)
            elif effect.resource == records.MUST_EXECUTE:
                marks |= MUST_EXECUTE
            elif effect.resource == records.ANYTHING:
                touched.add(UNKNOWN)
            elif effect.operands is not None:
                touched.update(self._behind(op.operands[effect.operands]))
                undeclared.difference_update(op.operands[effect.operands])
            elif effect.resource == "CollectiveReduceOrdering" and undeclared:
                marks |= MUST_EXECUTE  # Its ordering tokens, which are handles, order it instead.
            else:
                touched.add(_state_named_by(effect, op))
        for handle in undeclared:
            writes.update(self._aliasing.origins(handle))
        if not reads and not writes and not marks:
            return NO_ACCESSES
        return Accesses(frozenset(reads), frozenset(writes), marks)

    def _behind(self, operands: Sequence[Value]) -> list[Resource]:
        """What an effect on these operands touches. Old ops name it by reference or by string."""
        handles = [operand for operand in operands if is_resource(operand.type)]
        if operands and not handles:
            return [UNKNOWN]
        return [origin for handle in handles for origin in self._aliasing.origins(handle)]

    # Functions

    def _in_callees(self, op: Operation) -> list[Accesses]:
        if op.record.has(CONSTANT):
            return []
        parts = []
        if None in self.calls.bodies(op):
            parts.append(UNKNOWN_ACCESSES)
        for callee in self.calls.callees(op):
            # Callees come first, so that this never recurses along a chain of calls.
            for cycle in self.calls.bottom_up(callee, self._of_function):
                self._summarize_functions(cycle)
            inner = self._of_function[callee]
            self._calls_relying_on.setdefault(callee, []).append(op)
            if inner is not NO_ACCESSES:
                at_call = self._aliasing.at_call
                parts.append(
                    Accesses(at_call(op, inner.reads), at_call(op, inner.writes), inner.marks)
                )
        return parts

    def _summarize_functions(self, cycle: list[Operation]) -> None:
        """Grow the summaries of functions that call each other, until they hold still."""
        for function in cycle:
            self._of_function[function] = NO_ACCESSES if has_body(function) else UNKNOWN_ACCESSES
        if len(cycle) == 1 and cycle[0] not in self.calls.called_by(cycle[0]):
            self._grow(cycle[0], self._of_op)
            return
        callers: dict[Operation, list[Operation]] = {function: [] for function in cycle}
        for function in cycle:
            for callee in self.calls.called_by(function):
                if callee in callers:
                    callers[callee].append(function)
        queue, queued = deque(cycle), set(cycle)
        while queue:
            function = queue.popleft()
            queued.remove(function)
            # What is found on the way holds only for this round.
            if self._grow(function, {}):
                queue.extend([caller for caller in callers[function] if caller not in queued])
                queued.update(callers[function])

    def _grow(self, function: Operation, known: dict[Operation, Accesses]) -> bool:
        """Add what the ops of `function` do to its summary. Returns whether any of it was new."""
        parts, old = self._in_regions(function, known), self._of_function[function]
        if not parts:
            return False
        summary = _widened(combine([old, *parts]), function)
        if old.covers(summary):
            return False
        self._of_function[function] = summary
        return True


def _widened(summary: Accesses, function: Operation) -> Accesses:
    """`summary`, or any resource in place of far more than `function` could touch by itself.

    Otherwise each function of a chain would list the variables of all that it calls.
    """
    count = len(summary.reads) + len(summary.writes)
    if count <= _MOST_INHERITED or count <= _MOST_INHERITED + 2 * _size_of(function):
        return summary
    reads = ANY_RESOURCE if summary.reads else summary.reads
    return Accesses(reads, ANY_RESOURCE if summary.writes else summary.writes, summary.marks)


def _size_of(function: Operation) -> int:
    return sum([1 + len(op.operands) for op in function.descendants()])


def _without_unfamiliar(summary: Accesses) -> Accesses:
    if not summary.reads and not summary.writes and summary.marks == UNFAMILIAR:
        return NO_ACCESSES
    return Accesses(summary.reads, summary.writes, summary.marks & ~UNFAMILIAR)


def _state_named_by(effect: Effect, op: Operation) -> str:
    if effect.resource in _TRANSFER_KINDS:
        return _TRANSFERS
    instance = None if effect.instance is None else op.attrs.get(effect.instance)
    if instance is None or instance.text == '""':
        return effect.resource
    return f"{effect.resource} {instance.text}"
