"""How a dialect says which axes an op only carries along, as most ops do with a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, final

from skerry.ir.core import Operation
from skerry.ir.types import TensorType, Type, leaf_types

if TYPE_CHECKING:
    from skerry.ir.primitives import Primitive

Sources: TypeAlias = list[int | None]
"""A label for each axis of a value, as in an einsum. An axis that the op works along has None."""


@final
class AxisMap:
    """Axes with one label have one size, on which nothing that the op computes depends.

    An axis or a value that is left out has no label. If the op `stretches`, an operand's axis of
    size 1 may keep that size when the others change. One that `is_elementwise` works along no
    axis, so it carries those of a tensor whose rank is unknown too. `scales_like` is "divide"
    or "multiply" for an op that does so in a way of its own, and therefore has no such primitive.
    """

    def __init__(
        self,
        operands: list[Sources],
        results: list[Sources],
        stretches: bool = False,
        is_elementwise: bool = False,
    ) -> None:
        self.operands = operands
        self.results = results
        self.stretches = stretches
        self.is_elementwise = is_elementwise
        self.scales_like: Primitive = ""


def numbered(rank: int, skipped: Sequence[int], start: int = 0) -> Sources:
    """Labels that count from `start`, for all axes but the `skipped` ones."""
    numbers = iter(range(start, start + rank))
    return [None if axis in skipped else next(numbers) for axis in range(rank)]


def is_unranked(type: Type) -> bool:
    return isinstance(type, TensorType) and type.shape is None


def axis_sizes(type: Type) -> list[int | None]:
    """The shape of a tensor. The axes of a tuple are those of its leaves, one after another."""
    tensors = [leaf for leaf in leaf_types([type]) if isinstance(leaf, TensorType)]
    return [size for tensor in tensors for size in tensor.shape or ()]


def broadcast_axes(op: Operation, touched: int | None = None) -> AxisMap:
    """For an op that broadcasts as NumPy does, and may work along one axis of its result."""
    result = axis_sizes(op.results[0].type)
    labels: Sources = [None if axis == touched else axis for axis in range(len(result))]
    operands: list[Sources] = []
    for type in op.operand_types:
        sizes = axis_sizes(type)
        start = len(result) - len(sizes)
        placed = list(enumerate(sizes, start)) if start >= 0 else []
        operands.append([None if size == 1 != result[at] else labels[at] for at, size in placed])
    return AxisMap(operands, [labels], True, touched is None)
