"""Handing a module to XLA, through JAX."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from skerry.frameworks import extras
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Module, Operation, require_module
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import signature_of
from skerry.ir.symbols import SymbolTable, replace_symbol_references, symbol_name, visibility
from skerry.ir.types import TensorType, Type
from skerry.ir.verifier import verify
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text


def to_callable(module: Module, function: str | None = None) -> Callable[..., tuple[Any, ...]]:
    """Compile a StableHLO `module` with XLA for the CPU.

    The result takes an array for each argument of `function`, by default `main` or the only
    public function, and returns a tuple of NumPy arrays.
    """
    require_module(module, "to_callable")
    extras.require("jax", "run a module on XLA")
    import jax
    import numpy as np

    verify(module)
    entry = entry_function(module, function)
    signature = signature_of(entry)
    inputs = [_array_type(entry, type) for type in signature.inputs]
    for type in signature.results:
        _array_type(entry, type)
    text = to_text(_with_main(module, symbol_name(entry) or ""), PrintOptions(generic=True))
    device = jax.devices("cpu")[0]
    if "lapack_" in text:
        jax.numpy.linalg.qr(np.eye(2, dtype=np.float32))  # registers LAPACK's custom calls
    with _reported("compile"):
        program = device.client.compile_and_load(text, [device])

    def call(*arguments: Any) -> tuple[Any, ...]:
        if len(arguments) != len(inputs):
            raise entry.error(f"takes {len(inputs)} arguments, but {len(arguments)} were given")
        arrays = [_argument(entry, *each) for each in zip(inputs, arguments, strict=True)]
        with _reported("run"), jax.enable_x64():
            results = program.execute([jax.device_put(array, device) for array in arrays])
            return tuple(np.asarray(result) for result in results)

    return call


def entry_function(module: Module, name: str | None = None) -> Operation:
    """The function `name`; by default `main`, or else the only public one."""
    named = {symbol_name(each): each for each in module.functions}
    public = [each for each in module.functions if visibility(each) == "public"]
    entry = named.get((name or "main").removeprefix("@"))
    if entry is None and name is None and len(public) == 1:
        entry = public[0]
    if entry is None:
        known = clip(", ".join(f"@{each}" for each in named), 200) or "none"
        raise Error(f"there is no function @{name or 'main'} to run; the module has {known}")
    return entry


def _with_main(module: Module, name: str) -> Module:
    """A module in which the function `name` is `main`, which is what XLA runs."""
    if name == "main":
        return module
    copy = module.clone()
    renamed = {name: "main", "main": SymbolTable(copy).unique_name("main")}
    for op in copy.descendants():
        replace_symbol_references(
            op, lambda old: SymbolRef(renamed.get(old.path[0], old.path[0]), *old.path[1:])
        )
    for function in copy.functions:
        old_name = symbol_name(function) or ""
        function.set_attr("sym_name", StringAttr(renamed.get(old_name, old_name)))
        function.set_attr("sym_visibility", None if old_name == name else StringAttr("private"))
    return copy


def _array_type(entry: Operation, type: Type) -> TensorType:
    if not isinstance(type, TensorType) or type.element_count is None:
        advice = ": use --flatten-tuples" if type.text.startswith("tuple") else ""
        raise entry.error(f"can be run on static tensors only, not {clip(type.text)}{advice}")
    return type


def _argument(entry: Operation, type: TensorType, value: Any) -> Any:
    import numpy as np

    from skerry.ir.arrays import dtype_of

    array = np.asarray(value).astype(dtype_of(type.element), copy=False)
    if array.shape != type.shape:
        raise entry.error(f"takes a {type.text}, but was given an array of shape {array.shape}")
    return array


@contextmanager
def _reported(action: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise Error(f"XLA cannot {action} the module: {clip(str(error), 1000)}") from None
