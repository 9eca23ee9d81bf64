"""Reading operations, regions and blocks."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Final, final

from skerry.ir.attributes import DictAttr
from skerry.ir.core import Block, Operation, Region, Value, create_op
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import dialect_named
from skerry.ir.limits import MAX_NESTING, MAX_RESULTS
from skerry.ir.locations import Location, Source
from skerry.ir.records import UNREGISTERED, OpRecord
from skerry.ir.types import FunctionType
from skerry.syntax.attribute_parser import AttributeParser, Definitions
from skerry.syntax.custom import Argument, OpState, Use
from skerry.syntax.op_names import record_for_spelling
from skerry.syntax.recipes import Recipe
from skerry.syntax.scanner import END, NAME, is_digit, name_end, run_end
from skerry.syntax.scopes import BlockNames, ValueNames

if TYPE_CHECKING:
    from mypy_extensions import i64

WHOLE_PROPERTIES: Final = "<properties>"
"""The attribute that holds an unknown op's properties if they cannot join its other attributes."""


@final
class Parser(AttributeParser):
    """Adds ops to the attribute parser. Custom forms are read through its public methods."""

    def __init__(self, source: Source, definitions: Definitions, use_cache: bool = True) -> None:
        super().__init__(source, definitions)
        self.values = ValueNames(self)
        self.blocks = BlockNames(self)
        self.awaited_locations: list[tuple[str, int]] = []
        self.result_names: list[tuple[str, int]] = []
        self._cache = LineCache(self) if use_cache else None
        self._records: dict[str, OpRecord] = {}

    # The parts of custom forms

    def use(self) -> Use:
        start = self.position
        name = self.sigil_name("%", "a value such as '%0'")
        if self.at("#") and is_digit(self.code_at(self.position + 1)):
            self.accept("#")
            name += f"#{self.integer()}"
        return Use(name, start)

    def uses(self) -> list[Use]:
        """Any number of values between commas. A comma before something else is left."""
        found = []
        while self.at("%"):
            found.append(self.use())
            before_comma = self.token_end
            if not self.accept(","):
                break
            if not self.at("%"):
                self.move_to(before_comma)
        return found

    def bracketed_uses(self, opening: str = "(", closing: str = ")") -> list[Use]:
        found = []
        more = self.list_starts(opening, closing)
        while more:
            found.append(self.use())
            more = self.list_continues(closing)
        return found

    def new_name(self) -> Use:
        """The name of a value that is being defined."""
        start = self.position
        return Use(self.sigil_name("%", "a value name such as '%0'"), start)

    def argument(self, allow_attrs: bool = False) -> Argument:
        """`%name: type`, with its optional attributes and location."""
        name = self.new_name()
        self.expect(":")
        argument = Argument(name, self.type())
        if allow_attrs and self.at("{"):
            argument.attrs = self.dictionary()
        argument.location = self.optional_location()
        return argument

    def arguments(self) -> list[Argument]:
        """Arguments in parentheses."""
        found = []
        more = self.list_starts("(", ")")
        while more:
            found.append(self.argument())
            more = self.list_continues(")")
        return found

    def optional_attrs(self, state: OpState, keyword: bool = False) -> None:
        """An attribute dictionary, if there is one; with `keyword`, after the word `attributes`."""
        if self.accept_keyword("attributes") if keyword else self.at("{") and not self.at("{-#"):
            state.add_attrs(self.dictionary())

    def signature(self, state: OpState) -> None:
        """`(operand types) -> result types`."""
        if self.at("("):
            state.operand_types = self.bracketed_types()
            self.expect("->")
            state.result_types = self.result_types()
            return
        start = self.position
        aliased = self.type()
        if not isinstance(aliased, FunctionType):
            raise self.error("expected a function type such as '(i32) -> i32'", start)
        state.operand_types, state.result_types = list(aliased.inputs), list(aliased.results)

    def successor(self) -> Block:
        start = self.position
        self.unshareable += 1
        return self.blocks.resolve(self.sigil_name("^", "a block such as '^bb1'"), start)

    def region(self, arguments: list[Argument] | None = None) -> Region:
        """A region in braces. `arguments` are those of its entry block, if declared before it."""
        self.enter()
        self.unshareable += 1
        self.expect("{")
        outer_blocks, self.blocks = self.blocks, BlockNames(self)
        outer_value_count = len(self.values.visible)
        region = Region()
        if arguments and self.at("^"):
            raise self.error("invalid block name in region with named arguments")
        if arguments or not (self.at("^") or self.at("}")):
            self._block_body(region.append(Block()), arguments or [])
        while not self.accept("}"):
            start = self.position
            block = region.append(self.blocks.define(self.sigil_name("^", "'}'"), start))
            declared = self.arguments() if self.at("(") else []
            self.expect(":")
            self._block_body(block, declared)
        self.blocks.require_all_defined()
        self.blocks = outer_blocks
        self.values.forget_all_but(outer_value_count)
        self.leave()
        return region

    def inline_op(self, state: OpState, block: Block) -> Operation:
        """Append to `block` a generic op with unnamed results. It will share `state`'s location."""
        self.enter()
        op = self._finish(self._generic_op())
        self.leave()
        if op is None:
            raise self.error("expected an op that can stand here", state.offset)
        block.append(op)
        state.implicit_ops.append(op)
        return op

    def optional_location(self) -> Location | str | None:
        """A trailing `loc(...)`. An alias stays a name, since it may be defined further on."""
        if not self.accept_keyword("loc"):
            return None
        self.expect("(")
        location: Location | str
        if self.at("#"):
            start = self.position
            location = self.sigil_name("#", "a location")
            self.awaited_locations.append((location, start))
        else:
            location = self.definitions.locations.parse(self)
        self.expect(")")
        return location

    # Statements

    def statement(self, block: Block) -> None:
        """Read one op, with the names of its results and its location, into `block`."""
        start = self.position
        names = self._result_names() if self.at("%") else []
        state = self._generic_op() if self.at('"') else self._custom_op()
        location = self.optional_location()
        op = self._finish(state)
        if op is None:
            return
        op.source, op.offset, op.written_location = self.source, start, location
        for implicit in state.implicit_ops:
            implicit.copy_location(op)
        block.append(op)
        self.result_names = names
        if names:
            self._name_results(op, names)

    def _block_body(self, block: Block, arguments: list[Argument]) -> None:
        if arguments:
            self._name_arguments(block, arguments)
        cache = self._cache
        while self.code not in (ord("}"), ord("^"), END):
            if cache is None or not cache.statement(block):
                self.statement(block)

    def _name_arguments(self, block: Block, arguments: list[Argument]) -> None:
        locations: dict[Value, Location | str] = {}
        for index, value in enumerate(
            block.add_arguments([argument.type for argument in arguments])
        ):
            argument = arguments[index]
            self.values.define(argument.use.name, value, argument.use.offset)
            if argument.location is not None:
                locations[value] = self._settled(argument.location)
        block.argument_locations = locations or None

    def _settled(self, location: Location | str) -> Location | str:
        aliases = self.definitions.locations
        if isinstance(location, str) and location in aliases:
            return aliases.resolve(self, location)
        return location

    def _result_names(self) -> list[tuple[str, int]]:
        names = []
        more = True
        while more:
            name = self.sigil_name("%", "a value name such as '%0'")
            count = self.integer() if self.accept(":") else 1
            if not 1 <= count <= MAX_RESULTS:
                raise self.error(
                    f"a name stands for 1 to {MAX_RESULTS} results", self.token_end - 1
                )
            names.append((name, count))
            more = self.list_continues("=")
        return names

    def _name_results(self, op: Operation, names: list[tuple[str, int]]) -> None:
        results = op.results
        named = 0
        for _, count in names:
            named += count
        if named != len(results):
            message = f"operation defines {len(results)} results but was provided {named} to bind"
            raise self.error(message, op.offset)
        named = 0
        for name, count in names:
            if count == 1:
                self.values.define(name, results[named], op.offset)
            else:
                self.values.define_group(name, results[named : named + count], op.offset)
            named += count

    def _record(self, name: str) -> OpRecord:
        record = self._records.get(name)
        if record is None:
            record = self._records[name] = record_for_spelling(name)
        return record

    def _custom_op(self) -> OpState:
        start = self.position
        name = self.identifier("an operation")
        record = self._record(name)
        if record.syntax is None:
            raise self._no_custom_form(name, record, start)
        state = OpState(record, start)
        record.syntax.parse(self, state)
        return state

    def _no_custom_form(self, name: str, record: OpRecord, start: int) -> Error:
        if name == "HloModule":
            return self.error("this is XLA's HLO text, not MLIR: load it from a file", start)
        problem = "is unknown" if record.has(UNREGISTERED) else "has no custom form that is known"
        advise = dialect_named(record.dialect).advice if record.has(UNREGISTERED) else None
        advice = "" if advise is None else advise(record.name)
        if advice:
            return self.error(f"custom op '{clip(name)}' is unknown{advice}", start)
        return self.error(
            f"custom op '{clip(name)}' {problem}. Any op can be read in generic form: "
            "print the file with --mlir-print-op-generic in the tool that wrote it",
            start,
        )

    def _generic_op(self) -> OpState:
        start = self.position
        name = self.string()
        if not name or "\0" in name:
            raise self.error("an operation needs a name, without null characters", start)
        state = OpState(self._record(name), start)
        state.uses = self.bracketed_uses()
        more = self.accept("[")
        while more:
            state.successors.append(self.successor())
            more = self.list_continues("]")
        properties = None
        if self.accept("<"):
            properties = self.attribute()
            self.expect(">")
        more = self.accept("(")
        while more:
            state.regions.append(self.region())
            more = self.list_continues(")")
        self.optional_attrs(state)
        if isinstance(properties, DictAttr) and _can_join(properties, state):
            state.add_attrs(properties)
            if not state.record.inherent.issuperset(properties.entries):
                state.attrs = DictAttr(state.attrs.entries, tuple(properties.entries))
        elif properties is not None:
            state.set_attr(WHOLE_PROPERTIES, properties)
        self.expect(":")
        self.signature(state)
        return state

    def _finish(self, state: OpState) -> Operation | None:
        types = state.operand_types
        if len(state.uses) != len(types):
            message = f"{len(state.uses)} operands are given, but {len(types)} operand types"
            raise self.error(message, state.offset)
        state.operands = [self.values.resolve(use, types[at]) for at, use in enumerate(state.uses)]
        if state.record.upgrade is not None:
            try:
                state.record.upgrade(state)
            except Error as error:
                raise self.error(error.diagnostics[0].message, state.offset) from None
            if state.is_dropped:
                return None
        op = create_op(state.record, state.operands, state.result_types, state.attrs, state.regions)
        if state.successors:
            op.successors = tuple(state.successors)
        return op


