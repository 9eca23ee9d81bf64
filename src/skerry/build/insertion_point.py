"""Making ops of any dialect at one point of a block. `Builder` adds the conveniences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr, SymbolRef
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.functions import is_function, signature_of
from skerry.ir.inference import infer_result_types
from skerry.ir.records import OpRecord, record_for
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import Type


class InsertionPoint:
    """Puts new ops, in order, at one point of a block. They get the location of `origin`."""

    def __init__(self, block: Block, before: Operation | None, origin: Operation | None) -> None:
        self.block = block
        self.origin = origin
        self.dialect = ""
        self.following = before

    @property
    def previous(self) -> Operation | None:
        """The op that a new one would follow."""
        return self.block.last if self.following is None else self.following.previous

    def ops_since(self, previous: Operation | None) -> list[Operation]:
        """The ops that were put here since `previous` was read."""
        ops = []
        op = self.previous
        while op is not None and op is not previous:
            ops.append(op)
            op = op.previous
        return ops[::-1]

    def move_to(self, block: Block, before: Operation | None) -> tuple[Block, Operation | None]:
        """Go on at another point. Returns the present one."""
        present = self.block, self.following
        self.block, self.following = block, before
        return present

    def insert(self, op: Operation) -> Operation:
        """Put a detached op here, or move one here."""
        if op is self.following:
            self.following = op.next
        else:
            self.block.insert(op, self.following)
        return op

    def create(
        self,
        name: str,
        operands: Iterable[Value] | Value = (),
        result_types: Iterable[Type] | Type | None = None,
        attributes: DictAttr | Mapping[str, object] = NO_ATTRIBUTES,
        regions: Iterable[Region] = (),
    ) -> Operation:
        """Make an op here. Attributes may be Python values, and result types are inferred."""
        record = record_for(name)
        attrs = attributes if isinstance(attributes, DictAttr) else _attrs(record, attributes)
        values = [operands] if isinstance(operands, Value) else _values(name, operands)
        held = tuple(regions)
        if isinstance(result_types, Type):
            result_types = [result_types]
        elif result_types is None:
            result_types = self.infer(record, [value.type for value in values], attrs, held)
        # An op that may have any number of results, and tells nothing of them, gets none.
        if result_types is None and record.results is not None:
            raise not_inferred(name)
        return self.insert(create_op(record, values, result_types or (), attrs, held, self.origin))

    def infer(
        self, record: OpRecord, operands: list[Type], attrs: DictAttr, regions: Iterable[Region]
    ) -> list[Type] | None:
        """The result types that such an op would have here, if its rule or its callee tells."""
        if record.results == 0:
            return []
        types = infer_result_types(record, operands, attrs, regions)
        if types is None and record.call is not None:
            types = self._returned_by(attrs.get(record.call.callee))
        if types is None and record.outputs:
            from skerry.build.vocabularies import vocabulary_of

            types = vocabulary_of(record.dialect).result_types(record, operands, attrs, {})
        return types

    def _returned_by(self, callee: Attribute | None) -> list[Type] | None:
        parent = self.block.parent
        if parent is None or not isinstance(callee, SymbolRef):
            return None
        function = SymbolTables().resolve(parent, callee)
        if function is None or not is_function(function):
            return None
        return list(signature_of(function).results)


def not_inferred(name: str) -> Error:
    return Error(f"the result types of '{name}' cannot be inferred: give result_types")


def _values(name: str, operands: Iterable[object]) -> list[Value]:
    values = []
    for operand in operands:
        if not isinstance(operand, Value):
            raise Error(f"an operand of '{name}' must be a Value, not {type(operand).__name__}")
        values.append(operand)
    return values


def _attrs(record: OpRecord, values: Mapping[str, Any]) -> DictAttr:
    for name, value in values.items():
        if type(name) is not str or not issubclass(type(value), Attribute):
            from skerry.ir.attribute_view import attrs_for

            return attrs_for(record, values)
    return DictAttr(values)
