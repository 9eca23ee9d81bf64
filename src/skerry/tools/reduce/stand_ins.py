"""Deleting ops whose results are still used, by giving the users something else of that type."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from skerry.build.builder import Builder
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Module, Operation, Value
from skerry.ir.dialect import STANDARD
from skerry.ir.functions import is_function
from skerry.ir.nodes import is_control
from skerry.ir.records import ISOLATED
from skerry.rewrite.edits import change_signature, drop_operands
from skerry.rewrite.rewriter import Rewriter

PLACEHOLDER = STANDARD.cast.name


def is_placeholder(op: Operation) -> bool:
    """Whether `op` makes values out of nothing, where they cannot be arguments."""
    return op.name == PLACEHOLDER and not op.operands


def delete(module: Module, ops: Iterable[Operation]) -> None:
    """Erase `ops`, with stand-ins for the results that other ops use."""
    doomed = list(ops)
    disconnect(doomed)
    stand_in(module, [result for op in doomed for result in op.results])
    for op in doomed:
        if not op.is_erased:
            op.erase()


def disconnect(ops: Iterable[Operation]) -> None:
    """Make `ops` and all inside them use nothing."""
    for inner in dict.fromkeys(with_descendants(ops)):
        inner.set_operands(())


def stand_in(module: Module, values: Iterable[Value]) -> None:
    """Take all users away from `values`.

    A control edge is dropped. Another value becomes an argument of its function, or comes from a
    placeholder if the function has callers.
    """
    controls: dict[Operation, set[int]] = {}
    by_scope: dict[Operation, list[Value]] = {}
    for value in values:
        if is_control(value):
            for user, index in value.uses:
                controls.setdefault(user, set()).add(index)
        elif value.is_used:
            by_scope.setdefault(_scope_of(value), []).append(value)
    for user, indices in controls.items():
        drop_operands(user, indices)
    with Rewriter(module) as rewriter:
        entries = {op for op in by_scope if is_function(op) and not rewriter.calls.callers(op)}
    for scope, needed in by_scope.items():
        if scope in entries:
            replacements = _new_arguments(scope, needed)
        else:
            replacements = _placeholders(scope.body, needed)
        for value, replacement in zip(needed, replacements, strict=True):
            value.replace_uses_with(replacement)


def _scope_of(value: Value) -> Operation:
    """The nearest op around the users of `value` that can use nothing from outside.

    They may have just been hoisted out of the op that defines it.
    """
    scope = next(iter(value.users)).parent
    while scope is not None and not scope.record.has(ISOLATED):
        scope = scope.parent
    assert scope is not None
    return scope


def _new_arguments(function: Operation, values: Sequence[Value]) -> list[Value]:
    types = [value.type for value in values]
    change_signature(function, add_inputs=types)
    return function.body.add_arguments(types)


def _placeholders(block: Block, values: Sequence[Value]) -> list[Value]:
    types = [value.type for value in values]
    return list(Builder.at_start(block).create(PLACEHOLDER, (), types).results)
