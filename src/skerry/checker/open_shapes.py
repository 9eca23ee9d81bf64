"""The shapes that a subgraph is tested with, where its types leave sizes or ranks open."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Final

from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr
from skerry.ir.types import IntegerType, TensorType, tensor_type

_LONGEST_INDEX_LIST: Final = 8
_LARGEST_SIZE: Final = 1 << 16
_MOST_ELEMENTS: Final = 1 << 22


def closed_types(types: Sequence[TensorType], ops: Iterable[Operation]) -> list[list[TensorType]]:
    """Some lists of static types that `types` allow. Not every one need suit the `ops`."""
    if all(type.element_count is not None for type in types):
        return [list(types)]
    open_inputs = [at for at, type in enumerate(types) if type.element_count is None]
    beyond = 1 + max(_sizes_named(ops), default=0)
    # Each has a rank, and a size by the input's position and the axis.
    guesses: list[tuple[int, Callable[[int, int], int]]] = [
        (2, lambda at, axis: 3),
        (3, lambda at, axis: 2),
        (4, lambda at, axis: 2),
        (2, lambda at, axis: 2 + axis),
        (2, lambda at, axis: 1 if at == open_inputs[0] else 3),
        (2, lambda at, axis: 1 if at == open_inputs[-1] else 3),
        (2, lambda at, axis: 3 if axis else 0),
        (2, lambda at, axis: max(beyond, 3)),
        (2, lambda at, axis: 3 if axis else max(beyond, 3)),
    ]
    found: list[list[TensorType]] = []
    for rank, size_of in guesses:
        closed = []
        for at, type in enumerate(types):
            shape = (None,) * rank if type.shape is None else type.shape
            sizes = [size_of(at, axis) if size is None else size for axis, size in enumerate(shape)]
            closed.append(tensor_type(sizes, type.element))
        is_small = all((closed[at].element_count or 0) <= _MOST_ELEMENTS for at in open_inputs)
        if closed not in found and (is_small or not found):
            found.append(closed)
    return found


def _sizes_named(ops: Iterable[Operation]) -> Iterable[int]:
    """A slice up to one of these does nothing to a smaller tensor."""
    for op in ops:
        value = op.attrs.get("value")
        if not isinstance(value, DenseAttr) or value.count > _LONGEST_INDEX_LIST:
            continue
        if isinstance(value.type.element, IntegerType):
            yield from (abs(size) for size in value.integers() if abs(size) <= _LARGEST_SIZE)
