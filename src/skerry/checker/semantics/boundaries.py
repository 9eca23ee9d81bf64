"""The attributes that still count where a function is called: its own, and its arguments'."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final, final

from skerry.checker.semantics.canonicalizer import Canonicalizer, is_void, leaf_shardings
from skerry.checker.semantics.exemptions import ON_CALLEES, ON_STRUCTURE
from skerry.checker.semantics.placement import Settings
from skerry.ir.attributes import ArrayAttr, Attribute, DictAttr, OpaqueAttr, StringAttr
from skerry.ir.core import Operation, Value
from skerry.ir.functions import FUNCTION_ATTRIBUTES, argument_attrs, is_function, signature_of
from skerry.ir.types import TupleType, Type, leaf_types

SHARDY: Final = "sdy.sharding"
_SHARDING: Final = r"<(?:[^<>]|<[^<>]*>)*>"


@final
class Boundary:
    """`arguments` and `results` have the settings of each leaf that has any."""

    def __init__(
        self, settings: Settings, arguments: dict[int, Settings], results: dict[int, Settings]
    ) -> None:
        self.settings = settings
        self.arguments = arguments
        self.results = results

    def key(self) -> object:
        return (self.settings, tuple(self.arguments.items()), tuple(self.results.items()))


def boundary_of(op: Operation, canonicalizer: Canonicalizer, is_entry: bool = False) -> Boundary:
    """The boundary of a function or a call. Where it `is_entry`, more of it counts."""
    exempt = frozenset(FUNCTION_ATTRIBUTES)
    if not is_entry:
        exempt = exempt | ON_CALLEES | ON_STRUCTURE
    inputs: Sequence[Type] = op.operand_types
    outputs: Sequence[Type] = op.result_types
    if is_function(op):
        inputs, outputs = signature_of(op).inputs, signature_of(op).results
    return Boundary(
        _settings(op.attrs, exempt, canonicalizer, 0, 1) if is_function(op) else (),
        _by_leaf(op.attrs.get("arg_attrs"), inputs, exempt, canonicalizer),
        _by_leaf(op.attrs.get("res_attrs"), outputs, exempt, canonicalizer),
    )


def call_boundary(call: Operation, canonicalizer: Canonicalizer) -> Boundary:
    """Shardy writes the shardings of a call's results in one attribute."""
    boundary = boundary_of(call, canonicalizer)
    stated = call.attrs.get(SHARDY)
    listed = re.findall(_SHARDING, stated.body[2:-2]) if isinstance(stated, OpaqueAttr) else []
    for at, body in enumerate(listed):
        is_open = re.search(r"\[(?:\{\?\}(?:, )?)*\]>$", body) is not None
        if is_open and body.endswith("[]>"):
            # This names a single device, unless another result has dimensions on its mesh.
            is_open = any(other.startswith(body[:-2] + "{") for other in listed)
        if not is_open:
            sharding = ((SHARDY, OpaqueAttr(SHARDY, body)),)
            boundary.results[at] = boundary.results.get(at, ()) + sharding
    return boundary


def without_restated(settings: dict[int, Settings], values: Sequence[Value]) -> dict[int, Settings]:
    """Leave out each sharding that is already written where its value comes from."""
    if not settings or any(isinstance(value.type, TupleType) for value in values):
        return settings
    return {
        at: tuple([entry for entry in own if at >= len(values) or not _restates(entry, values[at])])
        for at, own in settings.items()
    }


def _restates(entry: tuple[str, object], value: Value) -> bool:
    name, sharding = entry
    if isinstance(sharding, tuple) and name == "mhlo.sharding" and len(sharding) == 1:
        text = StringAttr(sharding[0]).text
    elif isinstance(sharding, OpaqueAttr) and name == SHARDY:
        text = sharding.body
    else:
        return False
    block = value.block
    source = value.op or (None if block is None else block.parent)
    if source is None:
        return False
    attrs = (
        argument_attrs(source)[value.index]
        if is_function(source) and block is source.body
        else source.attrs
    )
    return any("sharding" in key and text in stated.text for key, stated in attrs.entries.items())


def _by_leaf(
    listed: Attribute | None,
    types: Sequence[Type],
    exempt: frozenset[str],
    canonicalizer: Canonicalizer,
) -> dict[int, Settings]:
    found: dict[int, Settings] = {}
    first = 0
    for attrs, type in zip(
        listed.elements if isinstance(listed, ArrayAttr) else (), types, strict=False
    ):
        count = len(leaf_types([type]))
        for leaf in range(count):
            settings = _settings(attrs, exempt, canonicalizer, leaf, count)
            if settings:
                found[first + leaf] = settings
        first += count
    return found


def _settings(
    attrs: Attribute, exempt: frozenset[str], canonicalizer: Canonicalizer, leaf: int, count: int
) -> Settings:
    found: list[tuple[str, object]] = []
    for name, value in attrs.entries.items() if isinstance(attrs, DictAttr) else ():
        if name == "mhlo.sharding" and isinstance(value, StringAttr):
            shardings = leaf_shardings(value.value)
            found.append((name, (shardings[leaf],) if len(shardings) == count else shardings))
        elif name == "mhlo.parameter_replication" and isinstance(value, ArrayAttr):
            flags = value.elements
            found.append((name, flags[leaf] if len(flags) == count else value))
        elif name not in exempt and not is_void(name, value):
            found.append((name, canonicalizer.attribute(value)))
    return tuple(found)
