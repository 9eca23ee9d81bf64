"""How a value is spread over devices, as far as the text says."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from skerry.ir.attributes import NO_ATTRIBUTES, ArrayAttr, Attribute, DictAttr, OpaqueAttr
from skerry.ir.control import Loop, Once
from skerry.ir.core import Value
from skerry.ir.functions import is_function
from skerry.ir.types import TensorType

SHARDY: Final = "sdy.sharding"
XLA: Final = "mhlo.sharding"
_OF_RESULTS: Final = (SHARDY, "sharding", "out_sharding", "out_shardings")
_PER_VALUE: Final = "sdy.sharding_per_value"
_PIECES: Final = re.compile(r'"(?:[^"\\]|\\.)*"|[<>]')


def sharding_attrs(value: Value) -> DictAttr:
    """The attributes that give an argument the sharding of `value`."""
    op, index, block = value.op, value.index, value.block
    if op is None:
        op = None if block is None else block.parent
        if op is not None and is_function(op) and block is op.body:
            listed = op.attrs.get("arg_attrs")
            attrs = listed.elements[index] if isinstance(listed, ArrayAttr) else None
            if not isinstance(attrs, DictAttr):
                return NO_ATTRIBUTES
            stated = attrs.entries
            return DictAttr({name: stated[name] for name in (SHARDY, XLA) if name in stated})
        if op is not None and isinstance(op.record.control, Once):
            stated_in = split_shardings(op.attrs.get("in_shardings"))[index : index + 1]
            return DictAttr({SHARDY: stated_in[0]} if stated_in else {})
        # A loop's values have the shardings of its results.
        if op is None or not isinstance(op.record.control, Loop):
            return NO_ATTRIBUTES
    found: dict[str, Attribute] = {}
    for name in _OF_RESULTS:
        if name in op.attrs:
            for sharding in split_shardings(op.attrs.get(name))[index : index + 1]:
                found[SHARDY] = sharding
    if XLA in op.attrs and len(op.results) == 1:
        found[XLA] = op.attr(XLA, Attribute)
    return DictAttr(found) if found else NO_ATTRIBUTES


def split_shardings(attribute: Attribute | None) -> list[Attribute]:
    """Shardy's sharding for each value that `attribute` speaks of."""
    if not isinstance(attribute, OpaqueAttr) or attribute.name not in (SHARDY, _PER_VALUE):
        return []
    if attribute.name == SHARDY:
        return [attribute]
    listed = attribute.body[2:-2]
    shardings: list[Attribute] = []
    depth = start = 0
    for piece in _PIECES.finditer(listed):
        if piece[0] == "<":
            start = start if depth else piece.start()
            depth += 1
        elif piece[0] == ">":
            depth -= 1
            if not depth:
                shardings.append(OpaqueAttr(SHARDY, listed[start : piece.end()]))
    return shardings


def joined_shardings(values: Sequence[Value]) -> Attribute | None:
    """Shardy's attribute for an op that gives `values`. One without a sharding is left open.

    That takes a mesh that some value has dimensions on: any other may be a single device.
    """
    stated = [sharding_attrs(value).get(SHARDY) for value in values]
    bodies = [sharding.body if isinstance(sharding, OpaqueAttr) else "" for sharding in stated]
    mesh = next((body.partition(", [{")[0] for body in bodies if ", [{" in body), "")
    if not (mesh or (bodies and all(bodies))):
        return None
    for index, value in enumerate(values):
        rank = len(value.type.shape or ()) if isinstance(value.type, TensorType) else 0
        bodies[index] = bodies[index] or f"{mesh}, [{', '.join(['{?}'] * rank)}]>"
    return OpaqueAttr(_PER_VALUE, f"<[{', '.join(bodies)}]>")
