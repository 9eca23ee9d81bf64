"""What the checker makes of each op: structure to interpret, or a leaf to leave uninterpreted."""

from __future__ import annotations

from typing import Final, final

from skerry.checker.devices import Placement, own_placement
from skerry.checker.normal_form import GENERATOR_FUNCTIONS, Speller, spell_leaf_types
from skerry.checker.shape_ops import SHAPE_OPS, static_form
from skerry.checker.terms import Terms
from skerry.ir.attributes import IntegerAttr, StringAttr, SymbolRef
from skerry.ir.control import Branch, Call, Loop, Selector
from skerry.ir.core import VERIFIED_ALONE, Operation
from skerry.ir.elements import DenseAttr
from skerry.ir.records import COMMUTATIVE, CONSTANT, UNREGISTERED, Effect
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.schema import is_set
from skerry.ir.symbols import symbol_references
from skerry.ir.types import I1, IntegerType, TupleType, element_type, storage_size, tensor_type

# Kinds of op that run in one step.
PLAIN: Final = 0  # pure, with one result and no tuples: most ops
LEAF: Final = 1
LITERAL: Final = 2
IDENTITY: Final = 3
CAST: Final = 4
TO_BOOL: Final = 5
WIDEN: Final = 6
MAKE_TUPLE: Final = 7
TAKE_ELEMENT: Final = 8
REPLICATED_INPUT: Final = 9
REPLICATED_OUTPUT: Final = 10
PARTITIONED_OUTPUT: Final = 11
METADATA: Final = 12
FUNCTION_VALUE: Final = 13
NOTHING: Final = 14
SHAPE: Final = 15
RESTATES_SHAPE: Final = 16
FED: Final = 17
EINSUM: Final = 18
# Kinds that hold or call other ops, or that end a block.
END: Final = 20
CALL: Final = 21
INDIRECT_CALL: Final = 22
IF: Final = 23
CASE: Final = 24
WHILE: Final = 25
WRAPPER: Final = 26
REPLICATE: Final = 27
PARALLEL: Final = 28
GRAPH: Final = 29
OPAQUE: Final = 30

_NAMES: Final = {
    IDENTITY: "tf.Identity tf.IdentityN mhlo.copy",
    CAST: "tf.Cast tensor.cast stablehlo.reshape mhlo.reshape",
    TO_BOOL: "tf.ToBool",
    WIDEN: "stablehlo.convert mhlo.convert",
    MAKE_TUPLE: "stablehlo.tuple mhlo.tuple",
    TAKE_ELEMENT: "stablehlo.get_tuple_element mhlo.get_tuple_element",
    REPLICATED_INPUT: "tf.TPUReplicatedInput",
    REPLICATED_OUTPUT: "tf.TPUReplicatedOutput",
    PARTITIONED_OUTPUT: "tf.TPUPartitionedOutput tf.TPUPartitionedOutputV2",
    METADATA: "tf.TPUReplicateMetadata",
    FUNCTION_VALUE: "func.constant",
    NOTHING: "tf.NoOp",
    SHAPE: SHAPE_OPS,
    EINSUM: "stablehlo.einsum mhlo.einsum",
    FED: "tf.Placeholder tf.PlaceholderV2 tf.PlaceholderWithDefault",
    CALL: "tf_device.cluster_func tf_device.launch_func",
    INDIRECT_CALL: "func.call_indirect",
    WRAPPER: "tf_device.cluster tf_device.launch mhlo.fusion",
    REPLICATE: "tf_device.replicate",
    PARALLEL: "tf_device.parallel_execute",
    GRAPH: "tf_executor.graph",
}
_KINDS: Final = {name: kind for kind, names in _NAMES.items() for name in names.split()}

_UNSET: Final = StringAttr("")
_DERIVED_ATTRIBUTES: Final = frozenset(
    """
    T Tcond Tin Tout _else_func_name _mirrored_variable_indices _num_original_outputs
    _read_only_resource_inputs _replicated_input_indices _then_func_name arg_attrs body branches
    _xla_propagate_compile_time_consts callee cond else_branch f func is_stateless name n
    num_replicas operandSegmentSizes output_shapes res_attrs then_branch
    """.split()  # noqa: SIM905
)
"""Attributes of structure that restate what is in its operands, regions and callees."""


@final
class Meaning:
    """What the ops of one form do.

    `content` identifies the function that a leaf computes, and `label` stands for that together
    with the placement `label_placement`. `settings` are attributes that a pass may add or drop,
    but not change.
    """

    def __init__(self, op: Operation, speller: Speller) -> None:
        name, attributes = speller.spell(op)
        self.references = _references(op)
        self.kind = _kind(op, self.references)
        static_name = static_form(name, op)
        if static_name is not None:
            name, self.kind = static_name, RESTATES_SHAPE
            attributes = {key: each for key, each in attributes.items() if "expanding" not in key}
        self.name = name
        self.placement = own_placement(op)
        self.result_types = op.result_types
        self.leaf_types = spell_leaf_types(self.result_types)
        self.has_tuples = any(
            isinstance(type, TupleType) for type in op.operand_types + self.result_types
        )
        self.effects = _effects(op, attributes)
        self.is_unknown = op.record.has(UNREGISTERED)
        self.is_stateless = op.int_attr("is_stateless") == 1
        self.commutes = _commutes(op)
        self.handles = [at for at, type in enumerate(op.operand_types) if is_resource(type)]
        self.reads_references = any(is_ref(type) for type in op.operand_types)
        self.integer = _integer(op) if self.kind == LITERAL else None
        self.settings = _take_settings(name, self.kind, attributes)
        self.content: object = (name, tuple(attributes.items()), self.leaf_types)
        self.label = 0
        self.label_placement: Placement | None = None
        if self.kind == LEAF and self._is_plain():
            self.kind = PLAIN

    def _is_plain(self) -> bool:
        is_pure = self.effects == () and not self.reads_references
        return is_pure and len(self.result_types) == 1 and not (self.has_tuples or self.settings)


