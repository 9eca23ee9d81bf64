"""The `layout` attribute of an infeed: an array for each tensor, nested as the results are."""

from __future__ import annotations

from collections.abc import Sequence

from skerry.ir.attributes import ArrayAttr, Attribute
from skerry.ir.core import Operation
from skerry.ir.diagnostics import clip
from skerry.ir.types import TupleType, Type, is_token, leaf_types

INFEEDS = ("mhlo.infeed", "stablehlo.infeed")


def without_tokens(types: Sequence[Type]) -> list[Type]:
    return [type for type in types if not is_token(type)]


def laid_out_types(infeed: Operation) -> Sequence[Type]:
    """The types that the outermost array speaks of: the results, or those in a lone tuple."""
    types = infeed.result_types
    return types[0].elements if len(types) == 1 and isinstance(types[0], TupleType) else types


def written_layouts(infeed: Operation) -> list[tuple[Type, Attribute]]:
    """Each leaf of the results but the tokens, with the layout that `infeed` has for it."""
    layout, types = infeed.attr("layout", ArrayAttr), laid_out_types(infeed)
    found = _pair(types, layout)
    if found is None:
        found = _pair(leaf_types(types), layout)
    if found is None:
        count = len(without_tokens(leaf_types(types)))
        raise infeed.error(
            f"layout {clip(layout.text)} needs one entry for each tensor that it gives ({count})"
        )
    return found


def _pair(types: Sequence[Type], layout: Attribute) -> list[tuple[Type, Attribute]] | None:
    if not isinstance(layout, ArrayAttr):
        return None
    # Older versions kept a place for each token.
    listed = types if len(layout.elements) == len(types) else without_tokens(types)
    if len(listed) != len(layout.elements):
        return None
    pairs: list[tuple[Type, Attribute]] = []
    for type, entry in zip(listed, layout.elements, strict=True):
        if isinstance(type, TupleType):
            nested = _pair(type.elements, entry)
            if nested is None:
                return None
            pairs += nested
        elif not is_token(type):
            pairs.append((type, entry))
        elif entry.text not in ("unit", "[]"):
            return None
    return pairs
