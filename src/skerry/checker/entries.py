"""What outsiders can see of two modules: the functions to run, and the other symbols."""

from __future__ import annotations

import re
from typing import Final, final

from skerry.checker.explain.differences import differing_parts, settings_change
from skerry.checker.kernel.state import Resources
from skerry.checker.kernel.terms import Kind, Terms
from skerry.checker.semantics.boundaries import boundary_of
from skerry.checker.semantics.canonicalizer import is_void
from skerry.checker.semantics.context import Context
from skerry.checker.semantics.op_semantics import is_declaration
from skerry.checker.semantics.types import are_compatible, canonical_leaf_types
from skerry.checker.verdict import Difference
from skerry.dialects.tf.marks import ENTRY_MARKS, OUTLINED_MODULE
from skerry.ir.attributes import NO_ATTRIBUTES, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.dialect import exposes_all
from skerry.ir.functions import argument_attrs, is_function, is_return, signature_of
from skerry.ir.roles import is_resource, role_of
from skerry.ir.symbols import symbol_name, symbol_references, visibility
from skerry.ir.types import TensorType, Type, leaf_types

_TRACED: Final = re.compile(r"(__(?:inference|forward|backward)_.*)_\d+")


@final
class Entry:
    """A function that both modules have, or the ops directly in a module or other symbol.

    If it `is_open`, any value in it may be asked for, not only those that it returns. If it
    `is_recursive`, its handles may alias, since it stands for each of its calls.
    """

    def __init__(self, name: str, before: Operation, after: Operation) -> None:
        self.name = name
        self.before = before
        self.after = after
        self.is_open = not is_function(before) or exposes_all(before)
        self.is_recursive = False

    def arguments(self, terms: Terms, resources: Resources) -> list[int]:
        """A term for each leaf of the arguments. Handles alias only if they say so."""
        found: list[int] = []
        attributes = argument_attrs(self.before) if is_function(self.before) else []
        for argument in self.before.body.arguments:
            for leaf in leaf_types([argument.type]):
                name = f"argument {len(found)}"
                term = terms.make(Kind.INPUT, name)
                if is_resource(leaf) and not self.is_recursive:
                    said = attributes[argument.index] if attributes else NO_ATTRIBUTES
                    unique_id = said.get("tf._resource_arg_unique_id")
                    resources.open(term, unique_id or name, f"the variable of {name}", term)
                found.append(term)
        return found

    def signature_changes(self) -> list[str]:
        if not is_function(self.before):
            return []
        old, new = signature_of(self.before), signature_of(self.after)
        changes: list[str] = []
        is_public = _is_exposed(self.before) and not self.is_recursive
        sides = (("argument", old.inputs, new.inputs), ("result", old.results, new.results))
        for what, old_types, new_types in sides:
            olds, news = canonical_leaf_types(old_types), canonical_leaf_types(new_types)
            if len(olds) != len(news):
                changes.append(f"the signature had {len(olds)} {what}s and now has {len(news)}")
            for at, (first, second) in enumerate(zip(olds, news, strict=False)):
                is_narrowed = is_public and what == "argument" and _admits_fewer(first, second)
                if is_narrowed or not are_compatible(first, second):
                    texts = differing_parts(first.text, second.text)
                    changes.append(
                        f"in the signature, {what} {at} was {texts[0]} and is now {texts[1]}"
                    )
                    break
        return changes

    def attribute_changes(self, context: Context) -> list[str]:
        if not is_function(self.before):
            return []
        canonicalizer, is_entry = (
            context.semantics.canonicalizer,
            _is_exposed(self.before) and not self.is_recursive,
        )
        old = boundary_of(self.before, canonicalizer, is_entry)
        new = boundary_of(self.after, canonicalizer, is_entry)
        changes = [settings_change(old.settings, new.settings)]
        sides = (("argument", old.arguments, new.arguments), ("result", old.results, new.results))
        for what, olds, news in sides:
            for at in sorted({*olds, *news}):
                how = settings_change(olds.get(at), news.get(at))
                changes.append(how and f"on {what} {at}, {how}")
        return [change for change in changes if change]

    def difference(self, message: str) -> Difference:
        difference = Difference(message, self.before, self.after)
        difference.function = self.name
        return difference


