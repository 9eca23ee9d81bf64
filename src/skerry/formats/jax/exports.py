"""Writing what `jax.export.deserialize` reads."""

from __future__ import annotations

from typing import Any

from skerry.build.builder import Builder
from skerry.formats.names import note_loss
from skerry.frameworks import client, extras
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.handoff import Extent, pack
from skerry.frameworks.jax import xla
from skerry.frameworks.jax.conventions import TOKEN, Convention, Program, convention_of, spec_of
from skerry.frameworks.tensorflow.signatures import is_tensorflow
from skerry.ir.attributes import StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import Payload
from skerry.ir.functions import argument_attrs, signature_of
from skerry.ir.identity import are_identical
from skerry.ir.symbols import symbol_name
from skerry.passes.general.inline_calls import inline_where
from skerry.passes.general.symbol_dce import symbol_dce
from skerry.rewrite.composites import composite_name, composite_to_call
from skerry.rewrite.edits import change_signature
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_module

_SIDE = "skerry.frameworks.jax.worker"
_TASK = "write a JAX export"


def to_jax_export(module: Module, version: str = "") -> Payload:
    """`version` is that of StableHLO. By default it is the one that JAX itself exports for."""
    extras.require("jax", _TASK)
    if is_tensorflow(module):
        raise Error(f"cannot {_TASK} of TensorFlow's ops: lower them first, with --to-stablehlo")
    xla.require_values(entry_function(module))
    require_exportable(module, "JAX runs an export as one")
    origin = convention_of(module)
    convention = _kept_convention(module, entry_function(module))
    gradient_order = _kept_gradient_order(module, convention)
    module = _without_open_composites(with_closed_over_arrays(module))
    module = xla.with_main(module, entry_function(module))
    entry = entry_function(module)
    platforms = origin.platforms if origin else ()
    hidden = (len(platforms) > 1) + (convention.token_count if convention else 0)
    if len(platforms) > 1 and not convention and not _takes_platform_index(entry):
        raise entry.error(f"is for {', '.join(platforms)}, but no longer takes their index first")
    signature = signature_of(entry)
    inputs = signature.inputs[hidden:]
    results = signature.results[convention.token_count if convention else 0 :]
    if any(type.text == TOKEN for type in (*inputs, *results)):
        raise entry.error("has tokens, and it is not known which of JAX's effects they order")
    packed = pack(module, PrintOptions(generic=True, debug_info=True, inline_resources=True))
    program = Program(
        client.ask("jax", f"{_SIDE}.bytecode:encode_for_export", packed, version, task=_TASK),
        (symbol_name(module) or "main").removeprefix("jit_"),
        [spec_of(entry, type) for type in inputs],
        [spec_of(entry, type) for type in results],
        xla.partition_count(module),
        xla.has_symbolic_shapes(module, entry),
        any(module.walk("stablehlo.custom_call")),
        platforms,
    )
    return _serialized(program, convention.origin if convention else None, gradient_order).payload


def require_exportable(module: Module, on_replicas: str) -> None:
    """`on_replicas` says why the replicas cannot work together."""
    xla.require_whole_program(module)
    replicas = xla.replica_count(module)
    for op in module.descendants():
        if xla.calls_python(op):
            raise op.error("calls a Python function, which no export can hold")
        if replicas > 1 and xla.is_across_devices(op):
            raise op.error(
                f"works across {replicas} replicas, and {on_replicas}: "
                "save a portable artifact, or write the function with jax.shard_map"
            )


def _without_open_composites(module: Module) -> Module:
    """JAX cannot refine the shapes inside a composite, unless that stands for an op of CHLO."""
    from skerry.frameworks.jax.xla_programs import is_static

    def open_ones(root: Module) -> list[Operation]:
        names = {op: composite_name(op) for op in root.descendants()}
        own = [op for op, name in names.items() if name and not name.startswith("chlo.")]
        return [op for op in own if not is_static([*op.operand_types, *op.result_types])]

    if not open_ones(module):
        return module
    copy = module.clone()
    calls = {composite_to_call(op) for op in open_ones(copy)}
    inline_where(copy, lambda call, _callee: call in calls)
    symbol_dce(copy)
    return copy


def _takes_platform_index(entry: Operation) -> bool:
    marks = [attrs.get("jax.global_constant") for attrs in argument_attrs(entry)]
    return marks[:1] == [StringAttr("_platform_index")]


def _kept_convention(module: Module, entry: Operation) -> Convention | None:
    convention = convention_of(module)
    if convention is None:
        return None
    result_count = convention.token_count + convention.result_count
    if not convention.fits(entry) or len(signature_of(entry).results) != result_count:
        note_loss(module.source, "the JAX function's signature")
        entry.warn("no longer has the JAX function's signature, so its export takes flat arrays")
        return None
    return convention


def _kept_gradient_order(module: Module, convention: Convention | None) -> int:
    """A stored gradient is a program of its own, and true only of the function as it was read."""
    origin, entry = convention_of(module), entry_function(module)
    if origin is None or not origin.gradient_order:
        return 0
    from skerry.checker.equivalence import check

    assert module.source is not None
    before = parse_module(module.source)
    is_same_type = signature_of(entry_function(before)) is signature_of(entry)
    is_unchanged = are_identical(before, module, with_locations=False)
    if convention and is_same_type and (is_unchanged or check(before, module)):
        return origin.gradient_order
    note_loss(module.source, "the stored gradient")
    entry.warn(
        "may no longer be the function that its stored gradient (vjp_order) is for, so the export "
        "leaves that out"
    )
    return 0


def with_closed_over_arrays(module: Module) -> Module:
    """A module with constants for the arrays that a `Lowered` passes as `jax.const` arguments.

    No file can refer to these arrays, which live in this process.
    """
    convention = convention_of(module)
    if convention is None or not convention.constants:
        return module
    from skerry.frameworks.jax.arguments import as_array

    copy = module.clone()
    for function in copy.functions:
        places = [at for at, attrs in enumerate(argument_attrs(function)) if "jax.const" in attrs]
        if symbol_name(function) != "main" or not places:
            continue
        arrays = list(map(as_array, convention.constants))
        arguments = [function.body.arguments[at] for at in places]
        if [spec_of(function, a.type) for a in arguments] != [(a.shape, a.dtype) for a in arrays]:
            raise function.error(
                "has other 'jax.const' arguments than JAX gave it, so their values are not known: "
                "load jax.export.export(...) of the function, in which they are constants"
            )
        assert function.body.first is not None
        builder = Builder.before(function.body.first)
        for argument, array in zip(arguments, arrays, strict=True):
            constant = builder.create("stablehlo.constant", [], [argument.type], {"value": array})
            argument.replace_uses_with(constant.result)
        function.body.erase_arguments(arguments)
        change_signature(function, drop_inputs=places)
    return copy


def _serialized(program: Program, origin: Any, gradient_order: int) -> Extent:
    if origin is None or isinstance(origin, bytes):
        arguments = program, origin, gradient_order
        written: Extent = client.ask("jax", f"{_SIDE}.exported:write", *arguments, task=_TASK)
        return written
    # The classes in a live object's arguments are registered in this process alone.
    with client.working_here("jax", _TASK):
        from skerry.frameworks.jax.worker import exported

        return exported.write(program, origin, gradient_order)
