"""Finding ops by their names in the model."""

from __future__ import annotations

from collections.abc import Iterable

from skerry.analysis.calls import CallGraph
from skerry.ir.core import Operation
from skerry.ir.functions import enclosing_function, is_function
from skerry.ir.layer_names import layer_name
from skerry.ir.nodes import is_island
from skerry.ir.records import CONSTANT
from skerry.ir.symbols import enclosing_table


def ops_by_layer(root: Operation) -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for op in root.descendants():
        if not op.is_terminator and not is_function(op) and not is_island(op):
            found.setdefault(layer_name(op) or "", []).append(op)
    found.pop("", None)
    return found


def ops_of_layer(layers: dict[str, list[Operation]], name: str) -> list[Operation]:
    """The ops called `name`, or else those inside that layer. Outer layers may be left out."""
    name = name.strip("/")
    found = [op for layer in _matching(layers, name) for op in layers[layer]]
    ends = [op for layer, ops in layers.items() if name.endswith(f"/{layer}") for op in ops]
    if found or not ends:
        return found
    calls = CallGraph(enclosing_table(ends[0]) or ends[0])
    return [op for op in ends if _is_called_as(op, name, calls)]


def scopes_in(layers: Iterable[str]) -> list[str]:
    """The names, and the layers around them."""
    paths = [layer.split("/") for layer in layers]
    return sorted({"/".join(path[: end + 1]) for path in paths for end in range(len(path))})


def _matching(layers: dict[str, list[Operation]], name: str) -> list[str]:
    """JAX gives the constants in a scope that scope's own name, so they do not stand for it."""
    anywhere = [layer for layer in layers if f"/{name}/" in f"/{layer}/"]
    # The parts of a PyTorch module's path are joined by dots.
    anywhere = anywhere or [layer for layer in layers if f".{name}." in f".{layer}."]
    inside = [layer for layer in anywhere if f"{layer}/".startswith(f"{name}/")] or anywhere
    called = [
        layer
        for layer in inside
        if f"/{layer}".endswith(f"/{name}") and not all(map(_is_constant, layers[layer]))
    ]
    return [name] if name in called else called or inside


def _is_called_as(op: Operation, name: str, calls: CallGraph) -> bool:
    """An op's own name starts at its function, and reports put the names of the calls first."""
    own, function = layer_name(op) or "", enclosing_function(op)
    if f"/{own}".endswith(f"/{name}"):
        return True
    if function is None or not name.endswith(f"/{own}"):
        return False
    outer = name.removesuffix(f"/{own}")
    return any(_is_called_as(call, outer, calls) for call in calls.callers(function))


def _is_constant(op: Operation) -> bool:
    return op.record.has(CONSTANT)
