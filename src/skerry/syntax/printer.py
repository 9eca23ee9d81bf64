"""Printing ops as MLIR does."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Final, final

from skerry.ir.attributes import NO_ATTRIBUTES, DictAttr
from skerry.ir.core import VERIFIED_ALONE, Block, Form, Module, Operation, Region, Value
from skerry.ir.diagnostics import Error
from skerry.ir.dominance import successors
from skerry.ir.elements import Payload
from skerry.ir.gc_pause import GcPause
from skerry.ir.locations import UNKNOWN_LOCATION, Location, resolve_location
from skerry.ir.records import ISOLATED, UNCOMMON
from skerry.ir.strings import quote
from skerry.ir.types import spell_signature
from skerry.ir.verifier import check_form
from skerry.syntax.attribute_printer import AttributePrinter, PrintOptions, Sink
from skerry.syntax.naming import Namer, name_values, names_as_read
from skerry.syntax.parser import WHOLE_PROPERTIES
from skerry.syntax.scanner import STRING

_PIECES_PER_WRITE: Final = 8192
_HOLE: Final = chr(0xD800)  # No file decodes to this, whereas any may hold a null.


def to_text(op: Operation, options: PrintOptions | None = None) -> str:
    """The text of `op`. If it is too broken for its custom forms, it comes out in generic form."""
    return _joined(to_pieces(op, options or PrintOptions()))


def to_pieces(op: Operation, options: PrintOptions) -> list[str | Payload]:
    """As `to_text`, with the large constants left where they lie. `chunks_of` spells a piece."""
    pieces: list[str | Payload] = []
    try:
        _print(op, pieces.append, options)
    except (Error, LookupError, ValueError, AssertionError):
        if options.generic:
            raise
        return to_pieces(op, options.also(generic=True))
    return pieces


def write_text(op: Operation, sink: Callable[[str], object], options: PrintOptions) -> None:
    """Hand the text of a valid `op` to `sink`, a piece at a time."""

    def pass_on(piece: str | Payload) -> None:
        for chunk in chunks_of(piece):
            sink(chunk)

    _print(op, pass_on, options)


def text_with_names(
    op: Operation, options: PrintOptions, names: dict[Value, str], namer: Namer | None = None
) -> str:
    """The text of a valid `op`, whose values are called by `names`."""
    pieces: list[str | Payload] = []
    Printer(pieces.append, options, names, namer).write_root(op)
    return _joined(pieces)


def _print(op: Operation, sink: Sink, options: PrintOptions) -> None:
    with GcPause():
        namer = None
        if not op.record.has(ISOLATED) or op.results or op.operands:
            names = names_as_read(op)
        elif options.generic:
            names = name_values(op, generic=True)
        else:
            namer = Namer(op, generic=False)
            names = namer.names
        aliased = op.source.aliased if op.source and _is_file(op) else None
        if not aliased or options.local_scope:
            Printer(sink, options, names, namer).write_root(op)
        else:
            sink(with_attribute_aliases(text_with_names(op, options, names, namer), aliased))


def chunks_of(piece: str | Payload) -> Iterable[str]:
    return (piece,) if isinstance(piece, str) else piece.chunks()


def _joined(pieces: list[str | Payload]) -> str:
    """CPython grows this string in place, so large constants are in memory once more, not twice."""
    text = ""
    for piece in pieces:
        for chunk in chunks_of(piece):
            text += chunk
    return text


@final
class _Template:
    """The text of a form: `pieces`, with the names of the `operands` at these indices between."""

    def __init__(self, text: str) -> None:
        parts = text.split(_HOLE)
        self.pieces = parts[::2]
        self.operands = [int(index) for index in parts[1::2]]


@final
class Printer(AttributePrinter):
    """Writes ops. Custom forms are printed through its public methods."""

    def __init__(
        self, sink: Sink, options: PrintOptions, names: dict[Value, str], namer: Namer | None = None
    ) -> None:
        super().__init__(sink, options)
        self._names = names
        self._namer = namer  # It adds to `names` as regions are written.
        self._block_names: dict[Block, str] = {}
        self._line_break = "\n"
        self._default_dialect = "builtin"
        self._location_aliases: dict[Location, str] = {}
        self._generic_openings: dict[str, str] = {}
        self._templates: dict[Form, _Template] = {}
        self._generic_templates: dict[Form, _Template] = {}

    # The parts of custom forms

    def newline(self) -> None:
        self.write(self._line_break)

    def name(self, value: Value) -> str:
        name = self._names.get(value)
        if name is None and self._namer is not None:
            name = self._namer.name_ahead(value)
        return name or "<<UNKNOWN SSA VALUE>>"

    def names(self, values: Sequence[Value]) -> str:
        return ", ".join([self.name(value) for value in values])

    def block_name(self, block: Block) -> str:
        return self._block_names.get(block, "^INVALIDBLOCK")

    def write_signature(self, op: Operation) -> None:
        self.write(spell_signature(op.operand_types, op.result_types))

    def write_attrs(
        self, op: Operation, elided: Collection[str] = (), keyword: bool = False
    ) -> None:
        """` {...}` with the attributes not `elided`, if any; with `keyword`, after `attributes`."""
        attrs = op.attrs
        if attrs.entries:
            names = [name for name in attrs.entries if name not in elided]
            if names:
                self.write(" attributes " if keyword else " ")
                self.write_entries(attrs, names)

    def write_argument(self, argument: Value, attrs: DictAttr = NO_ATTRIBUTES) -> None:
        """`%name: type`, with its attributes, and its location if those are printed."""
        self.write(f"{self.name(argument)}: {argument.type.text}")
        if attrs.entries:
            self.write(" ")
            self.write_attribute(attrs)
        if self.options.debug_info:
            self.write(f" loc({argument_location(argument).text})")

    def write_arguments(self, arguments: Sequence[Value]) -> None:
        """Arguments in parentheses."""
        self.write("(")
        for index, argument in enumerate(arguments):
            self.write(", " if index else "")
            self.write_argument(argument)
        self.write(")")

    def write_region(self, region: Region, arguments: bool = True, terminator: bool = True) -> None:
        """A region in braces, with or without its entry block's label and its last op."""
        outer_break, outer_dialect = self._line_break, self._default_dialect
        self._default_dialect = (
            "" if region.parent is None else region.parent.record.default_dialect
        )
        predecessors = self._name_blocks(region)
        namer = self._namer
        depth = 0 if namer is None else namer.open(region)
        self.write("{")
        for index, block in enumerate(region.blocks):
            if index or (arguments and (block.arguments or block.first is None)):
                self._write_label(block, predecessors.get(block, []) if index else None)
            self._line_break = outer_break + "  "
            op = block.first
            while op is not None and (terminator or op.next is not None):
                self.newline()
                self._write_statement(op)
                op = op.next
            self._line_break = outer_break
        if namer is not None:
            namer.close(depth)
        self._default_dialect = outer_dialect
        self.write(outer_break + "}")

    def write_generic(self, op: Operation) -> None:
        """`op` in generic form, without its results and location."""
        if not self._write_from_template(op, True):
            self._write_generic(op)

    # Whole ops

    def write_root(self, op: Operation) -> None:
        is_file = _is_file(op)
        locations = None
        if is_file and self.options.debug_info and not self.options.local_scope:
            locations = LocationNames(op)
            self._location_aliases = locations.aliases
        self._write_statement(op)
        if isinstance(op, Module) and is_file:
            self.write("\n")
            self._pieces += locations.definitions() if locations else []
            self.write_metadata(op)
        self.flush()

    def _write_statement(self, op: Operation) -> None:
        self._write_result_names(op)
        if self.options.generic or (op.record.has(UNCOMMON) and _came_in_generic_form(op)):
            self.write_generic(op)
        elif op.record.dialect == self._default_dialect or not self._write_from_template(op, False):
            self._write_custom(op)
        if self.options.debug_info:
            location = op.location
            self.write(f" loc({self._location_aliases.get(location) or location.text})")
        if len(self._pieces) > _PIECES_PER_WRITE:
            self.flush()

    def _write_result_names(self, op: Operation) -> None:
        index, count = 0, op.result_count
        while index < count:
            name = self.name(op.result_at(index))
            end = index + 1
            if end < count and name.endswith("#0"):
                group = name[:-1]
                while end < count and self.name(op.result_at(end)).startswith(group):
                    end += 1
                name = f"{name[:-2]}:{end - index}"
            self.write(name)
            self.write(", " if end < count else " = ")
            index = end

    def _write_custom(self, op: Operation) -> None:
        record = op.record
        syntax = record.syntax
        if (
            syntax is None
            or not _is_sound(op)
            or not (syntax.applies is None or syntax.applies(op))
        ):
            self._write_generic(op)
            return
        if record.dialect == self._default_dialect and record.name.count(".") == 1:
            self.write(record.name.partition(".")[2])
        else:
            self.write(record.name)
        syntax.print(self, op)

    def _write_generic(self, op: Operation) -> None:
        opening = self._generic_openings.get(op.name)
        if opening is None:
            opening = self._generic_openings[op.name] = quote(op.name) + "("
        self.write(opening)
        self.write(self.names(op.operands))
        self.write(")")
        if op.successors:
            self.write(f"[{', '.join([self.block_name(block) for block in op.successors])}]")
        attrs, inherent = op.attrs, op.record.inherent
        whole = attrs.get(WHOLE_PROPERTIES)
        properties = [
            name for name in attrs.entries if name in inherent or name in attrs.properties
        ]
        if properties or whole is not None:
            self.write(" <")
            if whole is None:
                self.write_entries(attrs, properties)
            else:
                self.write_attribute(whole)
                properties = [WHOLE_PROPERTIES]
            self.write(">")
        for index, region in enumerate(op.regions):
            self.write(", " if index else " (")
            self.write_region(region)
        self.write(")" if op.regions else "")
        self.write_attrs(op, properties)
        self.write(" : ")
        self.write_signature(op)

    def _write_from_template(self, op: Operation, generic: bool) -> bool:
        form = op.form
        if form is None or form is VERIFIED_ALONE:
            return False
        if op.has_regions or op.successors or op.attrs.bulky:
            return False
        templates = self._generic_templates if generic else self._templates
        template = templates.get(form)
        if template is None:
            template = templates[form] = self._make_template(op, generic)
        pieces = template.pieces
        self.write(pieces[0])
        at = 1
        for index in template.operands:
            self.write(self.name(op.operand_at(index)))
            self.write(pieces[at])
            at += 1
        return True

    def _make_template(self, op: Operation, generic: bool) -> _Template:
        """Print a twin of `op` whose operands are named by their indices."""
        operands = tuple([Value(type, None, 0) for type in op.operand_types])
        twin = Operation(op.record, operands, tuple(op.result_types), op.attrs)
        twin.form = op.form
        holes = {operand: f"{_HOLE}{index}{_HOLE}" for index, operand in enumerate(operands)}
        printer = Printer(self.sink, self.options, holes)
        printer._default_dialect = ""
        if generic:
            printer._write_generic(twin)
        else:
            printer._write_custom(twin)
        return _Template("".join(printer._pieces))

    # Blocks

    def _name_blocks(self, region: Region) -> dict[Block, list[str]]:
        """Name the blocks of `region`, and return the names of each one's predecessors."""
        predecessors: dict[Block, list[str]] = {}
        for index, block in enumerate(region.blocks):
            self._block_names[block] = f"^bb{index}"
            for successor in successors(block):
                predecessors.setdefault(successor, []).append(f"^bb{index}")
        return predecessors

    def _write_label(self, block: Block, predecessors: list[str] | None) -> None:
        self.newline()
        self.write(self.block_name(block))
        if block.arguments:
            self.write_arguments(block.arguments)
        self.write(":")
        if predecessors:
            count = "pred" if len(predecessors) == 1 else f"{len(predecessors)} preds"
            self.write(f"  // {count}: {', '.join(predecessors)}")
        elif predecessors is not None:
            self.write("  // no predecessors")


