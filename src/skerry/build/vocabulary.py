"""What builders and patterns need of a dialect beyond its records."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from skerry.ir.attributes import DictAttr
from skerry.ir.core import Operation, Value
from skerry.ir.primitives import Primitive
from skerry.ir.records import OpRecord
from skerry.ir.types import Type


class Takes(Enum):
    """What a parameter of a typed function takes."""

    OPERAND = "operand"
    OPERANDS = "operands"
    ATTRIBUTE = "attribute"
    FIELD = "field"
    """A field of the struct attribute that the parameter's `detail` names."""
    REGION = "region"
    REGIONS = "regions"
    SHAPE = "shape"
    """That of the result, where the operands leave it open."""
    ELEMENT = "element"
    """An element type of the results, likewise."""
    COUNT = "count"
    """How many results there are."""


class Parameter(NamedTuple):
    """For an operand, `detail` tells its dialect which constant a Python number becomes."""

    name: str
    takes: Takes
    is_required: bool = True
    is_positional: bool = True
    detail: str = ""


Operands = Sequence[tuple[Parameter, Any]]
"""Each operand of a call, with its parameter. It is a `Value`, a number or an array."""


Create = Callable[..., Operation]
"""`Builder.create`."""


class Vocabulary:
    """This base serves the dialects that have none: it knows nothing."""

    def op_names(self, dialect: str) -> list[str]:
        return []

    def operator_op(self, primitive: Primitive, element: Type) -> str:
        """The op that a Python operator builds for such elements."""
        return primitive

    def parameters(self, record: OpRecord) -> list[Parameter]:
        """Those of the typed function that makes such an op. Operands are in their order."""
        return []

    def operand_values(self, create: Create, record: OpRecord, given: Operands) -> list[Value]:
        """The operands, with a new constant for each that is no `Value`."""
        raise NotImplementedError

    def complete(self, record: OpRecord, given: Operands, attributes: dict[str, Any]) -> None:
        """Add the attributes that follow from the rest of a call."""

    def argument_types(self, record: OpRecord, operands: Sequence[Type]) -> list[Type]:
        """The types of the arguments of each region."""
        return []

    def terminator(self, record: OpRecord) -> str:
        raise NotImplementedError

    def result_types(
        self, record: OpRecord, operands: Sequence[Type], attrs: DictAttr, stated: Mapping[str, Any]
    ) -> list[Type] | None:
        """Where inference cannot tell. `stated` has the shapes, elements and counts of the call."""
        return None
