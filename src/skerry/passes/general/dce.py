"""`--dce`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.rewrite.rewriter import Rewriter


def dce(module: Module) -> None:
    """Erase the ops whose results nothing needs, if they have no effect.

    Reading and allocating do not count as effects here. Calls and ops with regions are judged by
    what they run. Ops on which there are no facts stay, and so do unused functions, which
    `--symbol-dce` erases. In an island, an op that makes it wait for another node goes only with
    the island. In a graph that was imported without fetches, every node stays.
    """
    with Rewriter(module) as rewriter:
        rewriter.erase_dead(module.descendants())
