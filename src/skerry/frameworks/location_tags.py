"""Locations on a trip through a wheel.

Each op travels with a short tag in place of its location. That is quicker than a model's stacks of
frames, and it tells which op of the user's file a returned op or a diagnostic comes from.
"""

from __future__ import annotations

import re

from skerry.frameworks.handoff import Buffers
from skerry.ir.core import Module, Operation, Value
from skerry.ir.locations import UNKNOWN_LOCATION, Location, Source, resolve_location
from skerry.ir.records import OpRecord
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

_TAG = re.compile(r'<op>"?:([0-9]+):0')
_TAG_ALIAS = re.compile(r'\n(#loc[0-9]*) = loc\("<op>":([0-9]+):0\)')
_FUSED_ALIAS = re.compile(r"\n(#loc[0-9]*) = loc\(fused\[([#loc0-9, ]+)\]\)")
_SENT_TEXT = '"-":'
_tags: list[Location] = []


class TaggedModule:
    """The `text` of a module with tags for locations, its `buffers`, and the way back."""

    def __init__(self, module: Module, generic: bool) -> None:
        self.buffers = Buffers()
        self._origins: list[Operation] = []
        self._namesakes: dict[tuple[int, OpRecord], Operation] = {}
        self._untagged: dict[Location, tuple[Location, Operation | None]] = {}
        ops = [module, *module.descendants()]
        written = [op.written_location for op in ops]
        try:
            self._tag(ops)
            self.text = to_text(module, PrintOptions(generic, debug_info=True, local_scope=True))
        finally:
            for op, location in zip(ops, written, strict=True):
                op.written_location = location

    @property
    def dialects(self) -> set[str]:
        return {record.dialect for _, record in self._namesakes}

    def origin_of(self, place: str) -> Operation | None:
        """The op that `place`, the location of one of MLIR's diagnostics, stands for."""
        tag = _TAG.search(place)
        position = re.search(r'-"?:([0-9]+):[0-9]+', place)
        if tag is None and position is not None:
            lines = self.text.split("\n")[int(position[1]) - 1 :]
            indent = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
            # An op with regions has its location after its last brace.
            for line in lines:
                if tag is None and line[indent : indent + 1] != " ":
                    tag = _TAG.search(line[-40:])
        return self._origins[int(tag[1])] if tag and int(tag[1]) < len(self._origins) else None

    def restore(self, result: Module, source: Source) -> None:
        """Give the ops of `result`, read from `source`, their origins' locations and names."""
        numbers = {alias: int(number) for alias, number in _TAG_ALIAS.findall(source.text)}
        fusions = dict(_FUSED_ALIAS.findall(source.text))
        origins, namesakes = self._origins, self._namesakes
        result.copy_location(origins[0])
        for op in result.descendants():
            written = op.written_location
            number = numbers.get(written) if isinstance(written, str) else None
            if number is None:
                # Folding fuses tags. Those are looked up, which is quicker than parsing them.
                parts = fusions.get(written, "").split(", ")
                if all(part in numbers for part in parts):
                    tags = [_tags[numbers[part]] for part in parts]
                    self._restore_composite(op, _composed(("fused[",), tags))
                else:
                    self._restore_composite(op, resolve_location(written, source))
                namesake = None
            else:
                op.copy_location(origins[number])
                namesake = namesakes.get((number, op.record))
            _copy_names(op.results, namesake.results if namesake else ())
            if op.regions:
                self._restore_arguments(op, namesake, source)

    def _tag(self, ops: list[Operation]) -> None:
        """Neighbours from one place share a tag, so that an island still wraps its op."""
        origins, namesakes = self._origins, self._namesakes
        number, last_place = -1, None
        for op in ops:
            place = (op.offset, op.source, op.written_location)
            if place != last_place:
                number, last_place = number + 1, place
                origins.append(op)
                if number >= len(_tags):
                    _tags[number : number + 1] = [Location((f'"<op>":{number}:0',))]
            namesakes[number, op.record] = op
            op.written_location = _tags[number]

    def _restore_composite(self, op: Operation, location: Location | None) -> None:
        untagged, origin = self._untag(location) if location else (None, None)
        stand_in = origin or op.parent
        assert stand_in is not None
        op.copy_location(stand_in)
        if location is not None and not location.pieces[0].startswith(_SENT_TEXT):
            op.written_location = untagged

    def _restore_arguments(self, op: Operation, namesake: Operation | None, source: Source) -> None:
        old_regions = namesake.regions if namesake else ()
        for index, region in enumerate(op.regions):
            for block in region.blocks:
                if not block.arguments:
                    continue
                old = old_regions[index].blocks if index < len(old_regions) else []
                is_entry = bool(old) and block is region.entry
                _copy_names(block.arguments, old[0].arguments if is_entry else ())
                kept: dict[Value, Location | str] = {}
                for argument, written in (block.argument_locations or {}).items():
                    location = resolve_location(written, source)
                    if location and not location.pieces[0].startswith(_SENT_TEXT):
                        untagged, origin = self._untag(location)
                        if origin is None or origin is not namesake:
                            kept[argument] = untagged
                block.argument_locations = kept or None

    def _untag(self, location: Location) -> tuple[Location, Operation | None]:
        """`location` with the real locations for its tags, and the op of the first tag."""
        if location not in self._untagged:
            tag = _TAG.match(location.pieces[0], 1)
            if tag is not None:
                origin = self._origins[int(tag[1])]
                self._untagged[location] = origin.location, origin
            elif location.pieces[0].startswith(_SENT_TEXT):
                self._untagged[location] = UNKNOWN_LOCATION, None
            else:
                parts = [self._untag(child) for child in location.children]
                whole = _composed(location.pieces, [part for part, _ in parts])
                self._untagged[location] = whole, next(filter(None, [op for _, op in parts]), None)
        return self._untagged[location]


def _composed(pieces: tuple[str, ...], children: list[Location]) -> Location:
    """As in MLIR, a fused location is flat and repeats nothing, so that trips do not deepen it."""
    if pieces[0] != "fused[":
        return Location(pieces, tuple(children))
    flat: dict[Location, None] = {}
    for child in children:
        flat |= dict.fromkeys(child.children if child.pieces[0] == "fused[" else [child])
    flat.pop(UNKNOWN_LOCATION, None)
    if len(flat) < 2:
        return next(iter(flat), UNKNOWN_LOCATION)
    return Location(("fused[", *[", "] * (len(flat) - 1), "]"), tuple(flat))


def _copy_names(values: tuple[Value, ...], originals: tuple[Value, ...]) -> None:
    """The wheel's own numbering would be mistaken for the names in the user's file."""
    if len(values) == len(originals):
        for value in values:
            value.name = originals[value.index].name
    else:
        for value in values:
            value.name = ""
