"""`--tf-group-by-dialect`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Block, Module, Operation
from skerry.ir.dialect import STANDARD
from skerry.ir.records import SYMBOL_TABLE
from skerry.ir.symbol_closure import modules_in
from skerry.ir.symbols import SymbolTable
from skerry.rewrite.outline import PRIVATE, can_outline, forward_referring_ops, outline_run


def group_by_dialect(
    module: Module, *, top_level: Sequence[str] = ("func", "glue", "ml_program")
) -> None:
    """Move each run of consecutive ops of one dialect to a function, so a back end sees only those.

    It takes every block of every function, nested blocks first, and leaves a `func.call` for each
    run. Ops of the dialects in `top-level` stay, and so do ops in the dialect of the op that holds
    them, terminators, symbols, and ops that need their parent. `--tf-order-by-dialect` beforehand
    gives longer runs.

    A new function is named after its dialect and a number, and carries `dialect = "<name>"`.
    Functions with that attribute are skipped, so a second run changes nothing. The arguments are
    the values that the run uses, in order of first use; the results are its values that are used
    outside, in order of definition. In a saved model the function is private.
    """
    dialects = frozenset([top_level] if isinstance(top_level, str) else top_level)
    for inner in modules_in(module):
        grouper = _Grouper(inner, dialects)
        for function in inner.functions:
            if "dialect" not in function.attrs:
                grouper.group_inside(function)


class _Grouper:
    """Groups the functions that are directly in one module."""

    def __init__(self, module: Module, top_level: frozenset[str]) -> None:
        self._table = SymbolTable(module)
        self._top_level = top_level
        self._visibility = PRIVATE if "tf_saved_model.semantics" in module.attrs else {}
        # Runs that stay are counted too, which gives the names that TensorFlow gives.
        self._run_number = 0

    def group_inside(self, parent: Operation) -> None:
        for region in parent.regions:
            for block in region.blocks:
                self._group_block(block, parent)

    def _group_block(self, block: Block, parent: Operation) -> None:
        pinned = forward_referring_ops(block)
        for dialect, ops in groupby(self._grouped_within(block), lambda op: op.record.dialect):
            self._run_number += 1
            run = list(ops)
            if dialect == parent.dialect or dialect in self._top_level:
                continue
            if dialect == "func":
                pinned.update(filter(self._calls_a_group, run))
            for moves, part in groupby(run, lambda op: op not in pinned and can_outline(op)):
                if moves:
                    self._outline(list(part), dialect)

    def _grouped_within(self, block: Block) -> Iterator[Operation]:
        """The ops of `block`, each once its own regions are done."""
        for op in block.ops:
            if op.regions and not op.record.has(SYMBOL_TABLE):
                self.group_inside(op)
            yield op

    def _calls_a_group(self, op: Operation) -> bool:
        reference = op.attrs.get("callee")
        callee = self._table.get(reference.name) if isinstance(reference, SymbolRef) else None
        return callee is not None and "dialect" in callee.attrs

    def _outline(self, run: list[Operation], dialect: str) -> None:
        while f"{dialect}{self._run_number}" in self._table:
            self._run_number += 1
        attrs = {"dialect": StringAttr(dialect), **self._visibility}
        outline_run(run, f"{dialect}{self._run_number}", self._table, attrs, STANDARD.call)
