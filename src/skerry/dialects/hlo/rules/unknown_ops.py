"""Names that an HLO dialect does not have, and what was probably meant."""

from __future__ import annotations

from collections.abc import Collection

from skerry.ir.diagnostics import Error
from skerry.ir.inference import TypeQuery
from skerry.ir.types import Type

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
