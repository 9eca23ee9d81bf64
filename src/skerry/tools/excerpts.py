"""Making pieces of the input fit to show."""

from __future__ import annotations

import html

from skerry.ir.attributes import Attribute
from skerry.ir.diagnostics import clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.strings import quote


def printable(text: str) -> str:
    """`text`, with MLIR's escapes for control characters and for bytes that are not UTF-8."""
    if text.isprintable():
        return text
    return "".join(
        [character if character.isprintable() else quote(character)[1:-1] for character in text]
    )


def markup_text(text: str) -> str:
    """HTML or XML that reads as `text`, and means nothing else."""
    return "\n".join([html.escape(printable(line)) for line in text.split("\n")])


def brief(attribute: Attribute, width: int) -> str:
    """At most `width` characters on `attribute`. Large constants are not decoded."""
    if attribute.bulky and isinstance(attribute, ElementsAttr):
        return clip(f"dense<...> : {attribute.type.text}", width)
    return "..." if attribute.bulky else clip(attribute.text, width)
