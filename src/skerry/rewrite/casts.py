"""Passing a tensor where TensorFlow expects it with a more or less precise type."""

from __future__ import annotations

from skerry.ir.attributes import FALSE
from skerry.ir.builder import Builder
from skerry.ir.core import Value
from skerry.ir.types import Type


def cast(builder: Builder, value: Value, type: Type) -> Value:
    """`value` if it has `type`, and otherwise a `tf.Cast` of it."""
    if value.type is type:
        return value
    return builder.create("tf.Cast", [value], [type], {"Truncate": FALSE}).result
