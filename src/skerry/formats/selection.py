"""Which part of a GraphDef or a SavedModel to read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skerry.ir.diagnostics import Error

Names = str | Iterable[str] | None
Shapes = str | Sequence[Sequence[int | None] | None] | None

FLAGS = {
    "input_arrays": "tf-input-arrays",
    "output_arrays": "tf-output-arrays",
    "input_shapes": "tf-input-shapes",
    "tags": "tf-savedmodel-tags",
    "signatures": "tf-savedmodel-exported-names",
}
"""The flag for each keyword of `load`."""


class Selection(NamedTuple):
    """As the user gave it: lists, or the text of a flag."""

    input_arrays: Names = None
    output_arrays: Names = None
    input_shapes: Shapes = None
    tags: Names = None
    signatures: Names = None

    def allow(self, *keywords: str) -> None:
        """Raise `Error` if anything else is given, since it would be ignored."""
        for keyword, value in zip(self._fields, self, strict=True):
            if value is not None and keyword not in keywords:
                kind = "SavedModel" if keyword in ("tags", "signatures") else "GraphDef"
                raise Error(f"{keyword} (--{FLAGS[keyword]}) is for a {kind}, and this is none")


WHOLE = Selection()
