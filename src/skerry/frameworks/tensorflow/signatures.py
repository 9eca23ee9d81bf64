"""The signatures of a TensorFlow module: what they capture, and their order and shapes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from skerry.dialects.tf.tf_type import Shape
from skerry.dialects.tf_saved_model import INDEX_PATH, ORDERED, exported_names
from skerry.frameworks.tensorflow.node_names import (
    entry_names,
    natural_order,
)
from skerry.frameworks.tensorflow.served_model import Capture
from skerry.ir.attributes import UNIT, DictAttr, IntegerAttr, StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.python_values import to_python

OUTPUT_KEY = "tf._output_key"
"""On a result: its key in the dictionary that the function returned."""


CAPTURED = "tf._captured_input"
"""On an argument of a concrete function: its place in the module's `captures`."""


def is_tensorflow(module: Module) -> bool:
    """Whether `module` is for TensorFlow to run, and not for XLA."""
    dialects = {op.dialect for op in module.descendants()}
    if not dialects.isdisjoint(("tf", "tf_executor", "tf_device", "tf_saved_model")):
        return True
    return "tf.versions" in module.attrs and dialects <= {"func"}


def captured(module: Module, argument: DictAttr) -> Capture | None:
    """What was captured for the argument with these attributes, if the module still has it."""
    index = argument.get(CAPTURED)
    if not isinstance(index, IntegerAttr) or not 0 <= index.value < len(module.captures):
        return None
    capture = module.captures[index.value]
    return capture if isinstance(capture, Capture) else None


def sort_signature(function: Operation, keys: Sequence[str] | None = None) -> None:
    """Put inputs and outputs in the order of their keys. The importer's is that of their hashes.

    Inputs whose true order is known keep it. `keys` makes it known.
    """
    if not exported_names(function):
        return
    inputs, outputs = argument_attrs(function), result_attrs(function)
    arguments, results = list(range(len(inputs))), _key_order(outputs)
    if ORDERED not in function.attrs:
        arguments = _key_order(inputs, natural_order if keys is None else keys.index)
    if keys is not None and len(keys) > 1:
        function.set_attr(ORDERED, UNIT)
    body, type = function.body, signature_of(function)
    if arguments != sorted(arguments):
        old = body.arguments
        for at, new in zip(
            arguments, body.add_arguments([old[at].type for at in arguments]), strict=True
        ):
            old[at].replace_uses_with(new)
        body.erase_arguments(old)
    body.terminator.set_operands([body.terminator.operands[at] for at in results])
    set_signature(
        function,
        [type.inputs[at] for at in arguments],
        [type.results[at] for at in results],
        [inputs[at] for at in arguments],
        [outputs[at] for at in results],
    )
    entry = function.attrs.get("tf.entry_function")
    for which, order in (("inputs", arguments), ("outputs", results)):
        if isinstance(entry, DictAttr) and (names := entry_names(function, which)):
            listed = ",".join(names[at] for at in order[: len(names)])
            entry = entry.updated({which: StringAttr(listed)})
    function.set_attr("tf.entry_function", entry)


def _key_order(attrs: list[DictAttr], rank: Callable[[str], Any] = natural_order) -> list[int]:
    """Only keys of a signature are sorted. Weights and bound inputs stay last."""
    inputs = [entries for entries in attrs if "skerry.weight" not in entries]
    paths = [to_python(path) for entries in inputs if (path := entries.get(INDEX_PATH)) is not None]
    order = list(range(len(attrs)))
    if all(len(path) == 1 and isinstance(path[0], str) for path in paths):
        order[: len(paths)] = sorted(order[: len(paths)], key=lambda at: rank(paths[at][0]))
    return order


def parse_shapes(given: str | Sequence[Sequence[int | None] | None]) -> list[Shape | None]:
    """From lists, or from text like "1,?,3::*": a rank 3 tensor, a scalar, and any rank."""
    if isinstance(given, str):
        parts = [part.strip() for part in given.split(":")]
        return [None if part == "*" else _shape(part.split(",") if part else []) for part in parts]
    return [None if sizes is None else _shape(sizes) for sizes in given]


def _shape(sizes: Sequence[object]) -> Shape:
    if not isinstance(sizes, Iterable):
        raise Error("input shapes are a list of shapes, one for each input, as in [[1, 28, 28]]")
    spelled = [str(size).strip() for size in sizes]
    for size in spelled:
        if size not in ("?", "-1", "None") and not re.fullmatch("[0-9]{1,18}", size):
            raise Error(f"'{clip(size)}' is no size: write input shapes as in 1,?,3:10")
    return tuple(int(size) if size.isdigit() else None for size in spelled)
