"""Putting a match into a composite. Equal matches share one decomposition."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Final, final

from skerry.analysis.cheap_constants import is_shape_operand
from skerry.analysis.splats import splat_of
from skerry.analysis.structure import blocks_of
from skerry.build.builder import Builder
from skerry.ir.attributes import SymbolRef
from skerry.ir.captures import captured_values, with_descendants
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.dialect import dialect_named, dialect_of
from skerry.ir.functions import create_function, create_return, enclosing_function, has_body
from skerry.ir.layer_names import layer_name
from skerry.ir.locations import Location
from skerry.ir.records import CONSTANT, MOVES_DATA
from skerry.ir.strings import quote
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import function_type
from skerry.rewrite.composites import composite_name
from skerry.rewrite.outline import PRIVATE

_LARGEST_SHARED: Final = 400
"""Decompositions that were there before are compared only up to this many ops."""


@final
class Wrapping:
    """The replacement that `as_composite` describes."""

    def __init__(self, name: str, attributes: Any, version: int) -> None:
        self.name = name
        self.attributes = attributes
        self.version = version


def as_composite(
    name: str,
    attributes: Mapping[str, Any] | Callable[..., Mapping[str, Any]] | None = None,
    *,
    version: int = 0,
) -> Wrapping:
    """The replacement that wraps a rule's match in a `stablehlo.composite` called `name`.

    Its operands are the values of the pattern's variables, in order. `attributes` is a dictionary,
    or a function that takes variables, as a condition does, and returns one.
    """
    if "." not in name.strip("."):
        raise Error(f"the name of a composite needs a namespace, as in 'acme.{name}'")
    return Wrapping(name, attributes, version)


@final
class Decompositions:
    """The functions that composites name, in the module around `root`."""

    def __init__(self, root: Operation) -> None:
        while root.parent is not None:
            root = root.parent
        self._root = root
        self._tables = SymbolTables()
        self._functions: set[Operation] | None = None
        self._by_contents: dict[Hashable, Operation] = {}

    def hold(self, op: Operation) -> bool:
        return enclosing_function(op) in self._known()

    def wrap(
        self,
        wrapping: Wrapping,
        variables: dict[str, object],
        ops: list[Operation],
        inputs: list[Value],
        outputs: list[Value],
        twins: dict[Value, Value],
    ) -> Operation:
        """A composite before the op that gives `outputs`, for what computes them from `inputs`."""
        if not outputs or outputs[0].op is None:
            raise Error("a composite needs a result")
        root, given = outputs[0].op, wrapping.attributes
        attributes = given(**variables) if callable(given) else given
        self._known()
        table = self._tables.around(root)
        contents = _Contents(inputs, outputs, twins, set(ops))
        key = (table.module, wrapping.name, contents.key())
        function = self._by_contents.get(key)
        if function is None:
            function = self._by_contents[key] = contents.as_function(wrapping.name, root)
            table.insert(function)
            self._known().add(function)
        else:
            _make_names_relative(function)
        own: dict[str, object] = {"name": wrapping.name}
        own["decomposition"] = SymbolRef(symbol_name(function) or "")
        if attributes:
            own["composite_attributes"] = attributes
        if wrapping.version:
            own["version"] = wrapping.version
        kind = dialect_of(root).composite or dialect_named("stablehlo").composite
        types = [value.type for value in outputs]
        return Builder.before(root).create(kind, contents.inputs, types, own)

    def _known(self) -> set[Operation]:
        if self._functions is None:
            self._functions = set()
            for op in self._root.descendants():
                name = composite_name(op)
                callee = None if name is None else op.attrs.get("decomposition")
                function = (
                    self._tables.resolve(op, callee) if isinstance(callee, SymbolRef) else None
                )
                if function is not None and function not in self._functions:
                    self._functions.add(function)
                    self._offer(function, name)
        return self._functions

    def _offer(self, function: Operation, name: str | None) -> None:
        ops = function.body.ops[:-1] if has_body(function) else []
        if ops and len(ops) <= _LARGEST_SHARED and len(function.regions[0].blocks) == 1:
            body = function.body
            contents = _Contents(list(body.arguments), list(body.terminator.operands), {}, set(ops))
            if len(contents.ops) == len(ops):
                self._by_contents[function.parent, name, contents.key()] = function


@final
class _Contents:
    """The ops between `inputs` and `outputs`, in an order that only the flow of values decides.

    They are those of `allowed`, constants, and those that put open sizes together into a shape.
    Any other value that they use is one more input.
    """

    def __init__(
        self,
        inputs: list[Value],
        outputs: list[Value],
        twins: dict[Value, Value],
        allowed: set[Operation],
    ) -> None:
        self.inputs = list(inputs)
        self.ops: list[Operation] = []
        self._outputs = outputs
        self._twins = twins
        self._allowed = allowed
        self._seen = set(inputs)
        for value in outputs:
            self._visit(value)

    def _original(self, value: Value) -> Value:
        original = self._twins.get(value, value)
        return original if original in self.inputs else value

    def _visit(self, value: Value, is_shape: bool = False) -> None:
        value = self._original(value)
        op = value.op
        if value in self._seen:
            return
        is_own = op in self._allowed or (is_shape and op is not None and _builds_shape(op))
        if op is None or (not is_own and splat_of(value) is None):
            self._seen.add(value)
            self.inputs.append(value)
            return
        self._seen.update(op.results)
        for index, operand in enumerate(captured_values([op]) if op.regions else list(op.operands)):
            self._visit(operand, is_shape or is_shape_operand(op, index))
        self.ops.append(op)

    def key(self) -> Hashable:
        position: dict[Value, int] = {}
        for index, value in enumerate(self.inputs):
            position.setdefault(value, -1 - index)
        parts: list[Hashable] = [tuple([value.type for value in self.inputs])]
        for op in with_descendants(self.ops):
            used = tuple([position.get(self._original(value)) for value in op.operands])
            blocks = blocks_of(op)
            made = [*op.results, *[value for block in blocks for value in block.arguments]]
            for value in made:
                position.setdefault(value, len(position))
            sizes = tuple([(len(block.arguments), len(block.ops)) for block in blocks])
            parts.append((op.record, op.attrs, used, tuple([value.type for value in made]), sizes))
        return (tuple(parts), tuple([position[value] for value in self._outputs]))

    def as_function(self, name: str, origin: Operation) -> Operation:
        types = [value.type for value in self.inputs]
        body = Block(types)
        mapping: dict[Value, Value] = {}
        for index, value in enumerate(self.inputs):
            mapping.setdefault(value, body.arguments[index])
        for twin, original in self._twins.items():
            if original in self.inputs:
                mapping[twin] = mapping[original]
        for op in self.ops:
            body.append(op.clone(mapping))
        body.append(create_return([mapping[value] for value in self._outputs], origin))
        type = function_type(types, [value.type for value in self._outputs])
        return create_function(name, type, Region(body), PRIVATE, origin)


def _make_names_relative(function: Operation) -> None:
    """A shared body belongs to no one layer. Inlining puts the composite's name before its own."""
    for op in function.descendants():
        name = layer_name(op) or ""
        if "/" in name:
            op.location = Location((quote(name.rpartition("/")[2]) + "(", ")"), (op.location,))


def _builds_shape(op: Operation) -> bool:
    return op.record.has(CONSTANT | MOVES_DATA) or op.record.primitive == "convert"
