"""What a dialect as a whole offers to rewrites that work on any dialect."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final

from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr
from skerry.ir.core import Operation
from skerry.ir.records import load_dialect
from skerry.ir.types import Type, are_types_compatible

if TYPE_CHECKING:
    from skerry.ir.axes import AxisMap


class OpTemplate:
    """The name of an op to make, and the attributes that it always gets."""

    def __init__(self, name: str, attrs: DictAttr = NO_ATTRIBUTES) -> None:
        self.name = name
        self.attrs = attrs


_CAST: Final = OpTemplate("builtin.unrealized_conversion_cast")
_CALL: Final = OpTemplate("func.call")


class Dialect:
    """The ops that a rewrite puts among those of this dialect.

    - `compatible`: whether one value could have two types. `cast` turns one into the other.
    - `agree`: whether a result may have one type where its op's rule infers another.
    - `check_type` raises `Error` if one of its types, or a tensor with one or its encoding, is bad.
    - `advice`: for a name that it does not have, what to add to the message, if anything.
    - `constant` gives its attribute `value`, and `identity` its operand.
    - `call` runs any function, and `pure_call` one without effects.
    - `make_tuple` packs its operands, and `get_element` takes the one at `index` out again.
    - `composite` is a named op that means what the function in its `decomposition` does.
    - `shape_inference` is the pass that gives its unranked tensors their shapes.
    - `exposes_all`: whether a caller may ask for any value of a function, not just its results.
    - `carried_axes`: those that an op only carries along, or None if it may depend on any size.
    - `resize` has an op's attributes follow, as carried axes of its result get these sizes.
    - `result_shape`: what the operands of an op tell of its first result, if that is unranked.
    """

    def __init__(
        self,
        *,
        compatible: Callable[[Type, Type], bool] = operator.is_,
        agree: Callable[[Type, Type], bool] = are_types_compatible,
        check_type: Callable[[Type], None] | None = None,
        advice: Callable[[str], str] | None = None,
        cast: OpTemplate = _CAST,
        constant: str = "arith.constant",
        identity: str = "",
        call: OpTemplate = _CALL,
        pure_call: OpTemplate = _CALL,
        make_tuple: str = "",
        get_element: str = "",
        composite: str = "",
        shape_inference: str = "",
        exposes_all: Callable[[Operation], bool] | None = None,
        carried_axes: Callable[[Operation], AxisMap | None] | None = None,
        resize: Callable[[Operation, Mapping[int, int]], None] | None = None,
        result_shape: Callable[[Operation], list[int | None] | None] | None = None,
    ) -> None:
        self.compatible = compatible
        self.agree = agree
        self.check_type = check_type
        self.advice = advice
        self.cast = cast
        self.constant = constant
        self.identity = identity
        self.call = call
        self.pure_call = pure_call
        self.make_tuple = make_tuple
        self.get_element = get_element
        self.composite = composite
        self.shape_inference = shape_inference
        self.exposes_all = exposes_all
        self.carried_axes = carried_axes
        self.resize = resize
        self.result_shape = result_shape


STANDARD: Final = Dialect()
"""MLIR's own ops, which serve every dialect that names none."""

EXPOSED: Final = "skerry.exposed"
"""Marks a function that has taken over the nodes of one that exposes all its values."""

_dialects: Final[dict[str, Dialect]] = {}


def describe_dialect(name: str, dialect: Dialect) -> None:
    _dialects[name] = dialect


def dialect_named(name: str) -> Dialect:
    load_dialect(name)
    return _dialects.get(name, STANDARD)


def dialect_of(op: Operation) -> Dialect:
    return _dialects.get(op.record.dialect, STANDARD)


def exposes_all(function: Operation) -> bool:
    """Whether callers may ask for any value of `function`, as for any node of a GraphDef."""
    if EXPOSED in function.attrs:
        return True
    return any(known.exposes_all and known.exposes_all(function) for known in _dialects.values())
