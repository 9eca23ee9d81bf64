"""`--expand-hlo-tuples`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.ir.symbols import symbol_name
from skerry.passes.hlo.flattening import Flattening


def expand_hlo_tuples(module: Module, *, entry_function: str = "main") -> None:
    """Take the tuples out of the signature of one function, and out of its calls.

    `entry-function` names it; a module without it stays as it is. Its body gets its tuples
    rebuilt. Unlike `--flatten-tuples`, this leaves other ops alone and removes nothing.
    """
    flattening = Flattening(module)
    for function in module.walk("func.func"):
        if symbol_name(function) == entry_function:
            user = flattening.add_function(function)
            if user is not None:
                raise user.error(f"refers to @{entry_function}, so its signature cannot change")
    flattening.apply()
