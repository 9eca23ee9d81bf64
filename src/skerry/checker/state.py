"""The state that ops read and write, and which of it each op touches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.checker.meanings import Meaning
from skerry.checker.terms import PER_REPLICA, Terms
from skerry.ir.core import Operation
from skerry.ir.records import ANYTHING, MUST_EXECUTE, Effect

_ANONYMOUS: Final = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
"""The `shared_name` with which TensorFlow makes a new variable each time."""


@final
class Resource:
    """A piece of state. It overlaps its `ancestors`, and so its descendants, and nothing else."""

    def __init__(self, parent: Resource | None = None) -> None:
        self.ancestors: list[Resource] = [] if parent is None else [*parent.ancestors, parent]
        self._children: dict[object, Resource] = {}

    def child(self, name: object) -> Resource:
        found = self._children.get(name)
        if found is None:
            found = self._children[name] = Resource(self)
        return found

    def overlaps(self, other: Resource) -> bool:
        return self is other or self in other.ancestors or other in self.ancestors


Access = tuple[Resource, bool]
"""A resource, and whether it is written."""


@final
class Resources:
    """The state of both programs, and the part of it that each handle stands for."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._everything = Resource()
        self._transfers = Resource()  # sends and receives are ordered with each other only
        self._any_handle = self._everything.child("handles")
        self._targets: dict[int, list[Resource]] = {}

    def bind_argument(self, handle: int, identity: object) -> None:
        self._targets[handle] = [self._any_handle.child(("argument", identity))]

    def bind_fresh(self, handle: int) -> None:
        self._targets[handle] = [self._any_handle.child(handle)]

    def bind_named(self, handle: int, name: tuple[str, str, str], device: str) -> None:
        """A handle without a device may be the one of that name on any device."""
        anywhere = self._any_handle.child(name)
        self._targets[handle] = [anywhere.child(device) if device else anywhere]

    def bind_any_of(self, handle: int, others: Sequence[int]) -> None:
        if others:
            self._targets[handle] = [each for other in others for each in self._targets_of(other)]

    def accesses(self, op: Operation, meaning: Meaning, operands: Sequence[int]) -> list[Access]:
        if meaning.effects is None:
            return self.unknown()
        found: dict[Resource, bool] = {}
        if meaning.reads_references:
            found[self._everything.child("references")] = False
        undeclared = set(meaning.handles) if meaning.effects else set()
        for effect in meaning.effects:
            if effect.operands is None:
                targets = self._of_kind(op, meaning, effect)
            else:
                chosen = range(len(operands))[effect.operands]
                slots = [slot for slot in meaning.handles if slot in chosen]
                undeclared.difference_update(slots)
                targets = [each for slot in slots for each in self._targets_of(operands[slot])]
                targets = targets or [self._everything]
            for target in targets:
                found[target] = found.get(target, False) or effect.action != "read"
        for slot in sorted(undeclared):
            found.update(dict.fromkeys(self._targets_of(operands[slot]), True))
        return list(found.items())

    def unknown(self) -> list[Access]:
        return [(self._everything, True)]

    def _of_kind(self, op: Operation, meaning: Meaning, effect: Effect) -> list[Resource]:
        kind = effect.resource
        has_tokens = kind == "CollectiveReduceOrdering" and len(meaning.handles) > 0
        if effect.action == "allocate" or kind == MUST_EXECUTE or has_tokens:
            return []
        if kind == ANYTHING:
            return [self._everything]
        if kind in ("Send", "Recv"):
            return [self._transfers]
        instance = None if effect.instance is None else op.attrs.get(effect.instance)
        return [self._everything.child((kind, instance))]

    def _targets_of(self, handle: int) -> list[Resource]:
        targets = self._targets.get(handle)
        if targets is not None:
            return targets
        if self._terms.keys[handle][0] == PER_REPLICA:
            return [each for part in self._terms.parts(handle) for each in self._targets_of(part)]
        return [self._any_handle]


def allocated_kind(meaning: Meaning) -> str | None:
    for effect in meaning.effects or ():
        if effect.action == "allocate":
            return effect.resource
    return None


def must_execute(meaning: Meaning) -> bool:
    return any(effect.resource == MUST_EXECUTE for effect in meaning.effects or ())


def shared_name(op: Operation, kind: str) -> tuple[str, str, str] | None:
    """What an allocating op opens, or None if it makes something new."""
    name = op.string_attr("shared_name") or ""
    if name == _ANONYMOUS or not (name or op.name == "tf.VarHandleOp"):
        return None
    return (kind, op.string_attr("container") or "", name)
