"""Asking an op's rule, `record.infer`, for its result types.

One function serves the builder, the verifier and retyping. It raises `Error` for operands and
attributes that do not go together, and otherwise returns the result types. What those leave open,
such as the shape of a reshape, it takes from the query's `results`, or else it returns None.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import final

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr
from skerry.ir.core import Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.records import CONSTANT, OpRecord
from skerry.ir.types import Type


@final
class TypeQuery:
    """What a rule may look at, of an op that need not exist yet.

    `results` are the types that it has so far, if any. A rule sets `outdated` to say why an op
    that was once right is refused today, and `is_exact` if written results must be the very types
    that it gives.
    """

    def __init__(
        self,
        record: OpRecord,
        operands: list[Type],
        attrs: DictAttr,
        regions: tuple[Region, ...],
        results: list[Type] | None = None,
        values: tuple[Value, ...] = (),
    ) -> None:
        self.record = record
        self.operands = operands
        self.attrs = attrs
        self.regions = regions
        self.results = results
        self.outdated = ""
        self.is_exact = False
        self.reads_values = False
        self._values = values

    def constant(self, index: int) -> Attribute | None:
        """The value of an operand, if it is a constant. The verdict is then this op's alone."""
        self.reads_values = True
        definer = self._values[index].op if self._values else None
        if definer is None or not definer.record.has(CONSTANT):
            return None
        return definer.attrs.get("value")


def query_of(op: Operation) -> TypeQuery:
    return TypeQuery(
        op.record, op.operand_types, op.attrs, op.regions, op.result_types, op.operands
    )


def infer_result_types(
    record: OpRecord,
    operand_types: Iterable[Type],
    attrs: DictAttr = NO_ATTRIBUTES,
    regions: Iterable[Region] = (),
    given: Sequence[Type] | None = None,
) -> list[Type] | None:
    """The result types of such an op, or None if they cannot be inferred.

    `given` result types fill in what the operands leave open. Raises `Error`, with the rule and
    the shapes, if no result types would make the op valid.
    """
    rule = record.infer
    if rule is None:
        return None
    results = None if given is None else list(given)
    query = TypeQuery(record, list(operand_types), attrs, tuple(regions), results)
    try:
        _check_count("operand", len(query.operands), record.operands)
        _check_count("region", len(query.regions), record.regions)
        if results is not None:
            _check_count("result", len(results), record.results)
        return rule(query)
    except Error as error:
        raise Error(f"'{record.name}' op {error.diagnostics[0].message}") from None


def _check_count(what: str, actual: int, expected: int | None) -> None:
    if expected is not None and actual != expected:
        raise Error(count_message(what, actual, expected))


def count_message(what: str, actual: int, expected: int) -> str:
    return f"expected {expected} {what}{'' if expected == 1 else 's'}, but found {actual}"
