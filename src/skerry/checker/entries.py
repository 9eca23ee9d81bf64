"""What outsiders can see of two modules: the functions to run, and the other symbols."""

from __future__ import annotations

from typing import Final, final

from skerry.checker.divergence import changed_attribute
from skerry.checker.machine import World
from skerry.checker.meanings import is_declaration
from skerry.checker.normal_form import spell_leaf_types
from skerry.checker.verdict import Difference
from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import clip
from skerry.ir.dialect import dialect_of
from skerry.ir.functions import argument_attrs, result_attrs, signature_of
from skerry.ir.roles import is_resource
from skerry.ir.symbols import symbol_name, visibility
from skerry.ir.types import FunctionType, TupleType, leaf_types

_ENTRY_MARKS: Final = ("tf.entry_function", "tf_saved_model.exported_names")
_RESTATED: Final = ("arg_attrs", "function_type", "res_attrs", "sym_name", "sym_visibility")
_OUTLINED: Final = "_tpu_v1_compat_outlined"


@final
class Entry:
    """A function that both modules have, or the ops directly in a module or other symbol.

    If it `is_open`, any value in it may be asked for, not only those that it returns.
    """

    def __init__(self, name: str, before: Operation, after: Operation) -> None:
        self.name = name
        self.before = before
        self.after = after
        self.is_open = "function_type" not in before.attrs or _exposes_all(before)

    def arguments(self, world: World) -> list[int]:
        """A term for each leaf of the arguments. Handles alias only if they say so."""
        terms: list[int] = []
        attributes = argument_attrs(self.before) if "function_type" in self.before.attrs else []
        for argument in self.before.body.arguments:
            for leaf in leaf_types([argument.type]):
                term = world.terms.make(("argument", len(terms), self.name))
                if is_resource(leaf):
                    said = attributes[argument.index] if attributes else NO_ATTRIBUTES
                    unique_id = said.get("tf._resource_arg_unique_id")
                    world.resources.bind_argument(term, unique_id or term)
                terms.append(term)
        return terms

    def compare_signatures(self, world: World) -> Difference | None:
        if "function_type" not in self.before.attrs:
            return None
        old, new = signature_of(self.before), signature_of(self.after)
        if _by_leaves(old) != _by_leaves(new):
            return self._difference(f"the signature {clip(old.text)} becomes {clip(new.text)}")
        types = (*old.inputs, *old.results, *new.inputs, *new.results)
        if any(isinstance(type, TupleType) for type in types):
            return None
        for olds, news in zip(_attributes(self.before), _attributes(self.after), strict=True):
            change = _changed_value(world, olds, news)
            if change:
                return self._difference(change)
        return None

    def _difference(self, message: str) -> Difference:
        difference = Difference(message, self.before, self.after)
        difference.function = self.name
        return difference


@final
class Interface:
    """What both modules have to run, and the `difference` in their other symbols, if any."""

    def __init__(self, world: World, before: Module, after: Module) -> None:
        self.public: list[Entry] = []
        self.private: list[Entry] = []
        self.difference: Difference | None = None
        self._world = world
        self._pair_modules("the module", before, after)
        news = _members(after, ())
        for path, old in _members(before, ()).items():
            name = SymbolRef(*path).text
            if path in news:
                self._pair(name, old, news[path])
            elif _is_exposed(old) and not (
                _is_in_hidden_module(old) or _has_moved(path, old, news)
            ):
                self._differ(f"{name} is gone", old, None)

    def _pair(self, name: str, old: Operation, new: Operation) -> None:
        if old.name != new.name or _has_body(old) != _has_body(new):
            if _is_exposed(old):
                self._differ(f"{name} is no longer the same kind of symbol", old, new)
        elif isinstance(old, Module):
            self._pair_modules(name, old, new)
        elif "function_type" not in old.attrs:
            self._compare_symbols(name, old, new)
        elif _has_body(old):
            (self.public if _is_exposed(old) else self.private).append(Entry(name, old, new))

    def _pair_modules(self, name: str, old: Operation, new: Operation) -> None:
        change = _changed_value(self._world, old.attrs, new.attrs)
        if change:
            self._differ(f"in {name}, {change}", old, new)
        if not all(is_declaration(op) for op in old.body.ops + new.body.ops):
            self.public.append(Entry(name, old, new))

    def _compare_symbols(self, name: str, old: Operation, new: Operation) -> None:
        speller = self._world.meanings.speller
        olds, news = speller.spell(old)[1], speller.spell(new)[1]
        for key in sorted({*olds, *news} - {"sym_visibility"}):
            if olds.get(key) != news.get(key):
                change = changed_attribute(key, olds.get(key), news.get(key))
                self._differ(f"in {name}, {change}", old, new)
        if _has_body(old):
            self.public.append(Entry(name, old, new))

    def _differ(self, message: str, old: Operation, new: Operation | None) -> None:
        self.difference = self.difference or Difference(message, old, new)


def _exposes_all(function: Operation) -> bool:
    graph = function.body.first
    exposes_all = None if graph is None else dialect_of(graph).exposes_all
    return exposes_all is not None and exposes_all(function)


def _has_body(symbol: Operation) -> bool:
    return len(symbol.regions) > 0 and len(symbol.regions[0].blocks) > 0


def _is_exposed(symbol: Operation) -> bool:
    return visibility(symbol) == "public"


def _has_moved(
    path: tuple[str, ...], symbol: Operation, news: dict[tuple[str, ...], Operation]
) -> bool:
    """Island outlining moves callees to a module of its own, and inlining dissolves that module."""
    if isinstance(symbol, Module) or _OUTLINED in path:
        return True
    is_entry = path[-1] == "main" or any(mark in symbol.attrs for mark in _ENTRY_MARKS)
    moved = [(*path[:depth], _OUTLINED, *path[depth:]) for depth in range(len(path))]
    return not is_entry and any(each in news for each in moved)


def _is_in_hidden_module(symbol: Operation) -> bool:
    module = symbol.parent
    if module is None or module.parent is None:
        return False
    return not _is_exposed(module) or _is_in_hidden_module(module)


def _by_leaves(signature: FunctionType) -> object:
    return spell_leaf_types(signature.inputs), spell_leaf_types(signature.results)


def _attributes(function: Operation) -> list[DictAttr]:
    return [function.attrs, *argument_attrs(function), *result_attrs(function)]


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


def _changed_value(world: World, olds: DictAttr, news: DictAttr) -> str:
    spell = world.meanings.speller.attribute
    for name, old in olds.entries.items():
        new = news.get(name)
        if new is not None and name not in _RESTATED and spell(old) != spell(new):
            return changed_attribute(name, old, new)
    return ""
