"""Runs ops and functions for the interpreter, on arrays, variables and values that are held here.

An input is an array, a tensor, `("held", number)` or `("variable", index into the values)`. The
reply has the results, with a number for each that has no array, and the variables that changed. If
the program rejects its data, the reply is the message.
"""

from __future__ import annotations

import itertools
import operator
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from skerry.frameworks.tensorflow.worker.eager import (
    LoadedLibrary,
    as_array,
    as_tensor,
    pieces_of,
    run_node,
)

_Reply = tuple[list[Any], dict[int, Any]] | str
_NO_KERNEL = ("No OpKernel", "No registered", "Value for attr", "Could not find device")

# Grappler regroups arithmetic, which can hide a fault. Its pruning stays: it decides what runs.
_REWRITERS = ("arithmetic_optimization", "constant_folding", "layout_optimizer", "remapping")

_held: dict[int, Any] = {}
# A worker that takes the place of a crashed one must not mistake that one's numbers for its own.
_numbers = itertools.count(os.getpid() << 40)
_loaded = lru_cache(maxsize=1024)(LoadedLibrary)


def run_op(node_def: bytes, inputs: list[Any], count: int, *state: Any) -> _Reply:
    return _run(lambda tensors: run_node(node_def, tensors, count), inputs, *state)


def call_function(name: str, library: bytes, inputs: list[Any], count: int, *state: Any) -> _Reply:
    optimizer = tf.config.optimizer
    usual = dict.fromkeys(_REWRITERS) | optimizer.get_experimental_options()
    optimizer.set_experimental_options(dict.fromkeys(_REWRITERS, False))
    try:
        return _run(lambda tensors: _loaded(library).call(name, tensors, count), inputs, *state)
    finally:
        optimizer.set_experimental_options(usual)


def take(number: int) -> Any:
    return _held.pop(number)


def _run(
    action: Callable[[list[Any]], list[Any]],
    inputs: list[Any],
    values: list[Any],
    released: list[int],
) -> _Reply:
    for number in released:
        _held.pop(number, None)
    if any(value is None for value in values):
        raise ValueError("it uses a variable that has no value yet")
    variables = [tf.Variable(_tensor(value), shape=tf.TensorShape(None)) for value in values]
    sources = {"held": _held, "variable": {i: v.handle for i, v in enumerate(variables)}}
    tensors = [sources[x[0]][x[1]] if isinstance(x, tuple) else _tensor(x) for x in inputs]
    try:
        results = action(tensors)
    except (tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError) as error:
        if any(words in error.message for words in _NO_KERNEL):
            raise
        return str(error.message).rpartition("}} ")[2] or str(error.message)
    changes = enumerate(map(_changed_value, variables, values))
    written = {index: new for index, new in changes if new is not None}
    return [_sendable(result) for result in results], written


def _changed_value(variable: Any, old: Any) -> Any:
    """The value of `variable`, unless that is still `old`. Comparing them copies neither."""
    # After a gather, each read would copy the whole variable.
    tf.raw_ops.DisableCopyOnRead(resource=variable.handle)
    tensor = variable.read_value()
    if tensor.dtype == tf.string or tensor.shape != old.shape:
        return as_array(tensor)
    new = np.asarray(tensor.__array__())
    return None if all(map(operator.eq, pieces_of(old), pieces_of(new))) else new


def _tensor(array: Any) -> Any:
    if tf.is_tensor(array):
        return array
    return as_tensor(array, tf.string if array.dtype == object else None)


def _sendable(tensor: Any) -> Any:
    if tensor.dtype not in (tf.resource, tf.variant) and not tensor.dtype.is_quantized:
        return as_array(tensor)
    number = next(_numbers)
    _held[number] = tensor
    return number
