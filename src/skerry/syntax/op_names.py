"""The short and the old names of ops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from skerry.ir.records import OpRecord, load_dialect, record_for

_op_names: Final[dict[str, str]] = {}


def register_op_names(names: Mapping[str, str]) -> None:
    """Map short and old names of ops to today's full ones."""
    _op_names.update(names)


def record_for_spelling(name: str) -> OpRecord:
    """The record of the op written `name`. Until 2021, a name without a dialect was of `std`."""
    if name not in _op_names:
        load_dialect(name.partition(".")[0] if "." in name else "std")
    return record_for(_op_names.get(name, name))
