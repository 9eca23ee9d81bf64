"""Aliases for locations, numbered as MLIR numbers them: the shallowest first."""

from __future__ import annotations

from typing import final

from skerry.ir.core import Operation
from skerry.ir.locations import Location


@final
class LocationNames:
    """An alias for the location of each op in `root`, and for every location inside those."""

    def __init__(self, root: Operation) -> None:
        found: dict[Location, None] = {}
        for op in [root, *root.descendants()]:
            _collect(op.location, found)
        ordered = sorted(found, key=lambda location: location.depth)
        self.aliases = {each: f"#loc{index or ''}" for index, each in enumerate(ordered)}

    def definitions(self) -> list[str]:
        aliases = self.aliases
        return [
            f"{alias} = loc({location.spell([aliases[child] for child in location.children])})\n"
            for location, alias in aliases.items()
        ]


def _collect(location: Location, found: dict[Location, None]) -> None:
    if location not in found:
        found[location] = None
        for child in location.children:
            _collect(child, found)
