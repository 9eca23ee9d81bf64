"""Loading an `ExportedProgram` or a `.pt2` file as StableHLO."""

from __future__ import annotations

import copy
import re
import tempfile
from functools import partial
from typing import Any, BinaryIO

from skerry.build.builder import Builder
from skerry.formats.names import DECODED
from skerry.frameworks import client, extras
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.torch.conventions import SCOPE, LoweredProgram, Origin, flat_specs
from skerry.ir.buffer_file import BufferFile, shared
from skerry.ir.captures import with_descendants
from skerry.ir.core import Module, Operation
from skerry.ir.elements import FileBytes, payload_attr
from skerry.ir.functions import set_signature, signature_of
from skerry.ir.locations import UNKNOWN_LOCATION, Location, Source
from skerry.ir.strings import quote
from skerry.ir.symbol_closure import erase_unreachable, is_hidden
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import TensorType
from skerry.rewrite.inline import callee_of, inline_call


def read_archive(file: BinaryIO, name: str) -> Source:
    task = f"load '{name}'"
    if not all(map(extras.is_installed, ("torch", "torchax", "jax"))):
        raise extras.missing("torch", task)
    function, weights = "skerry.frameworks.torch.worker.lowering:lower", BufferFile()
    program: LoweredProgram = client.ask("torch", function, shared(file), weights, task=task)
    source = Source(f"{name}{DECODED}", program.text)
    source.complete = partial(_complete, program, weights)
    return source


def read_live_program(program: Any) -> Source:
    """It goes to the worker as a file, without the classes of its arguments and results."""
    name = "<ExportedProgram>"
    with tempfile.TemporaryFile() as file:
        with client.working_here("torch", f"load '{name}'"):
            from torch import export

            signature, flat = program.graph_signature, copy.copy(program)
            specs = flat_specs(len(signature.user_inputs), len(signature.user_outputs))
            call = export.ModuleCallEntry("", export.ModuleCallSignature([], [], *specs))
            flat._module_call_graph, flat._example_inputs = [call], None  # noqa: SLF001
            export.save(flat, file)
        file.flush()
        return read_archive(file, name)


def _complete(program: LoweredProgram, file: BufferFile, module: Module) -> None:
    """Make constants of the weights, which are not in the text, and give everything its name."""
    main = entry_function(module, "main")
    body, count = main.body, len(program.inputs)
    for op in module.descendants():
        op.attrs = op.attrs.updated({"arg_attrs": None, "res_attrs": None})
        op.location = _location(op, program.origins)
    # With open sizes, JAX writes an op of CHLO as a composite of its approximation.
    for op in module.walk("stablehlo.composite"):
        name = op.string_attr("name") or ""
        if name.startswith("chlo.") and not op.attributes.get("composite_attributes"):
            op.replace_with(Builder.before(op).create(name, op.operands, op.result_types))
    _inline_with_names(module)
    builder, arguments = Builder.at_start(body), body.arguments[count:]
    for argument, weight in zip(arguments, program.weights, strict=True):
        assert isinstance(argument.type, TensorType)
        value = {"value": payload_attr(argument.type, FileBytes(file, weight.start, weight.size))}
        constant = builder.create("stablehlo.constant", (), [argument.type], value)
        constant.location = _named(Origin(weight.name))
        argument.replace_uses_with(constant.result)
    body.erase_arguments(arguments)
    signature = signature_of(main)
    set_signature(main, signature.inputs[:count], signature.results, [], [])
    names = [_named(Origin(name)) for name in program.inputs]
    body.argument_locations = dict(zip(body.arguments, names, strict=True))


def _inline_with_names(module: Module) -> None:
    """JAX shares one function among all uses of a step. Each copy gets the layer of its call."""
    tables = SymbolTables()
    pending = entry_function(module, "main").descendants()
    for call in pending:  # The list grows as we go.
        callee = callee_of(call, tables)
        if callee is not None:
            location, inlined = call.location, with_descendants(inline_call(call, callee))
            for op in inlined if location is not UNKNOWN_LOCATION else ():
                op.location = location
            pending += inlined
    erase_unreachable(module, lambda op: is_hidden(op, module))


def _location(op: Operation, origins: list[Origin]) -> Location:
    found = re.findall(rf"{SCOPE}(\d+)", op.location.text)
    return _named(origins[int(found[-1])]) if found else UNKNOWN_LOCATION


def _named(origin: Origin) -> Location:
    if not origin.file:
        return Location((quote(origin.layer),))
    line = Location((f"{quote(origin.file)}:{origin.line}:0",))
    return Location((f"{quote(origin.layer)}(", ")"), (line,))
