"""Putting a change into words, at the first op that differs."""

from __future__ import annotations

from collections import Counter
from typing import Any, final

from skerry.checker.kernel.terms import Kind, Label, Terms
from skerry.checker.semantics.placement import describe_placement
from skerry.checker.semantics.runs import Run
from skerry.checker.tactics.alignment import Change
from skerry.checker.verdict import Difference, Site
from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.records import record_for
from skerry.ir.types import spell_types


@final
class Explainer:
    """The last change `is_about_order` if effects have moved, or `is_in_an_op` that is pure."""

    def __init__(self, terms: Terms, before: Run, after: Run) -> None:
        self.is_about_order = False
        self.is_in_an_op = False
        self._terms = terms
        self._runs = (before, after)

    def difference(self, change: Change) -> Difference:
        terms = self._terms
        before, after = self._inner(change.before), self._inner(change.after)
        old_op, new_op = self._op(change, 0, before), self._op(change, 1, after)
        self.is_about_order = False
        is_effect = change.resource is not None or terms.nothing in (before, after)
        is_effect = is_effect or Kind.EFFECT in (terms.kind(before), terms.kind(after))
        how = label_change(terms.label_of(before), terms.label_of(after))
        is_new = before not in self._runs[1].origins and after not in self._runs[0].origins
        self.is_in_an_op = is_new and terms.kind(before) is terms.kind(after) is Kind.OP
        difference = self._effects(change, before, after) if is_effect and not how else None
        if difference is None and not how:
            difference = self._read(change, before, after)
        if difference is None:
            how = how or f"{self.describe(before, 0)} is replaced by {self.describe(after, 1)}"
            subject = "an effect" if is_effect else change.subject
            difference = Difference(f"{subject} differs: {how}", old_op, new_op)
        known = change.assumptions.known
        for predicate in sorted(known):
            tester = self._runs[0].testers.get(predicate)
            if tester is not None:
                difference.predicates.append(self._predicate(tester, predicate, known[predicate]))
        return difference

    def at_output(self, change: Change) -> Difference:
        """Where a rewrite of several ops ends, since no one of them is to blame."""
        ops = [
            run.origins.get(term)
            for run, term in zip(self._runs, (change.before, change.after), strict=True)
        ]
        return Difference(f"{change.subject} differs: these ops give other numbers", ops[0], ops[1])

    def describe(self, term: int, side: int) -> str:
        label = self._terms.label_of(term)
        if label.kind is Kind.RESULT:
            return f"result {label.detail} of {self.describe(self._terms.children(term)[0], side)}"
        if label.kind is Kind.PART:
            return f"what {label.detail.name} held before"
        if label.name == "after the loop":
            return "what a loop leaves"
        if label.kind is Kind.CONSTANT:
            return show(dict(label.detail).get("value"))
        if label.kind is Kind.MARKED:
            return (
                f"a value with {', '.join([f'{key} = {show(one)}' for key, one in label.detail])}"
            )
        if label.kind in (Kind.OP, Kind.EFFECT, Kind.STORED):
            return f"'{label.name}'"
        if label.name == "identity":
            return "the op's own state or input" if side == 0 else "another op's"
        if label.name == "body":
            return "a body" if side == 0 else "one with other arguments, results or effects"
        if label.kind is Kind.CARRIED:
            return "a value that a loop carries"
        return f"{label.name} {label.detail}" if isinstance(label.detail, int) else label.name

    def _inner(self, term: int) -> int:
        """The effect that a wrapper stands for."""
        terms = self._terms
        while terms.kind(term) is Kind.PART or terms.label_of(term).name in (
            "only if",
            "on each trip",
        ):
            inner = terms.children(term)[-1]
            while terms.kind(term) is terms.kind(inner) is Kind.PART:
                inner = terms.children(inner)[0]
            if terms.kind(term) is Kind.PART and terms.kind(inner) is not Kind.EFFECT:
                break
            term = inner
        return term

    def _op(self, change: Change, side: int, term: int) -> Operation | None:
        run, terms = self._runs[side], self._terms
        stored = None if change.resource is None else run.stores.get((change.resource, term))
        is_own = term in (change.olds, change.news)[side] or terms.kind(term) is Kind.EFFECT
        # An op that both programs have is not to blame for being used.
        is_shared = term in self._runs[1 - side].origins and terms.kind(term) is not Kind.EFFECT
        own = run.origins.get(term)
        user = None if change.users is None else run.origins.get(change.users[side])
        if own is not None and is_own and not is_shared:
            return own if own.operands or user is None else _twin_used_by(user, own)
        if stored is not None or change.resource is not None or term == terms.nothing:
            return stored or (own if terms.kind(term) is Kind.EFFECT else None)
        return user or own or run.exit

    def _effects(self, change: Change, before: int, after: int) -> Difference | None:
        """An effect that is lost, added or moved, unless some other thing has changed."""
        ops = (self._op(change, 0, before), self._op(change, 1, after))
        counts = [
            Counter([event.op.name for event in run.events if event.is_kept]) for run in self._runs
        ]
        lost, added = counts[0] - counts[1], counts[1] - counts[0]
        if ops[0] is not None and ops[0].name in lost and not added:
            return Difference("an effect is lost", ops[0], None)
        if ops[1] is not None and ops[1].name in added and not lost:
            return Difference("an effect is added", None, ops[1])
        if lost or added:
            return None
        self.is_about_order = True
        users = [None, None] if change.users is None else list(change.users)
        if (
            users[0] is not None
            and users[1] is not None
            and self._terms.kind(users[0]) is Kind.EFFECT
        ):
            is_operand = change.resource is None and before in self._terms.children(users[0])[:-1]
            if not is_operand:
                how = f"now runs after {Site(ops[1])}" if ops[1] else ""
                how = how or (
                    f"no longer runs after {Site(ops[0])}" if ops[0] else "sees other state"
                )
                old, new = self._runs[0].origins.get(users[0]), self._runs[1].origins.get(users[1])
                return Difference(f"an effect differs: this op {how}", old, new)
        if change.resource is None:
            self.is_about_order = Kind.PART in (self._terms.kind(before), self._terms.kind(after))
            return None
        now, was = self._contents(after, 1), self._contents(before, 0)
        message = f"an effect differs: {change.resource.name} is left with {now} and not with {was}"
        return Difference(message, ops[0], ops[1])

    def _contents(self, term: int, side: int) -> str:
        text = self.describe(term, side)
        return f"what {text} leaves" if self._terms.kind(term) is Kind.EFFECT else text

    def _read(self, change: Change, before: int, after: int) -> Difference | None:
        """A value that one program finds in a variable, where the other finds what a store left."""
        for side, (found, other) in enumerate(((before, after), (after, before))):
            label = self._terms.label_of(found)
            if label.kind is Kind.PART:
                self.is_about_order = True
                writer = self._runs[1 - side].stores.get((label.detail, other))
                if writer is not None:
                    how = f"{('now', 'no longer')[side]} runs after {Site(writer)}"
                    ops = [self._runs[side].origins.get(found), writer]
                    message = f"{change.subject} differs: a read of {label.detail.name} {how}"
                    return Difference(message, ops[side], ops[1 - side])
        return None

    def _predicate(self, op: Operation, term: int, way: bool) -> tuple[str, Site, bool | int]:
        tested = op.operands[0]
        if tested.op is not None and tested.op.record.primitive == "convert":
            tested = tested.op.operands[0]
        name = f"%{tested.name.lstrip('%')}" if tested.name else "the predicate"
        label, source = self._terms.label_of(term), self._runs[0].origins.get(term)
        if label.name == "equals":
            return (
                (name, Site(op), label.detail)
                if way
                else (f"{name} == {label.detail}", Site(op), False)
            )
        if (
            tested.op is not None
            and tested.op.record.primitive == "not"
            and tested.op is not source
        ):
            way = not way
        return name, Site(op), way