def _can_join(properties: DictAttr, state: OpState) -> bool:
    if not state.record.has(UNREGISTERED):
        return True
    return properties.entries.keys().isdisjoint(state.attrs.entries)


# The parser's fast path. Dumps repeat themselves, so each distinct line is parsed only once.
# A line's key is the text between its value names, without its location alias. The real parser
# reads a new key with made-up names, and the result becomes a recipe. Whatever is unusual about a
# line, an error included, is left to the ordinary path.


_LONGEST_LINE: Final = 2000
# After this many misses in a row, only some lines are tried, and learned only if they come again.
_PATIENCE: Final = 200
_PROBE_INTERVAL: Final = 11
# Laxer than the grammar, and quicker: an operand must be found, and a result is checked.
_USE: Final = bytes([NAME[code] or code == ord("#") for code in range(128)])
_OPENING: Final = " loc("
_NEXT_STATEMENT: Final = "\n%next"


@final
class _KnownLine:
    """The recipe for a key, with what the names on its line must be."""

    def __init__(self, model: Operation, used: list[Value], sizes: list[int], depth: int) -> None:
        indices = {value: index for index, value in enumerate(used)}
        self.recipe = Recipe(model, indices)
        self.values = list(indices)  # Each line overwrites them, which spares it a list.
        self.operand_types = [value.type for value in used]
        self.group_sizes = sizes
        self.depth = depth


