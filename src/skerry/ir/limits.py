"""Limits on input, well above real use."""

from __future__ import annotations

from typing import Final

MAX_NESTING: Final = 500
"""Regions, types, attributes and locations inside one another, counted together."""

MAX_BUILT_NESTING: Final = 2 * MAX_NESTING
"""Nothing deeper can be built, since compiled code would overflow the stack when it walks it.

The room above `MAX_NESTING` lets the parser and the verifier speak first, with a location.
"""

MAX_ALIAS_EXPANSION: Final = 1 << 26
"""Characters that alias definitions may gain by naming other aliases."""

MAX_INPUT_BYTES: Final = 8 << 30
MAX_RESULTS: Final = 1 << 24
MAX_INTEGER_WIDTH: Final = 4096


def checked_depth(depth: int, what: str) -> int:
    if depth > MAX_BUILT_NESTING:
        from skerry.ir.diagnostics import Error  # It imports the locations, which import this.

        raise Error(f"{what} are nested too deep: at most {MAX_NESTING} levels can be read back")
    return depth
