"""TensorFlow's calls and control flow pass only tensors."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.ir.core import Operation, Value
from skerry.ir.types import TensorType


def require_tensors(op: Operation, values: Iterable[Value], carrier: str) -> None:
    """Raise an error at `op` unless the TensorFlow op called `carrier` can pass all `values`."""
    for value in values:
        if not isinstance(value.type, TensorType):
            raise op.error(
                f"cannot be outlined: '{carrier}' passes only tensors, "
                f"and would have to pass a value of type '{value.type.text}'"
            )
