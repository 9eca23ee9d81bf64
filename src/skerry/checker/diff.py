"""Every change between two modules, where the checker stops at the first. Nothing is run."""

from __future__ import annotations

from typing import final

from skerry.checker.comparison import Comparison
from skerry.checker.entries import Entry, Interface
from skerry.checker.equivalence import Worklist
from skerry.checker.explain.differences import Explainer, label_change
from skerry.checker.kernel.terms import Kind, Terms, UndecidedError
from skerry.checker.semantics.context import Context
from skerry.checker.semantics.runs import Run
from skerry.checker.tactics.alignment import Change
from skerry.checker.verdict import Difference
from skerry.ir.core import Module, Operation
from skerry.ir.gc_pause import GcPause


@final
class ChangedSubgraph:
    """The ops that are `removed` and `added`, and the unchanged `users` that take their result.

    `difference` says what differs at its result. If it `is_rewiring`, that says more than the ops.
    """

    def __init__(self, difference: Difference) -> None:
        self.difference = difference
        self.removed: list[Operation] = []
        self.added: list[Operation] = []
        self.users: list[Operation] = []
        self.is_rewiring = True


def changed_subgraphs(before: Module, after: Module) -> tuple[list[ChangedSubgraph], list[str]]:
    """The changes, and why there may be more."""
    with GcPause():
        context = Context(before, after)
        interface = Interface(context, before, after)
        found = [ChangedSubgraph(difference) for difference in interface.differences]
        found += [ChangedSubgraph(difference) for difference in interface.additions]
        worklist, doubts = Worklist(interface), []
        try:
            for entry in worklist.entries():
                messages = entry.signature_changes() + entry.attribute_changes(context)
                found += [ChangedSubgraph(entry.difference(message)) for message in messages]
                try:
                    found += _in_function(context, worklist, entry)
                except UndecidedError as error:
                    doubts.append(f"{entry.name} is not compared: {error}")
        except UndecidedError as error:
            doubts.append(str(error))
        return found, doubts


def _in_function(context: Context, worklist: Worklist, entry: Entry) -> list[ChangedSubgraph]:
    comparison = Comparison(context, entry)
    worklist.note(comparison)
    runs = (comparison.before, comparison.after)
    explainer = Explainer(context.terms, runs[0], runs[1])
    found = [_subgraph(context.terms, runs, explainer, change) for change in comparison.changes()]
    other = None if found else comparison.other_difference()
    if other is not None:
        found.append(ChangedSubgraph(other))
    for subgraph in found:
        subgraph.difference.function = entry.name
    return found


def _subgraph(
    terms: Terms, runs: tuple[Run, Run], explainer: Explainer, change: Change
) -> ChangedSubgraph:
    subgraph = ChangedSubgraph(explainer.difference(change))
    subgraph.removed = _ops(terms, runs[0], change.olds)
    subgraph.added = _ops(terms, runs[1], change.news)
    if change.users is not None:
        subgraph.users = _ops(terms, runs[0], [change.users[0]])
    is_same_op = label_change(terms.label_of(change.before), terms.label_of(change.after)) != ""
    subgraph.is_rewiring = is_same_op or not (subgraph.removed or subgraph.added)
    return subgraph


def _ops(terms: Terms, run: Run, members: list[int]) -> list[Operation]:
    kinds = (Kind.OP, Kind.EFFECT, Kind.CONSTANT, Kind.GATE, Kind.TRIP, Kind.STORED, Kind.RESULT)
    ops = [
        run.origins[term] for term in members if term in run.origins and terms.kind(term) in kinds
    ]
    return list(dict.fromkeys(ops))
