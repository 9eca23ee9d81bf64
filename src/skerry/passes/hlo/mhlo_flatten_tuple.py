"""`--mhlo-flatten-tuple`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.passes.hlo.flattening import CONDITIONALS, Flattening, hlo_names
from skerry.rewrite.tuples import fold_tuples


def mhlo_flatten_tuple(module: Module) -> None:
    """Take the tuples out of HLO `while` and `custom_call` ops.

    In MHLO and StableHLO, at any depth, the ops and their regions take and give the leaves of their
    tuples instead. Aliases, layouts and shardings follow. Other users get their tuples rebuilt, and
    each `tuple` and `get_tuple_element` that cancels another or is unused is removed.

    An old `if` or `case` with tuples, which today's MLIR rejects, is flattened too: its branches
    capture what they were handed. For function signatures and other ops, use `--flatten-tuples`.
    """
    flattening = Flattening(module)
    for op in module.walk(*hlo_names("while", "custom_call"), *CONDITIONALS):
        flattening.add_op(op)
    flattening.apply()
    fold_tuples(module)
