"""`--dce`."""

from __future__ import annotations

from skerry.analysis.effects import Effects
from skerry.ir.core import Module
from skerry.rewrite.dead_code import erase_dead


def dce(module: Module) -> None:
    """Erase the ops whose results nothing needs, if they have no effect.

    Reading and allocating do not count as effects here. Calls and ops with regions are judged by
    what they run. Ops on which there are no facts stay, and so do unused functions, which
    `--symbol-dce` erases. In an island, an op that makes it wait for another node goes only with
    the island.
    """
    erase_dead(module.descendants(), Effects(module))