@final
class Meanings:
    """The meanings of the ops of two modules, each worked out once."""

    def __init__(self, terms: Terms, speller: Speller) -> None:
        self.speller = speller
        self.known: dict[object, Meaning] = {}
        self._terms = terms
        self._placements: dict[object, Placement] = {}

    def of(self, op: Operation) -> Meaning:
        form = op.form
        is_shared = form is not None and form is not VERIFIED_ALONE
        key: object = form if is_shared else op
        meaning = self.known.get(key)
        if meaning is None:
            meaning = self.known[key] = self._by_content(op)
        return meaning

    def _by_content(self, op: Operation) -> Meaning:
        types = (*op.operand_types, None, *op.result_types)
        key = (op.record, op.attrs, types, len(op.regions), len(op.successors))
        meaning = self.known.get(key)
        if meaning is None:
            meaning = self.known[key] = Meaning(op, self.speller)
        return meaning

    def placed(self, meaning: Meaning, outer: Placement) -> Placement:
        """Where an op runs inside `outer`. Equal placements are one object."""
        if meaning.placement is None:
            return outer
        inner = meaning.placement.within(outer)
        return self._placements.setdefault(inner.key, inner)

    def label(self, meaning: Meaning, outer: Placement) -> int:
        if meaning.label_placement is not outer:
            # Constants are copied to wherever they are needed.
            where = None if meaning.kind == LITERAL else self.placed(meaning, outer).key
            meaning.label = self._terms.label((meaning.content, where))
            meaning.label_placement = outer
        return meaning.label


def is_declaration(op: Operation) -> bool:
    return not op.results and ("sym_name" in op.attrs or op.name == "builtin.module")


def _references(op: Operation) -> list[SymbolRef]:
    if op.name == "tf.GeneratorDataset":
        return [op.attr(name, SymbolRef) for name in GENERATOR_FUNCTIONS if name in op.attrs]
    return symbol_references(op.attrs)


def _kind(op: Operation, references: list[SymbolRef]) -> int:
    if op.is_terminator:
        return END
    kind = NOTHING if is_declaration(op) else _KINDS.get(op.name) or _control_kind(op)
    if kind == WIDEN and _has_usual_shape(op, CAST):
        return CAST
    if kind != LEAF and _has_usual_shape(op, kind):
        return kind
    if op.regions or references:
        return OPAQUE
    return LITERAL if op.record.has(CONSTANT) and len(op.results) == 1 else LEAF


def _control_kind(op: Operation) -> int:
    control = op.record.control
    if isinstance(control, Branch):
        return {Selector.BOOLEAN: IF, Selector.INDEX: CASE}.get(control.selector, LEAF)
    if isinstance(control, Call):
        return CALL if control.inlinable else LEAF
    return WHILE if isinstance(control, Loop) else LEAF


def _has_usual_shape(op: Operation, kind: int) -> bool:
    """Whether an op with the name of structure is that, as a Cast that converts is not."""
    inputs, outputs = op.operand_types, op.result_types
    if kind == IDENTITY:
        return [is_ref(type) for type in inputs] == [is_ref(type) for type in outputs]
    if kind in (CAST, WIDEN, TO_BOOL):
        if len(inputs) != 1 or len(outputs) != 1:
            return False
        source, target = element_type(inputs[0]), element_type(outputs[0])
        if op.name.endswith(".reshape"):
            # Old HLO allowed a predicate of any shape with one element.
            return source is I1 and storage_size(inputs[0]) == 1
        if kind == WIDEN:
            return source is I1
        is_handle = source.text.partition("<")[0] == target.text.partition("<")[0]
        return kind == TO_BOOL or source is target or (is_handle and source.text[0] == "!")
    if kind == REPLICATED_INPUT:
        return len(inputs) > 0 and len(outputs) == 1
    if kind in (SHAPE, FED, EINSUM):
        return len(outputs) == 1
    return len(inputs) == 1 if kind in (REPLICATED_OUTPUT, PARTITIONED_OUTPUT) else True


def _effects(op: Operation, attributes: dict[str, object]) -> tuple[Effect, ...] | None:
    if "has_side_effect" in attributes and is_set(op, "has_side_effect"):
        return None
    return op.record.effects


def _commutes(op: Operation) -> bool:
    if not op.record.has(COMMUTATIVE) or len(op.operands) != 2:
        return False
    return "string" not in op.operands[0].type.text


def _integer(op: Operation) -> int | None:
    value = op.attrs.get("value")
    if isinstance(value, IntegerAttr):
        return value.value
    if isinstance(value, DenseAttr) and isinstance(value.type.element, IntegerType):
        return value.numbers()[0] if value.type is tensor_type((), value.type.element) else None
    return None


def _take_settings(name: str, kind: int, attributes: dict[str, object]) -> list[tuple[str, object]]:
    if name == "stablehlo.infeed":
        layout = attributes.pop("layout", None)
        return [("layout", layout)] if layout else []
    if kind in (IDENTITY, METADATA) or END < kind < OPAQUE:
        stated = [(key, value) for key, value in attributes.items() if value != _UNSET]
        return [(key, value) for key, value in stated if key not in _DERIVED_ATTRIBUTES]
    return []
