"""Typed functions such as `b.stablehlo.transpose(x, [1, 0])`, made from the ops' records.

scripts/generate_op_stubs.py writes their signatures down for editors.
"""

from __future__ import annotations

import keyword
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any, Final

from skerry.build.insertion_point import InsertionPoint, not_inferred
from skerry.build.vocabularies import vocabulary_of
from skerry.build.vocabulary import Parameter, Takes
from skerry.ir.attribute_view import attrs_for
from skerry.ir.core import ACTIVE_BUILDERS, Block, Operation, Region, Value, erase_ops
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import STANDARD, dialect_of
from skerry.ir.inference import infer_result_types
from skerry.ir.primitives import Primitive
from skerry.ir.records import OpRecord, record_for
from skerry.ir.types import Type, element_type

_HAS_VARARGS: Final = 4
_FOR_ALL: Final = ("result_types", "attributes")


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name.replace("-", "_")


class Arguments:
    """The arguments of one call, sorted by what they are for."""

    def __init__(self, result_types: Any, attributes: Mapping[str, Any] | None) -> None:
        self.operands: list[tuple[Parameter, Any]] = []
        self.attributes: dict[str, Any] = dict(attributes or {})
        self.regions: list[Any] = []
        self.stated: dict[str, Any] = {}
        self.result_types: Any = (
            [result_types] if isinstance(result_types, (Type, str)) else result_types
        )
        self.missing: list[str] = []

    def add(self, parameter: Parameter, value: Any) -> None:
        takes = parameter.takes
        if takes is Takes.OPERAND or takes is Takes.OPERANDS:
            self.operands.append((parameter, value))
        elif takes is Takes.ATTRIBUTE:
            self.attributes[parameter.name] = value
        elif takes is Takes.FIELD:
            others = self.attributes.get(parameter.detail, {})
            self.attributes[parameter.detail] = {**others, parameter.name: value}
        elif takes is Takes.REGION or takes is Takes.REGIONS:
            self.regions += [value] if takes is Takes.REGION else value
        else:
            self.stated[parameter.name] = value


class Signature:
    """The parameters of one op's function. All also take `result_types` and `attributes`."""

    def __init__(self, record: OpRecord) -> None:
        self.record = record
        listed = vocabulary_of(record.dialect).parameters(record)
        self.parameters = {python_name(parameter.name): parameter for parameter in listed}
        self.positional = [name for name, known in self.parameters.items() if known.is_positional]

    def bind(self, positional: Sequence[Any], named: dict[str, Any]) -> Arguments:
        arguments = Arguments(*[named.pop(name, None) for name in _FOR_ALL])
        if len(positional) > len(self.positional):
            raise self.error(f"was given {len(positional)} arguments")
        given = dict(zip(self.positional, positional, strict=False))
        for name in named:
            if name in given:
                raise self.error(f"was given '{name}' twice")
            if name not in self.parameters:
                raise self.error(f"has no parameter '{name}'{_nearest(name, self.parameters)}")
        given.update(named)
        for name, parameter in self.parameters.items():
            value = given.get(name)
            if value is not None:
                arguments.add(parameter, value)
            elif parameter.is_required:
                arguments.missing.append(name)
        return arguments

    def error(self, problem: str) -> Error:
        return Error(f"{self.record.name}({', '.join(self.positional)}) {problem}")


@cache
def _op_names(dialect: str) -> dict[str, str]:
    return {python_name(name): name for name in vocabulary_of(dialect).op_names(dialect)}


class UnknownOpError(Error, AttributeError):
    """So that `hasattr` works on a dialect's functions."""


@cache
def signature_for(dialect: str, name: str) -> Signature:
    names = _op_names(dialect)
    if python_name(name) not in names:
        raise UnknownOpError(f"{dialect} has no op '{name}'{_nearest(name, names)}")
    return Signature(record_for(f"{dialect}.{names[python_name(name)]}"))


def _nearest(name: str, known: Iterable[str]) -> str:
    import difflib

    longer = [other for other in known if other.lower().startswith(name.lower())]
    close = sorted(longer, key=len) or difflib.get_close_matches(name, list(known), 1)
    return f": did you mean '{close[0]}'?" if close else ""


class OpFunction:
    """Hands its signature and arguments to `make`. A notebook can show its parameters."""

    def __init__(self, signature: Signature, make: Callable[[Signature, Arguments], Any]) -> None:
        self._signature = signature
        self._make = make

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        return self._make(self._signature, self._signature.bind(positional, named))

    @property
    def __signature__(self) -> object:
        import inspect

        new, shown, is_optional = inspect.Parameter, [], False
        for name, parameter in self._signature.parameters.items():
            is_optional |= not parameter.is_required
            kind = new.POSITIONAL_OR_KEYWORD if parameter.is_positional else new.KEYWORD_ONLY
            shown.append(new(name, kind, default=None if is_optional else new.empty))
        shown += [new(name, new.KEYWORD_ONLY, default=None) for name in _FOR_ALL]
        return inspect.Signature(shown)

    def __repr__(self) -> str:
        return f"{self._signature.record.name}{self.__signature__}"


class OpFunctions:
    """The functions of one dialect."""

    def __init__(self, dialect: str, make: Callable[[Signature, Arguments], Any]) -> None:
        self._dialect = dialect
        self._make = make

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return OpFunction(signature_for(self._dialect, name), self._make)

    def __dir__(self) -> list[str]:
        return list(_op_names(self._dialect))


