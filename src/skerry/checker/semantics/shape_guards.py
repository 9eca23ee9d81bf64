"""The guards on shapes that old lowerings left in HLO, where static types show that they hold."""

from __future__ import annotations

from typing import final

from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr
from skerry.ir.types import TensorType, Type


@final
class ShapeGuards:
    """The terms that are known shapes, and the witnesses that are `satisfied`."""

    def __init__(self) -> None:
        self.satisfied: set[int] = set()
        self._extents: dict[int, tuple[int | None, ...]] = {}

    def learn(self, op: Operation, result: int) -> None:
        if op.name == "shape.const_shape":
            self._extents[result] = tuple(op.attr("shape", DenseAttr).integers())
        elif op.name == "shape.shape_of":
            shape = _static_shape(op.operands[0].type)
            if shape is not None:
                self._extents[result] = shape

    def holds(self, op: Operation, operands: list[int]) -> bool:
        """Whether `op` is a guard that cannot fail."""
        if op.name == "shape.const_witness":
            return bool(op.int_attr("passing"))
        if op.name == "shape.assuming_all":
            return self.satisfied.issuperset(operands)
        if not op.name.startswith("shape.cstr_") or not self._extents.keys() >= set(operands):
            return False
        shapes = [self._extents[operand] for operand in operands]
        if op.name == "shape.cstr_eq":
            return len(set(shapes)) == 1
        from skerry.dialects.tf.tf_type import broadcast_shape

        common: tuple[int | None, ...] | None = ()
        for shape in shapes:
            common = None if common is None else broadcast_shape(common, shape)
        return common is not None


def _static_shape(type: Type) -> tuple[int | None, ...] | None:
    return type.shape if isinstance(type, TensorType) and type.element_count is not None else None
