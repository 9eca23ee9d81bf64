"""The shapes that a subgraph is tested with, where its types leave sizes or ranks open."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Final

from skerry.ir.core import Operation
from skerry.ir.elements import DenseAttr
from skerry.ir.types import FloatType, IntegerType, TensorType, tensor_type

_LONGEST_INDEX_LIST: Final = 8
_MOST_DEMANDS: Final = 3
_LARGEST_SIZE: Final = 1 << 16
_MOST_ELEMENTS: Final = 1 << 22


def closed_types(types: Sequence[TensorType], ops: Sequence[Operation]) -> list[list[TensorType]]:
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
    # Past the batch, an open size must often match one that the ops state.
    if any(type.shape is None or None in type.shape[1:] for type in types):
        guesses += [(2, _always(size)) for size in _static_sizes(ops)[:_MOST_DEMANDS]]
    tried = [
        [_closed(type, rank, partial(size_of, at)) for at, type in enumerate(types)]
        for rank, size_of in guesses
    ]
    for count in _reshaped_counts(ops)[:_MOST_DEMANDS]:
        for rank, end in ((1, 0), (2, 0), (2, -1)):
            tried.append([_holding(type, count, rank, end) for type in types])
    found: list[list[TensorType]] = []
    for closed in tried:
        is_small = all((closed[at].element_count or 0) <= _MOST_ELEMENTS for at in open_inputs)
        if closed not in found and (is_small or not found):
            found.append(closed)
    return found


def _always(size: int) -> Callable[[int, int], int]:
    return lambda at, axis: size


def _closed(type: TensorType, rank: int, size_of: Callable[[int], int]) -> TensorType:
    shape = (None,) * rank if type.shape is None else type.shape
    sizes = [size_of(axis) if size is None else size for axis, size in enumerate(shape)]
    return tensor_type(sizes, type.element)


def _holding(type: TensorType, count: int, rank: int, end: int) -> TensorType:
    """With `count` elements if it can be, by the size of the open axis at one `end`."""
    shape = (None,) * rank if type.shape is None else type.shape
    axes = [axis for axis, size in enumerate(shape) if size is None]
    rest = max(1, count // math.prod([size or 1 for size in shape]))
    return _closed(type, rank, lambda axis: rest if axis == axes[end] else 1)


def _static_sizes(ops: Sequence[Operation]) -> list[int]:
    types = [type for op in ops for type in op.operand_types if isinstance(type, TensorType)]
    shapes = [type.shape or () for type in types if isinstance(type.element, FloatType)]
    return list(dict.fromkeys([size for shape in shapes for size in shape if size]))


def _reshaped_counts(ops: Sequence[Operation]) -> list[int]:
    """The numbers of elements that reshapes take, or take a multiple of."""
    types = [op.result.type for op in ops if op.record.primitive == "reshape"]
    shapes = [type.shape for type in types if isinstance(type, TensorType) and type.shape]
    return list(dict.fromkeys([math.prod([size or 2 for size in shape]) for shape in shapes]))


def _sizes_named(ops: Iterable[Operation]) -> Iterable[int]:
    """A slice up to one of these does nothing to a smaller tensor."""
    for op in ops:
        value = op.attrs.get("value")
        if not isinstance(value, DenseAttr) or value.count > _LONGEST_INDEX_LIST:
            continue
        if isinstance(value.type.element, IntegerType):
            yield from (abs(size) for size in value.integers() if abs(size) <= _LARGEST_SIZE)