def functions_of(builder: InsertionPoint, dialect: str) -> Any:
    return OpFunctions(dialect, partial(_build, builder))


def call_body(body: Callable[..., Any], builder: object, arguments: Sequence[Any]) -> list[Any]:
    """What a Python function for a region yields.

    It gets `builder` first if it has one parameter more, or its first is called `b` or `builder`
    and it takes any number.
    """
    code = getattr(body, "__code__", None)
    names = () if code is None else code.co_varnames[hasattr(body, "__self__") : code.co_argcount]
    count = len(names) - len(getattr(body, "__defaults__", None) or ())
    is_open = code is not None and code.co_flags & _HAS_VARARGS
    wants_builder = names[:1] in (("b",), ("builder",)) if is_open else count == len(arguments) + 1
    yielded = body(builder, *arguments) if wants_builder else body(*arguments)
    if yielded is None:
        return []
    return list(yielded) if isinstance(yielded, (list, tuple)) else [yielded]


def _build(builder: InsertionPoint, signature: Signature, arguments: Arguments) -> Any:
    """One result is returned as it is, several as a tuple, and an op without any itself."""
    for name in arguments.missing:
        is_stated = signature.parameters[name].takes in (Takes.SHAPE, Takes.ELEMENT, Takes.COUNT)
        if name not in arguments.attributes and (not is_stated or arguments.result_types is None):
            raise signature.error(f"needs '{name}'")
    for type in arguments.result_types or ():
        if not isinstance(type, Type):
            raise signature.error(f"needs result types, not {clip(repr(type))}: use parse_type")
    mark = builder.previous
    try:
        op = _create(builder, signature.record, arguments)
    except Exception:
        erase_ops(builder.ops_since(mark))
        raise
    results = op.results
    return results[0] if len(results) == 1 else results or op


def _create(builder: InsertionPoint, record: OpRecord, arguments: Arguments) -> Operation:
    vocabulary = vocabulary_of(record.dialect)
    given = [
        (parameter, item)
        for parameter, value in arguments.operands
        for item in (value if _is_run(parameter, value) else [value])
    ]
    operands = [item.result if isinstance(item, Operation) else item for _, item in given]
    given = [(parameter, item) for (parameter, _), item in zip(given, operands, strict=True)]
    if not all(isinstance(item, Value) for item in operands):
        try:
            operands = vocabulary.operand_values(builder.create, record, given)
        except Error as error:
            raise Error(f"'{record.name}' op: {error.diagnostics[0].message}") from None
        given = [(parameter, value) for (parameter, _), value in zip(given, operands, strict=True)]
    types = [operand.type for operand in operands]
    attributes = {**arguments.attributes, **arguments.stated}
    vocabulary.complete(record, given, attributes)
    stated = {name: attributes.pop(name) for name in arguments.stated if name in attributes}
    attrs = attrs_for(record, attributes)
    regions: list[Region] = []
    try:
        for body in arguments.regions:
            regions.append(body if isinstance(body, Region) else Region(Block()))
            if not isinstance(body, Region):
                _fill(builder, regions[-1].entry, record, types, body)
        results = arguments.result_types
        if results is None:
            results = vocabulary.result_types(record, types, attrs, stated)
        if results is None:
            results = builder.infer(record, types, attrs, regions)
        else:
            infer_result_types(record, types, attrs, regions, results)
        if results is None:
            raise not_inferred(record.name)
    except Exception:
        for region, body in zip(regions, arguments.regions, strict=False):
            erase_ops([] if region is body else region.entry.ops)
        raise
    return builder.create(record.name, operands, results, attrs, regions)


def _is_run(parameter: Parameter, value: object) -> bool:
    return parameter.takes is Takes.OPERANDS and isinstance(value, (list, tuple))


def _fill(
    builder: InsertionPoint, block: Block, record: OpRecord, types: list[Type], body: Any
) -> None:
    if not callable(body):
        raise Error(f"a region of '{record.name}' takes a function, not {clip(repr(body))}")
    vocabulary = vocabulary_of(record.dialect)
    arguments = block.add_arguments(vocabulary.argument_types(record, types))
    # The builder itself moves in, so that `body=b.stablehlo.add` builds in the right place.
    outside, dialect = builder.move_to(block, None), builder.dialect
    builder.dialect = vocabulary.terminator(record).partition(".")[0]
    active = ACTIVE_BUILDERS.set([*ACTIVE_BUILDERS.get([]), builder])
    try:
        yielded = call_body(body, builder, arguments)
        terminator = signature_for(*vocabulary.terminator(record).split("."))
        _build(builder, terminator, terminator.bind([yielded], {}))
    finally:
        ACTIVE_BUILDERS.reset(active)
        builder.move_to(*outside)
        builder.dialect = dialect


def apply_operator(builder: InsertionPoint, primitive: Primitive, operands: list[Any]) -> Value:
    """Build the op that is `primitive` in the dialect around."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    dialect = builder.dialect or _dialect_around(builder, values)
    name = vocabulary_of(dialect).operator_op(primitive, element_type(values[0].type))
    result: Value = getattr(functions_of(builder, dialect), name)(*operands)
    return result


def _dialect_around(builder: InsertionPoint, values: list[Value]) -> str:
    """That of the builder's origin, or else of the nearest op whose dialect has arithmetic."""
    neighbours = [builder.origin, *[value.op for value in values], builder.previous]
    for op in filter(None, [*neighbours, builder.block.first]):
        constant = dialect_of(op).constant
        if constant != STANDARD.constant:
            return constant.partition(".")[0]
    return "stablehlo"
