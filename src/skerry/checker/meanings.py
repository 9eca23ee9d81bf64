"""What the checker makes of each op: structure to follow, or a leaf to leave uninterpreted."""

from __future__ import annotations

from enum import Enum
from typing import Final, final

from skerry.checker.devices import Placement, Settings, own_placement
from skerry.checker.exemptions import ON_CONSTANTS, ON_COPIES, ON_STRUCTURE
from skerry.checker.normal_form import GENERATOR_FUNCTIONS, Speller, spell_leaf_types, without_shape
from skerry.checker.old_forms import needs_respelling
from skerry.checker.shape_ops import SHAPE_OPS
from skerry.ir.attributes import IntegerAttr, SymbolRef
from skerry.ir.control import Branch, Call, CountedLoop, Loop, Once, Parallel, Replicate
from skerry.ir.core import VERIFIED_ALONE, Operation
from skerry.ir.dialect import dialect_of
from skerry.ir.elements import DenseAttr
from skerry.ir.records import (
    COMMUTATIVE,
    CONSTANT,
    DATAFLOW,
    PLACES,
    UNREGISTERED,
    Effect,
    same_position,
)
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.schema import is_set
from skerry.ir.symbols import symbol_references
from skerry.ir.types import I1, IntegerType, TupleType, element_type, storage_size, tensor_type


class Action(Enum):
    """How the ops of a form are run."""

    LEAF = "leaf"
    CONSTANT = "constant"
    COPY = "copy"
    TRUTH = "truth"
    MAKE_TUPLE = "make tuple"
    TAKE_ELEMENT = "take element"
    LOAD = "load"
    STORE = "store"
    UPDATE = "update"
    REPLICATED_INPUT = "replicated input"
    REPLICATED_OUTPUT = "replicated output"
    PARTITIONED_OUTPUT = "partitioned output"
    GUARD = "guard"
    OLD_FORM = "old form"
    DEPENDENCY = "dependency"
    NOTHING = "nothing"
    END = "end"
    CALL = "call"
    INDIRECT_CALL = "indirect call"
    BRANCH = "branch"
    LOOP = "loop"
    ONCE = "once"
    REPLICATE = "replicate"
    PARALLEL = "parallel"
    GRAPH = "graph"
    OPAQUE = "opaque"


METADATA: Final = "tf.TPUReplicateMetadata"
INITIALIZER: Final = "tf_saved_model.session_initializer"
UPDATES: Final = {"tf.AssignAddVariableOp": "tf.AddV2", "tf.AssignSubVariableOp": "tf.Sub"}

# What no record says. Each op has its usual numbers of operands and results; None is any.
_NAMED: Final[dict[str, tuple[Action, int | None, int | None]]] = {
    "tf.ToBool": (Action.TRUTH, 1, 1),
    "tf.ReadVariableOp": (Action.LOAD, 1, 1),
    "tf.AssignVariableOp": (Action.STORE, 2, 0),
    "tf.AssignAddVariableOp": (Action.UPDATE, 2, 0),
    "tf.AssignSubVariableOp": (Action.UPDATE, 2, 0),
    "tf.TPUReplicatedInput": (Action.REPLICATED_INPUT, None, 1),
    "tf.TPUReplicatedOutput": (Action.REPLICATED_OUTPUT, 1, None),
    "tf.TPUPartitionedOutput": (Action.PARTITIONED_OUTPUT, 1, None),
    "tf.TPUPartitionedOutputV2": (Action.PARTITIONED_OUTPUT, 1, None),
    METADATA: (Action.NOTHING, 0, 0),
    "func.call_indirect": (Action.INDIRECT_CALL, None, None),
    "mhlo.fusion": (Action.ONCE, None, None),
}
_STRUCTURE: Final = frozenset(
    (
        Action.CALL,
        Action.INDIRECT_CALL,
        Action.BRANCH,
        Action.LOOP,
        Action.ONCE,
        Action.REPLICATE,
        Action.PARALLEL,
        Action.GRAPH,
    )
)


