"""Running a TensorFlow module in the caller's process, where its captured variables are."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from skerry.formats.tensorflow.models import is_saved_model, served_model, to_executor
from skerry.formats.tensorflow.stablehlo import wrapped
from skerry.frameworks import client, extras
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.tensorflow.function_defs import Library
from skerry.frameworks.tensorflow.served_model import (
    LiftedConstant,
    Port,
    ServedModel,
    TracedInputs,
)
from skerry.frameworks.tensorflow.signatures import captured, sort_signature
from skerry.frameworks.tensorflow.weight_folding import fold_weights
from skerry.frameworks.tensorflow.weights import Weight, lift_weights
from skerry.ir.attributes import StringAttr
from skerry.ir.core import Module
from skerry.ir.functions import argument_attrs
from skerry.ir.gc_pause import GcPause
from skerry.ir.verifier import verify
from skerry.passes.tf.clusters.cluster_marks import REPLICATION_INFO
from skerry.passes.tf.executor.feeds_and_fetches import expose_default_ends, with_default_ends


def tensorflow_callable(
    module: Module, function: str | None = None
) -> Callable[..., tuple[Any, ...]]:
    """A function that runs `function` of `module` on TensorFlow, and returns NumPy arrays.

    It takes the inputs, by position, by name, or nested as they were traced. Captured values are
    bound, unless all arguments are passed; a handle is passed as its `tf.Variable`. A SavedModel
    gets variables and tables of its own, which last from call to call.
    """
    extras.require("tensorflow", "run a TensorFlow module")
    verify(module)
    if _is_split_for_tpus(module):
        return _interpreted(module, function)
    suffix = f"_{os.urandom(6).hex()}"
    with GcPause():
        copy = wrapped(module).clone()
        entry = entry_function(copy, function)
        expose_default_ends(copy, entry)
        sort_signature(entry)
        if is_saved_model(copy):
            _keep_resources_apart(copy, suffix)
        fold_weights(copy)
        weights = lift_weights(copy, entry)
        to_executor(copy)
        model = served_model(copy, [entry], Library(lambda name: name + suffix))
    _bind(model, weights)
    captures = [captured(module, attrs) for attrs in argument_attrs(entry)]
    bound = {at: capture for at, capture in enumerate(captures) if capture is not None}
    client.make_room("tensorflow")

    from skerry.frameworks.tensorflow.worker.calling import LoadedSignature

    traced = module.source.convention if module.source else None
    nesting = traced if isinstance(traced, TracedInputs) else TracedInputs((), {})
    return LoadedSignature(model, {at: capture.tensor for at, capture in bound.items()}, nesting)


def _bind(model: ServedModel, weights: list[Weight]) -> None:
    """The last arguments become state, which no caller can pass or has to count."""
    signature = model.signatures[0]
    for at, weight in enumerate(weights, start=len(signature.arguments) - len(weights)):
        port = signature.arguments[at]
        assert isinstance(port, Port)
        signature.arguments[at] = state = LiftedConstant(
            port.key, weight.array, port.dtype, weight.device
        )
        model.state.append(state)


def _is_split_for_tpus(module: Module) -> bool:
    """What a TPU bridge leaves has no form in a graph."""
    ops = module.walk("tf_device.cluster_func", "tf_device.parallel_execute")
    return any(op.regions or REPLICATION_INFO in op.attrs for op in ops)


def _interpreted(module: Module, function: str | None) -> Callable[..., tuple[Any, ...]]:
    from skerry.interpreter.execution import execute

    copy, state = with_default_ends(module.clone()), dict[str, Any]()
    entry_function(copy, function)
    return lambda *given, **named: execute(copy, given, function, None, None, named, state)


def _keep_resources_apart(module: Module, suffix: str) -> None:
    """Or a table would be the one of another model in this process that has its name."""
    for op in module.descendants():
        name = op.string_attr("shared_name")
        if name and (op.record.opens is None or op.record.opens(op)):
            op.set_attr("shared_name", StringAttr(name + suffix))
