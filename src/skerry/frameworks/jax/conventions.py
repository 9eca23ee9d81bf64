"""How the arguments of a JAX function become those of its module's `@main`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from skerry.frameworks.handoff import Buffers, Extent, PackedModule
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import clip
from skerry.ir.functions import signature_of
from skerry.ir.symbols import symbol_name
from skerry.ir.types import TensorType, Type

TOKEN = "!stablehlo.token"
PARTITIONED = "skerry.partitioned"
"""Marks a module that is one device's part of a program, after XLA's SPMD partitioner."""
DEVICES_UNKNOWN = "skerry.devices_unknown"
"""Marks a module whose ops work across devices, from a file that does not say how many."""
Shape = tuple[int | None, ...]


class ArraySpec(NamedTuple):
    """A size is None where it is symbolic. A typed key counts as its data."""

    shape: Shape
    dtype: Any


@dataclass(frozen=True)
class Convention:
    """`@main` takes a platform index if there are several `platforms`, then `token_count` tokens,
    the `constants` that the function closed over, and the leaves at the indices `kept`.

    `tree` is the PyTreeDef of `(args, kwargs)`, pickled if it comes from a file, or None if its
    classes are unknown. `origin` is the `Lowered`, the `Exported`, or the bytes of one.
    `gradient_order` is the `vjp_order` that it was serialized with.
    """

    origin: Any
    tree: Any
    leaves: tuple[ArraySpec, ...]
    kept: tuple[int, ...]
    result_count: int
    platforms: tuple[str, ...]
    token_count: int = 0
    constants: tuple[Any, ...] = ()
    callbacks: tuple[Any, ...] = ()
    gradient_order: int = 0

    @property
    def hidden_count(self) -> int:
        """How many arguments of `@main` come before the function's own."""
        return (len(self.platforms) > 1) + self.token_count + len(self.constants)

    def fits(self, entry: Operation) -> bool:
        """Whether `entry` is `@main`, and no pass has changed the number of its arguments."""
        count = len(signature_of(entry).inputs)
        return symbol_name(entry) == "main" and count == self.hidden_count + len(self.kept)


@dataclass(frozen=True)
class Program:
    """A portable artifact, with what its `@main` takes and gives beside hidden arguments.

    `platforms` is empty if nothing says which it was lowered for.
    """

    artifact: Extent
    name: str
    inputs: Sequence[ArraySpec]
    results: Sequence[ArraySpec]
    device_count: int
    refines_shapes: bool
    has_custom_calls: bool
    platforms: tuple[str, ...]


class XlaProgram(NamedTuple):
    """A module whose `@main` takes and gives plain tensors of known shapes.

    If it `is_dynamic`, the shapes inside must be refined before XLA can compile it. Its last
    arguments are the `weights`, which were large constants, and have the `weight_specs`.
    """

    module: PackedModule
    replicas: int = 1
    partitions: int = 1
    is_dynamic: bool = False
    weights: Buffers = Buffers()
    weight_specs: tuple[ArraySpec, ...] = ()


TapeStep = tuple[int, list[int], list[int]]
"""The number of a program, the slots of its arguments, and those of its results."""


class Tape(NamedTuple):
    """Programs that run in turn on one device. The arguments are in the first slots.

    The slots of `constants` and of `weight_specs` are filled from the start too.
    """

    programs: list[XlaProgram]
    steps: list[TapeStep]
    results: list[int]
    constants: dict[int, Any]
    weights: Buffers
    weight_specs: dict[int, ArraySpec]


def convention_of(module: Module) -> Convention | None:
    found = module.source.convention if module.source else None
    return found if isinstance(found, Convention) else None


def spec_of(entry: Operation, type: Type) -> ArraySpec:
    """What an argument or result of `entry` is at run time, where a token is an empty array."""
    import numpy as np

    from skerry.ir.arrays import dtype_of

    if type.text == TOKEN:
        return ArraySpec((0,), np.dtype(bool))
    if not isinstance(type, TensorType) or type.shape is None:
        advice = ": use --flatten-tuples" if type.text.startswith("tuple") else ""
        raise entry.error(f"can be run on ranked tensors only, not {clip(type.text)}{advice}")
    return ArraySpec(type.shape, dtype_of(type.element))