@final
class Interface:
    """What both modules have to run, and the `differences` in their other symbols.

    `compared` counts those symbols. `additions` are new public ones, which change nothing.
    """

    def __init__(self, context: Context, before: Module, after: Module) -> None:
        self.public: list[Entry] = []
        self.private: list[Entry] = []
        self.differences: list[Difference] = []
        self.additions: list[Difference] = []
        self.compared = 0
        self._context = context
        self._pair_modules("the module", before, after)
        olds, news = _members(before, ()), _members(after, ())
        _pair_traces(olds, news)
        for path, old in olds.items():
            name = SymbolRef(*path).text
            if path in news:
                self._pair(name, old, news[path])
            elif _is_exposed(old) and not (
                _is_in_hidden_module(old)
                or _has_moved(path, old, news)
                or _is_empty_initializer(old)
            ):
                self._differ(f"{name} is gone", old, None)
        for path, new in news.items():
            if (
                path not in olds
                and _is_exposed(new)
                and not isinstance(new, Module)
                and OUTLINED_MODULE not in path
            ):
                self.additions.append(Difference(f"{SymbolRef(*path).text} is new", None, new))

    def _pair(self, name: str, old: Operation, new: Operation) -> None:
        if old.name != new.name or _has_body(old) != _has_body(new):
            if _is_exposed(old):
                self._differ(f"{name} is no longer the same kind of symbol", old, new)
            return
        if _is_exposed(old) and not _is_exposed(new):
            self._differ(f"{name} is no longer public", old, new)
        if isinstance(old, Module):
            self._pair_modules(name, old, new)
        elif not is_function(old):
            self.compared += 1
            self._compare_attributes(name, old, new)
            if _has_body(old):
                self.public.append(Entry(name, old, new))
        elif _has_body(old):
            (self.public if _is_exposed(old) else self.private).append(Entry(name, old, new))

    def _pair_modules(self, name: str, old: Operation, new: Operation) -> None:
        self._compare_attributes(name, old, new)
        how = settings_change(_initialization(old), _initialization(new))
        if how:
            self._differ(f"in the session initializer of {name}, {how}", old, new)
        if not all(is_declaration(op) for op in old.body.ops + new.body.ops):
            self.public.append(Entry(name, old, new))

    def _compare_attributes(self, name: str, old: Operation, new: Operation) -> None:
        spell = self._context.semantics.canonicalizer.attribute
        olds, news = [
            [
                (key, spell(value))
                for key, value in op.attrs.entries.items()
                if key not in ("sym_name", "sym_visibility") and not is_void(key, value)
            ]
            for op in (old, new)
        ]
        how = settings_change(olds, news)
        if how:
            self._differ(f"in {name}, {how}", old, new)

    def _differ(self, message: str, old: Operation, new: Operation | None) -> None:
        self.differences.append(Difference(message, old, new))


def _admits_fewer(old: Type, new: Type) -> bool:
    """Whether a caller could give a tensor of a shape that is now refused."""
    if not isinstance(old, TensorType) or not isinstance(new, TensorType) or role_of(old):
        return False
    if old.shape is None or new.shape is None:
        return old.shape is None and new.shape is not None
    return old.shape.count(None) > new.shape.count(None)


def _pair_traces(
    olds: dict[tuple[str, ...], Operation], news: dict[tuple[str, ...], Operation]
) -> None:
    """TensorFlow numbers each trace of a function, as in `__inference_step_42`."""
    stems: dict[tuple[str, ...], list[list[tuple[str, ...]]]] = {}
    for side, (own, other) in enumerate(((olds, news), (news, olds))):
        for path, symbol in own.items():
            counted = _TRACED.fullmatch(path[-1])
            if counted and path not in other and _is_exposed(symbol):
                stems.setdefault((*path[:-1], counted[1]), [[], []])[side].append(path)
    for old_paths, new_paths in stems.values():
        if len(old_paths) == len(new_paths) == 1:
            news[old_paths[0]] = news.pop(new_paths[0])


def _has_body(symbol: Operation) -> bool:
    return len(symbol.regions) > 0 and len(symbol.regions[0].blocks) > 0


def _is_exposed(symbol: Operation) -> bool:
    return visibility(symbol) == "public"


def _initialization(module: Operation) -> list[tuple[str, object]]:
    """The attributes of a SavedModel's initializer, without the functions that do nothing."""
    found: list[tuple[str, object]] = []
    for op in module.body.ops:
        if op.record.primitive == "initializer":
            idle = {symbol_name(one) for one in module.body.ops if _is_empty_initializer(one)}
            names = [one.text for one in symbol_references(op.attrs) if one.name not in idle]
            found += [entry for entry in op.attrs.entries.items() if entry[0] != "initializers"]
            if names:
                found.append(("initializers", ", ".join(names)))
    return found


def _is_empty_initializer(symbol: Operation) -> bool:
    """Whether this is an initializer without effects. Keras exports one, which TensorFlow drops."""
    if "tf_saved_model.initializer_type" not in symbol.attrs or not _has_body(symbol):
        return False
    ops = [op for op in symbol.descendants() if not is_return(op)]
    return all(op.record.effects == () and not symbol_references(op.attrs) for op in ops)


def _has_moved(
    path: tuple[str, ...], symbol: Operation, news: dict[tuple[str, ...], Operation]
) -> bool:
    """Island outlining moves callees to a module of its own, and inlining dissolves that module."""
    if isinstance(symbol, Module) or OUTLINED_MODULE in path:
        return True
    is_entry = path[-1] == "main" or any(mark in symbol.attrs for mark in ENTRY_MARKS)
    moved = [(*path[:depth], OUTLINED_MODULE, *path[depth:]) for depth in range(len(path))]
    return not is_entry and any(place in news for place in moved)


def _is_in_hidden_module(symbol: Operation) -> bool:
    module = symbol.parent
    if module is None or module.parent is None:
        return False
    return not _is_exposed(module) or _is_in_hidden_module(module)


def _members(module: Operation, prefix: tuple[str, ...]) -> dict[tuple[str, ...], Operation]:
    """The symbols of a module and of those inside it. Modules without a name are numbered."""
    members: dict[tuple[str, ...], Operation] = {}
    unnamed = 0
    for op in module.body.ops:
        name = symbol_name(op)
        if isinstance(op, Module):
            unnamed += name is None
            path = (*prefix, name or f"module {unnamed}")
            members[path] = op
            members.update(_members(op, path))
        elif name is not None:
            members[(*prefix, name)] = op
    return members
