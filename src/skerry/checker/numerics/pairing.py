"""What two functions must share for their numbers to be compared. Float types may differ."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from skerry.checker.numerics.tolerances import coarser
from skerry.frameworks.entry_choice import entry_function
from skerry.interpreter.execution import Entry, RunResult
from skerry.interpreter.numerics import converted, epsilon, is_inexact
from skerry.interpreter.parameters import Parameter, fitted
from skerry.interpreter.runtime import Array, array_dtype
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import signature_of
from skerry.ir.symbols import symbol_name
from skerry.ir.types import Type, leaf_types

_VARIABLE, _STATE = "the variable in argument {}", "the state '{}'"


def entry_functions(before: Module, after: Module, name: str | None) -> tuple[Operation, Operation]:
    """A pass may add public functions, so `after` goes by the name that `before` has, if it can."""
    first = entry_function(before, name)
    twins = [f for f in after.functions if symbol_name(f) == symbol_name(first)]
    return first, twins[0] if twins else entry_function(after, name)


def entries_of(before: Module, after: Module, name: str | None) -> tuple[Entry, Entry]:
    old, new = map(symbol_name, entry_functions(before, after, name))
    return Entry(before, old), Entry(after, new)


def are_comparable(first: np.dtype[Any], second: np.dtype[Any]) -> bool:
    are_floats = is_inexact(first) and is_inexact(second)
    return first == second or (are_floats and (first.kind == "c") == (second.kind == "c"))


def common_parameters(before: Entry, after: Entry) -> list[Parameter] | str:
    """Parameters whose arrays both sides take without rounding, or else why there are none."""
    if before.replicas != after.replicas:
        return f"the number of replicas, {before.replicas}, becomes {after.replicas}"
    counts = len(before.parameters), len(after.parameters)
    if counts[0] != counts[1]:
        return f"the signature has {counts[0]} arguments, and then {counts[1]}"
    common = []
    for old, new in zip(before.parameters, after.parameters, strict=True):
        merged = _merged(old, new)
        if merged is None:
            return f"in the signature, {old.label} is {old.text}, and becomes {new.text}"
        common.append(merged)
    return common


def _merged(old: Parameter, new: Parameter) -> Parameter | None:
    dtype = new.dtype if old.dtype is None else old.dtype
    if old.dtype is not None and new.dtype is not None:
        if not are_comparable(old.dtype, new.dtype):
            return None
        dtype = coarser(old.dtype, new.dtype)
    shape = new.shape if old.shape is None else old.shape
    if old.shape is not None and new.shape is not None:
        pairs = list(zip(old.shape, new.shape, strict=False))
        if len(old.shape) != len(new.shape) or any(None not in p and p[0] != p[1] for p in pairs):
            return None
        shape = tuple(b if a is None else a for a, b in pairs)
    # A variable may have been turned into a plain argument.
    return old._replace(shape=shape, dtype=dtype)


def fit_either(before: Entry, after: Entry, common: Parameter, value: Any) -> Array:
    """A given array, which may have the dtype of either side."""
    own, other = (common._replace(dtype=s.parameters[common.place].dtype) for s in (before, after))
    with suppress(Error):
        return _rounded(fitted(after.function, other, value, after.replicas), common)
    return _rounded(fitted(before.function, own, value, before.replicas), common)


def _rounded(array: Array, common: Parameter) -> Array:
    return array if common.dtype is None else converted(array, common.dtype)


def precision_of(before: Entry, after: Entry) -> float:
    """The epsilon of the coarsest float that `before` has anywhere, or `after` in its signature.

    So a narrow type that appears only inside `after` is a change, and not rounding.
    """
    types: set[Type] = {value.type for op in before.module.descendants() for value in op.results}
    for side in (before, after):
        signature = signature_of(side.function)
        types.update(signature.inputs, signature.results)
    return coarsest(types)


def coarsest(types: Iterable[Type]) -> float:
    """The epsilon of the coarsest float among `types`, or zero if there is none."""
    steps = [0.0]
    for type in leaf_types(types):
        with suppress(Error):
            steps.append(epsilon(array_dtype(type)))
    return max(steps)


def outputs_of(
    entry: Entry, other: Entry, arrays: list[Array], outcome: RunResult
) -> dict[str, Array]:
    """All that a run on `arrays` leaves behind, by what to call it.

    Where only `other` takes a variable, `entry` takes its value, and may return a new one.
    """
    results = dict(enumerate(outcome.results))
    variables = dict(outcome.variables)
    for own, twin in zip(entry.parameters, other.parameters, strict=True):
        if twin.is_variable and not own.is_variable:
            variables[own.place] = arrays[own.place]
            if own.alias is not None and isinstance(results.get(own.alias), np.ndarray):
                variables[own.place] = results[own.alias]
                if own.alias >= len(signature_of(other.function).results):
                    del results[own.alias]
    plain = entry.result_arrays(outcome._replace(results=list(results.values())))
    outputs = {f"result {index}": array for index, array in enumerate(plain)}
    outputs |= {_VARIABLE.format(place): value for place, value in variables.items()}
    return outputs | {_STATE.format(name): value for name, value in outcome.state.items()}


def unwritten_in(outputs: dict[str, Array], arrays: list[Array], outcome: RunResult) -> set[str]:
    """The `outputs` that are variables which the run only read."""
    given = {_VARIABLE.format(place): array for place, array in enumerate(arrays)}
    same = {name for name, array in given.items() if outputs.get(name) is array}
    return same.union(map(_STATE.format, outcome.unwritten))
