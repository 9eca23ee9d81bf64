"""`--flatten-tuples`."""

from __future__ import annotations

from skerry.ir.control import Branch, CountedLoop, Loop, Once
from skerry.ir.core import Module, Operation
from skerry.ir.records import DATAFLOW, NODE
from skerry.ir.symbols import symbol_name
from skerry.passes.hlo.flattening import Flattening, hlo_names
from skerry.rewrite.tuples import fold_tuples

_BOUNDARIES = hlo_names(
    "custom_call",
    "optimization_barrier",
    "infeed",
    "outfeed",
    "send",
    "recv",
    # These gave one tuple before ops could have several results.
    "reduce",
    "reduce_window",
    "scatter",
    "sort",
    "batch_norm_training",
    "batch_norm_grad",
    "rng_bit_generator",
)


def remove_tuples(module: Module) -> None:
    """Take the tuples out of function signatures, calls and every op that can do without.

    That is `while`, `if`, `case`, `custom_call`, `composite`, `infeed`, `outfeed`, `send`, `recv`,
    `optimization_barrier`, the old forms of `reduce`, `sort` and others that gave a tuple, and the
    conditionals and loops of `scf` and of your own. The
    branches of an old `if` or `case` capture what they were handed. Each leaf of an argument or
    result keeps its attributes, with its own part of a sharding. A function that anything but a
    call refers to keeps its signature, with a warning.
    """
    flattening = Flattening(module)
    for op in module.descendants():
        if op.name in _BOUNDARIES or _passes_values_by_position(op):
            flattening.add_op(op)
    for function in module.walk("func.func"):
        user = flattening.add_function(function)
        if user is not None:
            user.warn(f"refers to @{symbol_name(function)}, which therefore keeps its tuples")
    flattening.apply()
    fold_tuples(module)


def _passes_values_by_position(op: Operation) -> bool:
    """Whether `op` has regions whose values can be split. Only nodes may stand in a graph."""
    is_plain = isinstance(op.record.control, (Once, Branch, Loop, CountedLoop))
    return is_plain and bool(op.regions) and not op.record.has(DATAFLOW | NODE)
