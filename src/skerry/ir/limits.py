"""Limits on input, well above real use."""

from __future__ import annotations

from typing import Final

MAX_NESTING: Final = 500
"""Regions, types, attributes and locations inside one another, counted together."""

MAX_ALIAS_EXPANSION: Final = 1 << 26
"""Characters that alias definitions may gain by naming other aliases."""

MAX_INPUT_BYTES: Final = 8 << 30
MAX_RESULTS: Final = 1 << 24
MAX_INTEGER_WIDTH: Final = 4096
