"""When two types may be those of one value."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.types import (
    DialectType,
    TensorType,
    Type,
    dialect_type,
    leaf_types,
    tensor_type,
)


def without_shape(type: Type) -> Type:
    if not isinstance(type, TensorType):
        return type
    element = type.element
    if isinstance(element, DialectType) and element.subtypes:
        element = dialect_type(element.name)
    return tensor_type(None, element, type.encoding)


def are_compatible(first: Type, second: Type) -> bool:
    """Whether one value could have both types."""
    if first is second:
        return True
    from skerry.dialects.tf.tf_type import are_cast_compatible

    first, second = canonical_leaf_types([first, second])
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        encodings = {first.encoding, second.encoding}
        is_bound_resolved = "" in encodings and "bounds" in first.encoding + second.encoding
        if len(encodings) > 1 and not (is_bound_resolved and first.shape != second.shape):
            return False
    return are_cast_compatible(first, second)


def canonical_leaf_types(types: Sequence[Type]) -> tuple[Type, ...]:
    leaves = leaf_types(types)
    if any("mhlo." in leaf.text for leaf in leaves):
        from skerry.dialects.hlo.conversion import stablehlo_type

        return tuple([stablehlo_type(leaf) for leaf in leaves])
    return tuple(leaves)
