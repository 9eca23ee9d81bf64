"""The containers that JAX and jaxlib decode and encode for us."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, BinaryIO

from skerry.formats.names import DECODED
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.ir.elements import Payload
from skerry.ir.locations import Source
from skerry.syntax.attribute_printer import PrintOptions

if TYPE_CHECKING:
    from skerry.frameworks.handoff import Extent, PackedModule


def read_bytecode(file: BinaryIO, name: str) -> Source:
    from skerry.ir.buffer_file import shared

    task = f"read the MLIR bytecode in '{name}'"
    return _source(name, _ask("bytecode:decode_file", task, shared(file)))


def read_hlo(hlo: bytes | str, name: str) -> Source:
    """`hlo` is HLO text, or a serialized `HloModuleProto`."""
    function = "hlo_import:from_text" if isinstance(hlo, str) else "hlo_import:from_proto"
    return _source(name, _ask(function, f"read the HLO in '{name}'", hlo))


def read_export(data: bytes, name: str) -> Source:
    """`data` is a FlatBuffer, which may be from `Exported.serialize()`."""
    from dataclasses import replace

    if b"ML\xefR" not in data:
        raise Error(f"'{name}' is a FlatBuffer, but no JAX export: it holds no StableHLO")
    packed, convention = _ask("exported:read", f"read the JAX export in '{name}'", data)
    source = _source(name, packed)
    source.convention = replace(convention, origin=data)
    return source


def to_bytecode(module: Module, elide_over: int | None) -> Payload:
    from skerry.frameworks.handoff import pack

    packed = pack(module, PrintOptions(True, True, False, elide_over))
    extent: Extent = _ask("bytecode:encode", "write MLIR bytecode", packed)
    return extent.payload


def to_portable_artifact(module: Module, version: str, elide_over: int | None = None) -> Payload:
    from skerry.frameworks.handoff import pack

    packed = pack(module, PrintOptions(True, True, False, elide_over, inline_resources=True))
    task = "write a StableHLO portable artifact"
    extent: Extent = _ask("bytecode:encode_artifact", task, packed, version)
    return extent.payload


def _source(name: str, packed: PackedModule) -> Source:
    from skerry.frameworks.handoff import unpacked_source

    return unpacked_source(f"{name}{DECODED}", packed)


def _ask(function: str, task: str, *arguments: object) -> Any:
    from skerry.frameworks.client import ask

    return ask("jax", f"skerry.frameworks.jax.worker.{function}", *arguments, task=task)
