"""`--tf-region-control-flow-to-functional`."""

from __future__ import annotations

from skerry.analysis.structure import innermost_first
from skerry.ir.core import Module
from skerry.passes.tf.control_flow.functional_converter import (
    FUNCTIONAL_NAMES,
    FunctionalConverter,
    require_passable_captures,
)


def control_flow_to_functional(module: Module) -> None:
    """Turn `tf.IfRegion` and the other region forms into `tf.If`, `tf.Case`, `tf.While` and so on.

    Each region becomes a private function. Captured constants are copied into it, and other
    captured values become operands, which a loop passes through unchanged. An If or While whose
    regions only call functions on the same values names those functions instead. Besides its own
    attributes the new op keeps `device` and those that start with an underscore.
    """
    # TensorFlow takes the last function first, which shows in the numbers of the new names.
    members = reversed(module.body.ops)
    ops = [op for member in members for op in innermost_first(member, *FUNCTIONAL_NAMES)]
    for op in ops:
        require_passable_captures(op)
    converter = FunctionalConverter()
    for op in ops:
        converter.convert(op)