def _twin_used_by(user: Operation, constant: Operation) -> Operation:
    """Equal constants are one term, so look for the one that `user` takes."""
    level = [user]
    for _ in range(3):
        level = [value.op for op in level for value in op.operands if value.op is not None]
        for op in level:
            if op.record is constant.record and op.attrs == constant.attrs:
                return op
    return constant


def label_change(old: Label, new: Label) -> str:
    """How two labels of one op differ, or nothing if they are of two ops."""
    if old is new or old.name != new.name or old.kind is not new.kind:
        return ""
    if old.kind is Kind.TRIP:
        how = settings_change(old.detail[0], new.detail[0])
        return how or _place_change("a loop", old.detail[1], new.detail[1]) or "a loop has moved"
    if old.kind in (Kind.INPUT, Kind.PART, Kind.RESULT) or isinstance(old.detail, int):
        return ""
    how = ""
    if old.name != "body":
        specs = record_for(old.name).attributes.values() if "." in old.name else ()
        defaults = tuple([(spec.name, spec.default) for spec in specs])
        how = settings_change(defaults + (old.detail or ()), defaults + (new.detail or ()))
    how = how or _place_change(f"'{old.name}'", old.where, new.where)
    if not how and old.types != new.types:
        return f"its type was {spell_types(old.types)} and is now {spell_types(new.types)}"
    return how


def _place_change(what: str, old: Any, new: Any) -> str:
    if old == new or not isinstance(old, tuple) or not isinstance(new, tuple):
        return ""
    if old[:4] != new[:4]:
        return f"{what} {describe_placement(old)} is now {describe_placement(new)}"
    how = settings_change(old[4], new[4])
    if how or old[5:] == new[5:]:
        return f"around {what}, {how or 'the same attributes nest in another order'}"
    return f"{what} ran in {old[5]} replicas and now runs in {new[5]}"


def settings_change(olds: Any, news: Any) -> str:
    if olds == news:
        return ""
    old, new = dict(olds or ()), dict(news or ())
    for name in sorted({*old, *new}, key=lambda name: (name == "op", name)):
        if old.get(name) != new.get(name):
            return changed_attribute(name, old.get(name), new.get(name))
    return ""


def changed_attribute(name: str, old: object, new: object) -> str:
    texts = differing_parts(show(old, 100_000), show(new, 100_000))
    if texts[0] == texts[1]:
        return f"attribute '{name}', {texts[0]}, has other contents"
    return f"attribute '{name}' was {texts[0]} and is now {texts[1]}"


def differing_parts(old: str, new: str) -> tuple[str, str]:
    """Two texts, shortened around the first place where they differ."""
    common = min(len(old), len(new))
    start = next((at for at in range(common) if old[at] != new[at]), common) - 30
    if start <= 0 or max(len(old), len(new)) <= 80:
        return clip(old), clip(new)
    return "..." + clip(old[start:]), "..." + clip(new[start:])


def show(value: object, width: int = 80) -> str:
    if value is None:
        return "absent"
    if isinstance(value, ElementsAttr) and value.bulky:
        return f"dense<...> : {value.type.text}"
    if isinstance(value, Attribute):
        return "..." if value.bulky else clip(value.text, width)
    if isinstance(value, tuple):
        if value[:1] == ("elided",):
            return "an elided constant"
        return clip(", ".join([show(one, width) for one in value if one is not None]), width)
    return clip(str(value), width)
