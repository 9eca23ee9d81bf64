"""The arrays that each part takes and gives when the whole module runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from skerry.interpreter.evaluator import Hooks
from skerry.interpreter.execution import Entry
from skerry.interpreter.npz import Inputs, in_order, read_npz, write_npz
from skerry.interpreter.parameters import Parameter
from skerry.interpreter.runtime import Array, Event, Step, Variable, first_replica, leaves
from skerry.ir.arrays import to_array
from skerry.ir.captures import region_captures
from skerry.ir.core import Module, Operation
from skerry.ir.functions import argument_attrs
from skerry.ir.records import CONSTANT
from skerry.passes.weights.weights_file import (
    WeightsFile,
    named_weights_file,
    weight_arguments,
)
from skerry.rewrite.composites import composite_name
from skerry.tools.split.distinct_ops import built_in_operand


def record(
    module: Module,
    inputs: Inputs,
    watched: Container[Operation],
    save: Callable[[Operation, list[Array], list[Array]], None],
    with_weights: bool,
) -> list[list[Array]]:
    """Run `module`, and hand on the arrays of the `watched` ops.

    Gives its inputs and its outputs. Weights that came from its file are there only `with_weights`.
    """
    taken: dict[Operation, list[Array]] = {}

    def before(step: Step) -> None:
        if step.op in watched and step.context.replica == 0:
            taken[step.op] = arrays_of(_arguments(step))

    def after(event: Event) -> None:
        if event.op in taken and event.context.replica == 0:
            save(event.op, taken.pop(event.op), arrays_of(event.results))

    entry = Entry(module)
    from_file: set[int] = set()
    weight = _weights(entry, from_file)
    arrays = entry.fit(in_order(entry.function, entry.parameters, inputs, entry.replicas, weight))
    outcome = entry.run(arrays, Hooks(observe=after, take_over=before))
    own = [array for place, array in enumerate(arrays) if with_weights or place not in from_file]
    return [own, arrays_of(outcome.results)]


def _weights(entry: Entry, places_read: set[int]) -> Callable[[Parameter], Array] | None:
    """Reads the weights of `entry` from the file that its module names."""
    if not (path := named_weights_file(entry.module)):
        return None
    file, marks = WeightsFile(path), argument_attrs(entry.function)
    places = [parameter.place for parameter in entry.parameters if parameter.is_weight]
    index = dict(zip(places, weight_arguments(entry.function), strict=False))

    def read(parameter: Parameter) -> Array:
        places_read.add(parameter.place)
        at = index[parameter.place]
        return to_array(file.constant(entry.function, at, marks[at]))

    return read


def _arguments(step: Step) -> list[Any]:
    """What the module that stands for the op takes."""
    op = step.op
    if op.record.call is not None and composite_name(op) is None:
        return step.operands
    captured = [
        step.frame.get(value)
        for value in region_captures(op.regions)
        if value.op is None or not value.op.record.has(CONSTANT)
    ]
    return [v for at, v in enumerate(step.operands) if not built_in_operand(op, at)] + captured


def arrays_of(values: Iterable[Any]) -> list[Array]:
    """The leaves of `values` but for tokens, with the value of each variable."""
    found = leaves(map(first_replica, values))
    held = [value.value if isinstance(value, Variable) else value for value in found]
    return [value for value in held if isinstance(value, np.ndarray)]


def save_arrays(path: Path, arrays: list[Array]) -> None:
    with path.open("wb") as file:
        write_npz(file, {f"arr_{index}": array for index, array in enumerate(arrays)})


def load_arrays(path: Path) -> list[Array]:
    """In the order of their numbers if NumPy named them, and else as they stand."""
    arrays = read_npz(path)
    if all(re.fullmatch(r"arr_[0-9]{1,9}", name) for name in arrays):
        return [arrays[name] for name in sorted(arrays, key=lambda name: int(name[4:]))]
    return list(arrays.values())