@final
class Meaning:
    """What the ops of one form do.

    `attributes` are those that count. `optional` ones may be added, and those of a composite
    dropped too, but none may change. `label` is cached for the placement `label_placement`.
    """

    def __init__(self, op: Operation, speller: Speller) -> None:
        self.name, attributes = speller.spell(op)
        self.effects = _effects(op, speller)
        self.references = _references(op)
        self.action = _action(op, self.effects, self.references)
        self.is_structure = self.action in _STRUCTURE
        self.takes_one_step = not self.is_structure and self.action not in (
            Action.END,
            Action.OPAQUE,
        )
        self.optional = _take_optional(op, self.name, attributes)
        self.attributes = _counted(op, self.action, attributes)
        self.placement = own_placement(op)
        self.result_types = spell_leaf_types(op.result_types)
        # TensorFlow's kernels take shapes from their operands, and other ops from their types.
        is_inferred = op.dialect == "tf_executor" or op.dialect == "tf"
        self.label_types = (
            tuple([without_shape(type) for type in self.result_types])
            if is_inferred
            else self.result_types
        )
        inputs = spell_leaf_types(op.operand_types)
        self.has_tuples = any(
            isinstance(type, TupleType) for type in op.operand_types + op.result_types
        )
        self.handles = [at for at, type in enumerate(inputs) if is_resource(type)]
        self.reads_references = any(is_ref(type) for type in inputs)
        self.is_unknown = op.record.has(UNREGISTERED)
        self.is_stateless = op.int_attr("is_stateless") == 1
        owns_state = op.record.owns_state
        self.owns_state = owns_state is not None and not self.is_unknown and owns_state(op)
        self.commutes = (
            op.record.has(COMMUTATIVE) and len(inputs) == 2 and "string" not in inputs[0].text
        )
        self.integer = _integer(op) if self.action is Action.CONSTANT else None
        self.is_plain = (
            self.action is Action.LEAF
            and self.effects == ()
            and len(op.results) == 1
            and not (self.reads_references or self.has_tuples or self.owns_state or self.optional)
        )
        self.may_declare = is_declaration(op)
        # With no input to tell replicas apart, such an op may give each its own number.
        self.knows_replica = self.effects == () and not op.operands and not op.name.endswith("iota")
        self.label = 0
        self.label_placement: Placement | None = None


@final
class Meanings:
    """The meanings of the ops of two modules, each worked out once."""

    def __init__(self, speller: Speller) -> None:
        self.speller = speller
        self._known: dict[object, Meaning] = {}

    def of(self, op: Operation) -> Meaning:
        form = op.form
        is_shared = form is not None and form is not VERIFIED_ALONE
        key: object = form if is_shared else op
        meaning = self._known.get(key)
        if meaning is None:
            meaning = self._known[key] = self.by_content(op)
        return meaning

    def by_content(self, op: Operation) -> Meaning:
        types = (*op.operand_types, None, *op.result_types)
        key = (op.record, op.attrs, types, len(op.regions), len(op.successors))
        meaning = self._known.get(key)
        if meaning is None:
            meaning = self._known[key] = Meaning(op, self.speller)
        return meaning

    def as_store(self, op: Operation, meaning: Meaning) -> Meaning:
        """The meaning of a plain store that runs where `op` does."""
        store = self._known.get(meaning)
        if store is None:
            store = self._known[meaning] = Meaning(op, self.speller)
            store.attributes = ()
        return store


def is_declaration(op: Operation) -> bool:
    """Directly in a module, such an op is compared by its name. Elsewhere it runs like any."""
    return not op.results and ("sym_name" in op.attrs or op.name in ("builtin.module", INITIALIZER))


def _references(op: Operation) -> list[SymbolRef]:
    if op.name == "tf.GeneratorDataset":
        return [op.attr(name, SymbolRef) for name in GENERATOR_FUNCTIONS if name in op.attrs]
    return symbol_references(op.attrs)


def _action(
    op: Operation, effects: tuple[Effect, ...] | None, references: list[SymbolRef]
) -> Action:
    if op.is_terminator:
        return Action.END
    if is_declaration(op):
        return Action.OPAQUE
    named = _NAMED.get(op.name)
    if named is not None and named[1] in (None, len(op.operands)):
        is_whole = named[0] is not Action.REPLICATED_INPUT or len(op.operands) > 0
        if is_whole and named[2] in (None, len(op.results)):
            return named[0]
    if op.record.control is not None and effects == ():
        return _control_action(op)
    if op.regions or references:
        return Action.OPAQUE
    if op.record.has(CONSTANT) and len(op.results) == 1:
        return Action.CONSTANT
    if op.name == dialect_of(op).make_tuple:
        return Action.MAKE_TUPLE
    if op.name == dialect_of(op).get_element:
        return Action.TAKE_ELEMENT
    if op.name in SHAPE_OPS and len(op.results) == 1:
        return Action.GUARD
    if effects == () and _is_copy(op):
        return Action.COPY
    if op.name == "mhlo.add_dependency":
        return Action.DEPENDENCY
    return Action.OLD_FORM if needs_respelling(op) else Action.LEAF


