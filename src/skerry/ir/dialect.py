"""What a dialect as a whole offers to rewrites that work on any dialect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, final

from skerry.ir.attributes import Attribute, DictAttr
from skerry.ir.records import load_dialect
from skerry.ir.types import Type

if TYPE_CHECKING:
    from skerry.ir.core import Operation


@final
class OpTemplate:
    """The name of an op to make, and the attributes that it always gets."""

    def __init__(self, name: str, attrs: Mapping[str, Attribute] | None = None) -> None:
        self.name = name
        self.attrs = DictAttr(attrs or {})


def _are_same(first: Type, second: Type) -> bool:
    return first is second


@final
class Dialect:
    """The ops that a rewrite puts among those of this dialect.

    - `compatible`: whether one value could have two types. `cast` turns one into the other.
    - `constant` gives its attribute `value`, and `identity` its operand.
    - `call` runs any function, and `pure_call` one without effects.
    - `make_tuple` packs its operands, and `get_element` takes the one at `index` out again.
    - `exposes_all`: whether a caller may ask for any value of a function, not just its results.
    """

    def __init__(
        self,
        *,
        compatible: Callable[[Type, Type], bool] = _are_same,
        cast: OpTemplate | None = None,
        constant: str = "arith.constant",
        identity: str = "",
        call: OpTemplate | None = None,
        pure_call: OpTemplate | None = None,
        make_tuple: str = "",
        get_element: str = "",
        exposes_all: Callable[[Operation], bool] | None = None,
    ) -> None:
        self.compatible = compatible
        self.cast = cast or OpTemplate("builtin.unrealized_conversion_cast")
        self.constant = constant
        self.identity = identity
        self.call = call or OpTemplate("func.call")
        self.pure_call = pure_call or self.call
        self.make_tuple = make_tuple
        self.get_element = get_element
        self.exposes_all = exposes_all


STANDARD: Final = Dialect()
"""MLIR's own ops, which serve every dialect that names none."""

_dialects: Final[dict[str, Dialect]] = {}


def describe_dialect(name: str, dialect: Dialect) -> None:
    _dialects[name] = dialect


def dialect_named(name: str) -> Dialect:
    load_dialect(name)
    return _dialects.get(name, STANDARD)


def dialect_of(op: Operation) -> Dialect:
    return _dialects.get(op.record.dialect, STANDARD)
