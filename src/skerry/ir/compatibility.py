"""MLIR's rule for types that know more or less about the shape of one value."""

from __future__ import annotations

from skerry.ir.types import ShapedType, Type, element_type


def are_shapes_compatible(first: Type, second: Type) -> bool:
    """Whether one value could have the shapes of both types."""
    if not isinstance(first, ShapedType) or not isinstance(second, ShapedType):
        return isinstance(first, ShapedType) == isinstance(second, ShapedType)
    if first.shape is None or second.shape is None:
        return True
    return len(first.shape) == len(second.shape) and all(
        one is None or other is None or one == other
        for one, other in zip(first.shape, second.shape, strict=True)
    )


def are_types_compatible(first: Type, second: Type) -> bool:
    """Whether the element types are the same, and the shapes compatible."""
    return element_type(first) is element_type(second) and are_shapes_compatible(first, second)
