"""What is known about each op: one declarative record, found by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Final, final

from skerry.ir.control import Call, Control
from skerry.ir.roles import is_resource
from skerry.ir.schema import AnyOp, AttributeSpec, ValueSpec
from skerry.ir.types import Type, element_type

if TYPE_CHECKING:
    from skerry.ir.primitives import Primitive

FlopRule = Callable[[AnyOp], int | None]

TERMINATOR: Final = 1
"""Ends a block."""
ISOLATED: Final = 2
"""Its regions use no value from outside."""
SYMBOL_TABLE: Final = 4
"""The ops in its block have distinct `sym_name`s."""
NO_TERMINATOR: Final = 8
"""Its blocks need no terminator."""
GRAPH_REGIONS: Final = 16
"""In its regions a value may be used before its definition."""
SINGLE_BLOCK: Final = 32
"""Each of its regions has at most one block."""
CONSTANT: Final = 64
"""Gives the value of an attribute."""
COMMUTATIVE: Final = 128
"""The order of its operands does not matter."""
UNREGISTERED: Final = 256
"""Nothing is known: it may be a terminator, and its regions may be graphs."""
DATAFLOW: Final = 512
"""Its region is a graph of nodes, which only their edges order."""
NODE: Final = 1024
"""Stands in such a graph. Its last result is a control edge."""
FUSED_REGIONS: Final = 2048
"""Its regions are compiled as a part of it, like the body of a reduction."""
PLACES: Final = 4096
"""What it holds or calls runs on a device of its choice."""
SELECTS: Final = 8192
"""Its result is one of its operands."""
ELEMENTWISE: Final = 1 << 14
"""Each element of its result follows from the elements of its operands at that place alone."""
MOVES_DATA: Final = 1 << 15
"""Each element of its results is an element of an operand, as in a slice or a transpose."""
READS_SHAPES: Final = 1 << 16
"""Its results follow from the shapes of its operands, whatever those hold."""
REDUCES: Final = 1 << 17
"""It combines the elements along some dimensions into one."""
DIRECTIVE: Final = 1 << 18
"""It is there for what it tells a compiler, which no run on a CPU shows."""
NEVER_CONSTANT: Final = 1 << 19
"""Though it has no effects, its results depend on where it runs, or are meant to be unknown."""
COLLECTIVE: Final = 1 << 20
"""It needs all the replicas or partitions to run, or tells them apart."""
WORKS_ON_CONTENTS: Final = 1 << 21
"""It is arithmetic on what the variables among its operands hold, as an optimizer's step is."""
UNCOMMON: Final = 1 << 22
"""Most tools lack its dialect, so if it came in generic form, it is printed so again."""
MAY_FAIL: Final = 1 << 26
"""It raises on some values, such as an index out of range. If elementwise, only on integers."""

MUST_EXECUTE: Final = "MustExecute"
"""The resource of an effect that keeps an op from being deleted, and orders nothing."""
ANYTHING: Final = "Anything"
"""The resource that overlaps every other. An op that may fail reads it, to stay before writes."""
RANDOM_GENERATOR: Final = "RandomGenerator"


@final
class Effect:
    """One access that an op makes.

    `action` is "read", "write", "allocate" or "free". `resource` is a kind of state, such as
    "Variable" or "Send". The state touched is that of the handles among the `operands` (a slice
    of them), or else the instance of the kind that the attribute `instance` names, or else the
    kind as a whole.
    """

    def __init__(
        self, action: str, resource: str, operands: slice | None = None, instance: str | None = None
    ) -> None:
        self.action = action
        self.resource = resource
        self.operands = operands
        self.instance = instance


PURE: Final[tuple[Effect, ...]] = ()


@final
class Syntax:
    """An op's custom form, from just after its name.

    `parse` takes a `Parser` and an `OpState`, and `print` a `Printer` and the op.
    `print` is called only for ops that pass their record's `verify`, and `applies` if there is
    one; others are printed in generic form. For an op without regions, both may look only at
    attributes and types. An optional last part of a form may not start with a string or a dotted
    word, since that is how the next op starts.
    """

    def __init__(
        self,
        parse: Callable[[Any, Any], None],
        print: Callable[[Any, AnyOp], None],
        applies: Callable[[AnyOp], bool] | None = None,
    ) -> None:
        self.parse = parse
        self.print = print
        self.applies = applies


