"""`--tf-executor-tpu-v1-island-inlining`."""

from __future__ import annotations

from collections import Counter

from skerry.dialects.tf.marks import ENTRY_MARKS, OUTLINED_MODULE
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.symbol_closure import modules_in, ops_in_scope, referenced_symbols
from skerry.ir.symbols import (
    SymbolTable,
    SymbolTables,
    replace_symbol_references,
    symbol_name,
    symbol_references,
)
from skerry.passes.tf.executor.outlined_module import (
    as_seen_inside,
    holds_state,
    points_into_outlined_module,
)
from skerry.passes.tf.executor.relays import release_relays
from skerry.rewrite.inline import callee_of, inline_call, obstacle_to_inlining
from skerry.rewrite.outline import PRIVATE


def tpu_v1_island_inlining(module: Module) -> None:
    """Inline the functions of `module @_tpu_v1_compat_outlined` into their islands, and erase it.

    This undoes `--tf-executor-tpu-v1-island-outlining`. The other symbols of that module move to
    the outer one. A copy that still equals its original is dropped, and one that has changed gets
    a new name. A function that cannot be inlined moves too, with a warning, and its call stays.
    """
    for outer in reversed(modules_in(module)):
        nested = SymbolTable(outer).get(OUTLINED_MODULE)
        if isinstance(nested, Module):
            _inline_calls(outer, _dissolve(nested, outer))
            _inline_calls(outer, release_relays(outer.functions))


def _dissolve(nested: Module, outer: Module) -> set[str]:
    """Move the contents of `nested` to `outer`. Returns the new names of what `outer` named."""
    tables = SymbolTables()
    copies = _unchanged_copies(nested, outer, tables)
    names = _names_after_moving(nested, copies, tables.of(outer))
    named_by_outer: set[str] = set()

    def from_inside(reference: SymbolRef) -> SymbolRef:
        first, *rest = reference.path
        return SymbolRef(names.get(first, first), *rest)

    def from_outside(reference: SymbolRef) -> SymbolRef:
        if not points_into_outlined_module(reference):
            return reference
        moved = from_inside(as_seen_inside(reference))
        named_by_outer.add(moved.path[0])
        return moved

    for member in outer.body.ops:
        for op in ops_in_scope(member):
            replace_symbol_references(op, from_outside)
    for member in nested.body.ops:
        if member not in copies:
            for op in ops_in_scope(member):
                replace_symbol_references(op, from_inside)
            name = symbol_name(member)
            if name is not None and names[name] != name:
                # The original remains the entry point, if it was one.
                renaming = {"sym_name": StringAttr(names[name]), **PRIVATE}
                member.attrs = member.attrs.updated({**dict.fromkeys(ENTRY_MARKS), **renaming})
            outer.body.append(member)
    nested.erase()
    return named_by_outer


def _unchanged_copies(nested: Module, outer: Module, tables: SymbolTables) -> set[Operation]:
    """The symbols of `nested` that equal their namesake in `outer`, as does all that they reach."""
    copies: set[Operation] = set()
    changed: list[Operation] = []
    users: dict[Operation, list[Operation]] = {}
    for symbol in nested.body.ops:
        original = tables.of(outer).get(symbol_name(symbol) or "")
        if original is None:
            continue
        if holds_state(symbol) or str(symbol.clone()) != _text_inside(original):
            changed.append(symbol)
            continue
        copies.add(symbol)
        for needed in referenced_symbols(symbol, tables):
            users.setdefault(needed, []).append(symbol)
    while changed:
        affected = copies.intersection(users.get(changed.pop(), ()))
        copies -= affected
        changed += affected
    return copies


def _text_inside(symbol: Operation) -> str:
    """The text that a copy of `symbol` has in the outlined module."""
    copy = symbol.clone()
    for op in ops_in_scope(copy):
        replace_symbol_references(op, as_seen_inside)
    return str(copy)


def _names_after_moving(
    nested: Module, copies: set[Operation], outer: SymbolTable
) -> dict[str, str]:
    inner = SymbolTable(nested)
    names: dict[str, str] = {}
    for symbol in nested.body.ops:
        name = symbol_name(symbol)
        if name is None:
            continue
        names[name] = name
        if name in outer and symbol not in copies:
            number = 0
            while f"{name}_{number}" in outer or f"{name}_{number}" in inner:
                number += 1
            names[name] = f"{name}_{number}"
    return names


def _inline_calls(module: Module, names: set[str]) -> None:
    """Inline the calls of the functions with `names`, and erase those that end up unused."""
    tables = SymbolTables()
    users = [op for member in module.body.ops for op in ops_in_scope(member)]
    references = Counter(
        reference.path[0] for op in users for reference in symbol_references(op.attrs)
    )
    for call in users:
        callee = None if call.is_erased else callee_of(call, tables)
        name = None if callee is None or callee.parent is not module else symbol_name(callee)
        if callee is None or name is None or name not in names:
            continue
        reason = obstacle_to_inlining(call, callee)
        can_move = references[name] == 1 and call.ancestor_in(module.body) is not callee
        if reason is None and not can_move and holds_state(callee):
            reason = "the callee has state of its own, and other calls"
        if reason is not None:
            call.warn(f"is not inlined: {reason}")
        elif can_move:
            inline_call(call, callee, consume=True)
            tables.of(module).erase(callee)
        else:
            references[name] -= 1
            copied = [op for inlined in inline_call(call, callee) for op in ops_in_scope(inlined)]
            references.update(
                reference.path[0] for op in copied for reference in symbol_references(op.attrs)
            )
