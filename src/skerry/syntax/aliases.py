"""The aliases that MLIR prints: for locations, affine maps and sparse encodings."""

from __future__ import annotations

import re
from typing import final

from skerry.ir.core import Operation
from skerry.ir.locations import Location
from skerry.syntax.scanner import STRING


@final
class LocationNames:
    """An alias for the location of each op in `root`, and those inside: the shallowest first."""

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


def with_attribute_aliases(text: str, stems: dict[str, str]) -> str:
    """`text` with the attributes in `stems` defined on top, numbered by first use.

    This works on text because types, which hold most of them, keep only their text.
    """
    aliases: dict[str, str] = {}
    counts: dict[str, int] = {}

    def replace(found: re.Match[str]) -> str:
        attribute = found[0]
        if attribute in stems and attribute not in aliases:
            stem = stems[attribute]
            aliases[attribute] = f"#{stem}{counts.get(stem) or ''}"
            counts[stem] = counts.get(stem, 0) + 1
        return aliases.get(attribute, attribute)

    body = re.sub("|".join([STRING, *[re.escape(each) for each in stems]]), replace, text)
    in_order = sorted(aliases, key=stems.__getitem__)
    return "".join([f"{aliases[each]} = {each}\n" for each in in_order]) + body


def _collect(location: Location, found: dict[Location, None]) -> None:
    if location not in found:
        found[location] = None
        for child in location.children:
            _collect(child, found)
