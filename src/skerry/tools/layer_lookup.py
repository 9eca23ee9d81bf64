"""Finding ops by their names in the model."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.ir.core import Operation
from skerry.ir.functions import is_function
from skerry.ir.layer_names import layer_name
from skerry.ir.nodes import is_island
from skerry.ir.records import CONSTANT


def ops_by_layer(root: Operation) -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for op in root.descendants():
        if not op.is_terminator and not is_function(op) and not is_island(op):
            found.setdefault(layer_name(op) or "", []).append(op)
    found.pop("", None)
    return found


def ops_of_layer(layers: dict[str, list[Operation]], name: str) -> list[Operation]:
    """The ops called `name`, or else those inside that layer. Outer layers may be left out."""
    return [op for layer in _matching(layers, name.strip("/")) for op in layers[layer]]


def scopes_in(layers: Iterable[str]) -> list[str]:
    """The names, and the layers around them."""
    paths = [layer.split("/") for layer in layers]
    return sorted({"/".join(path[: end + 1]) for path in paths for end in range(len(path))})


def _matching(layers: dict[str, list[Operation]], name: str) -> list[str]:
    """JAX gives the constants in a scope that scope's own name, so they do not stand for it."""
    anywhere = [layer for layer in layers if f"/{name}/" in f"/{layer}/"]
    inside = [layer for layer in anywhere if f"{layer}/".startswith(f"{name}/")] or anywhere
    called = [
        layer
        for layer in inside
        if f"/{layer}".endswith(f"/{name}") and not all(map(_is_constant, layers[layer]))
    ]
    return [name] if name in called else called or inside


def _is_constant(op: Operation) -> bool:
    return op.record.has(CONSTANT)
