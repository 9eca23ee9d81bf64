"""What outsiders can see of two modules: the functions to run, and the other symbols."""

from __future__ import annotations

from typing import Final, final

from skerry.check.divergence import changed_attribute
from skerry.check.machine import World
from skerry.check.spelling import spell_leaf_types
from skerry.check.terms import leaf_types
from skerry.check.verdict import Difference
from skerry.dialects.function_syntax import argument_attrs, result_attrs, signature_of
from skerry.dialects.tf.types import is_resource
from skerry.ir.attributes import DictAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.symbols import symbol_name, symbol_references, visibility
from skerry.ir.types import TupleType, spell_signature

_ENTRY_MARKS: Final = ("tf.entry_function", "tf_saved_model.exported_names")
_RESTATED: Final = ("arg_attrs", "function_type", "res_attrs", "sym_visibility")
_OUTLINED: Final = "_tpu_v1_compat_outlined"


@final
class Entry:
    """A function of both modules."""

    def __init__(self, name: str, before: Operation, after: Operation) -> None:
        self.name = name
        self.before = before
        self.after = after

    def arguments(self, world: World) -> list[int]:
        """A term for each leaf of the arguments. Handles alias only if they say so."""
        terms: list[int] = []
        attributes = argument_attrs(self.before)
        for index, type in enumerate(signature_of(self.before).inputs):
            for leaf in leaf_types([type]):
                term = world.terms.make(("argument", len(terms), self.name))
                if is_resource(leaf):
                    unique_id = attributes[index].get("tf._resource_arg_unique_id")
                    world.resources.bind_argument(term, unique_id or term)
                terms.append(term)
        return terms

    def is_open_graph(self) -> bool:
        """Whether this is a TensorFlow 1 graph imported without fetches: any node may be one."""
        if symbol_name(self.before) != "main" or "tf.entry_function" in self.before.attrs:
            return False
        graph = self.before.body.first
        if graph is None or graph.name != "tf_executor.graph":
            return False
        return not graph.body.terminator.operands

    def compare_signatures(self, world: World) -> Difference | None:
        old, new = signature_of(self.before), signature_of(self.after)
        leaves = [
            spell_signature(spell_leaf_types(each.inputs), spell_leaf_types(each.results))
            for each in (old, new)
        ]
        if leaves[0] != leaves[1]:
            return self._difference(f"the signature {old.text} becomes {new.text}")
        pairs = [(self.before.attrs, self.after.attrs)]
        types = (*old.inputs, *old.results, *new.inputs, *new.results)
        if not any(isinstance(type, TupleType) for type in types):
            pairs.extend(zip(argument_attrs(self.before), argument_attrs(self.after), strict=True))
            pairs.extend(zip(result_attrs(self.before), result_attrs(self.after), strict=True))
            for olds, news in pairs:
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
    """The functions that both modules have, and the `difference` in their symbols, if any."""

    def __init__(self, world: World, before: Module, after: Module) -> None:
        self.public: list[Entry] = []
        self.private: list[Entry] = []
        self.difference: Difference | None = None
        self._world = world
        self._before = before
        self._referenced: set[Operation | None] | None = None
        news = _members(after, ())
        for path, old in _members(before, ()).items():
            self._pair(SymbolRef(*path).text, old, news.get(path))

    def _pair(self, name: str, old: Operation, new: Operation | None) -> None:
        is_public = visibility(old) == "public" and symbol_name(old) is not None
        if new is None or new.name != old.name:
            if is_public and not self._may_move(old):
                self._differ(f"{name} is gone", old, None)
        elif old.name != "func.func":
            self._compare_symbols(name, old, new)
        elif old.regions[0].blocks and new.regions[0].blocks:
            (self.public if is_public else self.private).append(Entry(name, old, new))
        elif is_public:
            self._differ(f"{name} has lost its body", old, new)

    def _compare_symbols(self, name: str, old: Operation, new: Operation) -> None:
        speller = self._world.meanings.speller
        olds, news = speller.spell(old)[1], speller.spell(new)[1]
        for key in sorted({*olds, *news} - {"sym_visibility"}):
            if olds.get(key) != news.get(key):
                change = changed_attribute(key, olds.get(key), news.get(key))
                self._differ(f"in {name}, {change}", old, new)

    def _may_move(self, symbol: Operation) -> bool:
        """Outlining moves the symbols that ops refer to, and those are checked through the ops."""
        if symbol_name(symbol) == "main" or any(mark in symbol.attrs for mark in _ENTRY_MARKS):
            return False
        if symbol.parent is not None and symbol_name(symbol.parent) == _OUTLINED:
            return True
        if self._referenced is None:
            self._referenced = {
                self._world.symbols.resolve(op, reference)
                for op in self._before.descendants()
                for reference in symbol_references(op.attrs)
            }
        return symbol in self._referenced

    def _differ(self, message: str, old: Operation, new: Operation | None) -> None:
        self.difference = self.difference or Difference(message, old, new)


def _members(module: Operation, prefix: tuple[str, ...]) -> dict[tuple[str, ...], Operation]:
    """The symbols of a module and of those inside it. Modules without a name are numbered."""
    members: dict[tuple[str, ...], Operation] = {}
    unnamed = 0
    for op in module.body.ops:
        name = symbol_name(op)
        if isinstance(op, Module):
            unnamed += name is None
            members.update(_members(op, (*prefix, name or f"module {unnamed}")))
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
