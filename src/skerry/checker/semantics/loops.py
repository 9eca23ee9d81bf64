"""A loop as terms that hold on every trip.

Values and resources are first taken to stay as they start. Those that a trip changes become
carried values, and the trip is run again until no more change.
"""

from __future__ import annotations

from skerry.checker.kernel.state import Changes, Resource, in_order
from skerry.checker.kernel.terms import Kind, Task, UndecidedError
from skerry.checker.semantics.op_semantics import OpSemantics
from skerry.checker.semantics.translator import Translator
from skerry.ir.control import CountedLoop
from skerry.ir.core import Operation
from skerry.ir.types import I1, TensorType


def run_loop(
    translator: Translator, op: Operation, semantics: OpSemantics, operands: list[int]
) -> Task:
    machine, terms = translator.machine, translator.terms
    state, run, resources = machine.state, machine.run, machine.resources
    is_counted = isinstance(op.record.control, CountedLoop)
    starts = [operands[0], *operands[3:]] if is_counted else operands
    # Each position or resource that varies, with the resources that it may be a handle of.
    varying = translator.carried.setdefault((machine.path, op), {})
    detail = (translator.settings(op, semantics), machine.placement.key(), machine.loop_depth)
    event_count, must_run_count, now = len(run.events), len(run.must_run), machine.now
    machine.loop_depth += 1
    constraints = run.open_scope()
    while True:
        trip = terms.fresh(Kind.TRIP, "loop", (), detail)
        values = list(starts)
        for at, start in enumerate(starts):
            if at in varying:
                values[at] = terms.fresh(Kind.CARRIED, "carried", [trip, start])
                if varying[at]:
                    resources.targets[values[at]] = varying[at]
        written = in_order([key for key in varying if isinstance(key, Resource)])
        cells = {
            resource: terms.fresh(Kind.CARRIED, "carried", [trip, state.value(resource)])
            for resource in written
        }
        state.begin()
        for resource, cell in cells.items():
            state.put(resource, cell)
        state.begin()
        if is_counted:
            condition = terms.make(Kind.OTHER, "below", [values[0], operands[1]])
            leaving, at_exit = values[1:], state.changes()
            following = [terms.make(Kind.OTHER, "step", [values[0], operands[2]])]
            following += yield translator.body(op, 0, list(values), ())
        else:
            tested = yield translator.body(op, 0, list(values), [I1])
            if not tested:
                raise UndecidedError("the condition of a loop gives nothing")
            predicate, is_negated = translator.predicate(tested[0])
            condition = terms.make(Kind.OTHER, "not", [predicate]) if is_negated else predicate
            leaving, at_exit = tested[1:] or values, state.changes()
            if op.dialect == "scf":  # Its condition passes on values even if there are none.
                leaving = tested[1:]
            # What a trip does after its condition happens one time fewer.
            tested_count = len(run.must_run)
            following = yield translator.body(op, 1, list(leaving), semantics.result_types)
            for at in range(tested_count, len(run.must_run)):
                run.must_run[at] = terms.make(Kind.OTHER, "in the body", [run.must_run[at]])
        if len(following) != len(values):
            raise UndecidedError("the body of a loop gives another number of values than it takes")
        changes = state.roll_back()
        is_settled = _widen(translator, varying, starts, values, following, changes)
        for resource, cell in cells.items():
            terms.following[cell] = state.value(resource, changes)
        state.roll_back()
        if is_settled:
            break
        del run.events[event_count:]
        del run.must_run[must_run_count:]
        machine.now = now
    run.close_scope(constraints)
    machine.loop_depth -= 1
    run.loops += 1
    terms.following[trip] = condition
    terms.paths[trip] = dict(state.known)
    for at, value in enumerate(values):
        if at in varying:
            terms.following[value] = following[at]
    run.origins.update(dict.fromkeys([trip, *cells.values()], op))
    if any(isinstance(one, TensorType) and one.element_count is None for one in op.result_types):
        # Without this mark, TensorFlow takes each carried value to keep its first shape.
        run.note(trip, "shape_invariant", op.attrs.get("shape_invariant"), op)

    def last(term: int) -> int:
        result = terms.make(Kind.OTHER, "after the loop", [trip, term])
        resources.bind_any_of(result, [term])
        run.origins[result] = op
        return result

    ending: Changes = {**cells, **at_exit}
    for resource, held in ending.items():
        is_same = resource not in cells and held == state.value(resource)
        state.put(resource, held if held is None or is_same else last(held))
    for at in range(must_run_count, len(run.must_run)):
        run.must_run[at] = terms.make(Kind.OTHER, "on each trip", [trip, run.must_run[at]])
    return [term if term in starts else last(term) for term in leaving]


def _widen(
    translator: Translator,
    varying: dict[object, list[Resource]],
    starts: list[int],
    values: list[int],
    following: list[int],
    changes: Changes,
) -> bool:
    """Add to `varying` what a trip has changed, and tell whether that was nothing."""
    resources, state = translator.machine.resources, translator.machine.state
    is_settled = True
    for at, value in enumerate(values):
        if at in varying or following[at] != value:
            targets = varying.get(at, [])
            ends = [starts[at], following[at]]
            if targets or any(translator.terms.unmarked(end) in resources.targets for end in ends):
                reached = [target for end in ends for target in resources.targets_of(end)]
                targets = in_order(targets + reached)
            is_settled = is_settled and varying.get(at) == targets
            varying[at] = targets
    for resource in changes:
        end = state.value(resource, changes)
        if state.is_written(resource):
            is_kept = end == state.value(resource)
        else:
            is_kept = end == state.inherited(resource, changes)
        if not is_kept and resource not in varying:
            varying[resource], is_settled = [], False
    return is_settled
