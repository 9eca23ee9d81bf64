"""A TensorFlow program with its state, as plain data that can be run or saved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skerry.dialects.tf.tf_type import Shape
from skerry.frameworks.handoff import Extent
from skerry.ir.diagnostics import Error, clip

PREDICT = "tensorflow/serving/predict"
"""The method of a signature, unless it is for TensorFlow Serving's Classify or Regress."""
DONE = "done"
"""The output given to a signature that has none, since only what is fetched runs."""
WEIGHT_NUMBER = "_skerry_weight"
"""On a placeholder that stands for a large constant while a graph is imported."""


def require_graph_size(size: int) -> None:
    if size >= 1 << 31:
        raise Error(
            "the graph with its constants takes more than 2 GiB, which is the most that a GraphDef "
            "holds: keep large values in variables, and write a SavedModel"
        )


def names_needed(keys: Sequence[str]) -> str:
    """Why a signature cannot be called by position."""
    listed = clip(", ".join(keys), 300)
    return f"comes from a signature that has no order of inputs: give them by name ({listed})"


class Capture(NamedTuple):
    """An eager tensor that a concrete function captured, and the variable if it is a handle."""

    tensor: Any
    variable: Any = None
    is_asset: bool = False


class TracedInputs(NamedTuple):
    """The arguments that a concrete function was traced with: nests of specs."""

    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


class Port(NamedTuple):
    """An input or output: its key in a signature, its name in a graph, its `DataType` and shape."""

    key: str
    tensor: str
    dtype: int
    shape: Shape | None


@dataclass(eq=False)
class State:
    """What a signature takes beside its inputs. Signatures share it by identity."""

    name: str


@dataclass(eq=False)
class Constant(State):
    """`value` is a NumPy array. A `TensorProto` could hold only 2 GiB."""

    value: Any
    dtype: int


@dataclass(eq=False)
class LiftedConstant(Constant):
    """A large constant that has become an argument, and the device that its node asked for."""

    device: str


@dataclass(eq=False)
class Variable(Constant):
    shape: Shape | None
    trainable: bool


@dataclass(eq=False)
class Asset(State):
    path: str


@dataclass(eq=False)
class Table(State):
    """`keys` and `values` are NumPy arrays."""

    keys: Any
    values: Any
    is_mutable: bool


class Signature(NamedTuple):
    """A function of the library. Each of its `arguments` is an input or some state.

    Unless it `is_ordered`, the order of its inputs means nothing, and a caller must name them.
    """

    names: list[str]
    function: str
    arguments: list[Port | State]
    outputs: list[Port]
    must_compile: bool = False
    method: str = PREDICT
    is_ordered: bool = True


@dataclass
class ServedModel:
    """`graph` is a `GraphDef` with just the library. The `initializers` run first, in order."""

    graph: bytes = b""
    signatures: list[Signature] = field(default_factory=list)
    initializers: list[Signature] = field(default_factory=list)
    state: list[State] = field(default_factory=list)
    tags: list[str] = field(default_factory=lambda: ["serve"])

    def require_room(self, embeds_variables: bool = False) -> None:
        """A checkpoint holds tensors of any size, but all else goes into one graph."""
        size = len(self.graph)
        for state in self.state:
            if isinstance(state, Table):
                size += state.keys.nbytes + state.values.nbytes
            elif type(state) is Constant or (embeds_variables and isinstance(state, Variable)):
                size += state.value.nbytes
        require_graph_size(size)


class ImportedGraph(NamedTuple):
    """MLIR text, the placeholders to feed, and what the reader should be told.

    If it `has_end`, it poses as a SavedModel whose one result is a node that needs all others.
    `weights` has the bytes and the shape of each large constant, by its `WEIGHT_NUMBER`.
    """

    text: str
    feeds: list[str]
    notes: list[str]
    has_end: bool = False
    weights: Sequence[tuple[Extent, Shape]] = ()


class ImportedModel(NamedTuple):
    """As `ImportedGraph`. `methods` has the method name of each signature.

    `untrainable` has the names of global tensors.
    `orders` has the keys of each signature's inputs, if the model tells their order.
    `weights` has the values of the large variables, which are zeros in the text.
    """

    text: str
    tags: list[str]
    notes: list[str]
    has_end: bool = False
    methods: dict[str, str] | None = None
    untrainable: Sequence[str] = ()
    orders: dict[str, list[str]] | None = None
    weights: dict[str, Extent] | None = None


@dataclass
class Changes:
    """How a module differs from the SavedModel that it was read from with `tags` and `names`.

    `model` has the changed signatures. Its graph is their library, in which the functions
    `unchanged` are as they were read, unless it `replaces_graph`. `values` are those of variables,
    and `methods` those of signatures.
    """

    tags: list[str]
    names: list[str]
    model: ServedModel
    unchanged: set[str] = field(default_factory=set)
    removed: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)
    replaces_graph: bool = False


class MisfitError(Exception):
    """Says why the changes cannot be put into the original model."""


@dataclass
class Carried:
    """What the changes may have made untrue, or the `misfit` that kept them from being made.

    The `stale` parts run code that a changed signature no longer does. Signatures have
    `lost_gradients` if an op that steered them is gone. They no longer read the optional inputs
    `fixed_inputs`, which they did not list.
    """

    stale: list[str] = field(default_factory=list)
    unread_variables: list[str] = field(default_factory=list)
    lost_gradients: list[str] = field(default_factory=list)
    fixed_inputs: list[str] = field(default_factory=list)
    misfit: str = ""
