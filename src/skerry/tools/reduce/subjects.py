"""What the reducer shrinks: a module alone, or one with the arrays that it runs on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skerry.ir.core import Module
from skerry.tools.reduce.reductions import REDUCTIONS, Reduction


class Subject:
    """A module alone. `real_values.py` has the other kind, whose `inputs` are a .npz file."""

    reductions: Sequence[Reduction] = REDUCTIONS

    def __init__(self, module: Module) -> None:
        self.module = module

    def inputs(self) -> bytes | None:
        return None

    def places(self, reduction: Reduction) -> Sequence[Any]:
        return reduction.find(self.module)

    def copy(self) -> Subject:
        return Subject(self.module.clone())

    def apply(self, reduction: Reduction, places: slice) -> None:
        """Shrink a fresh copy. `Error` says that this makes no candidate."""
        reduction.apply(self.module, self.places(reduction)[places])
