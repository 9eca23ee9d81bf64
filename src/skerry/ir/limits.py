"""Limits on input, and the interpreter settings that let us work up to them."""

from __future__ import annotations

import gc
import sys
from typing import Final

MAX_NESTING: Final = 500
"""Regions, types, attributes and locations inside one another, counted together."""

MAX_ALIAS_EXPANSION: Final = 1 << 26
"""Characters that alias definitions may gain by naming other aliases."""

MAX_INPUT_BYTES: Final = 8 << 30
MAX_RESULTS: Final = 1 << 24
MAX_INTEGER_WIDTH: Final = 4096

_RECURSION_LIMIT: Final = 40 * MAX_NESTING


class HeavyWork:
    """A context with stack room for the deepest IR, and the garbage collector paused.

    The IR is one large cycle of long-lived objects: collecting while it grows finds nothing.
    """

    def __init__(self) -> None:
        self._was_collecting = False

    def __enter__(self) -> None:
        # Never lowered again: another thread may be deep in the IR by then.
        if sys.getrecursionlimit() < _RECURSION_LIMIT:
            sys.setrecursionlimit(_RECURSION_LIMIT)
        self._was_collecting = gc.isenabled()
        gc.disable()

    def __exit__(self, *exception: object) -> None:
        if self._was_collecting:
            gc.enable()
