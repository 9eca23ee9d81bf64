"""Putting into words how two runs differ, at the first op where they part."""

from __future__ import annotations

from typing import Any, cast, final

from skerry.checker.devices import Placement
from skerry.checker.terms import Terms
from skerry.checker.trace import KEPT, Event, Trace
from skerry.checker.verdict import Difference, Site
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.types import spell_types


@final
class Explainer:
    """Explains two runs. With `by_state`, stamps are part of what a term means."""

    def __init__(self, terms: Terms, before: Trace, after: Trace, by_state: bool) -> None:
        self._terms = terms
        self._before = before
        self._after = after
        self._by_state = by_state

    def results(self, index: int) -> Difference:
        before, after = self._before, self._after
        pair = (before.results[index], after.results[index])
        return self._descend(f"result {index} differs", pair, before.exit, after.exit)

    def effects(self, lost: Event | None, gained: list[Event]) -> Difference:
        """`lost` happens only in the first run, and `gained` only in the second."""
        if lost is None:
            return Difference("an effect is added", None, gained[0].op)
        twin = self._most_alike(lost.term, [event.term for event in gained])
        if twin is None:
            return Difference("an effect is lost", lost.op, None)
        other = next(event for event in gained if event.term == twin)
        return self._descend("an effect differs", (lost.outcome, other.outcome), lost.op, other.op)

    def new_value(self, term: int) -> Difference:
        op = self._after.origins[term]
        lost = [each for each in self._before.origins if each not in self._after.origins]
        twin = self._most_alike(term, lost)
        if twin is None:
            return Difference("a node computes a new value", None, op)
        return self._descend("a node's value differs", (twin, term), None, op)

    def _most_alike(self, term: int, candidates: list[int]) -> int | None:
        terms = self._terms
        ranked = [
            (terms.skeleton(each) != terms.skeleton(term), terms.parts(each) != terms.parts(term))
            for each in candidates
        ]
        name = self._content(term)[0]
        alike = [at for at, each in enumerate(candidates) if self._content(each)[0] == name]
        return candidates[min(alike, key=lambda at: ranked[at])] if alike else None

    def _descend(
        self, what: str, pair: tuple[int, int], old: Operation | None, new: Operation | None
    ) -> Difference:
        """Follow two terms down to the first parts that differ by themselves."""
        terms = self._terms
        while True:
            first, second = pair
            olds, news = terms.parts(first), terms.parts(second)
            is_alike = terms.keys[first][0] == terms.keys[second][0] and len(olds) == len(news)
            if not is_alike and self._content(first)[0] != self._content(second)[0]:
                break
            old = self._before.origins.get(first, old)
            new = self._after.origins.get(second, new)
            if not is_alike:
                return Difference(f"{what}: {self._changed_label(first, second)}", old, new)
            differing = [each for each in zip(olds, news, strict=True) if self._differ(*each)]
            if not differing:
                return Difference(f"{what}: {self._changed_state(first, second)}", old, new)
            pair = differing[0]
            if len(differing) == len(olds) == 2 and (olds[0] == news[1]) != (olds[1] == news[0]):
                # The operands of a commutative op were sorted, and one of them has not changed.
                pair = (olds[1], news[0]) if olds[0] == news[1] else (olds[0], news[1])
        if second in self._after.origins and second not in self._before.origins:
            # The op itself is new. Otherwise it is its user that takes another operand.
            old, new = self._before.origins.get(first, old), self._after.origins[second]
        was, now = self._describe(first, self._before), self._describe(second, self._after)
        return Difference(f"{what}: {was} is replaced by {now}", old, new)

    def _differ(self, first: int, second: int) -> bool:
        if self._by_state:
            return first != second
        return self._terms.skeleton(first) != self._terms.skeleton(second)

    def _content(self, term: int) -> tuple[Any, ...]:
        """The name, attributes, result types and placement of a leaf; else only a name."""
        label = self._terms.labels[self._terms.keys[term][0]]
        if isinstance(label, tuple) and isinstance(label[0], tuple) and len(label[0]) == 3:
            return (*label[0], label[1])
        return (label,)

    def _describe(self, term: int, trace: Trace) -> str:
        name = self._content(term)[0]
        if term in trace.origins:
            return f"the value of {Site(trace.origins[term])}"
        if not isinstance(name, tuple):
            return f"a {name} value"
        if name[0] == "argument":
            return f"argument {name[1]}"
        parts = self._terms.parts(term)
        holder = trace.origins.get(parts[0]) if parts else None
        part = f"{name[0] if isinstance(name[0], str) else 'argument'} {name[-1]}"
        return part if holder is None else f"{part} of {Site(holder)}"

    def _changed_label(self, first: int, second: int) -> str:
        old, new = self._content(first), self._content(second)
        if len(old) == 1 or old == new:
            return "the number of operands changes"
        if old[1] != new[1]:
            olds, news = dict(old[1]), dict(new[1])
            name = next(key for key in sorted({*olds, *news}) if olds.get(key) != news.get(key))
            return changed_attribute(name, olds.get(name), news.get(name))
        if old[2] != new[2]:
            return f"the type {spell_types(old[2])} becomes {spell_types(new[2])}"
        return f"an op that was {_placement(old[3])} is now {_placement(new[3])}"

    def _changed_state(self, first: int, second: int) -> str:
        olds = self._writes_seen(self._before, first)
        news = self._writes_seen(self._after, second)
        for seen, other, change in ((olds, news, "no longer"), (news, olds, "now")):
            for skeleton, writes in seen.items():
                count = len(other.get(skeleton, []))
                if len(writes) > count:
                    return f"this op {change} runs after {Site(writes[count].op)}"
        if olds:
            return "the effects that this op sees have changed"
        return "two runs of this op are confused"

    def _writes_seen(self, trace: Trace, term: int) -> dict[int, list[Event]]:
        seen: dict[int, list[Event]] = {}
        own = next((event for event in trace.events if event.term == term), None)
        if own is not None:
            for event in trace.events[: own.index]:
                if event.role == KEPT and own.conflicts_with(event):
                    seen.setdefault(self._terms.skeleton(event.term), []).append(event)
        return seen


def lost_order(earlier: Event, later: Event, old: Operation | None) -> Difference:
    """Two events of the second run that the first ran in this order, `later` being `old` there."""
    verb = "now runs before" if earlier.follows(later) else "no longer waits for"
    message = f"an order is lost: this op {verb} {Site(earlier.op)}, with which it conflicts"
    return Difference(message, old, later.op)


def changed_attribute(name: str, old: object, new: object) -> str:
    return f"attribute '{name}' was {_shown(old)} and is now {_shown(new)}"


def _shown(value: object) -> str:
    if isinstance(value, tuple) and value and value[0] == "elided":
        return "an elided constant"
    return "absent" if value is None else clip(str(value), 60)


def _placement(key: object) -> Placement:
    return Placement(*cast("tuple[str, str, str, str]", key))
