"""The containers that JAX and jaxlib decode and encode for us."""

from __future__ import annotations

from typing import Any

from skerry.formats.names import DECODED
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source
from skerry.ir.strings import from_bytes
from skerry.syntax.attribute_printer import PrintOptions


def read_bytecode(data: bytes, name: str) -> Source:
    return _source(name, _ask("bytecode:decode", f"read the MLIR bytecode in '{name}'", data))


def read_hlo(hlo: bytes | str, name: str) -> Source:
    """`hlo` is HLO text, or a serialized `HloModuleProto`."""
    function = "hlo_import:from_text" if isinstance(hlo, str) else "hlo_import:from_proto"
    return _source(name, _ask(function, f"read the HLO in '{name}'", hlo))


def read_export(data: bytes, name: str) -> Source:
    """`data` is a FlatBuffer, which may be from `Exported.serialize()`."""
    from dataclasses import replace

    if b"ML\xefR" not in data:
        raise Error(f"'{name}' is a FlatBuffer, but no JAX export: it holds no StableHLO")
    text, convention = _ask("exported:read", f"read the JAX export in '{name}'", data)
    source = _source(name, text)
    source.convention = replace(convention, origin=data)
    return source


def to_bytecode(module: Module, elide_over: int | None) -> bytes:
    from skerry.frameworks.jax.handoff import pack

    packed = pack(module, PrintOptions(True, True, False, elide_over))
    return bytes(_ask("bytecode:encode", "write MLIR bytecode", packed))


def to_portable_artifact(module: Module, version: str, elide_over: int | None = None) -> bytes:
    from skerry.frameworks.jax.handoff import pack

    packed = pack(module, PrintOptions(True, True, False, elide_over, inline_resources=True))
    return bytes(
        _ask("bytecode:encode_artifact", "write a StableHLO portable artifact", packed, version)
    )


def _source(name: str, text: bytes) -> Source:
    return Source(f"{name}{DECODED}", from_bytes(text))


def _ask(function: str, task: str, *arguments: object) -> Any:
    from skerry.frameworks.client import ask

    return ask("jax", f"skerry.frameworks.jax.worker.{function}", *arguments, task=task)
