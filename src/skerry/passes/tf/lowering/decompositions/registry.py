"""The table of decompositions, and what they are written with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from skerry.build.builder import Builder
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.ir.core import Block, Module, Operation, Region, Value
from skerry.ir.types import I1, I32, element_type, tensor_type
from skerry.rewrite.edits import cast

Decomposition = Callable[[Operation, Any], Value | Sequence[Value] | None]
"""From an op and the builder's `tf` functions to its new results. None leaves it as it is.

It takes sizes from `tf.Shape`, so that it holds for open ones.
"""

_FAMILIES = ("arithmetic", "cells", "images", "random_numbers", "scatters", "suppression")
_TABLE: dict[str, Decomposition] = {}


def decomposes(*names: str) -> Callable[[Decomposition], Decomposition]:
    def register(function: Decomposition) -> Decomposition:
        _TABLE.update({f"tf.{name}": function for name in names})
        return function

    return register


def decompositions() -> dict[str, Decomposition]:
    for family in _FAMILIES:
        import_module(f"{__package__}.{family}")
    return _TABLE


def decompose(module: Module) -> bool:
    """Returns whether anything changed. The new ops have no shapes until those are inferred."""
    table = decompositions()
    changes = [rewrite(op, table[op.name]) for op in module.walk(*table)]
    return any(changes)


def rewrite(op: Operation, decomposition: Decomposition) -> bool:
    with tf_builder(Builder.before(op)) as builder:
        found = decomposition(op, builder.tf)
        if found is None:
            return False
        pairs = zip([found] if isinstance(found, Value) else found, op.result_types, strict=True)
        op.replace_with([cast(builder, value, type, TENSORFLOW) for value, type in pairs])
    return True


def tf_builder(builder: Builder) -> Builder:
    builder.dialect = "tf"
    return builder


def like(tf: Any, value: Value, model: Value) -> Any:
    """`value` with the element type of `model`."""
    return tf.Cast(value, element_type(model.type))


def size_of(tf: Any, value: Value, axis: int) -> Any:
    bounds = [axis], [axis + 1], [1]
    return tf.StridedSlice(tf.Shape(value), *bounds, shrink_axis_mask=1)


def counting(tf: Any, count: Value | int) -> Any:
    """0, 1, 2 and so on, as `i32`."""
    return tf.Range(0, count, 1)


def repeat(
    op: Operation, count: Value, start: Sequence[Value], step: Callable[..., Sequence[Value]]
) -> Sequence[Value]:
    """A loop before `op`. `step` gets `tf`, the number of the trip and the carried values."""
    builder, counter = tf_builder(Builder.before(op)), tensor_type((), I32)
    types = [counter, *[tensor_type(None, element_type(value.type)) for value in start]]
    limit = cast(builder, count, counter, TENSORFLOW)
    test, body = Block(types), Block(types)
    with tf_builder(Builder.at_end(test, op)) as inner:
        going = inner.tf.Less(test.arguments[0], limit, result_types=[tensor_type((), I1)])
        inner.create("tf.Yield", [going], [])
    with tf_builder(Builder.at_end(body, op)) as inner:
        inner.create("tf.Yield", [body.arguments[0] + 1, *step(inner.tf, *body.arguments)], [])
    operands, regions = [builder.tf.Const(0), *start], [Region(test), Region(body)]
    attrs = {"is_stateless": True}
    return builder.create("tf.WhileRegion", operands, types, attrs, regions).results[1:]
