"""The state that the parser of a custom form fills in."""

from __future__ import annotations

from typing import final

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.locations import Location
from skerry.ir.records import OpRecord
from skerry.ir.types import Type


@final
class Use:
    """A value's name in the text, such as `%0` or `%0#1`, before its type is known."""

    __slots__ = ("name", "offset")

    def __init__(self, name: str, offset: int) -> None:
        self.name = name
        self.offset = offset


@final
class Argument:
    """A block argument that a custom form declares before its region."""

    def __init__(self, use: Use, type: Type) -> None:
        self.use = use
        self.type = type
        self.attrs = NO_ATTRIBUTES
        self.location: Location | str | None = None


@final
class OpState:
    """The op being read.

    A custom form fills in `uses` and `operand_types`, which the parser then turns into `operands`.
    After that the record's `upgrade` may change anything, `record` too, or set `is_dropped`.
    """

    def __init__(self, record: OpRecord, offset: int) -> None:
        self.record = record
        self.offset = offset
        self.uses: list[Use] = []
        self.operand_types: list[Type] = []
        self.operands: list[Value] = []
        self.result_types: list[Type] = []
        self.attrs = NO_ATTRIBUTES
        self.regions: list[Region] = []
        self.successors: list[Block] = []
        self.implicit_ops: list[Operation] = []
        self.is_dropped = False

    def set_attr(self, name: str, value: Attribute | None) -> None:
        """Set an attribute, or remove it with None."""
        self.attrs = self.attrs.updated({name: value})

    def add_attrs(self, attrs: DictAttr) -> None:
        self.attrs = self.attrs.updated(attrs.entries) if self.attrs.entries else attrs

    def implicit_op(
        self, block: Block, name: str, operands: list[Value], result_types: list[Type]
    ) -> Operation:
        """Append to `block` an op that the form implies. It will share this op's location."""
        op = create_op(name, operands, result_types)
        block.append(op)
        self.implicit_ops.append(op)
        return op
