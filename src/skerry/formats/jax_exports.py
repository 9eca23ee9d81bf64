"""Writing what `jax.export.deserialize` reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skerry.frameworks import client, extras
from skerry.frameworks.conventions import TOKEN, Convention, Program, convention_of, spec_of
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.xla import (
    calls_python,
    device_count,
    has_symbolic_shapes,
    with_main,
)
from skerry.ir.builder import Builder
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.functions import signature_of
from skerry.ir.strings import to_bytes
from skerry.ir.symbols import symbol_name
from skerry.passes.tf.entry_points import is_tensorflow
from skerry.rewrite.edits import change_signature
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

_SIDE = "skerry.frameworks.jaxlib_side"
_TASK = "write a JAX export"


def to_jax_export(module: Module, version: str = "") -> bytes:
    """`version` is that of StableHLO. By default it is the one that JAX itself exports for."""
    extras.require("jax", _TASK)
    if is_tensorflow(module):
        raise Error(f"cannot {_TASK} of TensorFlow's ops: lower them first, with --to-stablehlo")
    entry = entry_function(module)
    for op in filter(calls_python, module.descendants()):
        raise op.error("calls a Python function, which no export can hold")
    convention = _kept_convention(module, entry)
    module = with_main(module, entry)
    hidden = convention.hidden_count - len(convention.constants) if convention else 0
    if convention and convention.constants:
        module = module.clone()
        _embed(entry_function(module), hidden, convention.constants)
    entry = entry_function(module)
    signature = signature_of(entry)
    inputs = signature.inputs[hidden:]
    results = signature.results[convention.token_count if convention else 0 :]
    if any(type.text == TOKEN for type in (*inputs, *results)):
        raise entry.error("has tokens, and it is not known which of JAX's effects they order")
    text = to_bytes(to_text(module, PrintOptions(generic=True, debug_info=True)))
    program = Program(
        client.ask("jax", f"{_SIDE}.bytecode:encode_for_export", text, version, task=_TASK),
        (symbol_name(module) or "main").removeprefix("jit_"),
        [spec_of(entry, type) for type in inputs],
        [spec_of(entry, type) for type in results],
        device_count(module),
        has_symbolic_shapes(module, entry),
        any(module.walk("stablehlo.custom_call")),
    )
    return _serialized(program, convention.origin if convention else None)


def _kept_convention(module: Module, entry: Operation) -> Convention | None:
    convention = convention_of(module)
    if convention is None:
        return None
    result_count = convention.token_count + convention.result_count
    if not convention.fits(entry) or len(signature_of(entry).results) != result_count:
        entry.warn("no longer has the JAX function's signature, so its export takes flat arrays")
        return None
    if convention.has_stored_gradient:
        entry.warn("was exported with its gradient (vjp_order), which the new export leaves out")
    return convention


def _embed(function: Operation, start: int, arrays: Sequence[Any]) -> None:
    """Turn the arguments from `start` on into constants."""
    from skerry.frameworks.jax_arguments import as_array

    assert function.body.first is not None
    builder = Builder.before(function.body.first)
    for argument, array in zip(function.body.arguments[start:], arrays, strict=False):
        value = {"value": as_array(array)}
        constant = builder.create("stablehlo.constant", [], [argument.type], value)
        argument.replace_uses_with(constant.result)
    function.body.erase_arguments(function.body.arguments[start : start + len(arrays)])
    change_signature(function, drop_inputs=range(start, start + len(arrays)))


def _serialized(program: Program, origin: Any) -> bytes:
    if origin is None or isinstance(origin, bytes):
        return bytes(client.ask("jax", f"{_SIDE}.exported:write", program, origin, task=_TASK))
    # The classes in a live object's arguments are registered in this process alone.
    with client.working_here("jax", _TASK):
        from skerry.frameworks.jaxlib_side import exported

        return exported.write(program, origin)
