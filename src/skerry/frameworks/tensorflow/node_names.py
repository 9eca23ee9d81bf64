"""The names of a graph's nodes, which TensorFlow's importer leaves in locations."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Operation
from skerry.ir.locations import Location, Source
from skerry.ir.strings import unescape

POSITION = "_skerry_input_position"
"""On a placeholder: the argument that it was. A `GraphDef` itself has no order of inputs."""

_NAME_LOCATION = re.compile(r'"(.*)"\(?')
_DEFINITION = re.compile(r"\n(#loc[0-9]*) = loc\((.*)\)")
_FUSED = re.compile(r"fused\[(#loc[0-9]*), (#loc[0-9]*)\]")
_CALL_SITE = re.compile(r"callsite\((#loc[0-9]*) at ")
_PLAIN_NAME = re.compile(r'"([^"\\@:]+)(?:@([^"\\]*))?"(?:\(|$)')
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_./>-]")


class Origin(NamedTuple):
    """The node that an op came from: its name, its kind, and the function that held it."""

    name: str = ""
    kind: str = ""
    function: str = ""


def origin_of(op: Operation) -> Origin:
    """From a location like `fused["Conv2D:", "block/conv@function"]`."""
    written = op.string_attr("name")
    if written and "name" not in op.record.attributes:
        return Origin(written)
    return Origin() if op.written_location is None else _origin(op.location)


class Origins:
    """`origin_of` for many ops. It reads the usual location from the text, and builds no stacks."""

    def __init__(self) -> None:
        self._definitions: dict[Source, dict[str, str]] = {}

    def of(self, op: Operation) -> Origin:
        alias, source = op.written_location, op.source
        if not isinstance(alias, str) or source is None or "name" in op.attrs:
            return origin_of(op)
        if source not in self._definitions:
            self._definitions[source] = dict(_DEFINITION.findall(source.text))
        definitions = self._definitions[source]
        fused = _FUSED.fullmatch(definitions.get(alias, ""))
        if fused is None:
            return origin_of(op)
        kind, name = definitions.get(fused[1], ""), definitions.get(fused[2], "")
        if stack := _CALL_SITE.match(name):
            name = definitions.get(stack[1], "")
        found = _PLAIN_NAME.match(name)
        if found is None or not kind.endswith(':"'):
            return origin_of(op)
        return Origin(found[1], kind[1:-2], found[2] or "")


def node_name(op: Operation) -> str:
    """The name of the node that `op` came from, or "" if its location does not say."""
    return origin_of(op).name


def _origin(location: Location) -> Origin:
    head = location.pieces[0]
    if found := _NAME_LOCATION.fullmatch(head):
        text = unescape(found[1])
        if text.endswith(":"):
            return Origin(kind=text[:-1])
        name, _, function = text.partition("@")
        return Origin(name, "", function)
    kind = ""
    for child in location.children[: 1 if head == "callsite(" else None]:
        origin = _origin(child)
        kind = kind or origin.kind
        if origin.name:
            return Origin(origin.name, kind, origin.function)
    return Origin(kind=kind)


def entry_names(function: Operation, which: str) -> list[str]:
    """The "inputs", "outputs" or "control_outputs" that `function` was imported with."""
    entry = function.attrs.get("tf.entry_function")
    names = entry.get(which) if isinstance(entry, DictAttr) else None
    return names.value.split(",") if isinstance(names, StringAttr) and names.value else []


def split_tensor_name(name: str) -> tuple[str, int]:
    """The node and the output that "node:1" means."""
    node, colon, index = name.rpartition(":")
    return (node, int(index)) if colon and index.isdigit() else (name, 0)


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "x_2" before "x_10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def mark_input_order(placeholders: Sequence[Any]) -> None:
    """Record the order of these `NodeDef`s, unless it is that of their names."""
    names = [node.name for node in placeholders]
    if names != sorted(names, key=natural_order):
        for position, node in enumerate(placeholders):
            node.attr[POSITION].i = position


def input_rank(name: str, position: int | None) -> tuple[bool, int, list[str | int]]:
    """A sort key for placeholders: their `POSITION`s, and then the names of those without one."""
    return position is None, position or 0, natural_order(name)


class Namer:
    """Hands out valid node names, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._suffixes: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        stem = name = valid_name(wanted)
        while name in self.taken:
            self._suffixes[stem] = self._suffixes.get(stem, 0) + 1
            name = f"{stem}_{self._suffixes[stem]}"
        self.taken.add(name)
        return name

    def name_all(self, ops: Iterable[Operation], reader: Origins) -> dict[Operation, str]:
        """A name for each op: its original one, unless another op has a better claim to that.

        Ops that a rewrite made share the location of the one that they replace. The claim goes
        to a node of the graph itself before an inlined one, then to an op of the original kind,
        then to the last, which gives the result.
        """
        origins = {op: reader.of(op) for op in ops}
        claims: dict[str, tuple[tuple[bool, bool], Operation]] = {}
        for op, origin in origins.items():
            rank = (not origin.function, origin.kind == op.name.partition(".")[2])
            if origin.name and (origin.name not in claims or rank >= claims[origin.name][0]):
                claims[origin.name] = (rank, op)
        names = {
            op: self.unique(name) for name, (_, op) in claims.items() if name not in self.taken
        }
        for op, origin in origins.items():
            if op not in names:
                kind = op.name.rpartition(".")[2]
                names[op] = self.unique(f"{origin.name}/{kind}" if origin.name else kind)
        return names


def valid_name(wanted: str) -> str:
    name = _FORBIDDEN.sub("_", wanted)
    return name if name[:1].isalnum() or name[:1] == "." else f"node{name}"
