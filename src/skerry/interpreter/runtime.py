"""The values of a running program, and where in it an op runs.

A tensor is a NumPy array, with `bytes` for strings, and a tuple is a tuple. Tokens and control
edges are None. What only TensorFlow can hold, such as a tensor list, stays in its worker.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skerry.interpreter.tasks import Channels, Group
from skerry.ir.arrays import dtype_of
from skerry.ir.core import Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.types import DialectType, TupleType, Type, element_type, is_token

Array = NDArray[Any]


class Live:
    """A table, an iterator or a dataset of this process's TensorFlow. Ops on it run here."""

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor


class Variable:
    """What a resource handle stands for. Its `value` is replaced, never changed in place."""

    def __init__(self, value: Array | None = None) -> None:
        self.value = value


@dataclass
class PerReplica:
    """One value for each replica, in a graph whose clusters are only marked."""

    values: list[Any]


class Copies:
    """The variables of a compiled cluster: each replica works on a copy of its own.

    Where replicas share a variable, it ends up with the value of the first one that writes it.
    """

    def __init__(self, replicas: int) -> None:
        self._replicas = replicas
        self._values: dict[Variable, list[Array | None]] = {}
        self._writers: dict[Variable, int] = {}

    def of(self, variable: Variable) -> list[Array | None]:
        return self._values.setdefault(variable, [variable.value] * self._replicas)

    def write(self, variable: Variable, replica: int, value: Array | None) -> None:
        self.of(variable)[replica] = value
        if replica <= self._writers.get(variable, replica):
            self._writers[variable] = replica
            variable.value = value


class Context(NamedTuple):
    """The calls and loops around a running op, outermost first, and its replica."""

    calls: tuple[Operation, ...] = ()
    trips: tuple[tuple[Operation, int], ...] = ()
    group: Group | None = None
    replica: int = 0
    copies: Copies | None = None

    def read(self, variable: Variable) -> Array | None:
        return variable.value if self.copies is None else self.copies.of(variable)[self.replica]

    def write(self, variable: Variable, value: Array | None) -> None:
        if self.copies is None:
            variable.value = value
        else:
            self.copies.write(variable, self.replica, value)


@dataclass(slots=True)
class Frame:
    """The values of one run of a region. `clusters` has the state of its marked clusters."""

    context: Context
    values: dict[Value, Any] = field(default_factory=dict)
    outer: Frame | None = None
    clusters: dict[str, tuple[Group, Copies]] = field(default_factory=dict)
    jumps: int = 0

    def get(self, value: Value) -> Any:
        frame = self
        while value not in frame.values:
            if frame.outer is None:
                raise Error(f"{value.name or 'a value'} is used before it is computed")
            frame = frame.outer
        found = frame.values[value]
        if isinstance(found, PerReplica) and self.context.group is not None:
            return found.values[self.context.replica]
        return found


@dataclass
class Session:
    """The state that all parts of one run share. `name` is like that of no other run."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    libraries: dict[Operation, tuple[str, bytes]] = field(default_factory=dict)
    channels: Channels = field(default_factory=Channels)
    variables: dict[str, Variable] = field(default_factory=dict)


class Step(NamedTuple):
    """An op that is about to run."""

    op: Operation
    operands: list[Any]
    frame: Frame
    session: Session

    @property
    def context(self) -> Context:
        return self.frame.context


class Event(NamedTuple):
    """An op that has run. `read` and `written` are the values of the variables that it was given.

    An observer may replace items of `results`.
    """

    op: Operation
    operands: list[Any]
    results: list[Any]
    context: Context
    read: list[Array]
    written: list[Array]


def array_dtype(type: Type) -> np.dtype[Any]:
    """The dtype of the arrays that stand for a tensor or a scalar of `type`."""
    element = element_type(type)
    if isinstance(element, DialectType) and element.name.endswith(".string"):
        return np.dtype(object)
    return dtype_of(element)


def first_replica(value: Any) -> Any:
    return value.values[0] if isinstance(value, PerReplica) else value


def leaves(values: Iterable[Any]) -> Iterator[Any]:
    """`values`, with the elements of each tuple in its place."""
    for value in values:
        if isinstance(value, tuple | PerReplica):
            yield from leaves(value.values if isinstance(value, PerReplica) else value)
        else:
            yield value


def arrays_in(values: Iterable[Any]) -> list[Array]:
    return [value for value in leaves(values) if isinstance(value, np.ndarray)]


def regrouped(types: Iterable[Type], items: Iterator[Any]) -> list[Any]:
    """A value for each of `types`, from an item for each of their leaves that is not a token."""
    return [
        tuple(regrouped(type.elements, items))
        if isinstance(type, TupleType)
        else (None if is_token(type) else next(items))
        for type in types
    ]
