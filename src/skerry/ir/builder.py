"""Making ops at an insertion point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Final

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr, SymbolRef
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.diagnostics import Error
from skerry.ir.functions import is_function, signature_of
from skerry.ir.inference import infer_result_types
from skerry.ir.records import OpRecord, record_for
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import Type

if TYPE_CHECKING:
    from skerry.dialects.op_stubs import ChloOps, StablehloOps, TfOps

_entered: Final[ContextVar[list[Builder]]] = ContextVar("entered")


class Builder:
    """Puts new ops, in order, at one point of a block. They get the location of `origin`.

    Inside `with builder:`, it also gets the ops of Python's operators on values. They are of
    `dialect`, or while that is empty, of the dialect around.
    """

    def __init__(self, block: Block, before: Operation | None, origin: Operation | None) -> None:
        self.block = block
        self.origin = origin
        self.dialect = ""
        self._before = before

    @staticmethod
    def before(op: Operation) -> Builder:
        return Builder(_block_of(op), op, op)

    @staticmethod
    def after(op: Operation) -> Builder:
        return Builder(_block_of(op), op.next, op)

    @staticmethod
    def at_start(block: Block, origin: Operation | None = None) -> Builder:
        return Builder(block, block.first, origin or block.parent)

    @staticmethod
    def at_end(block: Block, origin: Operation | None = None) -> Builder:
        return Builder(block, None, origin or block.parent)

    @property
    def stablehlo(self) -> StablehloOps:
        """A function for each op, such as `transpose(x, [1, 0])`."""
        return self._functions("stablehlo")  # type: ignore[no-any-return]

    @property
    def mhlo(self) -> StablehloOps:
        return self._functions("mhlo")  # type: ignore[no-any-return]

    @property
    def chlo(self) -> ChloOps:
        return self._functions("chlo")  # type: ignore[no-any-return]

    @property
    def tf(self) -> TfOps:
        return self._functions("tf")  # type: ignore[no-any-return]

    @property
    def previous(self) -> Operation | None:
        """The op that a new one would follow."""
        return self.block.last if self._before is None else self._before.previous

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
        present = self.block, self._before
        self.block, self._before = block, before
        return present

    def insert(self, op: Operation) -> Operation:
        """Put a detached op here, or move one here."""
        if op is self._before:
            self._before = op.next
        else:
            self.block.insert(op, self._before)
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
            from skerry.ir.vocabulary import vocabulary_of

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

    def _functions(self, dialect: str) -> Any:
        from skerry.ir.op_functions import functions_of

        return functions_of(self, dialect)

    def __enter__(self) -> Builder:
        _entered.set([*_entered.get([]), self])
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        place = "at the end of a block" if self._before is None else f"before {self._before!r}"
        return f"<Builder {place}>"


def active_builder() -> Builder | None:
    entered = _entered.get([])
    return entered[-1] if entered else None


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


def _block_of(op: Operation) -> Block:
    if op.block is None:
        raise op.error("was erased, and cannot be used" if op.is_erased else "is in no block")
    return op.block
