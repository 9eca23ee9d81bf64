"""The parameters of the typed function that makes an op."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple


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
