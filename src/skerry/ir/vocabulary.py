"""How Python speaks a dialect: what builders, patterns and `op.attributes` need beyond records."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Final

from skerry.ir.attributes import Attribute, DictAttr
from skerry.ir.primitives import Primitive
from skerry.ir.records import OpRecord
from skerry.ir.schema import AttributeSpec
from skerry.ir.types import Type

if TYPE_CHECKING:
    from skerry.ir.axes import AxisMap
    from skerry.ir.builder import Builder
    from skerry.ir.core import Operation, Value
    from skerry.ir.typed_parameters import Operands, Parameter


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

    def encode(self, record: OpRecord, spec: AttributeSpec, value: Any) -> Attribute | None:
        """The attribute for a Python value, if this dialect spells it in a way of its own."""
        return None

    def decode(self, attribute: Attribute) -> Any:
        """The Python value for one of this dialect's own attributes."""
        return attribute

    def operand_values(self, builder: Builder, record: OpRecord, given: Operands) -> list[Value]:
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

    def carried_axes(self, op: Operation) -> AxisMap | None:
        """None if the op may depend on the size of any axis."""
        return None

    def resize(self, op: Operation, sizes: Mapping[int, int]) -> None:
        """Have the attributes of `op` follow, as carried axes of its result get these sizes."""


_loaders: Final[dict[str, Callable[[], Vocabulary]]] = {}


def register_vocabulary(dialect: str, load: Callable[[], Vocabulary]) -> None:
    _loaders[dialect] = load


@cache
def vocabulary_of(dialect: str) -> Vocabulary:
    return _loaders.get(dialect, Vocabulary)()
