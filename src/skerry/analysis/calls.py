"""Which ops run which functions."""

from __future__ import annotations

from collections.abc import Container
from typing import final

from skerry.analysis.components import components
from skerry.ir.attributes import ArrayAttr, DictAttr, OpaqueAttr, SymbolRef
from skerry.ir.core import Operation
from skerry.ir.functions import enclosing_function, is_function
from skerry.ir.symbols import SymbolTables, symbol_references


@final
class CallGraph:
    """The calls in a module and in the modules nested in it, each found when first asked for.

    Any op that names a function in an attribute, at any depth, counts as calling it.
    """

    def __init__(self, module: Operation) -> None:
        self.module = module
        self._tables = SymbolTables()
        # Ops of one form share their attributes. Holding those keeps their ids from being reused.
        self._references: dict[int, tuple[DictAttr, list[SymbolRef]]] = {}
        self._called: dict[Operation, list[Operation]] = {}
        self._callers: dict[Operation, list[Operation]] | None = None
        self._is_recursive: dict[Operation, bool] = {}
        self._homes: dict[Operation, Operation | None] = {}

    def callees(self, op: Operation) -> list[Operation]:
        """The functions that the attributes of `op` itself name."""
        references = self._references_in(op.attrs)
        if not references:
            return []
        self._homes[op] = enclosing_function(op)
        symbols = [self._tables.resolve(op, reference) for reference in references]
        return list(
            {symbol: None for symbol in symbols if symbol is not None and is_function(symbol)}
        )

    def bodies(self, op: Operation) -> list[Operation | None]:
        """For each function that the control flow of `op` names: it, or None if it is missing."""
        control = op.record.control
        named = [] if control is None else control.references(op)
        symbols = [self._tables.resolve(op, reference) for reference in named]
        return [
            symbol if symbol is not None and is_function(symbol) else None for symbol in symbols
        ]

    def note_placed(self, op: Operation) -> bool:
        """Take in an op that is new or has moved. Returns whether it is a call not seen there."""
        if not self.names_symbol(op):
            return False
        function = enclosing_function(op)
        if op in self._homes and self._homes[op] is function:
            return False
        self._callers, self._is_recursive = None, {}
        if function is not None:
            self._called.pop(function, None)
        return True

    def is_call(self, op: Operation) -> bool:
        """Whether `op` names a symbol, or did when it was last looked at."""
        return op in self._homes or self.names_symbol(op)

    def names_symbol(self, op: Operation) -> bool:
        return len(op.attrs.entries) > 0 and len(self._references_in(op.attrs)) > 0

    def callers(self, function: Operation) -> list[Operation]:
        """The ops that name `function`, in program order."""
        if self._callers is None:
            self._callers = {}
            for op in self.module.descendants():
                for callee in self.callees(op):
                    self._callers.setdefault(callee, []).append(op)
        return self._callers.get(function, [])

    def called_by(self, function: Operation) -> list[Operation]:
        """The functions that the ops in `function` name."""
        called = self._called.get(function)
        if called is None:
            calls = [op for op in function.descendants() if self.names_symbol(op)]
            named = {callee: None for op in calls for callee in self.callees(op)}
            called = self._called[function] = list(named)
        return called

    def bottom_up(
        self, function: Operation, done: Container[Operation] = ()
    ) -> list[list[Operation]]:
        """`function` and all that it reaches, callees first, as far as they are not `done`.

        Functions that call each other share a list.
        """
        if function in done:
            return []
        if all(callee in done for callee in self.called_by(function)):
            return [[function]]
        return components(
            [function],
            lambda caller: [callee for callee in self.called_by(caller) if callee not in done],
        )

    def is_recursive(self, function: Operation) -> bool:
        for cycle in self.bottom_up(function, self._is_recursive):
            for member in cycle:
                self._is_recursive[member] = len(cycle) > 1 or member in self.called_by(member)
        return self._is_recursive[function]

    def _references_in(self, attrs: DictAttr) -> list[SymbolRef]:
        known = self._references.get(id(attrs))
        if known is None:
            references = [
                reference
                for value in attrs.entries.values()
                if isinstance(value, (SymbolRef, ArrayAttr, DictAttr, OpaqueAttr))
                for reference in symbol_references(value)
            ]
            known = self._references[id(attrs)] = (attrs, references)
        return known[1]
