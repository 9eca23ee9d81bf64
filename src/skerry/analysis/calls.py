"""Which ops run which functions, and what they pass to them."""

from __future__ import annotations

from collections.abc import Container
from typing import Final, final

from skerry.analysis.components import components
from skerry.ir.attributes import ArrayAttr, DictAttr, OpaqueAttr, SymbolRef
from skerry.ir.core import Operation, Value
from skerry.ir.symbols import SymbolTables, symbol_references

CALLS: Final = frozenset(
    {
        "func.call",
        "tf.LegacyCall",
        "tf.PartitionedCall",
        "tf.StatefulPartitionedCall",
        "tf_device.cluster_func",
        "tf_device.launch_func",
    }
)
"""Ops that run one function on their operands."""
BRANCHES: Final = frozenset({"tf.If", "tf.Case", "tf.StatelessIf", "tf.StatelessCase", "tf.XlaIf"})
"""Ops whose first operand chooses a function to run on the others."""
LOOPS: Final = frozenset({"tf.While", "tf.StatelessWhile", "tf.XlaWhile"})
"""Ops that run the functions `cond` and `body` on values that start as their operands."""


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

    def callees(self, op: Operation) -> list[Operation]:
        """The functions that the attributes of `op` itself name."""
        references = self._references_in(op.attrs)
        if not references:
            return []
        symbols = [self._tables.resolve(op, reference) for reference in references]
        return list({each: None for each in symbols if each is not None and is_function(each)})

    def callee(self, op: Operation, attribute: str) -> Operation | None:
        """The function that one attribute of `op` names."""
        reference = op.attrs.get(attribute)
        symbol = self._tables.resolve(op, reference) if isinstance(reference, SymbolRef) else None
        return symbol if symbol is not None and is_function(symbol) else None

    def names_symbol(self, op: Operation) -> bool:
        return bool(self._references_in(op.attrs))

    def names_missing_symbol(self, op: Operation) -> bool:
        references = self._references_in(op.attrs)
        return any(self._tables.resolve(op, each) is None for each in references)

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
            named = {each: None for op in function.descendants() for each in self.callees(op)}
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
        return components(
            [function], lambda caller: [each for each in self.called_by(caller) if each not in done]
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

    def __repr__(self) -> str:
        return f"<CallGraph of {self.module!r}>"


def is_function(op: Operation) -> bool:
    return len(op.regions) == 1 and "function_type" in op.attrs and "sym_name" in op.attrs


def has_body(function: Operation) -> bool:
    return bool(function.regions[0].blocks)


def enclosing_function(op: Operation) -> Operation | None:
    holder = op.parent
    while holder is not None and not is_function(holder):
        holder = holder.parent
    return holder


def passed_value(call: Operation, index: int) -> Value | None:
    """What the callees of `call` get as their argument `index`, if that is known.

    For a loop it is the result, which stands for the value in every round.
    """
    name = call.record.name
    values: tuple[Value, ...] = ()
    if name in CALLS:
        values = call.operands
    elif name in LOOPS:
        values = call.results
    elif name in BRANCHES:
        values, index = call.operands, index + 1
    return values[index] if index < len(values) else None
