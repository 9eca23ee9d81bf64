"""Making ops at an insertion point."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.types import Type


class Builder:
    """Puts new ops, in order, at one point of a block. They get the location of `origin`."""

    def __init__(self, block: Block, before: Operation | None, origin: Operation | None) -> None:
        self.block = block
        self.origin = origin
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
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attributes: DictAttr | Mapping[str, object] = NO_ATTRIBUTES,
        regions: Iterable[Region] = (),
    ) -> Operation:
        """Make an op here. Attributes may be plain Python values."""
        if not isinstance(attributes, DictAttr):
            attributes = DictAttr({key: _attribute(value) for key, value in attributes.items()})
        return self.insert(
            create_op(name, operands, result_types, attributes, regions, self.origin)
        )

    def __repr__(self) -> str:
        place = "at the end of a block" if self._before is None else f"before {self._before!r}"
        return f"<Builder {place}>"


def _attribute(value: object) -> Attribute:
    if isinstance(value, Attribute):
        return value
    from skerry.ir.python_values import to_attribute

    return to_attribute(value)


def _block_of(op: Operation) -> Block:
    if op.block is None:
        raise op.error("was erased, and cannot be used" if op.is_erased else "is in no block")
    return op.block
