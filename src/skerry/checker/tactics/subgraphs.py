"""Cutting two differing subgraphs out of the terms, as two modules over the same inputs."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, final

from skerry.build.standalone import function_returning, standalone_module
from skerry.checker.kernel.prover import Pair, Prover
from skerry.checker.kernel.terms import Kind
from skerry.checker.semantics.context import Context
from skerry.checker.semantics.placement import PLACEMENT_ATTRIBUTES
from skerry.checker.semantics.runs import Run
from skerry.checker.semantics.side_effects import ANONYMOUS
from skerry.checker.semantics.types import are_compatible
from skerry.checker.tactics.alignment import InputBits
from skerry.checker.tactics.open_shapes import closed_types
from skerry.ir.attributes import StringAttr
from skerry.ir.captures import region_captures
from skerry.ir.core import Block, Module, Operation, Value, create_op
from skerry.ir.elements import DenseAttr, ResourceAttr, dense_numbers
from skerry.ir.primitives import Primitive
from skerry.ir.records import (
    COLLECTIVE,
    DIRECTIVE,
    FUSED_REGIONS,
    MOVES_DATA,
    NEVER_CONSTANT,
    READS_SHAPES,
    record_for,
)
from skerry.ir.roles import is_resource, role_of
from skerry.ir.types import (
    I1,
    ComplexType,
    DialectType,
    FloatType,
    TensorType,
    Type,
    element_type,
    held_type,
    storage_size,
    tensor_type,
)

ALL_THE_WAY: Final = 5000
"""The reach of a cut that starts where the arithmetic does."""

_MOST_OPS: Final = 600
_OLD: Final = 1
_NEW: Final = 2

_KEEP_VALUES: Final[tuple[Primitive, ...]] = (
    "abs",
    "clamp",
    "convert",
    "maximum",
    "minimum",
    "negate",
    "relu",
)
"""Through these, a tiny or a huge input still arrives as one. A sum or a cosine would hide it."""


@final
class Cut:
    """The terms that each side computes from `inputs`, provided that the `premises` hold.

    The second side uses the first's term wherever `renamed` has one.
    """

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self.olds: list[int] = []
        self.news: list[int] = []
        self.inputs: list[int] = []
        self.renamed: dict[int, int] = {}
        self.guesses_shapes = False
        self.unshared = 0

    def is_hopeless(self) -> bool:
        """Whether each side has an input of its own, or one side is just such an input."""
        is_bare = self.unshared != 0 and not (self.olds and self.news)
        roots = [self.renamed.get(term, term) for term in self.pair]
        return self.unshared == _OLD | _NEW or (
            is_bare and len(self.inputs) == 1 and self.inputs[0] in roots
        )

    def premises(self) -> list[Pair]:
        return [(before, after) for after, before in self.renamed.items()]


@final
class Cutter:
    def __init__(self, context: Context, prover: Prover, runs: tuple[Run, Run]) -> None:
        self.context = context
        self.terms = context.terms
        self._prover = prover
        self.runs = runs
        self.depends_on = InputBits(context.terms).of
        self._types = _most_known(
            [constraint for run in runs for constraint in _sure_types(run).items()]
        )
        self._stated_shapes: dict[int, DenseAttr | None] = {}
        self._holders: list[tuple[int, TensorType]] = []
        for term, type in self._types.items():
            held = held_type(type)
            if isinstance(held, TensorType) and held.element_count is not None:
                self._holders.append((term, held))

    def origin(self, term: int) -> Operation | None:
        return self.runs[0].origins.get(term) or self.runs[1].origins.get(term)

    def is_arithmetic(self, term: int) -> bool:
        """Whether `term` is a pure op that can be run by itself."""
        terms, op = self.terms, self.origin(term)
        kind = terms.kind(term)
        if kind is Kind.RESULT:
            return self.is_arithmetic(terms.children(term)[0])
        if self.stated_shape(term) is not None:
            return True
        if op is None or (kind is not Kind.OP and kind is not Kind.CONSTANT):
            return False
        semantics = self.context.semantics.of(op)
        if (
            semantics.is_unknown
            or semantics.has_tuples
            or semantics.references
            or semantics.owns_state
        ):
            return False
        if op.record.has(DIRECTIVE):
            return False
        value = op.attrs.get("value")
        if isinstance(value, ResourceAttr) and value.is_elided:
            return False
        # Such an op tells where it runs, as a replica's number does.
        if kind is Kind.OP and not op.operands and op.record.has(NEVER_CONSTANT | COLLECTIVE):
            return False
        if op.regions and not (op.record.has(FUSED_REGIONS) and not region_captures(op.regions)):
            return False
        is_plain = semantics.effects == () and op.record.primitive != "custom_call"
        has_roles = any(role_of(type) is not None for type in op.operand_types + op.result_types)
        return not has_roles if is_plain else bool(semantics.effects and semantics.handles)

    def stated_shape(self, term: int) -> DenseAttr | None:
        """The value of an op that asks for the shape in a variable or a list, if types state it."""
        op = self.origin(term)
        if (
            op is None
            or op.record.primitive != "held_shape"
            or self.terms.label_of(term).name != op.name
        ):
            return None
        if term not in self._stated_shapes:
            holder, partners = self.terms.children(term)[0], self._prover.partners
            self._stated_shapes[term] = None
            for constrained, type in self._holders:
                shape = type.shape or ()
                if holder in (constrained, partners.get(constrained)):
                    vector = tensor_type([len(shape)], element_type(op.result.type))
                    self._stated_shapes[term] = dense_numbers(vector, [size or 0 for size in shape])
        return self._stated_shapes[term]

    def type_of(self, term: int, cut: Cut | None = None) -> Type | None:
        """The most that either program says of the type of `term`."""
        twins = [after for after, before in cut.renamed.items() if before == term] if cut else []
        types = [self._types[one] for one in [term, *twins] if one in self._types]
        op = self.origin(term)
        if op is not None and op.record.primitive == "load" and self.terms.kind(term) is Kind.PART:
            types += filter(None, [held_type(op.operands[0].type)])
        return max(types, key=_knowledge, default=None)

    def are_comparable(self, pair: Pair) -> bool:
        old, new = self.type_of(pair[0]), self.type_of(pair[1])
        if old is not None and new is not None and not are_compatible(old, new):
            return False
        return self.is_arithmetic(pair[0]) or self.is_arithmetic(pair[1])

    def cut(self, pair: Pair, reach: int) -> Cut | None:
        """The ops back to where both sides use the same values, and `reach` ops further."""
        kept: set[int] = set()
        while True:
            cut = self._cut(pair, reach, kept)
            clashes = set() if cut is None else self._clashes(cut)
            if not clashes:
                return cut
            kept |= clashes

    def _clashes(self, cut: Cut) -> set[int]:
        """Renamed terms that are needed as they are, as `x` is if its partner is `x * 1`."""
        found = cut.renamed.keys() & {*cut.olds, *cut.news, *cut.inputs}
        for user in cut.olds + cut.news:
            found.update([one for one in self._operands(user) if cut.renamed.get(one, -1) >= user])
        return found

    def _cut(self, pair: Pair, reach: int, kept: set[int]) -> Cut | None:
        cut, terms = Cut(pair), self.terms
        is_whole = reach == ALL_THE_WAY
        sides: dict[int, int] = {}
        waiting: list[int] = []

        def need(term: int, side: int) -> None:
            if side & _NEW and term in self._prover.partners and term not in kept:
                cut.renamed[term] = self._prover.partners[term]
                term = cut.renamed[term]
            if term not in sides:
                heapq.heappush(waiting, -term)
            sides[term] = sides.get(term, 0) | side

        need(pair[0], _OLD)
        need(pair[1], _NEW)
        while waiting:
            term = -heapq.heappop(waiting)
            side = sides[term]
            # Taking a value apart helps only if the other side may use one of its parts.
            may_meet = side != _OLD | _NEW and any(
                sides[-other] & ~side and self.depends_on(-other) & self.depends_on(term)
                for other in waiting
            )
            is_own = term in pair and side != _OLD | _NEW
            is_part = terms.kind(term) is Kind.RESULT and side != _OLD | _NEW
            is_needed = may_meet or is_own or is_part or not self.depends_on(term)
            is_needed = is_needed or self._has_many_results(term)
            is_needed = is_needed or self.stated_shape(term) is not None
            is_wanted = is_needed or is_whole or (reach > 0 and self._may_widen(term))
            if not is_wanted or not self.is_arithmetic(term):
                cut.inputs.append(term)
                cut.unshared |= 0 if side == _OLD | _NEW else side
                continue
            reach -= not is_needed
            if side & _OLD:
                cut.olds.append(term)
            if side & _NEW:
                cut.news.append(term)
            if len(cut.olds) + len(cut.news) > (ALL_THE_WAY if is_whole else _MOST_OPS):
                return None
            for child in self._operands(term):
                need(child, side)
        cut.olds.reverse()
        cut.news.reverse()
        return cut

    def keeps_values(self, term: int) -> bool:
        """Whether `term` only moves, chooses or converts the elements of its operands."""
        label = self.terms.label_of(term)
        if label.kind is not Kind.OP:
            return False
        record = record_for(label.name)
        return record.has(MOVES_DATA | READS_SHAPES) or record.primitive in _KEEP_VALUES

    def _may_widen(self, term: int) -> bool:
        """Whether a test that starts before `term` still tries the values that it may have."""
        op = self.origin(term)
        if op is None or self.keeps_values(term):
            return True
        elements = [element_type(type) for type in op.result_types]
        return not any(isinstance(element, FloatType | ComplexType) for element in elements)

    def _has_many_results(self, term: int) -> bool:
        op = self.origin(term)
        is_op = op is not None and self.terms.kind(term) is Kind.OP
        return op is not None and is_op and (len(op.results) != 1 or op.record.effects != ())

    def _operands(self, term: int) -> tuple[int, ...]:
        if self.stated_shape(term) is not None:
            return ()
        op, children = self.origin(term), self.terms.children(term)
        is_op = op is not None and self.terms.kind(term) is Kind.OP
        return children[: len(op.operands)] if op is not None and is_op else children

    def modules(self, cut: Cut) -> list[tuple[Module, Module]]:
        """A pair for each guess at the open shapes, and none if some input holds no numbers."""
        # Inputs in the order of their first use, so that the same change gives the same text.
        used = [one for term in cut.olds + cut.news for one in self._operands(term)]
        used = [cut.renamed.get(term, term) for term in [*used, *cut.pair]]
        inputs = [term for term in dict.fromkeys(used) if term in cut.inputs]
        types: list[TensorType] = []
        for term in inputs:
            type = self.type_of(term, cut) or self._content_type(term, cut)
            if not isinstance(type, TensorType) or isinstance(type.element, DialectType):
                return []
            cut.guesses_shapes = cut.guesses_shapes or type.element_count is None
            types.append(tensor_type(type.shape, type.element))
        ops = list(filter(None, map(self.origin, cut.olds + cut.news)))
        return [
            (
                self._module(cut, inputs, list(closed), cut.olds, cut.pair[0]),
                self._module(cut, inputs, list(closed), cut.news, cut.pair[1]),
            )
            for closed in closed_types(types, ops)
        ]

    def _content_type(self, term: int, cut: Cut) -> Type | None:
        """The type of what a variable holds, from the handle that an op takes it through."""
        for user in cut.olds + cut.news:
            op, operands = self.origin(user), self._operands(user)
            if op is not None and term in operands and self.terms.kind(user) is Kind.OP:
                held = held_type(op.operands[operands.index(term)].type)
                if held is not None:
                    return held
        return None

    def _module(
        self, cut: Cut, inputs: list[int], types: list[Type], terms: list[int], root: int
    ) -> Module:
        block = Block(types)
        values: dict[int, list[Value]] = {
            term: [argument] for term, argument in zip(inputs, block.arguments, strict=True)
        }
        for term in terms:
            operands = [values[cut.renamed.get(one, one)] for one in self._operands(term)]
            shape = self.stated_shape(term)
            if shape is not None:
                constant = create_op("tf.Const", [], [shape.type], {"value": shape})
                block.append(constant)
                values[term] = [constant.result]
            elif self.terms.kind(term) is Kind.RESULT:
                values[term] = [operands[0][self.terms.label_of(term).detail]]
            else:
                origin = self.origin(term)
                assert origin is not None
                values[term] = _copy(block, origin, [operand[0] for operand in operands])
        result = values[cut.renamed.get(root, root)][0]
        return standalone_module(function_returning(block, [result]))


def _copy(block: Block, origin: Operation, operands: list[Value]) -> list[Value]:
    """Append an op like `origin`. What it takes through a handle is put in a new variable."""

    def add(name: str, inputs: list[Value], types: list[Type], **attrs: str) -> Operation:
        op = create_op(name, inputs, types, {key: StringAttr(text) for key, text in attrs.items()})
        block.append(op)
        return op

    handles: list[tuple[Value, Type]] = []
    for at, operand in enumerate(origin.operands):
        if is_resource(operand.type):
            from skerry.dialects.tf.tf_type import resource_type

            content = operands[at]
            type = tensor_type((), resource_type(content.type))
            operands[at] = add(
                "tf.VarHandleOp", [], [type], container="", shared_name=ANONYMOUS
            ).result
            add("tf.AssignVariableOp", [operands[at], content], [])
            handles.append((operands[at], content.type))
        elif _is_reshaped_predicate(operands[at].type, operand.type):
            operands[at] = add("stablehlo.reshape", [operands[at]], [operand.type]).result
    dropped = [name for name in origin.attrs.entries if name in PLACEMENT_ATTRIBUTES]
    attrs = origin.attrs.updated(dict.fromkeys(dropped)) if dropped else origin.attrs
    regions = origin.clone().take_regions() if origin.regions else ()
    op = create_op(origin.name, operands, origin.result_types, attrs, regions)
    block.append(op)
    contents = [add("tf.ReadVariableOp", [handle], [type]).result for handle, type in handles]
    return [*op.results, *contents]


def _is_reshaped_predicate(given: Type, taken: Type) -> bool:
    """The terms leave out the reshaping of a single boolean."""
    are_single = all(element_type(one) is I1 and storage_size(one) == 1 for one in (given, taken))
    return are_single and given is not taken


def _sure_types(run: Run) -> dict[int, Type]:
    """The type of each term wherever it is used. One branch may know more than holds in another."""
    inner = [
        constraint
        for constraints in run.inner_constraints
        for constraint in _most_known(constraints).items()
    ]
    least = dict(sorted(inner, key=lambda constraint: _knowledge(constraint[1]), reverse=True))
    return least | _most_known(run.constraints)


def _most_known(constraints: Iterable[tuple[int, Type]]) -> dict[int, Type]:
    return dict(sorted(constraints, key=lambda constraint: _knowledge(constraint[1])))


@lru_cache(maxsize=4096)
def _knowledge(type: Type) -> tuple[int, int, str]:
    return (_known_sizes(held_type(type)), _known_sizes(type), type.text)


def _known_sizes(type: Type | None) -> int:
    shape = type.shape if isinstance(type, TensorType) else None
    return 0 if shape is None else 1 + len([size for size in shape if size is not None])
