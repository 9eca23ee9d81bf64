"""Running serialized nodes and functions on eager tensors."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2, node_def_pb2
from tensorflow.python.eager import context, execute

from skerry.frameworks.tensorflow.worker.libraries import called_from
from skerry.ir.buffer_file import place_of

PLAIN_NUMBERS = (
    *("bfloat16", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
)
_PIECE = 1 << 18


class LoadedLibrary:
    """Keeps the functions of a `FunctionDefLibrary` callable for as long as it lives.

    A process has one scope for all its functions, so give them names that nothing else has.
    """

    def __init__(self, serialized: bytes) -> None:
        context.ensure_initialized()
        names: list[str] = []
        weakref.finalize(self, _remove_functions, names).atexit = False
        library = function_pb2.FunctionDefLibrary.FromString(serialized)
        if library.gradient:
            _call_stated_gradients(library)
        for function in library.function:
            context.context().add_function_def(function)
            names.append(function.signature.name)

    def call(self, name: str, inputs: Sequence[Any], result_count: int) -> list[Any]:
        return list(
            context.context().call_function(name.encode(), list(inputs), result_count) or ()
        )


def _call_stated_gradients(library: Any) -> None:
    """An eager context takes no table of gradients, and would derive its own in their place."""
    functions = {function.signature.name: function for function in library.function}
    stated = {entry.function_name: entry.gradient_func for entry in library.gradient}
    for node in (node for function in library.function for node in function.node_def):
        if node.op != "SymbolicGradient":
            continue
        target = node.attr["f"].func
        if target.name in stated:
            node.op, target.name = "StatefulPartitionedCall", stated[target.name]
        elif stated.keys() & called_from(functions, [target.name]):
            raise ValueError(
                f"'{node.name}' differentiates through a function with a gradient of its own, "
                "which only a Session can do: save the module as a GraphDef, and run that in one"
            )


def _remove_functions(names: list[str]) -> None:
    for name in names:
        context.remove_function(name)


def as_array(tensor: Any) -> Any:
    return np.asarray(tensor.numpy(), object if tensor.dtype == tf.string else None)


def as_tensor(array: Any, dtype: Any = None) -> Any:
    """As `tf.constant`, but a large array is copied into memory that TensorFlow itself allocated.

    A gather copies a whole variable whose memory came from NumPy.
    """
    is_large = array.nbytes > _PIECE and array.dtype.isnative and array.dtype.name in PLAIN_NUMBERS
    if is_large and (dtype is None or tf.as_dtype(dtype) == tf.as_dtype(array.dtype)):
        with tf.device("CPU:0"):
            tensor = tf.raw_ops.Empty(shape=array.shape, dtype=array.dtype)
        room = bytes_of(tensor)
        if np.may_share_memory(room, bytes_of(tensor)):
            for at, piece in zip(range(0, room.size, _PIECE), pieces_of(array), strict=True):
                room[at : at + _PIECE] = np.frombuffer(piece, np.uint8)
            return tensor
    return tf.constant(array, dtype)


def bytes_of(tensor: Any) -> Any:
    """The memory of a tensor of numbers on the CPU, as a flat array of bytes."""
    return np.ravel(tensor.__array__()).view(np.uint8)


def pieces_of(array: Any) -> Iterator[bytes]:
    """The bytes of `array`. A mapped one is read from its file, so its pages take no memory."""
    starts = range(0, array.nbytes, _PIECE)
    if place := place_of(array):
        file, start = place
        return (file.read(start + at, min(_PIECE, array.nbytes - at)) for at in starts)
    flat = np.ravel(array).view(np.uint8)
    return (flat[at : at + _PIECE].tobytes() for at in starts)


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
