"""TensorFlow's passes make and take MHLO, but its parser does not. So MHLO travels as StableHLO."""

from __future__ import annotations

from skerry.dialects.hlo.conversion import stablehlo_form, stablehlo_type
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.records import record_for
from skerry.syntax.file_parser import parse_attribute

ARRIVAL = "stablehlo-legalize-to-hlo"
"""The pass that makes it MHLO again."""


def disguised(module: Module) -> Module:
    """A copy of `module` with each MHLO op under its StableHLO name."""
    if any(module.walk("stablehlo.*")):
        module.warn("mixes MHLO with StableHLO, and TensorFlow's passes get it all as MHLO")
    copy = module.clone()
    for op in copy.walk("mhlo.*"):
        name, op.attrs = _disguise(op)
        op.record = record_for(name)
        arguments = [value for region in op.regions for value in region.entry.arguments]
        for value in (*op.results, *arguments):
            if (type := stablehlo_type(value.type)) is not value.type:
                value.type = type
    return copy


def _disguise(op: Operation) -> tuple[str, DictAttr]:
    """An op that only MHLO has goes as the custom call that `ARRIVAL` knows it by."""
    name, attrs = stablehlo_form(op) or ("", op.attrs)
    if name.startswith("stablehlo."):
        return name, attrs
    if op.regions or "#mhlo" in op.attrs.text:
        raise op.error("has no StableHLO form, and TensorFlow cannot read MHLO")
    encoded = {"call_target_name": StringAttr(op.name), "mhlo.attributes": op.attrs}
    return "stablehlo.custom_call", DictAttr({**encoded, "mhlo.version": parse_attribute("1")})
