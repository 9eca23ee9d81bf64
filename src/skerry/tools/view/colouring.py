"""What the colour of an op stands for."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.attributes import StringAttr
from skerry.ir.core import Operation
from skerry.ir.symbols import SymbolTables
from skerry.passes.general.support.partition_targets import TARGET
from skerry.tools.excerpts import brief

DIALECT, PARTITION = "dialect", "partition"
_WIDTH = 72


class Colouring:
    """Sorts ops by `name`: dialect, partition or an attribute. The default suits `ops`."""

    def __init__(self, ops: Sequence[Operation], name: str | None) -> None:
        self._tables = SymbolTables()
        self.name = name or (PARTITION if any(map(self._target, ops)) else DIALECT)

    def category(self, op: Operation) -> str | None:
        if self.name == DIALECT:
            return op.dialect
        return self._target(op) if self.name == PARTITION else _inherited(op, self.name)

    def _target(self, op: Operation) -> str | None:
        """The target of the partition that `op` calls or lies in."""
        for reference in op.record.call.references(op) if op.record.call else ():
            callee = self._tables.resolve(op, reference)
            if callee is not None and TARGET in callee.attrs:
                return _inherited(callee, TARGET)
        return _inherited(op, TARGET)


def _inherited(op: Operation, attribute: str) -> str | None:
    """The `attribute` of `op`, or of the nearest op around it that has one."""
    outer: Operation | None = op
    while outer is not None:
        value = outer.attrs.get(attribute)
        if value is not None and value != StringAttr(""):
            return value.value if isinstance(value, StringAttr) else brief(value, _WIDTH)
        outer = outer.parent
    return None
