"""A signature of a model as a Python function, in the process that has the caller's variables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.util import nest

from skerry.frameworks.tensorflow.served_model import (
    Asset,
    Constant,
    LiftedConstant,
    Port,
    ServedModel,
    Signature,
    State,
    TracedInputs,
    Variable,
    names_needed,
)
from skerry.frameworks.tensorflow.worker.eager import LoadedLibrary, as_array, as_tensor, run_node
from skerry.ir.diagnostics import Error, clip


class LoadedSignature:
    """Calls the first signature of `model`, whose variables it keeps from call to call.

    `bound` gives eager tensors for some inputs, by position. They may then be left out.
    `nesting` is the arguments that the function was traced with, if they are known.
    """

    def __init__(self, model: ServedModel, bound: dict[int, Any], nesting: TracedInputs) -> None:
        self._signature, self._bound, self._nesting = model.signatures[0], bound, nesting
        with _reported("load"):
            library = tf.compat.v1.GraphDef.FromString(model.graph).library
            self._library = LoadedLibrary(library.SerializeToString())
            self._state = {state: _live(state) for state in model.state}
            for initializer in model.initializers:
                self._run(initializer, {})

    def __call__(self, *arguments: Any, **named: Any) -> tuple[Any, ...]:
        ports = {at: p for at, p in enumerate(self._signature.arguments) if isinstance(p, Port)}
        free = [at for at in ports if at not in self._bound]
        if arguments and not self._signature.is_ordered:
            raise Error(f"the function {names_needed([ports[at].key for at in free])}")
        positional, keywords = self._nesting
        is_whole = len(arguments) == len(positional) and named.keys() == keywords.keys()
        if is_whole and not all(isinstance(spec, tf.TensorSpec) for spec in keywords.values()):
            arguments, named, positional = (*arguments, named), {}, (*positional, keywords)
        flat = _flattened(arguments, positional)
        if len(flat) + len(named) in (len(free), len(ports)):
            arguments = flat
        given = dict(zip(ports if len(arguments) == len(ports) else free, arguments, strict=False))
        keys = {ports[at].key: at for at in free if at not in given}
        if not named.keys() <= keys.keys() or (
            len(arguments) + len(named) not in (len(free), len(ports)) or len(named) != len(keys)
        ):
            wanted = clip(", ".join(ports[at].key for at in free), 300)
            got = ", ".join([f"{len(arguments)} by position", *named])
            raise Error(f"the function takes {len(free)} arguments ({wanted}), but got {got}")
        given |= {keys[key]: value for key, value in named.items()}
        inputs = {at: _tensor(ports[at], value) for at, value in given.items()}
        with _reported("run"):
            return tuple(map(_array, self._run(self._signature, self._bound | inputs)))

    def _run(self, signature: Signature, inputs: dict[int, Any]) -> Sequence[Any]:
        values = [
            inputs[at] if isinstance(argument, Port) else self._state[argument]
            for at, argument in enumerate(signature.arguments)
        ]
        tensors = [value.handle if isinstance(value, tf.Variable) else value for value in values]
        return self._library.call(signature.function, tensors, len(signature.outputs))


def run_on_cpu(node_def: bytes, inputs: Sequence[Any], result_count: int) -> list[Any]:
    with _reported("run"), tf.device("CPU:0"):
        return run_node(node_def, inputs, result_count)


def _flattened(arguments: tuple[Any, ...], nesting: tuple[Any, ...]) -> tuple[Any, ...]:
    """The tensors in `arguments` if they are nested as `nesting` is; otherwise `arguments`."""
    nesting = nesting[: len(arguments)]
    try:
        leaves = nest.flatten_up_to(nesting, arguments, check_types=False)
    except (TypeError, ValueError, KeyError):
        return arguments
    tensors: list[Any] = []
    for spec, leaf in zip(nest.flatten(nesting), leaves, strict=True):
        if not isinstance(spec, tf.TypeSpec):
            if type(leaf) is type(spec) and leaf == spec:  # a Python value, fixed by tracing
                continue
            if any(isinstance(argument, Mapping) for argument in arguments):
                raise Error(f"the function was traced with {spec!r} where {leaf!r} is given")
            return arguments
        if isinstance(leaf, (tf.RaggedTensor, tf.SparseTensor)):
            tensors += nest.flatten(leaf, expand_composites=True)
        else:
            tensors.append(leaf)
    return tuple(tensors)


def _live(state: State) -> Any:
    if isinstance(state, Asset):
        return tf.constant(state.path)
    assert isinstance(state, Constant)
    value = as_tensor(np.asarray(state.value), state.dtype)
    if isinstance(state, LiftedConstant) and "CPU" not in state.device.upper():
        return tf.identity(value)  # It goes to the default device now, and not with each call.
    return tf.Variable(value, shape=tf.TensorShape(None)) if isinstance(state, Variable) else value


def _tensor(port: Port, value: Any) -> Any:
    dtype = tf.as_dtype(port.dtype)
    if dtype == tf.resource:
        value = getattr(value, "handle", getattr(value, "resource_handle", value))
    elif isinstance(value, tf.data.Dataset):
        value = tf.data.experimental.to_variant(value)
    elif isinstance(value, tf.Variable):
        value = value.read_value()
    if not tf.is_tensor(value):
        value = _converted(port, value, dtype)
    if value.dtype != dtype:
        raise Error(f"'{port.key}' takes {dtype.name}, but was given {value.dtype.name}")
    if dtype != tf.resource and not value.shape.is_compatible_with(port.shape):
        shape = tf.TensorShape(port.shape)
        raise Error(f"'{port.key}' has the shape {shape}, but was given {value.shape}")
    return value


def _converted(port: Port, value: Any, dtype: Any) -> Any:
    if dtype in (tf.resource, tf.variant):
        kind = "a variable or a handle" if dtype == tf.resource else "a variant tensor"
        raise Error(f"'{port.key}' takes {kind}, but was given a {type(value).__name__}")
    try:
        if dtype == tf.string or dtype.is_quantized:
            return tf.constant(value, dtype)
        array = np.asarray(value)
        if array.dtype.kind not in "OSU" and (dtype.is_complex or array.dtype.kind != "c"):
            converted = array.astype(dtype.as_numpy_dtype, copy=False)
            if dtype.is_floating or dtype.is_complex or np.array_equal(converted, array):
                return tf.constant(converted)
    except (TypeError, ValueError) as error:
        raise Error(f"'{port.key}' takes {dtype.name}: {clip(str(error), 300)}") from None
    raise Error(f"'{port.key}' takes {dtype.name}, which cannot hold the {array.dtype} given")


def _array(tensor: Any) -> Any:
    if tensor.dtype in (tf.resource, tf.variant):
        return tensor
    return as_array(tensor)


@contextmanager
def _reported(action: str) -> Iterator[None]:
    try:
        yield
    except (tf.errors.OpError, ValueError) as error:
        reason = getattr(error, "message", str(error))
        raise Error(f"TensorFlow cannot {action} the module: {clip(reason, 2000)}") from None
