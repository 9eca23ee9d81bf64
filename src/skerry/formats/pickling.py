"""A module as `pickle` and `multiprocessing` send it: its text, and what came with that."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from skerry.formats.names import DECODED
from skerry.frameworks.jax.conventions import convention_of
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error
from skerry.ir.locations import Source
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.file_parser import parse_module
from skerry.syntax.printer import to_text

_VERSION = 1


def reduced(op: Operation) -> tuple[Any, ...]:
    if not isinstance(op, Module):
        raise TypeError(f"cannot pickle '{op.name}' without its module: pickle the module")
    module = op.clone() if op.block else op
    source, convention = op.source or Source("<string>", ""), convention_of(op)
    if convention is not None and not isinstance(convention.origin, bytes):
        convention = replace(convention, origin=None)  # JAX's own objects cannot be pickled.
    state = {
        "version": _VERSION,
        "text": to_text(module, PrintOptions(generic=True, debug_info=True)),
        "name": source.name.removesuffix(DECODED) + DECODED,
        "format": source.format,
        "folder": source.folder,
        "target_version": source.version,
        "weights_file": source.weights_file,
        "convention": convention,
        "captures": op.captures,
        "left_out": op.left_out,
    }
    return restored, (state,)


def restored(state: dict[str, Any]) -> Module:
    """Saved pickles name this function, so it keeps its name and place."""
    if state["version"] != _VERSION:
        raise Error(f"this pickle has version {state['version']}, and Skerry reads {_VERSION}")
    source = Source(state["name"], state["text"])
    source.format, source.weights_file = state["format"], state["weights_file"]
    source.folder, source.version = state.get("folder", ""), state.get("target_version", "")
    source.convention = state["convention"]
    module = parse_module(source)
    module.captures, module.left_out = state["captures"], state.get("left_out", "")
    return module
