"""What both sides of the door know of a PyTorch program."""

from __future__ import annotations

from typing import Any, NamedTuple

SCOPE = "torch_node_"
"""JAX's name for the ops of a node is this, and then the index of its `Origin`."""


class Origin(NamedTuple):
    """A node's layer, and the line that made it if `file` is not empty."""

    layer: str
    file: str = ""
    line: int = 0


class Weight(NamedTuple):
    name: str
    start: int
    size: int


class LoweredProgram(NamedTuple):
    """`@main` takes the `inputs`, and then the `weights`, whose bytes lie in a file."""

    text: str
    inputs: list[str]
    weights: list[Weight]
    origins: list[Origin]


def flat_specs(inputs: int, outputs: int) -> tuple[Any, Any]:
    """The structure of a call with plain tuples. The real one may need the model's own classes."""
    from torch.utils._pytree import tree_structure

    return tree_structure(((0,) * inputs, {})), tree_structure((0,) * outputs)
