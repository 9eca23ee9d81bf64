"""The `tf` ops and the types that XLA compiles."""

from __future__ import annotations

import os
from functools import cache

from skerry.dialects.tf.tf_type import STRING, is_variant, without_ref
from skerry.ir.roles import is_resource
from skerry.ir.types import DialectType, TensorType, Type, element_type


@cache
def _kinds() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "xla_ops.tsv"), encoding="ascii") as file:
        rows = [line.rstrip("\n").partition("\t") for line in file if not line.startswith("#")]
    return {f"tf.{name}": kind for name, _, kind in rows}


def is_compilable(name: str) -> bool:
    """Whether XLA compiles the op called `name`, for some types."""
    return name in _kinds()


def is_elementwise(name: str) -> bool:
    return _kinds().get(name) == "elementwise"


def holds_strings(type: Type) -> bool:
    """Whether `type` is a tensor of strings, or a variable or list of such."""
    element = without_ref(element_type(type))
    subtypes = element.subtypes if isinstance(element, DialectType) else ()
    return element is STRING or any(map(holds_strings, subtypes))


@cache
def is_transferable(type: Type) -> bool:
    """Whether a value of `type` can be sent between host and device."""
    is_opaque = holds_strings(type) or is_resource(type) or is_variant(type)
    return isinstance(type, TensorType) and not is_opaque
