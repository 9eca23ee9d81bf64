"""Finding an op's rule, and the checks that come before every rule."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial

from skerry.dialects.hlo.rules import (  # noqa: F401  (they declare the rules)
    chlo_rules,
    collective_rules,
    control_rules,
    convolution_rules,
    custom_call_rules,
    dot_rules,
    elementwise_rules,
    gather_rules,
    numeric_rules,
    reduction_rules,
    shape_rules,
    slice_rules,
)
from skerry.dialects.hlo.rules.attribute_checks import check_attributes
from skerry.dialects.hlo.rules.type_classes import TypeClass, type_class
from skerry.dialects.hlo.rules.typed_op import RULES, OldFormError, OpenResultError, Rule, TypedOp
from skerry.ir.diagnostics import Error
from skerry.ir.inference import TypeQuery
from skerry.ir.types import TupleType, Type

_ONCE_HAD_TUPLES = (
    "all_to_all batch_norm_grad batch_norm_training case if infeed optimization_barrier outfeed "
    "recv reduce reduce_window rng_bit_generator send sort while"
)


def rule_for(name: str) -> Callable[[TypeQuery], list[Type] | None] | None:
    """The `infer` of the op called `name`."""
    dialect, _, short = name.partition(".")
    found = RULES.get(name) or (None if dialect == "chlo" else RULES.get(short))
    if found is None:
        return None
    signature, rule = found
    if dialect == "mhlo":
        # MHLO does not tell the two kinds of quantized type apart.
        signature = signature.replace("quantized", "quantized|per-axis").replace("tensor", "any")
    return partial(_apply, signature, rule, short in _ONCE_HAD_TUPLES.split())


def _apply(signature: str, rule: Rule, had_tuples: bool, query: TypeQuery) -> list[Type] | None:
    operands, _, results = signature.partition("->")
    op, given = TypedOp(query), query.results
    try:
        if had_tuples and any(isinstance(type, TupleType) for type in op.operands + (given or [])):
            raise OldFormError("cannot take or give tuples")
        _check_classes(op, "operand", op.operands, operands)
        if given is not None:
            _check_classes(op, "result", given, results)
        check_attributes(op)
        inferred = rule(op)
    except OpenResultError:
        return None
    except OldFormError as old:
        op.note_outdated(str(old))
        return None
    types = [inferred] if isinstance(inferred, Type) else list(inferred)
    if types != given:
        _check_classes(op, "result", types, results)
    return types


def _check_classes(op: TypedOp, what: str, types: Sequence[Type], written: str) -> None:
    for index, wanted in enumerate(_classes(what, written, len(types))):
        if types[index] not in wanted.admitted:
            op.check_class(f"{what} #{index}", types[index], wanted)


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


# Names that an HLO dialect does not have, and what was probably meant.


_FORGOTTEN = (
    "chlo.rank_specialization_cluster",
    "chlo.rank_specialization_cluster_yield",
    "mhlo.dequantize",
    "mhlo.sparse_dot",
    "mhlo.tuple_select",
)
"""Ops that once existed, and have no record."""
_NUMPY_NAMES = {
    "exp": "exponential",
    "expm1": "exponential_minus_one",
    "log1p": "log_plus_one",
    "matmul": "dot_general",
    "sigmoid": "logistic",
    "where": "select",
    "sin": "sine",
    "cos": "cosine",
}


def refuse_unknown(known: Collection[str], query: TypeQuery) -> list[Type] | None:
    """The `infer` of an op that is not among those `known` to its dialect."""
    if query.record.name in _FORGOTTEN:
        return None
    raise Error(f"is unknown{advice(known, query.record.name)}")


def advice(known: Collection[str], name: str) -> str:
    dialect, _, short = name.partition(".")
    nearest = None if name in _FORGOTTEN else _nearest(short, known)
    return f": did you mean '{dialect}.{nearest}'?" if nearest else ""


def _nearest(name: str, known: Collection[str]) -> str | None:
    from difflib import get_close_matches

    if _NUMPY_NAMES.get(name, "") in known:
        return _NUMPY_NAMES[name]
    completions = sorted([other for other in known if name and other.startswith(name)], key=len)
    return next(iter(completions or get_close_matches(name, known, 1)), None)
