"""Writes the signatures of the builders' typed functions, for editors and type checkers.

python scripts/generate_op_stubs.py
"""

from pathlib import Path

import skerry  # noqa: F401 (registers the dialects)
from skerry.build.op_functions import python_name, signature_for
from skerry.build.vocabularies import vocabulary_of
from skerry.build.vocabulary import Takes
from skerry.dialects.hlo.codec import enum_cases, struct_name
from skerry.dialects.hlo.structs import is_list_field

PATH = Path(__file__).parent.parent / "src" / "skerry" / "build" / "op_stubs.pyi"

HEADER = """\
# Made by scripts/generate_op_stubs.py. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Callable, Mapping, Sequence
from typing import Any as Anything, Literal, TypeAlias, TypedDict, Unpack as Keywords

from skerry.ir.core import Operation, Region, Value
from skerry.ir.types import Type

In: TypeAlias = Value | complex | Anything
Ins: TypeAlias = In | Sequence[In]
Ints: TypeAlias = Sequence[int]
Body: TypeAlias = Callable[..., Anything] | Region
Element: TypeAlias = Type | str | Anything
Values: TypeAlias = tuple[Value, ...]
Sizes: TypeAlias = Sequence[int | None] | Type
Fields: TypeAlias = Mapping[str, Anything] | str

class More(TypedDict, total=False):
    result_types: Type | Sequence[Type]
    attributes: Mapping[str, Anything]
"""
"""Some names are changed, because ops such as `tf.Any` would hide them."""

BY_ROLE = {
    Takes.OPERAND: "In",
    Takes.OPERANDS: "Ins",
    Takes.REGION: "Body",
    Takes.REGIONS: "Sequence[Body]",
    Takes.SHAPE: "Sizes",
    Takes.ELEMENT: "Element",
    Takes.COUNT: "int",
}
BY_KIND = {
    **{kind: kind for kind in ("bool", "int", "float")},
    "unit": "bool",
    "ints": "Ints",
    "string": "str",
    "type": "Element",
    "shape": "Sizes",
    "struct": "Fields",
}


def annotation(record, parameter):
    if parameter.takes is Takes.FIELD:
        is_list = is_list_field(struct_name(record, parameter.detail), parameter.name)
        return "Ints" if is_list else "int"
    if parameter.takes is not Takes.ATTRIBUTE:
        return BY_ROLE[parameter.takes]
    kind = record.attributes[parameter.name].kind.value
    if kind == "enum":
        return f"Literal{list(enum_cases(parameter.name))}"
    return BY_KIND.get(kind, "Anything")


def method(dialect, name):
    signature = signature_for(dialect, name)
    record, parts, has_default = signature.record, ["self"], False
    for spelled, parameter in signature.parameters.items():
        if not parameter.is_positional and "*" not in parts:
            parts.append("*")
        has_default |= not parameter.is_required
        parts.append(f"{spelled}: {annotation(record, parameter)}{' = ...' * has_default}")
    result = {0: "Operation", 1: "Value", None: "Anything"}.get(record.results, "Values")
    return (
        f"    def {python_name(name)}({', '.join(parts)}, **more: Keywords[More]) -> {result}: ..."
    )


def is_listed(dialect, name):
    """Of TensorFlow's 1,850 ops, those that compute: MLIR defines them, and they are pure."""
    record = signature_for(dialect, name).record
    if dialect != "tf":
        return True
    return record.regions == 0 and record.effects == () and not name.startswith("_")


def stubs():
    lines = [HEADER]
    for dialect in ("stablehlo", "chlo", "tf"):
        names = [n for n in vocabulary_of(dialect).op_names(dialect) if is_listed(dialect, n)]
        lines.append(f"class {dialect.capitalize()}Ops:")
        lines += [method(dialect, name) for name in names]
        if dialect == "tf":
            lines.append("    def __getattr__(self, name: str) -> Callable[..., Anything]: ...")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(stubs())