def _control_action(op: Operation) -> Action:
    control = op.record.control
    if op.record.has(DATAFLOW):
        return Action.GRAPH
    if isinstance(control, Call):
        is_followed = control.inlinable or op.record.has(PLACES) or _is_composite(op)
        return Action.CALL if is_followed and control.references(op) else Action.OPAQUE
    if isinstance(control, Branch):
        return Action.BRANCH
    if isinstance(control, (Loop, CountedLoop)):
        return Action.LOOP
    if isinstance(control, Replicate):
        return Action.REPLICATE
    if isinstance(control, Parallel):
        return Action.PARALLEL
    return Action.ONCE if isinstance(control, Once) else Action.OPAQUE


def _is_composite(op: Operation) -> bool:
    call = op.record.call
    return call is not None and call.callee == "decomposition"


def _is_copy(op: Operation) -> bool:
    inputs, outputs = op.operand_types, op.result_types
    if len(inputs) != len(outputs) or not inputs:
        return False
    if op.name.endswith("hlo.reshape"):
        # Old HLO allowed a predicate or an index of any shape with one element.
        return element_type(inputs[0]) is I1 and storage_size(inputs[0]) == 1
    forwards = op.record.forwards
    if forwards is None:
        return False
    if len(inputs) == 1 and is_ref(inputs[0]) and not is_ref(outputs[0]):
        return element_type(inputs[0]).text.endswith(f".{element_type(outputs[0]).text}ref")
    # A cast may also refine what a variant holds.
    return all(
        forwards(op, at) is operand
        or (forwards is same_position and without_shape(inputs[at]) is without_shape(outputs[at]))
        for at, operand in enumerate(op.operands)
    )


def _effects(op: Operation, speller: Speller) -> tuple[Effect, ...] | None:
    is_annotation = op.string_attr("call_target_name") in (
        "Sharding",
        "SPMDFullToShardShape",
        "SPMDShardToFullShape",
    )
    is_stated = "has_side_effect" in op.attrs or not (
        is_annotation or (op.name == "mhlo.custom_call" and speller.has_stablehlo_calls())
    )
    return None if is_stated and is_set(op, "has_side_effect") else op.record.effects


def _integer(op: Operation) -> int | None:
    value = op.attrs.get("value")
    if isinstance(value, IntegerAttr):
        return value.value
    if isinstance(value, DenseAttr) and isinstance(value.type.element, IntegerType):
        return value.numbers()[0] if value.type is tensor_type((), value.type.element) else None
    return None


def _take_optional(op: Operation, name: str, attributes: dict[str, object]) -> Settings:
    if name == "stablehlo.infeed":
        layout = attributes.pop("layout", None)
        return (("layout", layout),) if layout else ()
    if not _is_composite(op):
        return ()
    own = [attributes.pop(key, None) for key in ("name", "composite_attributes", "version")]
    return (("composite", tuple(own)),)


def _counted(op: Operation, action: Action, attributes: dict[str, object]) -> Settings:
    control = op.record.control
    exempt: set[str] = set()
    if action is Action.COPY or op.name == "mhlo.fusion":
        exempt.update(ON_COPIES)
    elif action is Action.CONSTANT:
        exempt.update(ON_CONSTANTS)
    elif action in _STRUCTURE or op.name == METADATA:
        exempt.update(ON_STRUCTURE, ("arg_attrs", "res_attrs"))
        exempt.update(control.callees if control else ())
        exempt.update(control.ignored if isinstance(control, Call) else ())
        if action is Action.REPLICATE:
            exempt.update(("n", "_mirrored_variable_indices"))
    return tuple([(key, value) for key, value in attributes.items() if key not in exempt])
