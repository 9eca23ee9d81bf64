"""The IR graph: values, operations, blocks and regions, which refer to each other.

The garbage collector takes longer to free a module than the parser takes to build it, and its time
goes by the number of objects. So the usual cases (one use, two results, two operands, one region,
one block) are held without a container, and the tuples that callers see are made on demand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Final, TypeVar, final

from skerry.ir.attributes import NO_ATTRIBUTES, Attribute, DictAttr, IntegerAttr, StringAttr
from skerry.ir.diagnostics import Diagnostic, Error, PassWarning, clip
from skerry.ir.gc_pause import GcPause
from skerry.ir.limits import MAX_BUILT_NESTING, checked_depth
from skerry.ir.locations import UNKNOWN_LOCATION, Location, Source, resolve_location
from skerry.ir.read_only import BlockList, guard_compiled
from skerry.ir.records import TERMINATOR, OpRecord, record_for
from skerry.ir.strings import quote
from skerry.ir.types import Type, spell_types

if TYPE_CHECKING:
    from skerry.ir.primitives import Primitive

_A = TypeVar("_A", bound=Attribute)
_ORDER_STRIDE: Final = 1 << 20

CONVERSIONS: Final[dict[str, Callable[[Operation], Any]]] = {}
"""How an op becomes "text", "html" or a "pickle". The package's `__init__` fills it in."""
ACTIVE_BUILDERS: Final[ContextVar[list[Any]]] = ContextVar("builders")
"""Those whose `with` blocks are open. The last gets the ops of Python's operators on values."""


@final
class Form:
    """What ops with equal names, attributes and types share. An op that changes drops its form."""

    __slots__ = ("result_names", "verified")

    def __init__(self, verified: bool = False) -> None:
        self.verified = verified
        self.result_names: list[tuple[int, str]] | None = None


VERIFIED_ALONE: Final = Form(verified=True)
"""Stands for the form of a verified op that shares it with no other."""


class Listener:
    """Hears of each change to the ops in a region, at any depth, whoever makes it.

    The IR may be half rewritten at the time, so a listener should take notes and act later.
    """

    def removing(self, op: Operation) -> None:
        """`op` is about to leave its block, with all inside it: erased, detached or moved."""

    def placed(self, op: Operation) -> None:
        """`op` has come into a block, with all inside it."""

    def operand_changed(self, op: Operation, index: int, old: Value | None) -> None:
        """The operand of `op` at `index`, which may have come or gone, is no longer `old`."""

    def changed(self, op: Operation) -> None:
        """The attributes, types or regions of `op` are not as they were."""


