"""The scales and sparsity indices that a `dot_general` may take after its two factors."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from skerry.dialects.hlo.rules.sizes import Shape, spell
from skerry.dialects.hlo.rules.typed_op import TypedOp
from skerry.ir.diagnostics import Error

_SIDE = r"(lhs|rhs)=(?:#[\w.]+)?<((?:\w+=(?:-?\d+|\[[-\d,]*\]),?)*)>,?"


def dense_factors(op: TypedOp, numbers: Mapping[str, Any]) -> tuple[Shape, Shape]:
    """The shapes of the factors, with each sparse one at the size that it stands for."""
    scaling, sparsity = _sides(op, "block_scaling_config"), _sides(op, "sparsity_config")
    sides = [*scaling.values(), *sparsity.values()]
    places = [value for fields in sides for key, value in fields.items() if key.endswith("idx")]
    if set(places) != set(range(2, len(op.operands))):
        raise Error(
            f"has {len(op.operands)} operands, and its block_scaling_config and sparsity_config "
            f"must name just those after the second, but name {sorted(places)}"
        )
    shapes = {"lhs": op.shape(0), "rhs": op.shape(1)}
    for side, fields in sparsity.items():
        shapes[side] = _dense(shapes[side], fields, numbers[f"{side}_contracting_dimensions"])
    for side, fields in scaling.items():
        if "scale_idx" not in fields:
            raise Error(f"needs a scale_idx for its {side}")
        _check_scale(shapes[side], op.shape(fields["scale_idx"]))
    return shapes["lhs"], shapes["rhs"]


def _sides(op: TypedOp, name: str) -> dict[str, dict[str, int]]:
    """The integer fields that the attribute `name` has for "lhs" and "rhs"."""
    config = op.attrs.get(name)
    if config is None:
        return {}
    text = "".join(config.text.split())
    if not re.fullmatch(rf"#\w+\.{name}<(?:{_SIDE})*>", text):
        raise Error(f"has a malformed {name}")
    return {
        side: {key: int(value) for key, value in re.findall(r"(\w+)=(-?\d+)", fields)}
        for side, fields in re.findall(_SIDE, text)
    }


def _dense(shape: Shape, fields: Mapping[str, int], contracted: list[int]) -> Shape:
    axis, block = fields.get("dimension", -1), fields.get("block_size", 0)
    if axis not in contracted or not 0 <= axis < len(shape):
        raise Error(f"is sparse along dimension {axis} of {spell(shape)}, which is not contracted")
    if fields.get("num_non_zero") != 1 or block < 2 or fields.get("stride", 0) < 1:
        raise Error("needs a num_non_zero of 1, a block_size over 1 and a positive stride")
    size = shape[axis]
    return [*shape[:axis], size * block if isinstance(size, int) else size, *shape[axis + 1 :]]


def _check_scale(shape: Shape, scale: Shape) -> None:
    if len(shape) != len(scale) or any(
        isinstance(size, int) and isinstance(count, int) and (not count or size % count)
        for size, count in zip(shape, scale, strict=True)
    ):
        raise Error(f"has scales of {spell(scale)}, which do not divide {spell(shape)}")
