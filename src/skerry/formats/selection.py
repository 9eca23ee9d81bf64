"""Which part of a GraphDef or a SavedModel to read."""

from collections.abc import Iterable, Sequence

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


class Selection:
    """As the user gave it: lists, or the text of a flag."""

    def __init__(
        self,
        input_arrays: Names = None,
        output_arrays: Names = None,
        input_shapes: Shapes = None,
        tags: Names = None,
        signatures: Names = None,
    ) -> None:
        self.input_arrays = input_arrays
        self.output_arrays = output_arrays
        self.input_shapes = input_shapes
        self.tags = tags
        self.signatures = signatures

    @property
    def given(self) -> list[str]:
        return [keyword for keyword in FLAGS if getattr(self, keyword) is not None]

    def allow(self, *keywords: str) -> None:
        """Raise `Error` if anything else is given, since it would be ignored."""
        for keyword in self.given:
            if keyword not in keywords:
                kind = "SavedModel" if keyword in ("tags", "signatures") else "GraphDef"
                raise Error(f"{keyword} (--{FLAGS[keyword]}) is for a {kind}, and this is none")


WHOLE = Selection()
