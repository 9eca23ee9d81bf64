"""`--inline-composites`."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from skerry.ir.core import Module
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.ir.symbols import SymbolTables
from skerry.passes.general.inline_calls import inline_where
from skerry.rewrite.composites import composite_name, composite_to_call
from skerry.rewrite.inline import callee_of


def inline_composites(module: Module, *, except_: Sequence[str] = ()) -> None:
    """Replace each `composite` by the ops of its decomposition.

    `except` lists the names, or globs, of composites that stay. Composites inside decompositions
    are opened too, and private decompositions that nothing needs any more are erased. Where
    `--inline` would keep a call, as for a sharding that the ops cannot take over, the composite
    becomes a `func.call`.
    """
    calls = set()
    for op in module.descendants():
        name = None if op.is_erased else composite_name(op)
        if name is not None and not any(fnmatchcase(name, glob) for glob in except_):
            calls.add(composite_to_call(op))
    if calls:
        tables = SymbolTables()
        decompositions = {callee_of(call, tables) for call in calls}
        inline_where(module, lambda call, _callee: call in calls)
        erase_unreachable(module, lambda op: op in decompositions and is_hidden(op, module))