def argument_location(argument: Value) -> Location:
    """The location that a block argument was written with, or else that of its block's op."""
    block = argument.block
    parent = None if block is None else block.parent
    if block is None or parent is None:
        return UNKNOWN_LOCATION
    written = (block.argument_locations or {}).get(argument)
    return resolve_location(written, parent.source) or parent.location


def _came_in_generic_form(op: Operation) -> bool:
    source = op.source
    return source is not None and source.text.startswith('"', source.skip_result_names(op.offset))


def _is_file(op: Operation) -> bool:
    return isinstance(op, Module) and op.block is None


def _is_sound(op: Operation) -> bool:
    """Whether a custom form would show all of `op`."""
    try:
        check_form(op)
    except Error:
        return False
    return True


# The aliases that MLIR prints: for locations, affine maps and sparse encodings.


@final
class LocationNames:
    """An alias for the location of each op in `root`, and those inside: the shallowest first."""

    def __init__(self, root: Operation) -> None:
        found: dict[Location, None] = {}
        for op in [root, *root.descendants()]:
            _collect(op.location, found)
        ordered = sorted(found, key=lambda location: location.depth)
        self.aliases = {alias: f"#loc{index or ''}" for index, alias in enumerate(ordered)}

    def definitions(self) -> list[str]:
        aliases = self.aliases
        return [
            f"{alias} = loc({location.spell([aliases[child] for child in location.children])})\n"
            for location, alias in aliases.items()
        ]


def with_attribute_aliases(text: str, stems: dict[str, str]) -> str:
    """`text` with the attributes in `stems` defined on top, numbered by first use.

    This works on text because types, which hold most of them, keep only their text.
    """
    aliases: dict[str, str] = {}
    counts: dict[str, int] = {}

    def replace(found: re.Match[str]) -> str:
        attribute = found[0]
        if attribute in stems and attribute not in aliases:
            stem = stems[attribute]
            aliases[attribute] = f"#{stem}{counts.get(stem) or ''}"
            counts[stem] = counts.get(stem, 0) + 1
        return aliases.get(attribute, attribute)

    body = re.sub("|".join([STRING, *[re.escape(stem) for stem in stems]]), replace, text)
    in_order = sorted(aliases, key=stems.__getitem__)
    return "".join([f"{aliases[alias]} = {alias}\n" for alias in in_order]) + body


def _collect(location: Location, found: dict[Location, None]) -> None:
    if location not in found:
        found[location] = None
        for child in location.children:
            _collect(child, found)
