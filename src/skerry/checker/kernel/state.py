"""State as a value: what each resource holds, and which resources a handle stands for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import final

from skerry.checker.kernel.terms import Kind, Terms


@final
class Resource:
    """A piece of state. It overlaps its `ancestors` and its `descendants`, and nothing else.

    It `is_exact` while one handle alone opens it, so that a store replaces all that it holds.
    """

    def __init__(self, name: str, parent: Resource | None) -> None:
        self.name = name
        self.parent = parent
        self.ancestors: list[Resource] = [] if parent is None else [*parent.ancestors, parent]
        self.descendants: list[Resource] = []
        self.number = len(self.ancestors[0].descendants) + 1 if self.ancestors else 0
        self.opener: object = None
        self.is_exact = False
        self._children: dict[object, Resource] = {}
        for ancestor in self.ancestors:
            ancestor.descendants.append(self)

    def child(self, key: object, name: str) -> Resource:
        found = self._children.get(key)
        if found is None:
            found = self._children[key] = Resource(name, self)
        return found


Access = tuple[Resource, bool]
"""A resource, and whether it is written."""

Changes = dict[Resource, int | None]
"""What some resources hold. None is whatever the resource around it holds of it."""


def in_order(resources: Sequence[Resource]) -> list[Resource]:
    """Without repeats, and each after its ancestors."""
    return sorted(set(resources), key=lambda resource: resource.number)


@final
class Resources:
    """The resources of both programs. `demotions` counts those found not to be exact after all."""

    def __init__(self, terms: Terms) -> None:
        self.everything = Resource("the state", None)
        self.any_handle = self.everything.child("handles", "some variable")
        self.references = self.everything.child("references", "a reference variable")
        self.transfers = self.everything.child("transfers", "the sends and receives")
        self.demotions = 0
        self.targets: dict[int, list[Resource]] = {}
        self._terms = terms

    def open(self, handle: int, key: object, name: str, opener: object, unit: str = "") -> None:
        """Handles with one `key` may alias, and surely do if they have one `opener`.

        Those on different devices do not: `unit` is the device, such as `CPU:0`, if it is known.
        """
        resource = self.any_handle.child(key, name)
        if resource.opener is None:
            resource.opener, resource.is_exact = opener, True
        elif resource.is_exact and resource.opener != opener:
            resource.is_exact = False
            self.demotions += 1
        is_per_unit = unit != "" and not resource.is_exact
        self.targets[handle] = [resource.child(unit, name) if is_per_unit else resource]

    def targets_of(self, handle: int) -> list[Resource]:
        return self.targets.get(self._terms.unmarked(handle)) or [self.any_handle]

    def bind_any_of(self, handle: int, others: Sequence[int]) -> None:
        if handle not in others and any(
            self._terms.unmarked(one) in self.targets for one in others
        ):
            found = [target for other in others for target in self.targets_of(other)]
            self.targets[handle] = in_order(found)


@final
class State:
    """What the resources hold at one point of a run, where the predicates in `known` are known.

    A resource that is not in `cells` holds its part of what the resource around it holds.
    """

    def __init__(self, terms: Terms, everything: Resource, start: int) -> None:
        self.known: dict[int, bool] = {}
        self._terms = terms
        self._cells: dict[Resource, int] = {everything: start}
        self._journals: list[Changes] = []

    def value(self, resource: Resource, changes: Changes | None = None) -> int:
        """What `resource` holds, or would hold after `changes`."""
        if changes is not None and resource in changes:
            term = changes[resource]
        else:
            term = self._cells.get(resource)
        if term is None:
            return self.inherited(resource, changes)
        return self._terms.resolve(term, self.known) if self.known else term

    def inherited(self, resource: Resource, changes: Changes | None = None) -> int:
        if resource.parent is None:
            return -1
        return part(self._terms, resource, self.value(resource.parent, changes))

    def is_written(self, resource: Resource) -> bool:
        return resource in self._cells

    def snapshot(self, resource: Resource) -> int:
        """What `resource` and its descendants hold."""
        whole = self.value(resource)
        if not resource.descendants:
            return whole
        written = in_order(self._written_in(resource))
        parts = [inner for inner in written if self.value(inner) != self.inherited(inner)]
        if not parts:
            return whole
        values = [whole, *[self.value(inner) for inner in parts]]
        return self._terms.make(Kind.STATE, "state", values, (resource, *parts))

    def write(self, resource: Resource, term: int) -> None:
        if resource.descendants:
            for inner in self._written_in(resource):
                self.put(inner, None)
        self.put(resource, term)

    def put(self, resource: Resource, term: int | None) -> None:
        """Change one cell, and leave its descendants."""
        if self._journals:
            self._journals[-1].setdefault(resource, self._cells.get(resource))
        if term is None:
            self._cells.pop(resource, None)
        else:
            self._cells[resource] = term

    def begin(self) -> None:
        self._journals.append({})

    def changes(self) -> Changes:
        """What has been written since `begin`."""
        return {resource: self._cells.get(resource) for resource in self._journals[-1]}

    def roll_back(self) -> Changes:
        changes = self.changes()
        for resource, term in self._journals.pop().items():
            if term is None:
                self._cells.pop(resource, None)
            else:
                self._cells[resource] = term
        return changes

    def join(self, label: int, predicate: int, if_true: Changes, if_false: Changes) -> Changes:
        """The changes that a conditional makes, given those of its two branches."""
        joined: Changes = {}
        for resource in in_order([*if_true, *if_false]):
            values, is_inherited = [], True
            for way, changes in ((True, if_true), (False, if_false)):
                self.known[predicate] = way
                values.append(self.value(resource, changes))
                is_inherited = is_inherited and values[-1] == self.inherited(resource, changes)
            del self.known[predicate]
            gate = self._terms.gate(label, predicate, values[0], values[1])
            joined[resource] = None if is_inherited else gate
        return joined

    def _written_in(self, resource: Resource) -> list[Resource]:
        if len(resource.descendants) < len(self._cells):
            return [inner for inner in resource.descendants if inner in self._cells]
        return [inner for inner in self._cells if resource in inner.ancestors]


def part(terms: Terms, resource: Resource, whole: int) -> int:
    return terms.intern((terms.label(Kind.PART, "part", resource), whole))


def corresponding_parts(terms: Terms, first: int, second: int) -> list[tuple[Resource, int, int]]:
    """What each resource holds in two snapshots, at least one of which lists parts."""
    listed = [term for term in (first, second) if terms.kind(term) is Kind.STATE]
    whole = terms.label_of(listed[0]).detail[0]
    sides: list[dict[Resource, int]] = []
    for term in (first, second):
        if term in listed and terms.label_of(term).detail[0] is whole:
            sides.append(dict(zip(terms.label_of(term).detail, terms.children(term), strict=True)))
        else:
            sides.append({whole: terms.nothing if term in listed else term})
    return [
        (resource, _held(terms, sides[0], resource), _held(terms, sides[1], resource))
        for resource in in_order([*sides[0], *sides[1]])
    ]


def _held(terms: Terms, cells: Mapping[Resource, int], resource: Resource) -> int:
    if resource in cells or resource.parent is None:
        return cells[resource]
    return part(terms, resource, _held(terms, cells, resource.parent))