@final
class _Key:
    """A node of the trie of keys, which spares us joining the pieces of each line."""

    def __init__(self, pieces: tuple[str, ...]) -> None:
        self.pieces = pieces
        self.longer: dict[str, _Key] = {}
        self.is_new = True
        self.is_learned = False
        self.known: _KnownLine | None = None
        self._after_comma: _Key | None = None

    def extended(self, piece: str) -> _Key:
        key = self.longer.get(piece)
        if key is None:
            key = self.longer[piece] = _Key((*self.pieces, piece))
        return key

    def after_comma(self) -> _Key:
        """The commonest piece needs no string to be cut out and looked up."""
        if self._after_comma is None:
            self._after_comma = self.extended(", ")
        return self._after_comma


@final
class LineCache:
    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._keys = _Key(())
        self._keys_with_results = self._keys.extended("")
        self._names = [""] * _LONGEST_LINE  # Those of the line at hand come first.
        self._misses = 0

    def statement(self, block: Block) -> bool:
        """Read the op here into `block` if it fills a known line. If not, consume nothing."""
        self._misses += 1
        if self._misses > _PATIENCE and self._misses % _PROBE_INTERVAL:
            return False
        parser = self._parser
        text, previous_end = parser.text, parser.token_end
        start: i64 = parser.position
        end: i64 = text.find("\n", start, start + _LONGEST_LINE)
        if end < 0:
            return False
        if ord(text[end - 1]) == ord("\r"):
            end -= 1
        if ord(text[end - 1]) == ord("{"):
            return False
        alias_start = _trailing_alias(text, start, end)
        key = self._split(text, start, end if alias_start < 0 else alias_start - len(_OPENING))
        is_new, key.is_new = key.is_new, False
        if not key.is_learned and not (is_new and self._misses > _PATIENCE):
            self._learn(key)
        known = key.known
        if known is None or not self._find_operands(known):
            return False
        parser.move_to(end)
        if parser.depth + known.depth > MAX_NESTING or not self._at_next_statement():
            parser.move_to(previous_end)
            return False
        if not is_new:
            self._misses = 0
        alias = None if alias_start < 0 else text[alias_start : end - 1]
        op = known.recipe.make(known.values, parser.source, start, alias)
        block.append(op)
        self._name_results(op, known)
        if alias is not None:
            parser.awaited_locations.append((alias, alias_start))
        return True

    def _split(self, text: str, start: i64, end: i64) -> _Key:
        """The key of this part of `text`, whose value names are put in `_names`."""
        key, names = self._keys, self._names
        count: i64 = 0
        sigil: i64 = start
        while True:
            if not count and ord(text[start]) == ord("%"):
                key = self._keys_with_results
            elif _is_comma_before_name(text, start):
                key, sigil = key.after_comma(), start + 2
            else:
                sigil = text.find("%", start, end)
                if sigil < 0:
                    return key.extended(text[start:end])
                key = key.extended(text[start:sigil])
            start = run_end(text, sigil + 1, _USE)
            names[count] = text[sigil:start]
            count += 1

    def _find_operands(self, known: _KnownLine) -> bool:
        """Put them first in `known.values`, if all names on the line are as they must be."""
        visible, names = self._parser.values.visible, self._names
        results: i64 = len(known.group_sizes)
        for at in range(results):
            if not _is_result_name(names[at]):
                return False
        for index, type in enumerate(known.operand_types):
            name = names[results + index]
            value = visible.get(name)
            if value is None and name.find("#") == len(name) - 2:
                value = visible.get(name.removesuffix("#0"))
            if value is None or value.type is not type:
                return False
            known.values[index] = value
        return True

    def _at_next_statement(self) -> bool:
        """Whether what follows cannot be more of the op, as a `loc` on a line of its own is."""
        parser = self._parser
        if parser.code in (ord("%"), ord('"'), ord("}"), ord("^")):
            return True
        word = parser.peek_identifier()
        return "." in word or word == "return"

    def _name_results(self, op: Operation, known: _KnownLine) -> None:
        values, names = self._parser.values, self._names
        first = 0
        for at, size in enumerate(known.group_sizes):
            if size == 1:
                values.define(names[at], op.result_at(first), op.offset)
            else:
                values.define_group(names[at], op.results[first : first + size], op.offset)
            first += size

    def _learn(self, key: _Key) -> None:
        key.is_learned = True
        if any(piece.lstrip().startswith("#") for piece in key.pieces):
            return  # A result number belongs to the name before it, even after a space.
        names = [f"%v{index}" for index in range(len(key.pieces) - 1)]
        line = "".join([key.pieces[at] + name for at, name in enumerate(names)]) + key.pieces[-1]
        with suppress(Error):
            key.known = self._parse_model(line, names)

    def _parse_model(self, line: str, names: list[str]) -> _KnownLine | None:
        parser = Parser(Source("", line + _NEXT_STATEMENT), self._parser.definitions, False)
        parser.known_tensors = self._parser.known_tensors
        parser.source.aliased = self._parser.source.aliased
        block = Block()
        parser.statement(block)
        op = block.first
        # A form that would read on into a following `%name` cannot be cut off at its line.
        if op is None or parser.token_end != len(line) or parser.unshareable:
            return None
        defined = [name for name, _ in parser.result_names]
        awaited = parser.values.awaited
        used = names[len(defined) :]
        if op.written_location is not None or defined != names[: len(defined)]:
            return None
        if set(used) != set(awaited) or any(len(region.blocks) != 1 for region in op.regions):
            return None
        sizes = [size for _, size in parser.result_names]
        return _KnownLine(op, [awaited[name] for name in used], sizes, parser.deepest)


def _trailing_alias(text: str, start: i64, end: i64) -> i64:
    """The offset of the alias in a ` loc(#alias)` that ends this line, or -1."""
    if ord(text[end - 1]) != ord(")"):
        return -1
    sigil: i64 = text.rfind("#", start + len(_OPENING), end - 2)
    if sigil < 0 or name_end(text, sigil + 1) != end - 1:
        return -1
    if text[sigil - len(_OPENING) : sigil] != _OPENING:
        return -1
    return sigil


def _is_comma_before_name(text: str, at: i64) -> bool:
    return ord(text[at]) == ord(",") and ord(text[at + 1]) == 32 and ord(text[at + 2]) == ord("%")


def _is_result_name(name: str) -> bool:
    """A name that starts with a digit has only digits, and none has a result number."""
    return len(name) > 1 and name_end(name, 1) == len(name)