@final
class OpRecord:
    """The facts on one kind of op.

    - `traits`: the flags above. `primitive`: what it does, as `primitives.py` lists.
    - `operands`, `results`, `regions`: the exact count, or None for any.
    - `attributes`: its schema. A bare name is an optional inherent attribute of any kind.
    - `inputs`, `outputs`: the names and types of its operands and results, where they are known.
    - `control`: the bodies that it runs. `call` is the same, if it is a `Call`.
    - `forwards`: the operand that one of its results is equal to, if any.
    - `infer`: checks its types and attributes, and gives its result types. See `inference.py`.
    - `owns_state`: whether two copies of it would act differently from one that runs twice.
    - `opens`: the name of the state that its handle stands for, or None if that is new each time.
    - `flops`: its arithmetic, or None if its shapes do not tell. Few commands ask, so it comes on
      first use from `find_flops(record)`.
    - `shape_operands`: the positions of operands that a compiler must know: shapes, axes, paddings.
      Negative ones count from the end.
    - `effects`: its own, apart from those of its regions and callees. None means unknown.
    - `parents`: the ops that may hold it, if not any.
    - `syntax`: its custom form. `upgrade` turns the `OpState` of an old spelling into today's.
    - `result_names`: `(first index, name)` for each group of results that has a name.
    - `argument_name`: the name for an argument of one of its regions, or "".
    - `default_dialect`: the prefix that ops directly inside it are printed without.

    Three checks raise `op.error(...)`. `verify` may look at attributes and at the types of
    operands and results only, because its verdict is shared by all ops of a form.
    `verify_structure` may look anywhere, and runs once the ops inside are known to be valid.
    `verify_symbols` also takes the `SymbolTables`, and runs last,
    when every symbol is known to be valid.
    """

    def __init__(
        self,
        name: str,
        *,
        traits: int = 0,
        primitive: Primitive = "",
        operands: int | None = None,
        results: int | None = None,
        regions: int | None = 0,
        attributes: Iterable[AttributeSpec | str] = (),
        control: Control | None = None,
        forwards: Callable[[AnyOp, int], Any] | None = None,
        infer: Callable[[Any], list[Type] | None] | None = None,
        owns_state: Callable[[AnyOp], bool] | None = None,
        effects: Sequence[Effect] | None = None,
        parents: Iterable[str] = (),
        syntax: Syntax | None = None,
        upgrade: Callable[[Any], None] | None = None,
        result_names: Callable[[AnyOp], Sequence[tuple[int, str]]] | None = None,
        argument_name: Callable[[Any], str] | None = None,
        default_dialect: str = "",
        verify: Callable[[AnyOp], None] | None = None,
        verify_structure: Callable[[AnyOp], None] | None = None,
        verify_symbols: Callable[[AnyOp, Any], None] | None = None,
    ) -> None:
        self.name = name
        self.dialect = name.partition(".")[0]
        self.traits = traits
        self.primitive: Primitive = primitive
        self.operands = operands
        self.results = results
        self.regions = regions
        specs = [AttributeSpec(spec) if isinstance(spec, str) else spec for spec in attributes]
        self.attributes = {spec.name: spec for spec in specs}
        self.inherent = frozenset([spec.name for spec in specs if spec.inherent])
        self.inputs: tuple[ValueSpec, ...] = ()
        self.outputs: tuple[ValueSpec, ...] = ()
        self.control = control
        self.forwards = forwards
        self.infer = infer
        self.owns_state = owns_state
        self.opens: Callable[[AnyOp], str | None] | None = None
        self.find_flops: Callable[[OpRecord], FlopRule | None] | None = None
        self._flops: FlopRule | None = None
        self.shape_operands: tuple[int, ...] = ()
        self.effects = None if effects is None else tuple(effects)
        self.parents = tuple(parents)
        self.syntax = syntax
        self.upgrade = upgrade
        self.result_names = result_names
        self.argument_name = argument_name
        self.default_dialect = default_dialect
        self.verify = verify
        self.verify_structure = verify_structure
        self.verify_symbols = verify_symbols

    def has(self, trait: int) -> bool:
        return self.traits & trait != 0

    @property
    def flops(self) -> FlopRule | None:
        if self.find_flops is not None:
            self._flops, self.find_flops = self.find_flops(self), None
        return self._flops

    @property
    def call(self) -> Call | None:
        return self.control if isinstance(self.control, Call) else None

    def __repr__(self) -> str:
        return f"<OpRecord {self.name}>"


def same_position(op: AnyOp, index: int) -> Any:
    """For `forwards`: each result is the operand at its place, unless that is read or converted."""
    if index >= len(op.operands):
        return None
    operand, result = op.operands[index], op.results[index]
    source, target = element_type(operand.type), element_type(result.type)
    return operand if source is target or (is_resource(source) and is_resource(target)) else None


def always(op: AnyOp) -> bool:
    """For `owns_state`."""
    return True


ANY_OTHER_DIALECT: Final = "*"

_records: Final[dict[str, OpRecord]] = {}
_loaded: Final[set[str]] = set()
_loaders: Final[dict[str, Callable[[], object]]] = {}
_factories: Final[dict[str, Callable[[str], OpRecord | None]]] = {}
_listers: Final[dict[str, Callable[[], Iterable[str]]]] = {}


def register(*records: OpRecord) -> None:
    for record in records:
        _records[record.name] = record


def register_loader(dialect: str, load: Callable[[], object]) -> None:
    """Have `load` called when `dialect` is first needed; it registers what the dialect has."""
    _loaders[dialect] = load


def register_factory(dialect: str, make: Callable[[str], OpRecord | None]) -> None:
    """Have `make` asked for each record of a large dialect when that op is first seen."""
    _factories[dialect] = make


def register_lister(dialect: str, names: Callable[[], Iterable[str]]) -> None:
    """Have `names` asked for the ops, without their dialect, that its factory can make."""
    _listers[dialect] = names


def known_op_names(dialects: Iterable[str] | None = None) -> list[str]:
    """The names of the registered ops of these dialects, or of all."""
    chosen = set(_loaders if dialects is None else dialects)
    for dialect in chosen:
        load_dialect(dialect)
    names = [
        name
        for name, record in _records.items()
        if not record.has(UNREGISTERED) and (dialects is None or record.dialect in chosen)
    ]
    for dialect in chosen.intersection(_listers):
        names += [f"{dialect}.{name}" for name in _listers[dialect]()]
    return names


def load_dialect(dialect: str) -> None:
    if dialect not in _loaded:
        load = _loaders.get(dialect) or _loaders.get(ANY_OTHER_DIALECT)
        if load is not None:
            load()
        _loaded.add(dialect)


def record_for(name: str) -> OpRecord:
    """The record of the op called `name`. An op that nobody registered gets an empty one."""
    record = _records.get(name)
    if record is None:
        dialect = name.partition(".")[0]
        load_dialect(dialect)
        make = _factories.get(dialect)
        record = _records.get(name) or (make(name) if make else None)
        if record is None:
            record = OpRecord(name, traits=UNREGISTERED, regions=None)
        _records[name] = record
    return record
