"""TensorFlow's passes make and take MHLO, but its parser does not. So MHLO travels as StableHLO."""

from __future__ import annotations

from skerry.dialects.hlo.conversion import stablehlo_form, stablehlo_type
from skerry.ir.core import Module
from skerry.ir.records import record_for

ARRIVAL = "stablehlo-legalize-to-hlo"
"""The pass that makes it MHLO again."""


def disguised(module: Module) -> Module:
    """A copy of `module` with each MHLO op under its StableHLO name."""
    if any(module.walk("stablehlo.*")):
        module.warn("mixes MHLO with StableHLO, and TensorFlow's passes get it all as MHLO")
    copy = module.clone()
    for op in copy.walk("mhlo.*"):
        form = stablehlo_form(op)
        if form is None:
            raise op.error("has no StableHLO form, and TensorFlow cannot read MHLO")
        op.record, op.attrs = record_for(form[0]), form[1]
        arguments = [value for region in op.regions for value in region.entry.arguments]
        for value in (*op.results, *arguments):
            if (type := stablehlo_type(value.type)) is not value.type:
                value.type = type
    return copy