@final
class Value:
    """The result number `index` of `op`, or, if `op` is None, an argument of a block.

    `name` is what the input called it, if anything. The printer numbers values afresh.
    """

    __array_priority__: Final = 100  # so that NumPy leaves `array * value` to us
    __match_args__: Final = ("op",)
    __slots__ = (
        "_block",
        "_first_slot",
        "_first_user",
        "_other_uses",
        "_type",
        "index",
        "name",
        "op",
    )

    def __init__(self, type: Type, op: Operation | None, index: int) -> None:
        self._type = type
        self.op = op
        self.index = index
        self.name = ""
        self._block: Block | None = None
        self._first_user: Operation | None = None
        self._first_slot = 0
        # Users and slots in turn. The first removal makes it a dict, in which removing is quick.
        self._other_uses: list[Any] | dict[tuple[Operation, int], None] | None = None

    @property
    def type(self) -> Type:
        return self._type

    @type.setter
    def type(self, type: Type) -> None:
        if not isinstance(type, Type):
            raise TypeError(f"expected a Type, not {type!r}: use parse_type")
        self._type = type
        for op in self.users:
            op._note_change()
        if self.op is not None:
            self.op._note_change()
        elif self._block is not None:
            self._block._note_change()

    @property
    def block(self) -> Block | None:
        """The block that defines this value."""
        op = self.op
        return self._block if op is None else op._block

    @property
    def is_used(self) -> bool:
        return self._first_user is not None or self._other_uses is not None

    @property
    def use_count(self) -> int:
        count, others = 0 if self._first_user is None else 1, self._other_uses
        if others is None:
            return count
        return count + (len(others) // 2 if isinstance(others, list) else len(others))

    @property
    def uses(self) -> list[tuple[Operation, int]]:
        """Each user, with the index of the operand that this value is."""
        uses = [] if self._first_user is None else [(self._first_user, self._first_slot)]
        others = self._other_uses
        if isinstance(others, list):
            for at in range(0, len(others), 2):
                uses.append((others[at], others[at + 1]))
        elif others is not None:
            uses.extend(others)
        return uses

    @property
    def users(self) -> list[Operation]:
        """The ops that use this value, once each."""
        return list({op: None for op, _ in self.uses})

    def replace_uses_with(self, replacement: Value, *, except_in: Operation | None = None) -> None:
        """Make every user, but for `except_in`, use `replacement`."""
        for op, index in self.uses:
            if op is not except_in:
                op.set_operand(index, replacement)

    def require_alive(self) -> None:
        if self.op is not None and self.op.is_erased:
            raise self.op.error("was erased, so its results cannot be used")

    def _add_use(self, user: Operation, slot: int) -> None:
        others = self._other_uses
        if self._first_user is None:
            self._first_user = user
            self._first_slot = slot
        elif others is None:
            self._other_uses = [user, slot]
        elif isinstance(others, list):
            others.append(user)
            others.append(slot)
        else:
            others[user, slot] = None

    def _remove_use(self, user: Operation, slot: int) -> None:
        others = self._other_uses
        if self._first_user is user and self._first_slot == slot:
            self._first_user = None
        elif others is not None:
            if isinstance(others, list):
                others = {(others[at], others[at + 1]): None for at in range(0, len(others), 2)}
            del others[user, slot]
            self._other_uses = others or None

    def __add__(self, other: object) -> Value:
        return _operate("add", [self, other])

    def __radd__(self, other: object) -> Value:
        return _operate("add", [other, self])

    def __sub__(self, other: object) -> Value:
        return _operate("subtract", [self, other])

    def __rsub__(self, other: object) -> Value:
        return _operate("subtract", [other, self])

    def __mul__(self, other: object) -> Value:
        return _operate("multiply", [self, other])

    def __rmul__(self, other: object) -> Value:
        return _operate("multiply", [other, self])

    def __truediv__(self, other: object) -> Value:
        return _operate("divide", [self, other])

    def __rtruediv__(self, other: object) -> Value:
        return _operate("divide", [other, self])

    def __pow__(self, other: object) -> Value:
        return _operate("power", [self, other])

    def __rpow__(self, other: object) -> Value:
        return _operate("power", [other, self])

    def __and__(self, other: object) -> Value:
        return _operate("and", [self, other])

    def __rand__(self, other: object) -> Value:
        return _operate("and", [other, self])

    def __or__(self, other: object) -> Value:
        return _operate("or", [self, other])

    def __ror__(self, other: object) -> Value:
        return _operate("or", [other, self])

    def __xor__(self, other: object) -> Value:
        return _operate("xor", [self, other])

    def __rxor__(self, other: object) -> Value:
        return _operate("xor", [other, self])

    def __neg__(self) -> Value:
        return _operate("negate", [self])

    def __invert__(self) -> Value:
        return _operate("not", [self])

    def __repr__(self) -> str:
        origin = f"argument {self.index}" if self.op is None else f"{self.op.name}#{self.index}"
        return f"<Value {self.name + ' = ' if self.name else ''}{origin} : {clip(self._type.text)}>"


def _operate(primitive: Primitive, operands: list[object]) -> Value:
    builders = ACTIVE_BUILDERS.get([])
    if not builders:
        raise Error("an operator on values needs a place for its op: use `with builder:`")
    result: Value = builders[-1].apply_operator(primitive, operands)
    return result


class Operation:
    """An op. Make one with a `Builder`, or detached with `create_op`.

    `attrs` holds all attributes, properties too, as immutable objects; `attributes` is a mutable
    view of them as plain Python values. `previous` and `next` are its neighbours in its block,
    and `order` grows along it.
    """

    __match_args__: Final = ("name", "operands")
    __slots__ = (
        "_attrs",
        "_block",
        "_first_operand",
        "_many_operands",
        "_regions",
        "_results",
        "_second_operand",
        "_second_result",
        "form",
        "is_erased",
        "next",
        "offset",
        "order",
        "previous",
        "record",
        "source",
        "successors",
        "written_location",
    )

    def __init__(
        self,
        record: OpRecord,
        operands: tuple[Value, ...],
        result_types: tuple[Type, ...],
        attrs: DictAttr,
    ) -> None:
        self.record = record
        self._attrs = attrs
        self._first_operand: Value | None = None
        self._second_operand: Value | None = None
        # All of them, if more than two. A list while they are edited, so that editing stays linear.
        self._many_operands: tuple[Value, ...] | list[Value] | None = None
        # The first result, or all of them if there are none or more than two.
        self._results: Value | tuple[Value, ...] = ()
        self._second_result: Value | None = None
        self._regions: Region | tuple[Region, ...] | None = None
        self.successors: tuple[Block, ...] = ()
        self._block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        self.order = 0
        self.form: Form | None = None
        self.is_erased = False
        self.source: Source | None = None
        self.offset = 0
        # A string is an alias, which `source` resolves when someone asks.
        self.written_location: Location | str | None = None
        if len(result_types) == 1:
            self._results = Value(result_types[0], self, 0)
        elif len(result_types) == 2:
            self._results = Value(result_types[0], self, 0)
            self._second_result = Value(result_types[1], self, 1)
        elif result_types:
            self._results = tuple([Value(type, self, at) for at, type in enumerate(result_types)])
        self._take_operands(operands)

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def dialect(self) -> str:
        return self.record.dialect

    @property
    def is_terminator(self) -> bool:
        return self.record.has(TERMINATOR) or bool(self.successors)

    # Operands, results and regions

    @property
    def operands(self) -> tuple[Value, ...]:
        self.require_alive()
        first, second, many = self._first_operand, self._second_operand, self._many_operands
        if many is not None:
            if isinstance(many, list):
                many = self._many_operands = tuple(many)
            return many
        if first is None:
            return ()
        if second is None:
            return (first,)
        return (first, second)

    @property
    def results(self) -> tuple[Value, ...]:
        self.require_alive()
        results, second = self._results, self._second_result
        if not isinstance(results, Value):
            return results
        if second is None:
            return (results,)
        return (results, second)

    @property
    def result(self) -> Value:
        """The only result."""
        self.require_alive()
        if self.result_count != 1:
            raise self.error(f"has {self.result_count} results, not one")
        return self.result_at(0)

    # These make no tuple, for the loops that visit every op. An index must be in range.

    @property
    def operand_count(self) -> int:
        if self._many_operands is not None:
            return len(self.operands)
        return 0 if self._first_operand is None else 1 if self._second_operand is None else 2

    def operand_at(self, index: int) -> Value:
        operand = self._second_operand if index else self._first_operand
        return self.operands[index] if operand is None else operand

    @property
    def result_count(self) -> int:
        results = self._results
        if isinstance(results, Value):
            return 1 if self._second_result is None else 2
        return len(results)

    def result_at(self, index: int) -> Value:
        results, second = self._results, self._second_result
        if not isinstance(results, Value):
            return results[index]
        return second if index and second is not None else results

    @property
    def has_regions(self) -> bool:
        return self._regions is not None

    @property
    def only_region(self) -> Region | None:
        regions = self._regions
        return regions if isinstance(regions, Region) else None

    @property
    def operand_types(self) -> list[Type]:
        return [operand._type for operand in self.operands]

    @property
    def result_types(self) -> list[Type]:
        return [result._type for result in self.results]

    @property
    def regions(self) -> tuple[Region, ...]:
        self.require_alive()
        regions = self._regions
        if regions is None:
            return ()
        if isinstance(regions, Region):
            return (regions,)
        return regions

    @property
    def body(self) -> Block:
        """The first block of the first region."""
        self.require_alive()
        regions = self._regions
        region = regions if regions is None or isinstance(regions, Region) else regions[0]
        block = None if region is None else region.first
        if block is None:
            raise self.error("has no body")
        return block

    def set_operand(self, index: int, value: Value) -> None:
        self.require_alive()
        many = self._many_operands
        if isinstance(many, tuple):
            many = self._many_operands = list(many)
        old = self.operands[index] if many is None else many[index]
        if old is value:
            return
        if index < 0:
            index += len(self.operands) if many is None else len(many)
        value.require_alive()
        value._add_use(self, index)
        old._remove_use(self, index)
        if many is not None:
            many[index] = value
        elif index:
            self._second_operand = value
        else:
            self._first_operand = value
        if old._type is not value._type:
            self.form = None
        for listener in _listeners_of(self._block):
            listener.operand_changed(self, index, old)

    def set_operands(self, values: Iterable[Value]) -> None:
        old, new = self.operands, _living(values)
        self._drop_operands()
        self._take_operands(new)
        for listener in _listeners_of(self._block):
            for slot in range(max(len(old), len(new))):
                if old[slot : slot + 1] != new[slot : slot + 1]:
                    listener.operand_changed(self, slot, old[slot] if slot < len(old) else None)

    def add_region(self, region: Region | None = None) -> Region:
        """Append a new region, or one that no op holds."""
        self.require_alive()
        region = Region() if region is None else region
        if region.parent is not None:
            raise region.parent.error("still holds this region: use its take_regions()")
        if self._block is not None:
            for block in region.blocks:
                _require_outside(block, self)
            _make_room(self._block, region.blocks)
        region.parent = self
        self._regions = region if self._regions is None else (*self.regions, region)
        self._note_change()
        return region

    def take_regions(self) -> tuple[Region, ...]:
        """Give up all regions, so that another op can hold them."""
        regions, self._regions = self.regions, None
        for region in regions:
            region.parent = None
        self._note_change()
        return regions

    # Attributes

    @property
    def attrs(self) -> DictAttr:
        self.require_alive()
        return self._attrs

    @attrs.setter
    def attrs(self, attrs: DictAttr) -> None:
        self.require_alive()
        self._attrs = attrs
        self._note_change()

    @property
    def attributes(self) -> MutableMapping[str, Any]:
        from skerry.ir.attribute_view import AttributeView

        self.require_alive()
        return AttributeView(self)

    def set_attr(self, name: str, value: Attribute | None) -> None:
        """Set an attribute, or remove it with None."""
        if value is not None or name in self.attrs:
            self.attrs = self.attrs.updated({name: value})

    def attr(self, name: str, kind: type[_A]) -> _A:
        """The attribute `name`, which must be there and of this `kind`."""
        value = self.attrs.get(name)
        if value is None:
            raise self.error(f"requires attribute '{name}'")
        if not isinstance(value, kind):
            raise self.error(f"attribute '{name}' must be a {kind.__name__}: {clip(value.text)}")
        return value

    def string_attr(self, name: str) -> str | None:
        value = self.attrs.get(name)
        return value.value if isinstance(value, StringAttr) else None

    def int_attr(self, name: str) -> int | None:
        """The integer attribute `name`, if there is one. A boolean gives 0 or 1."""
        value = self.attrs.get(name)
        return value.value if isinstance(value, IntegerAttr) else None

    # Position

    @property
    def block(self) -> Block | None:
        return self._block

    @property
    def parent(self) -> Operation | None:
        """The op whose region holds this one."""
        return None if self._block is None else self._block.parent

    def enclosing(self, name: str) -> Operation | None:
        """The nearest op called `name` around this one."""
        op = self.parent
        while op is not None and op.record.name != name:
            op = op.parent
        return op

    def ancestor_in(self, block: Block) -> Operation | None:
        """The op of `block` that is this op or holds it."""
        op: Operation | None = self
        while op is not None and op._block is not block:
            op = op.parent
        return op

    def is_before(self, other: Operation) -> bool:
        """Whether this op precedes `other`, which must be in the same block."""
        if self._block is None or self._block is not other._block:
            raise self.error(f"is not in the same block as '{other.name}'")
        return self.order < other.order

    def walk(self, *names: str) -> Iterator[Operation]:
        """The ops inside this one, each before those that it holds: all, or those with `names`.

        A name may be a glob, such as `tf.*`. The walk sees the ops that were there when it began,
        and skips those erased since. So any change is safe during it, and new ops are not visited.
        """
        ops = self.descendants()
        if names:
            ops = _named(ops, names)
        return _still_there(ops, None)

    def descendants(self) -> list[Operation]:
        """The ops inside this one, each before those that it holds."""
        found: list[Operation] = []
        self.require_alive()
        self.collect_descendants(found)
        return found

    def collect_descendants(self, found: list[Operation]) -> None:
        regions = self._regions
        if isinstance(regions, Region):
            regions.collect_ops(found)
        elif regions is not None:
            for region in regions:
                region.collect_ops(found)

    def move_before(self, other: Operation) -> None:
        other.require_block().insert(self, other)

    def move_after(self, other: Operation) -> None:
        other.require_block().insert(self, other.next)

    def detach(self) -> None:
        """Take this op out of its block. It keeps its operands, and can be inserted elsewhere."""
        for listener in _listeners_of(self._block):
            listener.removing(self)
        self._unlink()

    def _unlink(self) -> None:
        block = self._block
        if block is None:
            return
        if self.previous is None:
            block.first = self.next
        else:
            self.previous.next = self.next
        if self.next is None:
            block.last = self.previous
        else:
            self.next.previous = self.previous
        self._block = self.previous = self.next = None

    def erase(self) -> None:
        """Delete this op and all inside it. It is an error if anything else still uses them."""
        erase_ops([self])

    def replace_with(self, replacement: Operation | Value | Iterable[Value]) -> None:
        """Give this op's users other values, or another op's results, and erase it."""
        if isinstance(replacement, Operation):
            values = replacement.results
        else:
            values = (replacement,) if isinstance(replacement, Value) else tuple(replacement)
        results = self.results
        if len(values) != len(results):
            raise self.error(f"has {len(results)} results, but {len(values)} replace them")
        for index, value in enumerate(values):
            results[index].replace_uses_with(value)
        self.erase()

    def clone(self, mapping: dict[Value, Value] | None = None) -> Operation:
        """A detached deep copy. `mapping` replaces operands, and gains the copy of each value."""
        return clone_op(self, {} if mapping is None else mapping)

    def __copy__(self) -> Operation:
        return self.clone()

    def __deepcopy__(self, memo: object) -> Operation:
        return self.clone()

    def __reduce__(self) -> Any:
        return CONVERSIONS["pickle"](self)

    # Locations and messages

    @property
    def location(self) -> Location:
        """The `loc(...)` that the op was written with, or else its place in the input."""
        written = resolve_location(self.written_location, self.source)
        if written is not None or self.source is None:
            return written or UNKNOWN_LOCATION
        line, column = self.source.position(self.source.skip_result_names(self.offset))
        return Location((f"{quote(self.source.name)}:{line}:{column}",))

    @location.setter
    def location(self, location: Location) -> None:
        self.written_location = location

    @property
    def line(self) -> int | None:
        """The line of the input that this op, or the op that it was made for, stood on."""
        return None if self.source is None else self.source.position(self.offset)[0]

    @property
    def layer_name(self) -> str | None:
        """Its name in the model, such as `GPT/Block_0/tanh`, if its location has one."""
        from skerry.ir.layer_names import layer_name

        return layer_name(self)

    def copy_location(self, origin: Operation) -> None:
        self.source = origin.source
        self.offset = origin.offset
        self.written_location = origin.written_location

    def has_location_of(self, other: Operation) -> bool:
        if self.source is other.source and self.written_location is other.written_location:
            return self.written_location is not None or self.offset == other.offset
        if self.written_location is None and other.written_location is None:
            return False
        return self.location == other.location

    def diagnostic(self, message: str, severity: str = "error") -> Diagnostic:
        """`message` as it is, pointing at this op or at the nearest one that was parsed."""
        op: Operation | None = self
        while op is not None:
            if op.source is not None:
                offset = op.source.skip_result_names(op.offset)
                diagnostic = Diagnostic(message, op.source, offset, severity)
                diagnostic.has_unknown_location = self._has_unknown_location()
                return diagnostic
            op = op.parent
        return Diagnostic(message, severity=severity)

    def _has_unknown_location(self) -> bool:
        try:
            written = resolve_location(self.written_location, self.source)
        except Error:  # A location that is nested too deep must not hide the message.
            return False
        return written is UNKNOWN_LOCATION

    def error(self, message: str) -> Error:
        """An exception to raise, which reads `'name' op message` and points at this op."""
        return Error(self.diagnostic(f"'{self.name}' op {message}"))

    def warn(self, message: str) -> None:
        import warnings

        diagnostic = self.diagnostic(f"'{self.name}' op {message}", "warning")
        warnings.warn(PassWarning(diagnostic), stacklevel=2)

    def __str__(self) -> str:
        return repr(self) if self.is_erased else str(CONVERSIONS["text"](self))

    def __repr__(self) -> str:
        if self.is_erased:
            return f"<erased {self.name}>"
        symbol = self.string_attr("sym_name")
        detail = f" @{symbol}" if symbol else ""
        if self.results:
            detail += f" -> {clip(spell_types(self.result_types), 60)}"
        return f"<{self.name}{detail}{f', line {self.line}' if self.source else ''}>"

    def _note_change(self) -> None:
        self.form = None
        for listener in _listeners_of(self._block):
            listener.changed(self)

    def _take_operands(self, operands: tuple[Value, ...]) -> None:
        count = len(operands)
        if count > 2:
            self._many_operands = operands
        elif count:
            self._first_operand = operands[0]
            self._second_operand = operands[1] if count == 2 else None
        for slot in range(count):
            operands[slot]._add_use(self, slot)

    def _drop_operands(self) -> None:
        for slot, operand in enumerate(self.operands):
            operand._remove_use(self, slot)
        self._first_operand = self._second_operand = self._many_operands = None
        self.form = None

    def require_alive(self) -> None:
        if self.is_erased:
            raise self.error("was erased, and cannot be used")

    def require_block(self) -> Block:
        self.require_alive()
        if self._block is None:
            raise self.error("is in no block")
        return self._block


@final
class Module(Operation):
    """A `builtin.module`. `metadata` is its file's `{-# #-}` block, constants aside.

    `captures` are the live objects that a TensorFlow function had captured when it was loaded.
    `left_out` names what its file has and it lacks, so that it is not saved over that file.
    """

    __slots__ = ("captures", "left_out", "metadata")

    def __init__(self, attrs: DictAttr = NO_ATTRIBUTES) -> None:
        super().__init__(record_for("builtin.module"), (), (), attrs)
        self.metadata: dict[str, dict[str, dict[str, str | bool]]] = {}
        self.captures: tuple[object, ...] = ()
        self.left_out = ""

    @property
    def functions(self) -> list[Operation]:
        """The `func.func` ops directly in this module."""
        return [op for op in self.body.ops if op.record.name == "func.func"]

    def clone(self, mapping: dict[Value, Value] | None = None) -> Module:
        copy = super().clone(mapping)
        assert isinstance(copy, Module)
        copy.metadata = self.metadata.copy()
        copy.captures, copy.left_out = self.captures, self.left_out
        return copy

    def _repr_html_(self) -> str:
        return str(CONVERSIONS["html"](self))


@final
class Block:
    """A list of ops with arguments. Iterating follows the contract of `Operation.walk`."""

    __slots__ = ("argument_locations", "arguments", "first", "height", "last", "region")

    def __init__(self, argument_types: Iterable[Type] | None = None) -> None:
        self.region: Region | None = None
        self.first: Operation | None = None
        self.last: Operation | None = None
        # No more levels of regions lie inside it. Removing ops does not lower this.
        self.height = 0
        self.arguments: tuple[Value, ...] = ()
        self.argument_locations: dict[Value, Location | str] | None = None
        if argument_types is not None:
            self.add_arguments(argument_types)

    @property
    def parent(self) -> Operation | None:
        return None if self.region is None else self.region.parent

    @property
    def ops(self) -> list[Operation]:
        """A new list of the ops."""
        ops = []
        op = self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def terminator(self) -> Operation:
        """The last op."""
        if self.last is None:
            raise Error("an empty block has no terminator")
        return self.last

    def __iter__(self) -> Iterator[Operation]:
        return _still_there(self.ops, self)

    def add_arguments(self, types: Iterable[Type]) -> list[Value]:
        added = [Value(type, None, at) for at, type in enumerate(types, len(self.arguments))]
        for argument in added:
            argument._block = self
        self.arguments += tuple(added)
        self._note_change()
        return added

    def erase_arguments(self, arguments: Iterable[Value]) -> None:
        """Remove arguments that nothing uses."""
        doomed = set(arguments)
        for argument in doomed:
            if argument.is_used:
                raise argument.users[0].error(f"still uses argument {argument.index}")
        for argument in doomed:
            argument._block = None
        self.arguments = tuple([argument for argument in self.arguments if argument not in doomed])
        for index, argument in enumerate(self.arguments):
            argument.index = index
        self._note_change()

    def append(self, op: Operation) -> None:
        self.insert(op, None)

    def insert(self, op: Operation, before: Operation | None) -> None:
        """Put `op` before the op `before`, or at the end, taking it from wherever it was."""
        op.require_alive()
        if before is not None and before._block is not self:
            raise before.error("is not in the block to insert into")
        if op is before:
            return
        if op._regions is not None and self.region is not None:
            self._require_not_within(op)
        regions = op._regions
        if regions is not None:
            only = regions.first if isinstance(regions, Region) and not regions._blocks else None
            # The parser nearly always adds one more such op to a block that nothing holds yet.
            if only is None or only.height >= self.height or self.parent is not None:
                _make_room(self, _blocks_of(op))
        is_new = op._block is not self
        if not is_new:
            op._unlink()
        elif op._block is not None:
            op.detach()
        previous = self.last if before is None else before.previous
        op._block, op.previous, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
            op.order = 0 if previous is None else previous.order + _ORDER_STRIDE
        else:
            before.previous = op
            _give_order(op, before)
        if is_new:
            for listener in _listeners_of(self):
                listener.placed(op)

    def _collect_ops(self, found: list[Operation]) -> None:
        op = self.first
        while op is not None:
            found.append(op)
            if op._regions is not None:
                op.collect_descendants(found)
            op = op.next

    def _require_not_within(self, op: Operation) -> None:
        parent = self.parent
        while parent is not None:
            if parent is op:
                raise op.error("cannot be put inside itself")
            parent = parent.parent

    def _note_change(self) -> None:
        parent = self.parent
        if parent is not None:
            parent._note_change()

    def __repr__(self) -> str:
        return f"<Block of {len(self.ops)} ops, {len(self.arguments)} arguments>"


@final
class Region:
    """A list of blocks, held by the op `parent`. `first` is the first of them, if there is one."""

    __slots__ = ("_blocks", "first", "listeners", "parent")

    def __init__(self, block: Block | None = None) -> None:
        self.parent: Operation | None = None
        self.listeners: tuple[Listener, ...] = ()
        self.first: Block | None = None
        self._blocks: list[Block] | None = None
        if block is not None:
            self._adopt(block)
            self.first = block

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            self._blocks = BlockList(() if self.first is None else (self.first,))
        return self._blocks

    @property
    def only_block(self) -> Block | None:
        """Its block, if it has exactly one. Unlike `blocks`, this makes no list."""
        return self.first if self._blocks is None or len(self._blocks) == 1 else None

    @property
    def entry(self) -> Block:
        """The first block."""
        if self.first is None:
            raise self.parent.error("has an empty region") if self.parent else Error("empty region")
        return self.first

    def append(self, block: Block) -> Block:
        """Put `block` last, taking it from wherever it was."""
        self.insert(0 if self.first is None else len(self.blocks), [block])
        return block

    def insert(self, index: int, blocks: Sequence[Block]) -> None:
        """Put `blocks` at `index`, taking them from wherever they were."""
        for block in blocks:
            _require_outside(block, self.parent)
        if self.parent is not None and self.parent._block is not None:
            _make_room(self.parent._block, blocks)
        for offset, block in enumerate(blocks):
            self._adopt(block)
            if self.first is None and self._blocks is None:
                self.first = block
            else:
                list.insert(self.blocks, index + offset, block)
                self.first = self.blocks[0]
            for listener in _listeners_of(block):
                for op in block.ops:
                    listener.placed(op)

    def remove(self, block: Block) -> None:
        list.remove(self.blocks, block)
        self.first = self.blocks[0] if self.blocks else None
        block._note_change()
        block.region = None

    def _adopt(self, block: Block) -> None:
        if block.region is not None:
            block.region.remove(block)
        block.region = self

    def collect_ops(self, found: list[Operation]) -> None:
        if self._blocks is not None:
            for block in self._blocks:
                block._collect_ops(found)
        elif self.first is not None:
            self.first._collect_ops(found)

    def __repr__(self) -> str:
        return f"<Region of {len(self.blocks)} blocks>"


def create_op(
    kind: str | OpRecord,
    operands: Iterable[Value] = (),
    result_types: Iterable[Type] = (),
    attrs: DictAttr | Mapping[str, Attribute] = NO_ATTRIBUTES,
    regions: Iterable[Region] = (),
    origin: Operation | None = None,
) -> Operation:
    """A detached op, with the location of `origin`."""
    record = record_for(kind) if isinstance(kind, str) else kind
    dictionary = attrs if isinstance(attrs, DictAttr) else DictAttr(attrs)
    inputs, outputs = _living(operands), tuple(result_types)
    if record.name == "builtin.module" and not inputs and not outputs:
        op: Operation = Module(dictionary)
    else:
        op = Operation(record, inputs, outputs, dictionary)
    for region in regions:
        op.add_region(region)
    if origin is not None:
        op.copy_location(origin)
    return op


def erase_ops(ops: Sequence[Operation]) -> None:
    """Delete `ops` and all inside them. They may use each other, but nothing else may use them."""
    doomed: list[Operation] = []
    for op in ops:
        op.require_alive()
        doomed.append(op)
        op.collect_descendants(doomed)
    _require_no_outside_users(doomed)
    for op in ops:
        op.detach()
    for op in doomed:
        if op._first_operand is not None or op._many_operands is not None:
            op._drop_operands()
        op.is_erased = True


def _listeners_of(block: Block | None) -> tuple[Listener, ...]:
    found: tuple[Listener, ...] = ()
    region = None if block is None else block.region
    while region is not None:
        if region.listeners:
            found += region.listeners
        parent = region.parent
        region = None if parent is None or parent._block is None else parent._block.region
    return found


def _require_outside(block: Block, op: Operation | None) -> None:
    """Check that `op` does not lie in `block`, which is about to go into one of its regions."""
    if op is not None and op.ancestor_in(block) is not None:
        raise op.error("cannot hold a block that it lies in")


def _blocks_of(op: Operation) -> list[Block]:
    blocks: list[Block] = []
    for region in op.regions:
        if region._blocks is not None:
            blocks += region._blocks
        elif region.first is not None:
            blocks.append(region.first)
    return blocks


def _make_room(block: Block, inner: Sequence[Block]) -> None:
    """Note that an op of `block` is about to hold the `inner` blocks, unless that is too deep."""
    height = 1
    for held in inner:
        height = max(height, held.height + 1)
    around: list[Block] = []
    outer: Block | None = block
    while outer is not None:
        around.append(outer)
        parent = outer.parent
        outer = None if parent is None else parent._block
    if len(around) + height > MAX_BUILT_NESTING:
        height = 0
        while inner:
            height += 1
            inner = [below for held in inner for op in held.ops for below in _blocks_of(op)]
        checked_depth(len(around) + height, "regions")
    for level, holder in enumerate(around):
        holder.height = max(holder.height, height + level)


def _living(values: Iterable[Value]) -> tuple[Value, ...]:
    operands = tuple(values)
    for operand in operands:
        operand.require_alive()
    return operands


def _give_order(op: Operation, following: Operation) -> None:
    """Number an op put before `following`, spreading out later ops if there is no gap."""
    if op.previous is None:
        op.order = following.order - _ORDER_STRIDE
        return
    floor = op.previous.order
    # Dietz and Sleator's rule: renumber up to the first op that leaves a gap of count squared.
    count = 1
    bound: Operation | None = following
    while bound is not None and bound.order - floor <= count * count:
        bound = bound.next
        count += 1
    step = _ORDER_STRIDE if bound is None else (bound.order - floor) // (count + 1)
    current: Operation | None = op
    while current is not None and current is not bound:
        floor += step
        current.order = floor
        current = current.next


def _still_there(ops: list[Operation], block: Block | None) -> Iterator[Operation]:
    # Not a generator expression, which mypyc would evaluate all at once.
    for op in ops:
        if not op.is_erased and (block is None or op._block is block):
            yield op


def _named(ops: list[Operation], names: Sequence[str]) -> list[Operation]:
    wanted = set(names)
    globs = [name for name in names if "*" in name or "?" in name]
    if globs:
        import fnmatch

        present = {op.record.name for op in ops}
        for glob in globs:
            wanted.update([name for name in present if fnmatch.fnmatchcase(name, glob)])
    return [op for op in ops if op.record.name in wanted]


def _require_no_outside_users(doomed: list[Operation]) -> None:
    used = [result for op in doomed for result in op.results if result.is_used]
    if used:
        inside = set(doomed)
        users = {user: None for value in used for user in value.users if user not in inside}
        if users:
            named = ", ".join([repr(user) for user in list(users)[:5]])
            more = f" and {len(users) - 5} more" if len(users) > 5 else ""
            raise doomed[0].error(f"cannot be erased: it is still used by {named}{more}")


def require_module(value: object, caller: str) -> None:
    """For public functions, which are easily given a path or text in place of a module."""
    if not isinstance(value, Module):
        raise Error(f"{caller} takes a Module, not {type(value).__name__}: use load or parse")


# Deep copies


def clone_op(op: Operation, mapping: dict[Value, Value]) -> Operation:
    """A detached copy of `op`. `mapping` replaces operands, and gains the copy of each value."""
    with GcPause():
        cloner = _Cloner(mapping)
        copy = cloner.op(op)
        cloner.connect()
    return copy


def clone_region(region: Region, mapping: dict[Value, Value]) -> Region:
    """A copy of `region` that no op holds, with `mapping` as for `clone_op`."""
    with GcPause():
        cloner = _Cloner(mapping)
        copy = cloner.region(region)
        cloner.connect()
    return copy


@final
class _Cloner:
    """A use may come before its definition, so what is unknown at first is looked up again."""

    def __init__(self, mapping: dict[Value, Value]) -> None:
        self._values = mapping
        self._blocks: dict[Block, Block] = {}
        self._unfinished: dict[Operation, Operation] = {}

    def op(self, op: Operation) -> Operation:
        is_finished, keeps_form = not op.successors, True
        operands = []
        for operand in op.operands:
            twin = self._values.get(operand)
            if twin is None:
                twin, is_finished = operand, False
            twin.require_alive()
            keeps_form = keeps_form and twin.type is operand.type
            operands.append(twin)
        if isinstance(op, Module):
            copy: Operation = Module(op.attrs)
        else:
            copy = Operation(op.record, tuple(operands), tuple(op.result_types), op.attrs)
        copy.copy_location(op)
        self._map(op.results, copy.results)
        for region in op.regions:
            copy.add_region(self.region(region))
        copy.form = op.form if keeps_form else None
        if not is_finished:
            self._unfinished[op] = copy
        return copy

    def region(self, region: Region) -> Region:
        only = region.only_block
        if only is not None:
            return Region(self._block(only))
        copy = Region()
        for block in region.blocks:
            copy.append(self._block(block))
        return copy

    def _block(self, block: Block) -> Block:
        twin = self._blocks[block] = Block()
        if block.arguments:
            twin.add_arguments([argument.type for argument in block.arguments])
            self._map(block.arguments, twin.arguments)
        if block.argument_locations:
            twin.argument_locations = {
                self._values[argument]: location
                for argument, location in block.argument_locations.items()
                if argument.block is block
            }
        op = block.first
        while op is not None:
            twin.append(self.op(op))
            op = op.next
        return twin

    def connect(self) -> None:
        for op, copy in self._unfinished.items():
            for index, operand in enumerate(op.operands):
                copy.set_operand(index, self._values.get(operand, operand))
            copy.successors = tuple(
                [self._blocks.get(successor, successor) for successor in op.successors]
            )

    def _map(self, originals: tuple[Value, ...], copies: tuple[Value, ...]) -> None:
        for index, original in enumerate(originals):
            copies[index].name = original.name
            self._values[original] = copies[index]


guard_compiled(Value, "type", "")
guard_compiled(Operation, "attrs location", "next previous")
guard_compiled(Block, "", "first last region")
guard_compiled(Region, "", "first parent")
