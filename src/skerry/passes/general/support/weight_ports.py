"""The marks on arguments that stand for weights, and the files that hold their values."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Final

from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import DenseAttr, ElementsAttr, dense_attr
from skerry.ir.functions import argument_attrs, is_function
from skerry.ir.types import ShapedType, storage_size

WEIGHT: Final = "skerry.weight"
"""On an argument: the name of its tensor in the file."""
CONSTANT_OP: Final = "skerry.constant"
"""On the argument that took a constant's place: that `op`'s name and other `attributes`."""
WEIGHTS_FILE: Final = "skerry.weights"
"""On the module: the file's name."""

_ENTRY: Final = "tf.entry_function"
_DTYPES: Final = {
    "i1": "BOOL",
    "bf16": "BF16",
    "f8E4M3FN": "F8_E4M3",
    "f8E5M2": "F8_E5M2",
    "complex<f32>": "C64",
    **{f"f{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}
"""The element types that safetensors has. Any other is stored as its bytes."""


def weight_arguments(function: Operation) -> dict[int, str]:
    """The name of each weight that `function` takes, by position."""
    marks = [attrs.get(WEIGHT) for attrs in argument_attrs(function)]
    return {at: mark.value for at, mark in enumerate(marks) if isinstance(mark, StringAttr)}


def functions_with_weights(module: Module) -> list[Operation]:
    return [op for op in module.descendants() if is_function(op) and weight_arguments(op)]


def named_weights_file(module: Module) -> str:
    """The file that `module` names, if any: beside its own file, or else in the current folder."""
    name = os.path.basename(module.string_attr(WEIGHTS_FILE) or "")
    source = module.source or next((op.source for op in module.body.ops), None)
    beside = os.path.join(os.path.dirname(source.name) if source else "", name)
    return beside if os.path.isfile(beside) else name


def rename_feeds(function: Operation, count: int, dropped: set[int], added: list[str]) -> None:
    """TensorFlow wants a name for each argument of a graph's entry, of which there were `count`."""
    entry = function.attrs.get(_ENTRY)
    feeds = entry.get("inputs") if isinstance(entry, DictAttr) else None
    if isinstance(entry, DictAttr) and isinstance(feeds, StringAttr):
        names = feeds.value.split(",") if feeds.value else []
        if len(names) == count:
            names = [name for at, name in enumerate(names) if at not in dropped]
            names += [name.replace(",", "_") for name in added]
            function.set_attr(_ENTRY, entry.updated({"inputs": StringAttr(",".join(names))}))


def write_weights(path: str, weights: Mapping[str, ElementsAttr]) -> None:
    import numpy as np
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    from skerry.ir.arrays import to_array

    arrays = {}
    for name, value in weights.items():
        if value.type.element.text in _DTYPES:
            arrays[name] = np.asarray(to_array(value), order="C")
        else:
            data = value.data if isinstance(value, DenseAttr) else to_array(value).tobytes()
            arrays[name] = np.frombuffer(data, np.uint8)
    is_new = not os.path.exists(path)
    if not is_new and not os.path.isfile(path):
        raise Error(f"cannot write the weights to '{path}': it is not a plain file")
    try:
        # The library puts a private file in place of the old one, whatever that was.
        with open(path, "ab") as file:
            mode = os.fstat(file.fileno()).st_mode
        save_file(arrays, os.path.realpath(path), {"format": "np", "skerry.version": "1"})
        os.chmod(path, mode)
    except (OSError, SafetensorError) as problem:
        if is_new and os.path.exists(path):
            os.remove(path)
        reason = problem.strerror if isinstance(problem, OSError) else problem
        raise Error(f"cannot write the weights to '{path}': {reason}") from None


class WeightsFile:
    def __init__(self, path: str) -> None:
        from safetensors import SafetensorError, deserialize

        self._path = path
        try:
            with open(path, "rb") as file:
                tensors = deserialize(file.read())  # type: ignore[no-untyped-call]
            self._tensors: dict[str, dict[str, Any]] = dict(tensors)
        except (OSError, SafetensorError) as problem:
            reason = problem.strerror if isinstance(problem, OSError) else problem
            raise Error(f"cannot read the weights '{path}': {reason}") from None

    def constant(self, function: Operation, index: int, name: str) -> DenseAttr:
        """The value for an argument of `function`."""
        type, tensor = function.body.arguments[index].type, self._tensors.get(name)
        if tensor is None:
            raise function.error(f"needs the weight '{clip(name)}', which '{self._path}' lacks")
        wanted: tuple[str, list[int | None]] = ("U8", [storage_size(type)])
        if isinstance(type, ShapedType) and type.element.text in _DTYPES:
            wanted = (_DTYPES[type.element.text], list(type.shape or ()))
        if not isinstance(type, ShapedType) or (tensor["dtype"], tensor["shape"]) != wanted:
            raise function.error(
                f"takes the weight '{clip(name)}' as {type.text}, "
                f"but '{self._path}' has it as {tensor['dtype']}{tensor['shape']}"
            )
        return dense_attr(type, bytes(tensor["data"]))
