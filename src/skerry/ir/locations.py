"""Where an op came from: MLIR's debug locations, and positions in the text that was parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Final, final

from skerry.ir.limits import checked_depth
from skerry.ir.text import Text

_RESULT_NAMES: Final = r"%[^=\"]*=\s*"


@final
class Location:
    """An immutable debug location.

    Its spelling is `pieces` with the `children` between them, so that one class serves file,
    name, call-site and fused locations, and the printer can put an alias for any child.
    """

    __slots__ = ("_hash", "children", "depth", "pieces")

    def __init__(self, pieces: tuple[str, ...], children: tuple[Location, ...] = ()) -> None:
        self.pieces = pieces
        self.children = children
        deepest = max([child.depth for child in children], default=0)
        self.depth: int = checked_depth(deepest + 1, "locations")
        self._hash: int = hash((pieces, children))

    def spell(self, children: list[str]) -> str:
        """The text inside `loc(...)`, given the text that stands for each child."""
        spelled = [self.pieces[0]]
        for index, child in enumerate(children):
            spelled += (child, self.pieces[index + 1])
        return "".join(spelled)

    @property
    def text(self) -> str:
        return self.spell([child.text for child in self.children])

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Location)
            and self._hash == other._hash
            and self.pieces == other.pieces
            and self.children == other.children
        )

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"loc({self.text})"


UNKNOWN_LOCATION: Final = Location(("unknown",))


@final
class Source(Text):
    """A parsed text, into which its ops keep an offset.

    `aliased` maps the text of each attribute in it that MLIR prints by an alias to that alias's
    stem. `resolve_alias` builds the location that an alias of the text stands for.
    `warned_at` are the offsets of the ops whose type faults have been reported.
    `convention` says how the module was called, if the text came from a framework's function.
    `complete` gives the parsed module what did not travel as text, such as PyTorch's weights.
    `weights_file` is where this process has written the module's weights.
    `format` is that of the file that the text came from, if it is known.
    `folder` is what was the current folder when that file was read by a relative name.
    `version` is the StableHLO version that the file is for, if it is a portable artifact.
    `whole` is the text that this one was split from, if any.
    """

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        super().__init__(name, text, first_line)
        self.aliased: dict[str, str] = {}
        self.resolve_alias: Callable[[str], Location] | None = None
        self.warned_at: set[int] = set()
        self.convention: object = None
        self.complete: Callable[..., None] | None = None
        self.weights_file = ""
        self.format = ""
        self.folder = ""
        self.version = ""
        self.whole: Source | None = None

    @property
    def path(self) -> str:
        """The name, in a form that still leads to the file if the current folder has changed."""
        with suppress(OSError):
            if self.folder == os.getcwd():
                return self.name
        return os.path.join(self.folder, self.name)

    def skip_result_names(self, offset: int) -> int:
        """The offset of the name of the op whose statement starts at `offset`."""
        names = re.compile(_RESULT_NAMES).match(self.text, offset)
        return names.end() if names else offset


def resolve_location(written: Location | str | None, source: Source | None) -> Location | None:
    if not isinstance(written, str):
        return written
    return source.resolve_alias(written) if source and source.resolve_alias else None
