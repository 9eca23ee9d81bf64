"""Where a run gets the weights that `--externalize-weights` made into arguments."""

from __future__ import annotations

from skerry.frameworks.entry_choice import entry_function
from skerry.interpreter.npz import Inputs, count_arrays
from skerry.interpreter.parameters import parameters_of
from skerry.ir.core import Module
from skerry.ir.symbols import SymbolTables
from skerry.passes.weights.weights_file import functions_with_weights


def takes_file(module: Module, function: str | None, inputs: Inputs | None) -> bool:
    """Whether `function` needs the module's file of weights, since `inputs` do not have them."""
    if not functions_with_weights(module):
        return False
    parameters = parameters_of(entry_function(module, function), SymbolTables())
    if not any(parameter.is_weight for parameter in parameters):
        return False
    return inputs is None or count_arrays(inputs) < len(parameters)
