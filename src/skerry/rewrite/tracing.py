"""Running a pattern function once, on stand-ins, to learn the graph that it describes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, NoReturn

from skerry.build.op_functions import Arguments, OpFunctions, Signature, UnknownOpError, call_body
from skerry.build.vocabularies import vocabulary_of
from skerry.build.vocabulary import Takes
from skerry.ir.attribute_view import attribute_for
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.dialect import dialect_named
from skerry.ir.literals import as_element_type
from skerry.ir.python_values import to_python
from skerry.ir.records import CONSTANT, OpRecord, record_for
from skerry.ir.schema import AttributeKind
from skerry.ir.types import F32, TensorType, Type, element_type
from skerry.rewrite.pattern_nodes import (
    Body,
    Either,
    Kinds,
    Node,
    Number,
    OpNode,
    ResultOf,
    Test,
    Through,
    Variable,
)
from skerry.syntax.file_parser import parse_attribute


def _operator(primitive: str, *, is_reflected: bool = False) -> Callable[..., Term]:
    def apply(*operands: Any) -> Term:
        ordered = operands[::-1] if is_reflected else operands
        return Term(OpNode(primitive, [_node(operand) for operand in ordered]))

    return apply


class Term:
    """What stands for a value in a pattern. An operator matches its op of any dialect."""

    __array_ufunc__ = None  # so that NumPy's scalars leave the operators to us

    def __init__(self, node: Node) -> None:
        self.node = node

    __add__, __radd__ = _operator("add"), _operator("add", is_reflected=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", is_reflected=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", is_reflected=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __neg__, __invert__ = _operator("negate"), _operator("not")
    __rpow__ = _operator("power", is_reflected=True)

    def __pow__(self, exponent: Any) -> Term:
        """A square or a cube may also be written out, as JAX does."""
        choices: list[Node] = [OpNode("power", [self.node, _node(exponent)])]
        if isinstance(exponent, Real) and exponent == 2:
            choices += [(self * self).node, OpNode("square", [self.node])]
        elif isinstance(exponent, Real) and exponent == 3:
            choices.append((self**2 * self).node)
        return Term(Either(choices))

    def __getitem__(self, index: int) -> Term:
        if not isinstance(self.node, OpNode):
            raise Error("in a pattern, only an op has results to choose from")
        return Term(ResultOf(self.node, index))

    @property
    def result(self) -> Term:
        return self

    @property
    def results(self) -> Term:
        return self

    def _refuse(self) -> NoReturn:
        raise Error("a pattern runs before there is a match: look at values in the condition")

    def _compare(self, other: object) -> NoReturn:
        raise Error("a pattern names the op that compares, as in b.stablehlo.compare(x, 0, 'GT')")

    __bool__ = __iter__ = __float__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    type = op = property(_refuse)


class PatternBuilder:
    """Has the functions of a `Builder`, which here describe ops, and a few more."""

    def __init__(self) -> None:
        self.names: dict[str, list[Node]] = {}
        self.stablehlo: Any = OpFunctions("stablehlo", self._describe)
        self.mhlo: Any = OpFunctions("mhlo", self._describe)
        self.chlo: Any = OpFunctions("chlo", self._describe)
        self.tf: Any = OpFunctions("tf", self._describe)

    def create(
        self,
        name: str,
        operands: Iterable[Any] | Term = (),
        result_types: Sequence[Type] | None = None,
        attributes: Mapping[str, Any] | None = None,
    ) -> Term:
        """An op of any dialect. One variable may stand for all its operands."""
        node = OpNode(
            name, [_node(x) for x in ([operands] if isinstance(operands, Term) else operands)]
        )
        node.run = 0 if isinstance(operands, Term) and isinstance(operands.node, Variable) else -1
        _add_tests(node, record_for(name), Arguments(result_types, attributes))
        return Term(node)

    def constant(self, number: Term | float) -> Term:
        """A value that is one number throughout. A variable is bound to that number."""
        if isinstance(number, Term) and isinstance(number.node, Variable):
            return Term(Number(number.node))
        return Term(_node(number))

    def either(self, *choices: Any) -> Term:
        """Any of `choices`. The variables that only the others have are None."""
        return Term(Either([_node(choice) for choice in choices]))

    def through(self, inner: Any, *kinds: str) -> Term:
        """`inner` behind any number of broadcasts, reshapes and converts, or of the ops `kinds`."""
        return Term(Through(_node(inner), Kinds([*kinds] or ["broadcast", "reshape", "convert"])))

    def named(self, name: str, inner: Any) -> Term:
        """`inner`, whose value the condition and the replacement can ask for as `name`."""
        term = self.either(inner)
        self.names.setdefault(name, []).append(term.node)
        return term

    def __getattr__(self, name: str) -> NoReturn:
        raise UnknownOpError(f"a builder has no '{name}': ops are in b.stablehlo, b.chlo and b.tf")

    def _describe(self, signature: Signature, arguments: Arguments) -> Any:
        record = signature.record
        for name in arguments.missing:
            if signature.parameters[name].takes in (Takes.OPERAND, Takes.OPERANDS):
                raise signature.error(f"needs '{name}'")
        value = arguments.attributes.get("value")
        if record.has(CONSTANT) and isinstance(value, Real):
            return self.constant(float(value))
        node = OpNode(record.name, [])
        runs = [known for known in signature.parameters.values() if known.takes is Takes.OPERANDS]
        for parameter, given in arguments.operands:
            is_listed = parameter in runs and isinstance(given, (list, tuple))
            # Inputs and their initial values could not be told apart, so they come one by one.
            if runs == [parameter] and isinstance(given, Term) and isinstance(given.node, Variable):
                node.run = len(node.operands) if not arguments.regions else -1
            node.operands += [_node(item, record) for item in (given if is_listed else [given])]
        _add_tests(node, record, arguments)
        count = _argument_count(record, len(node.operands)) if arguments.regions else 0
        node.bodies = [self._body(body, count) for body in arguments.regions]
        term = Term(node)
        return term if (record.results or 1) == 1 else [term[n] for n in range(record.results or 0)]

    def _body(self, body: Callable[..., Any], count: int) -> Body:
        arguments: list[Node] = [Variable(f"argument {index} of a body") for index in range(count)]
        yielded = call_body(body, self, [Term(argument) for argument in arguments])
        return Body(arguments, [_node(value) for value in yielded])


def _argument_count(record: OpRecord, operands: int) -> int:
    return len(vocabulary_of(record.dialect).argument_types(record, [F32] * operands))


def _node(given: Any, user: OpRecord | None = None) -> Node:
    if isinstance(given, Term):
        return given.node
    if isinstance(given, Real):
        return Number(int(given) if isinstance(given, Integral) else float(given))
    if user is not None and (isinstance(given, (list, tuple)) or hasattr(given, "tolist")):
        constant = OpNode(dialect_named(user.dialect).constant, [])
        constant.tests.append(Test("value", partial(_read, "value", None), _expected(given)))
        return constant
    raise Error(f"a pattern cannot hold {clip(repr(given))}: use a variable, an op or a number")


def _add_tests(node: OpNode, record: OpRecord, arguments: Arguments) -> None:
    for name, given in arguments.attributes.items():
        spec, expected = record.attributes.get(name), _expected(given)
        default = None if spec is None or spec.default is None else parse_attribute(spec.default)
        absent = None if default is None else to_python(default)
        if spec is not None and spec.kind is AttributeKind.UNIT:
            absent = False
        elif not _has_variables(expected):
            # This checks the value, and rounds it as the op would hold it.
            attribute = attribute_for(record, name, given)
            expected = given if attribute is None else to_python(attribute)
        node.tests.append(Test(name, partial(_read, name, absent), expected))
    specs = record.attributes.values()
    optional = [s.name for s in specs if s.default is not None or s.kind is AttributeKind.UNIT]
    node.defaults = [name for name in optional if name not in arguments.attributes]
    for name, given in arguments.stated.items():
        if isinstance(given, TensorType):
            node.tests.append(Test("result types", _read_types, [given]))
        elif name == "shape":
            node.tests.append(Test(name, _read_shape, _expected(given)))
        elif name in record.attributes and record.attributes[name].kind is AttributeKind.INT:
            node.tests.append(Test(name, lambda op: len(op.results), _expected(given)))
        else:
            element = given.node if isinstance(given, Term) else as_element_type(given)
            node.tests.append(Test(name, lambda op: element_type(op.results[-1].type), element))
    if arguments.result_types is not None:
        node.tests.append(Test("result types", _read_types, _expected(arguments.result_types)))


def _expected(given: Any) -> Any:
    if isinstance(given, Term):
        return given.node
    if isinstance(given, (list, tuple)):
        return [_expected(item) for item in given]
    return {name: _expected(given[name]) for name in given} if isinstance(given, dict) else given


def _has_variables(expected: Any) -> bool:
    items = expected.values() if isinstance(expected, dict) else expected
    is_nested = isinstance(expected, (list, dict))
    return any(map(_has_variables, items)) if is_nested else isinstance(expected, Node)


def _read(name: str, absent: object, op: Operation) -> object:
    attribute = op.attrs.get(name)
    return absent if attribute is None else to_python(attribute)


def _read_types(op: Operation) -> list[Type]:
    return op.result_types


def _read_shape(op: Operation) -> object:
    return getattr(op.results[0].type, "shape", None)


def parameter_names(function: Callable[..., Any], offered: Container[str] = ()) -> list[str]:
    """Those that have no default, or are `offered`. `**named` is given as "**"."""
    return [
        "**" if parameter.kind is parameter.VAR_KEYWORD else name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is not parameter.VAR_POSITIONAL
        and (parameter.default is parameter.empty or name in offered)
    ]


def trace(pattern: Callable[..., Any]) -> tuple[Node, list[int], dict[str, list[Node]]]:
    """The graph, which results of its root it gives if not all, and the nodes of each name."""
    builder, variables = PatternBuilder(), parameter_names(pattern)[1:]
    builder.names = {name: [Variable(f"'{name}'")] for name in variables}
    try:
        found = pattern(builder, **{name: Term(builder.names[name][0]) for name in variables})
    except TypeError as error:
        error.add_note("a pattern takes a builder, and then its variables")
        raise
    roots = [_node(term) for term in (found if isinstance(found, (list, tuple)) else [found])]
    chosen = [root for root in roots if isinstance(root, ResultOf)]
    if len(chosen) == len(roots) and len({root.op for root in chosen}) == 1:
        return chosen[0].op, [root.index for root in chosen], builder.names
    if len(roots) != 1 or isinstance(roots[0], Variable):
        raise Error("a pattern takes a builder and variables, and returns the results of one op")
    return roots[0], [], builder.names
