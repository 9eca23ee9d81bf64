"""Running serialized nodes and functions on eager tensors."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2, node_def_pb2
from tensorflow.python.eager import context, execute


class LoadedLibrary:
    """Keeps the functions of a `FunctionDefLibrary` callable for as long as it lives.

    A process has one scope for all its functions, so give them names that nothing else has.
    """

    def __init__(self, serialized: bytes) -> None:
        context.ensure_initialized()
        names: list[str] = []
        weakref.finalize(self, _remove_functions, names).atexit = False
        for function in function_pb2.FunctionDefLibrary.FromString(serialized).function:
            context.context().add_function_def(function)
            names.append(function.signature.name)

    def call(self, name: str, inputs: Sequence[Any], result_count: int) -> list[Any]:
        return list(
            context.context().call_function(name.encode(), list(inputs), result_count) or ()
        )


def _remove_functions(names: list[str]) -> None:
    for name in names:
        context.remove_function(name)


def as_array(tensor: Any) -> Any:
    return np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)


def run_node(node_def: bytes, inputs: Sequence[Any], result_count: int) -> list[Any]:
    """Run one op on the default device. The functions that it names must be loaded."""
    kind, attrs = _eager_op(node_def)
    return list(execute.execute(kind, result_count, list(inputs), attrs, context.context()) or ())


@lru_cache(maxsize=4096)
def _eager_op(node_def: bytes) -> tuple[bytes, tuple[Any, ...]]:
    """Attributes with an underscore speak to graph passes, and an eager op refuses them."""
    node = node_def_pb2.NodeDef.FromString(node_def)
    pairs = [(name, _python(value)) for name, value in node.attr.items() if name[0] != "_"]
    return node.op.encode(), tuple(item for pair in pairs for item in pair)


def _python(value: Any) -> Any:
    field = value.WhichOneof("value")
    if field != "list":
        return _item(field, getattr(value, field))
    return [_item(field.name, item) for field, items in value.list.ListFields() for item in items]


def _item(field: str, item: Any) -> Any:
    if field == "shape":
        sizes = [None if dimension.size < 0 else dimension.size for dimension in item.dim]
        return None if item.unknown_rank else sizes
    return item.name if field == "func" else item
