"""Finding an op's rule, and the checks that come before every rule."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

from skerry.dialects.hlo.rules import (  # noqa: F401  (they declare the rules)
    dot_rules,
    elementwise_rules,
    reduction_rules,
    shape_rules,
    slice_rules,
)
from skerry.dialects.hlo.rules.type_classes import TypeClass, type_class
from skerry.dialects.hlo.rules.typed_op import RULES, OldFormError, OpenResultError, Rule, TypedOp
from skerry.ir.diagnostics import Error, clip
from skerry.ir.inference import TypeQuery
from skerry.ir.types import TensorType, Type


def rule_for(name: str) -> Callable[[TypeQuery], list[Type] | None] | None:
    """The `infer` of the op called `name`."""
    dialect, _, short = name.partition(".")
    found = RULES.get(name) or (None if dialect == "chlo" else RULES.get(short))
    return None if found is None else partial(_apply, *found)


def _apply(signature: str, rule: Rule, query: TypeQuery) -> list[Type] | None:
    operands, _, results = signature.partition("->")
    try:
        _check_classes(query, "operand", query.operands, operands)
        for spec in query.record.attributes.values():
            if spec.required and spec.name not in query.attrs:
                raise Error(f"requires attribute '{spec.name}'")
        inferred = rule(TypedOp(query))
    except OpenResultError:
        return None
    except OldFormError as old:
        _note_outdated(query, str(old))
        return None
    types = [inferred] if isinstance(inferred, Type) else list(inferred)
    _check_classes(query, "result", types, results)
    return types


def _check_classes(query: TypeQuery, what: str, types: Sequence[Type], written: str) -> None:
    for index, wanted in enumerate(_classes(what, written, len(types))):
        type = types[index]
        if not wanted.admits(type):
            raise Error(f"needs {what} #{index} to be {wanted}, but has {clip(type.text)}")
        if isinstance(type, TensorType) and type.shape is None:
            _note_outdated(query, f"needs ranked tensors, but has {type}")


@cache
def _classes(what: str, written: str, count: int) -> list[TypeClass]:
    words = written.split()
    fixed = len(words) - ("*" in written)
    if count < fixed or (count > fixed and "*" not in written):
        wanted = f"at least {fixed}" if "*" in written else fixed
        raise Error(f"expected {wanted} {what}{'' if fixed == 1 else 's'}, but found {count}")
    return [
        type_class(word.rstrip("*"))
        for word in words
        for _ in range(count - fixed if word.endswith("*") else 1)
    ]


def _note_outdated(query: TypeQuery, reason: str) -> None:
    # MHLO lives on in old dumps, so its forms of every year count as right.
    if query.record.dialect == "stablehlo":
        query.outdated = reason
