"""Where a run gets the weights that `--externalize-weights` made into arguments."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from skerry.frameworks.entry_choice import entry_function
from skerry.interpreter.npz import Inputs, count_arrays
from skerry.interpreter.parameters import parameters_of
from skerry.ir.core import Module
from skerry.ir.symbols import SymbolTables
from skerry.passes.tf.executor.feeds_and_fetches import lacks_fetches
from skerry.passes.weights.embed_weights import embed_weights
from skerry.passes.weights.weights_file import functions_with_weights


def takes_file(module: Module, function: str | None, inputs: Inputs | None) -> bool:
    """Whether `function` needs the module's file of weights, since `inputs` do not have them."""
    if not functions_with_weights(module):
        return False
    entry = entry_function(module, function)
    parameters = parameters_of(entry, SymbolTables())
    if not any(parameter.is_weight for parameter in parameters):
        return False
    # The inputs of a GraphDef that was read whole are not among its parameters.
    return inputs is None or lacks_fetches(entry) or count_arrays(inputs) < len(parameters)


def with_weights(module: Module, function: str | None, inputs: Inputs | None) -> Module:
    """`module`, or a copy with the weights of its file if `inputs` do not have them."""
    if takes_file(module, function, inputs):
        embed_weights(module := module.clone())
    return module


def with_optional_weights(
    module: Module, function: str | None, make: Callable[[Module], Callable[..., Any]]
) -> Callable[..., Any]:
    """What `make` gives, for calls that pass the weights and for calls that leave them out."""
    if not takes_file(module, function, None):
        return make(module)
    copy = module.clone()
    entry = entry_function(copy, function)
    count = len(parameters_of(entry, SymbolTables())) - len(copy.captures)
    least = math.inf if lacks_fetches(entry) else count

    @cache
    def made(has_weights: bool) -> Callable[..., Any]:
        return make(copy if has_weights else with_weights(copy, function, None))

    return lambda *given, **named: made(len(given) + len(named) >= least)(*given, **named)
