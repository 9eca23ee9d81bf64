"""`--to-precision`."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.checker.contract import Contract, declares
from skerry.ir.core import Module
from skerry.ir.diagnostics import Error, clip
from skerry.passes.precision.flow import Flow
from skerry.passes.precision.layers import ops_named


@declares(Contract(changes_precision=True))
def to_precision(module: Module, *, type: str = "bf16", keep: Sequence[str] = ()) -> None:
    """Compute in `bf16` or `f16`, or store `int8-weights`, but for what `keep` names.

    The signature stays, and weights are stored in the narrow type. Dots, convolutions and sums
    accumulate in f32. It goes into loops, calls and composites. With `int8-weights`, the constants
    of dots and convolutions get a scale for each channel, and the arithmetic stays in f32.

    Each glob in `keep` names layers with all inside them, as `*LayerNorm*` does, or ops, as
    `exponential` does. `LAYER:OP` names only a layer's own ops of one kind, where `matrix` stands
    for dots and convolutions and `vector` for the rest. See docs/precision.md.
    """
    if type not in ("bf16", "f16", "int8-weights"):
        raise Error(f"the type must be bf16, f16 or int8-weights, not '{clip(type)}'")
    from skerry.passes.precision.int8_weights import quantize_weights
    from skerry.passes.precision.narrowing import Narrowing

    flow = Flow(module)
    try:
        kept = ops_named(keep, flow.tree.sites, flow.parts())
        if type != "int8-weights":
            Narrowing(flow, type).apply(kept)
        elif not quantize_weights(flow, kept) and not keep:
            module.warn("has no dot or convolution whose f32 weights are constants, and stays")
    finally:
        flow.tree.merge_copies()
