"""Reading terms as tensors. A term that has no rule becomes an input, which may hold anything."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, Final

from skerry.checker.algebra import hlo_rules, tensors, tf_rules
from skerry.checker.algebra.graph import SMALL, Graph, scalar
from skerry.checker.algebra.hlo_rules import Use
from skerry.checker.algebra.nodes import BOOLEAN, COMMUTATIVE, Element, Node, element_of, upstream
from skerry.checker.algebra.tensors import Tensor, UnreadableError, apply, require
from skerry.checker.kernel.terms import Kind, Label, Task, finish
from skerry.checker.semantics.exemptions import HINTS, PROMISES
from skerry.checker.semantics.placement import Settings
from skerry.checker.tactics.subgraphs import Cutter
from skerry.ir.arrays import dtype_of, to_array
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error
from skerry.ir.elements import DenseAttr, ResourceAttr
from skerry.ir.records import ELEMENTWISE, record_for
from skerry.ir.types import TensorType, Type, element_type

OPEN: Final = 10007
"""The size that stands for an open one, among ops that treat all sizes alike."""

_MOST_UNROLLED_TERMS: Final = 40_000
_PARAMETER: Final = "an argument of a region"


@dataclass
class _Scope:
    """The values of terms in one trip of a loop, or in a body. Older terms belong to `outer`."""

    values: dict[int, Tensor | None] = field(default_factory=dict)
    first: int = 0
    outer: _Scope | None = None
    loops: dict[int, _Scope | None] = field(default_factory=dict)


class Reader:
    """With `unrolls`, a loop whose trips follow from constants is read trip by trip.

    With `first_trips`, the values that other loops carry are those that they start with.

    An elementwise op of TensorFlow needs no shapes, so a value whose shape is unknown is read as
    one element. `spreads` has the terms and shapes that broadcast together to the shape of each.
    """

    def __init__(
        self, graph: Graph, cutter: Cutter, unrolls: bool = False, first_trips: bool = False
    ) -> None:
        self.graph = graph
        self._compounds: set[int] = set()
        self._cutter = cutter
        self._terms = cutter.terms
        self._unrolls, self._first_trips = unrolls, first_trips
        self.spreads: dict[int, frozenset[object]] = {}
        self._broadcasts = any(op.dialect == "tf" for op in cutter.runs[0].origins.values())
        self._top = _Scope()
        self._unrolled = 0
        self._load = lru_cache(maxsize=16)(to_array)
        self._attributes: dict[int, dict[str, Any]] = {}

    @property
    def values(self) -> dict[int, Tensor | None]:
        return self._top.values

    @property
    def has_approximated(self) -> bool:
        """Whether an op has come or gone that is read by a formula which may round otherwise."""
        old, new = [len(self._compounds & run.origins.keys()) for run in self._cutter.runs]
        return old != new

    def read(self, term: int) -> Tensor | None:
        """None if the term holds no numbers, or its shape is unknown."""
        found: Tensor | None = finish(self._read(term, self._top))
        return found

    def input(
        self, term: int, type: Type | None, shape: Sequence[int] | None = None
    ) -> Tensor | None:
        element = None if type is None else _element(type)
        if shape is None and type is not None:
            shape = _shape(type)
            is_open = isinstance(type, TensorType) and type.element_count is None
            if is_open and self._broadcasts:
                self.spreads[term], shape = frozenset([term]), ()
        if element is None or shape is None or min(shape, default=1) <= 0:
            return None
        return Tensor(self.graph, self.graph.input(term, element, math.prod(shape)), tuple(shape))

    def place_of(self, term: int) -> object:
        """Where the op of a term runs, or None if no op that is read here makes it."""
        value = self.values.get(term)
        is_own = value is not None and value.view.node.inputs and value.view.node.detail != term
        return self._place(term) if is_own else None

    def _place(self, term: int) -> object:
        label, children = self._terms.label_of(term), self._terms.children(term)
        if label.kind in (Kind.OP, Kind.GATE):
            return label.where[:5]
        if label.kind is Kind.TRIP:
            return label.detail[1]
        is_derived = label.kind in (Kind.CARRIED, Kind.OTHER, Kind.RESULT) and children
        return self._place(children[0]) if is_derived else None

    def _read(self, term: int, scope: _Scope) -> Task:
        while term < scope.first and term not in scope.values and scope.outer is not None:
            scope = scope.outer
        if term not in scope.values:
            self._cutter.context.clock.check()
            self._unrolled += scope.outer is not None
            try:
                value = yield from self._by_rule(term, scope)
            except UnreadableError:
                self.spreads.pop(term, None)
                value = yield from self._unknown(term, scope)
            scope.values[term] = value
        return scope.values[term]

    def _all(
        self,
        terms: Sequence[int],
        scope: _Scope,
        user: int | None = None,
        needs_shapes: bool = True,
    ) -> Task:
        """The values of `terms`. What comes from another device than `user` is an input."""
        found = []
        for term in terms:
            value = yield self._read(term, scope)
            require(value is not None and not (needs_shapes and term in self.spreads))
            place = self._place(term) if value.view.node.inputs else None
            if user is not None and place not in (None, self._place(user)):
                require(scope.outer is None)
                whole = self.graph.input(term, value.element, value.view.size)
                value = value._replace(view=whole)
            found.append(value)
        return found

    def _unknown(self, term: int, scope: _Scope) -> Task:
        terms, shape = self._terms, None
        # One input cannot stand for a value that changes with the trips of any loop around it.
        around, used = scope, set() if scope.outer is None else terms.reachable([term])
        while around.outer is not None:
            inner = around.values.keys() & used
            if any(terms.label_of(one).name in ("carried", _PARAMETER) for one in inner):
                return None
            around = around.outer
        is_result = terms.kind(term) is Kind.RESULT
        owner, at = (
            (terms.children(term)[0], terms.label_of(term).detail) if is_result else (term, 0)
        )
        op, type = self._origin(owner), self._cutter.type_of(term)
        rule = None if op is None or op.dialect != "tf" else tf_rules.SHAPES.get(op.name[3:])
        if op is not None and rule is not None:
            try:
                use = yield from self._use(owner, op, scope, at)
                shape = rule(use, at)
            except UnreadableError:
                pass
        return self.input(term, type, shape)

    def _by_rule(self, term: int, scope: _Scope) -> Task:
        terms = self._terms
        label, children = terms.label_of(term), terms.children(term)
        if label.kind is Kind.CONSTANT:
            return self._constant(term, label)
        if label.kind is Kind.GATE:
            require(_are_idle(label.detail))
            (test,) = yield from self._all(children[:1], scope, term)
            require(test.element is BOOLEAN and test.view.size == 1)
            arms = yield from self._all(children[1:], scope, term)
            require(arms[0].shape == arms[1].shape)
            return apply("select", test.reshape(()), *arms)
        if label.kind is Kind.CARRIED:
            require(children and (self._first_trips or (yield from self._is_kept(term, scope))))
            return (yield from self._all(children[1:], scope, term))[0]
        if label.name == "after the loop":
            require(self._unrolls)
            if children[0] not in scope.loops:
                scope.loops[children[0]] = yield from self._unroll(children[0], scope)
            last = scope.loops[children[0]]
            require(last is not None)
            return (yield from self._all(children[1:], last or scope, term))[0]
        if label.kind is Kind.OTHER:
            require(label.name in ("below", "equals", "not", "step"))
            return _helper(label, (yield from self._all(children, scope, term)))
        at = label.detail if label.kind is Kind.RESULT else 0
        return (yield from self._op(children[0] if label.kind is Kind.RESULT else term, at, scope))

    def _constant(self, term: int, label: Label) -> Tensor:
        value: Any = dict(label.detail).get("value")
        require(len(label.detail) == 1)
        if term in self._terms.integers and not isinstance(value, DenseAttr):
            element = _element(value.type)
            require(element)
            return tensors.constant(self.graph, self._terms.integers[term], element or BOOLEAN)
        require(
            isinstance(value, DenseAttr)
            or (isinstance(value, ResourceAttr) and not value.is_elided)
        )
        element, shape = _element(value.type), _shape(value.type) or ()
        require(element and value.count)
        assert element is not None
        if value.is_splat:
            return tensors.constant(self.graph, to_array(value).flat[0], element).broadcast(
                shape, ()
            )
        if value.count <= SMALL:
            return tensors.constant(self.graph, to_array(value), element)
        view = self.graph.stored(term, element, value.count, partial(self._load, value))
        return Tensor(self.graph, view, shape)

    def _origin(self, term: int) -> Operation | None:
        return self._cutter.origin(term) if self._terms.kind(term) is Kind.OP else None

    def _use(self, term: int, op: Operation, scope: _Scope, at: int) -> Task:
        terms, label = self._terms, self._terms.label_of(term)
        require(at < len(op.results) and op.record.effects == ())
        type = op.results[at].type
        element = _element(type)
        require(element)
        children = terms.children(term)[: len(op.operands)]
        if label.name == "stablehlo.concatenate":
            pairs = zip(children, op.operand_types, strict=True)
            children = tuple([child for child, given in pairs if 0 not in (_shape(given) or ())])
        is_elementwise = op.dialect == "tf" and op.record.has(ELEMENTWISE)
        is_elementwise = is_elementwise and op.name[3:] in tf_rules.RULES
        operands = yield from self._all(children, scope, term, not is_elementwise)
        require(len(op.operands) == 0 or operands)
        operands = [self._filled(*pair, children) for pair in zip(children, operands, strict=True)]
        if not self.spreads.keys().isdisjoint(children):
            require(scope.outer is None)
            singles = list(map(self._single, children, operands))
            operands = [value for value, _ in singles]
            self.spreads[term] = frozenset().union(*[spread for _, spread in singles])
        elif op.dialect == "tf":
            require(all(OPEN not in operand.shape for operand in operands))
        elif len(children) == len(op.operands):
            # The terms leave out the reshaping of a single boolean.
            for place, given in enumerate(op.operand_types):
                if operands[place].element is BOOLEAN and operands[place].view.size == 1:
                    operands[place] = operands[place].reshape(_shape(given) or ())
            require(
                label.commutes or [x.shape for x in operands] == list(map(_shape, op.operand_types))
            )
        number = terms.keys[term][0]
        if number not in self._attributes:
            self._attributes[number] = {name: op.attributes[name] for name in op.attrs.entries}
        shape = _shape(type) or ()
        assert element is not None
        return Use(
            self.graph, operands, self._attributes[number], dict(label.detail), shape, element
        )

    def _filled(self, term: int, value: Tensor, siblings: Sequence[int]) -> Tensor:
        """A constant of open shape is read only beside the operand that gives it that shape."""
        op = self._origin(term)
        if op is None or op.record.primitive != "constant_like":
            return value
        number = op.attributes.get("value")
        if self._terms.children(term)[0] not in siblings or not isinstance(number, int | float):
            return value
        return value.like(number)

    def _single(self, term: int, value: Tensor) -> tuple[Tensor, frozenset[object]]:
        """An operand as one element, and what it adds to the shape of the result."""
        if not value.shape:
            return value, self.spreads.get(term, frozenset())
        is_splat = scalar(value.view) is not None
        view = (
            value.view._replace(dims=()) if is_splat else self.graph.input(term, value.element, 1)
        )
        return Tensor(self.graph, view, ()), frozenset([value.shape])

    def _op(self, term: int, at: int, scope: _Scope) -> Task:
        op, label = self._origin(term), self._terms.label_of(term)
        require(op is not None)
        assert op is not None
        dialect, _, name = label.name.partition(".")
        listed = record_for(label.name).attributes
        for key, _ in label.detail:
            require(key == "precision_config" or (key in listed and key not in HINTS | PROMISES))
        if dialect == "tf":
            require(name in tf_rules.RULES or name == "ShapeN")
            if name == "Reshape" and (found := (yield from self._first_shape(term, scope))):
                return found
            use = yield from self._use(term, op, scope, at)
            rule = tf_rules.RULES["Shape" if name == "ShapeN" else name]
            return rule(use._replace(operands=use.operands[at:]))
        is_reduction = name in ("reduce", "reduce_window")
        require(dialect in ("chlo", "stablehlo") and (is_reduction or name in hlo_rules.RULES))
        shapes = [_shape(type) for type in op.operand_types + op.result_types]
        require(
            all(
                shape is not None and (OPEN not in shape or name in hlo_rules.ANY_SIZE)
                for shape in shapes
            )
        )
        use = yield from self._use(term, op, scope, at)
        if is_reduction:
            found = yield from self._reduction(use, self._terms.children(term)[-1], at, scope)
        else:
            found = hlo_rules.RULES[name](use)
            self._compounds.update([term] * (name in hlo_rules.COMPOUND))
        require(found.shape == use.shape and found.element is use.element)
        return found

    def _first_shape(self, reshape: int, scope: _Scope) -> Task:
        """A reshape of a value whose shape is unknown tells how many elements that has."""
        source, sizes = self._terms.children(reshape)
        value, (listed,) = (yield self._read(source, scope)), (yield from self._all([sizes], scope))
        if value is None or source not in self.spreads:
            return None
        shape = listed.integers()
        require(min(shape, default=1) > 0 and scope.outer is None)
        view = self.graph.input(source, value.element, math.prod(shape))
        return Tensor(self.graph, view, tuple(shape))

    def _reduction(self, use: Use, body: int, at: int, scope: _Scope) -> Task:
        half, graph = len(use.operands) // 2, self.graph
        rows, starts = use.operands[:half], use.operands[half:]
        axes = use.integers("dimensions")
        if "window_dimensions" in use.attributes:
            sizes = use.integers("window_dimensions")
            windows = hlo_rules.windows_of(use, 0, sizes, "window_dilations", "base_dilations")
            rows = [row.windows(start, windows) for row, start in zip(rows, starts, strict=True)]
            axes = list(range(len(sizes), 2 * len(sizes)))
        elements = [row.element for row in rows] * 2
        parameters = [
            graph.input((_PARAMETER, *pair), pair[1], 1).node for pair in enumerate(elements)
        ]
        results = yield from self._body(body, parameters, scope)
        require([result.element for result in results] == elements[:half])
        first = results[0]
        if (
            half == 1
            and first.kind in COMMUTATIVE
            and {x.node for x in first.operands} == {*parameters}
        ):
            return rows[0].reduce(first.kind, axes, starts[0])
        shape = rows[0].without(axes)
        operands = [row.rows(sorted(axes)) for row in rows]
        operands += [(start.broadcast(shape, ()).view, ()) for start in starts]
        detail = (tuple(parameters), tuple(results), at)
        return Tensor(graph, graph.make("fold", detail, elements[at], operands), shape)

    def _body(self, body: int, parameters: list[Node], scope: _Scope) -> Task:
        """What a scalar body gives, which may use only its arguments and constants."""
        terms, inner = self._terms, _Scope()
        *results, effects = terms.children(body)
        require(terms.kind(effects) is Kind.SET and not terms.children(effects))
        waiting, seen = list(results), set(results)
        while waiting:
            term = waiting.pop()
            label = terms.label_of(term)
            if label.name == _PARAMETER:
                require(label.detail[2] < len(parameters))
                inner.values[term] = Tensor(self.graph, parameters[label.detail[2]].whole(), ())
            require(len(seen) < 10 * SMALL and label.kind is not Kind.BODY)
            waiting += [child for child in terms.children(term) if child not in seen]
            seen.update(terms.children(term))
        require(len({terms.label_of(term).detail[0] for term in inner.values}) == 1)
        nodes = [value.view.node for value in (yield from self._all(results, inner))]
        for node in upstream(nodes):
            require(node.work == 1 and (node.kind != "input" or node in parameters))
        return nodes

    def _is_kept(self, carried: int, scope: _Scope) -> Task:
        """Whether a trip only moves a carried value about, and leaves it as it was."""
        terms, following = self._terms, self._terms.following.get(carried, carried)
        term = following
        while terms.kind(term) is Kind.OP and len(terms.children(term)) == 1:
            term = terms.children(term)[0]
        value = self.input(carried, self._cutter.type_of(carried))
        if term != carried or value is None or carried in self.spreads:
            return False
        inner = _Scope({carried: value}, carried, scope)
        return [value] == (yield from self._all([following], inner, carried))

    def _carried(self, term: int, scope: _Scope, trip: int) -> Task:
        """A loop may carry what cannot be read, as long as nothing needs it."""
        try:
            return (yield from self._all([term], scope, trip))[0]
        except UnreadableError:
            return None

    def _unroll(self, trip: int, scope: _Scope) -> Task:
        """The values with which a loop ends, or None unless constants decide that."""
        terms = self._terms
        require(_are_idle(terms.label_of(trip).detail[0]))
        # The values that a loop carries are made right after its trip.
        later = range(trip + 1, len(terms.keys))
        carried = list(takewhile(lambda term: terms.kind(term) is Kind.CARRIED, later))
        values: dict[int, Tensor | None] = {}
        for term in carried:
            values[term] = yield from self._carried(terms.children(term)[1], scope, trip)
            require(term not in self.spreads)
        while self._unrolled < _MOST_UNROLLED_TERMS:
            inner = _Scope(values, trip, scope)
            test = yield from self._carried(terms.following[trip], inner, trip)
            goes_on = None if test is None else scalar(test.view)
            if not goes_on:
                return None if goes_on is None else inner
            values, self._unrolled = {}, self._unrolled + 1
            for term in carried:
                values[term] = yield from self._carried(terms.following[term], inner, trip)
        return None


def _are_idle(settings: Settings) -> bool:
    """Whether control flow has no attribute, such as a sharding, that would be lost with it."""
    return all(name == "_lower_using_switch_merge" for name, _ in settings)


def _helper(label: Label, operands: list[Tensor]) -> Tensor:
    """The terms with which the checker spells conditions and counted loops."""
    if label.name == "equals":
        return apply("compare", operands[0], operands[0].like(label.detail), detail="EQ")
    if label.name == "below":
        return apply("compare", *operands, detail="LT")
    require(label.name == "step" or operands[0].element is BOOLEAN)
    return apply("add" if label.name == "step" else "not", *operands)


def _element(type: Type) -> Element | None:
    try:
        dtype = dtype_of(element_type(type))
    except Error:
        return None
    return element_of(dtype) if dtype.itemsize <= 8 else None


def _shape(type: Type) -> tuple[int, ...] | None:
    if not isinstance(type, TensorType):
        return ()
    if type.shape is None or type.encoding:
        return None
    return tuple([OPEN if size is None else size for size in type.shape])
