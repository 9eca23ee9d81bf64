"""The containers that jaxlib decodes and encodes for us."""

from __future__ import annotations

from skerry.frameworks.client import ask
from skerry.ir.strings import from_bytes, to_bytes


def bytecode_to_text(data: bytes, name: str) -> str:
    return from_bytes(_convert("bytecode:decode", f"read the MLIR bytecode in '{name}'", data))


def text_to_bytecode(text: str) -> bytes:
    return _convert("bytecode:encode", "write MLIR bytecode", to_bytes(text))


def text_to_portable_artifact(text: str, version: str) -> bytes:
    task = "write a StableHLO portable artifact"
    return _convert("bytecode:encode_artifact", task, to_bytes(text), version)


def _convert(function: str, task: str, *arguments: object) -> bytes:
    result: bytes = ask("jax", f"skerry.frameworks.jaxlib_side.{function}", *arguments, task=task)
    return result
