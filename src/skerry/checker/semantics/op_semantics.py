"""What the checker makes of each op: structure to follow, or a leaf to leave uninterpreted."""

from __future__ import annotations

from typing import Final, final

from skerry.checker.semantics.canonicalizer import GENERATOR_FUNCTIONS, Canonicalizer
from skerry.checker.semantics.exemptions import ON_CONSTANTS, ON_COPIES, ON_STRUCTURE
from skerry.checker.semantics.old_forms import is_old_form
from skerry.checker.semantics.placement import Placement, Settings, own_placement
from skerry.checker.semantics.types import canonical_leaf_types, without_shape
from skerry.ir.attributes import IntegerAttr, SymbolRef
from skerry.ir.control import Branch, Call, Control, CountedLoop, Loop, Once, Parallel, Replicate
from skerry.ir.core import VERIFIED_ALONE, Module, Operation
from skerry.ir.elements import DenseAttr
from skerry.ir.primitives import Primitive
from skerry.ir.records import (
    COMMUTATIVE,
    CONSTANT,
    DATAFLOW,
    ELEMENTWISE,
    MAY_FAIL,
    PLACES,
    UNREGISTERED,
    Effect,
    same_position,
)
from skerry.ir.roles import is_ref, is_resource
from skerry.ir.schema import is_set
from skerry.ir.symbols import symbol_references
from skerry.ir.types import I1, IntegerType, TupleType, element_type, storage_size, tensor_type

# The primitives that have a rule of their own, with their numbers of operands and results, which
# the verifier does not check for every op. None is any number.
_ARITIES: Final[dict[Primitive, tuple[int | None, int | None]]] = {
    "add_dependency": (2, 1),
    "add_to": (2, 0),
    "cluster_metadata": (0, 0),
    "fusion": (None, None),
    "get_element": (1, 1),
    "indirect_call": (None, None),
    "load": (1, 1),
    "no_op": (0, 0),
    "partitioned_output": (1, None),
    "replicated_input": (None, 1),
    "replicated_output": (1, None),
    "shape_guard": (None, 1),
    "store": (2, 0),
    "subtract_from": (2, 0),
    "truth": (1, 1),
    "tuple": (None, 1),
}
_ANNOTATIONS: Final = ("Sharding", "SPMDFullToShardShape", "SPMDShardToFullShape")
_CONTROL_RULES: Final[dict[type[Control], str]] = {
    Branch: "branch",
    CountedLoop: "loop",
    Loop: "loop",
    Once: "once",
    Parallel: "parallel",
    Replicate: "replicate",
}
_STRUCTURE: Final = frozenset(
    [*_CONTROL_RULES.values(), "call", "fusion", "graph", "indirect_call"]
)


@final
class OpSemantics:
    """What the ops of one form do.

    `rule` is the key of their entry in `rules.py`. `attributes` are those that count.
    `optional` ones may be added, and those of a composite
    dropped too, but none may change. `label` is cached for the placement `label_placement`.
    """

    def __init__(self, op: Operation, canonicalizer: Canonicalizer) -> None:
        self.name, attributes = canonicalizer.canonicalize(op)
        self.effects = _effects(op, canonicalizer)
        self.references = _references(op)
        self.rule = _rule(op, self.effects, self.references)
        self.takes_one_step = self.rule not in _STRUCTURE and self.rule not in ("end", "opaque")
        self.optional = _take_optional(op, attributes)
        self.attributes = _counted(op, self.rule, attributes)
        self.placement = own_placement(op)
        self.result_types = canonical_leaf_types(op.result_types)
        # TensorFlow's kernels take shapes from their operands, and other ops from their types.
        is_inferred = op.dialect == "tf_executor" or op.dialect == "tf"
        self.label_types = (
            tuple([without_shape(type) for type in self.result_types])
            if is_inferred
            else self.result_types
        )
        inputs = canonical_leaf_types(op.operand_types)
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
        self.integer = _integer(op) if self.rule == "constant" else None
        self.may_fail = op.record.has(MAY_FAIL) and (
            not op.record.has(ELEMENTWISE) or isinstance(element_type(inputs[0]), IntegerType)
        )
        self.is_plain = (
            self.rule == "uninterpreted"
            and self.effects == ()
            and not self.may_fail
            and len(op.results) == 1
            and not (self.reads_references or self.has_tuples or self.owns_state or self.optional)
        )
        self.may_declare = is_declaration(op)
        # With no input to tell replicas apart, such an op may give each its own number.
        self.knows_replica = (
            self.effects == () and not op.operands and op.record.primitive != "iota"
        )
        self.label = 0
        self.label_placement: Placement | None = None


@final
class SemanticsCache:
    """The semantics of ops, each worked out once."""

    def __init__(self, canonicalizer: Canonicalizer) -> None:
        self.canonicalizer = canonicalizer
        self._known: dict[object, OpSemantics] = {}

    def forget_ops(self) -> None:
        """Let go of the modules seen so far, and keep what holds for any op of a form."""
        self._known = {
            key: known for key, known in self._known.items() if not isinstance(key, Operation)
        }

    def of(self, op: Operation) -> OpSemantics:
        form = op.form
        is_shared = form is not None and form is not VERIFIED_ALONE
        key: object = form if is_shared else op
        semantics = self._known.get(key)
        if semantics is None:
            semantics = self._known[key] = self.by_content(op)
        return semantics

    def by_content(self, op: Operation) -> OpSemantics:
        types = (*op.operand_types, None, *op.result_types)
        key = (op.record, op.attrs, types, len(op.regions), len(op.successors))
        semantics = self._known.get(key)
        if semantics is None:
            semantics = self._known[key] = OpSemantics(op, self.canonicalizer)
        return semantics

    def as_store(self, op: Operation, semantics: OpSemantics) -> OpSemantics:
        """The semantics of a plain store that runs where `op` does."""
        store = self._known.get(semantics)
        if store is None:
            store = self._known[semantics] = OpSemantics(op, self.canonicalizer)
            store.attributes = ()
        return store


def is_declaration(op: Operation) -> bool:
    """Directly in a module, such an op is compared by its name. Elsewhere it runs like any."""
    return not op.results and (
        "sym_name" in op.attrs or isinstance(op, Module) or op.record.primitive == "initializer"
    )


def _references(op: Operation) -> list[SymbolRef]:
    if op.name == "tf.GeneratorDataset":
        return [op.attr(name, SymbolRef) for name in GENERATOR_FUNCTIONS if name in op.attrs]
    return symbol_references(op.attrs)


def _rule(op: Operation, effects: tuple[Effect, ...] | None, references: list[SymbolRef]) -> str:
    record = op.record
    if op.is_terminator:
        return "end"
    if is_declaration(op):
        return "opaque"
    if record.control is not None and effects == ():
        return _control_rule(op, record.control)
    if record.has(CONSTANT) and len(op.results) == 1 and not (op.regions or references):
        return "constant"
    if _has_own_rule(op) and (record.primitive in _STRUCTURE or not (op.regions or references)):
        return record.primitive
    if op.regions or references:
        return "opaque"
    if effects == () and _is_copy(op):
        return "copy"
    return "old_form" if is_old_form(op) else "uninterpreted"


def _has_own_rule(op: Operation) -> bool:
    arity = _ARITIES.get(op.record.primitive)
    if arity is None or (op.record.primitive == "replicated_input" and not op.operands):
        return False
    return arity[0] in (None, len(op.operands)) and arity[1] in (None, len(op.results))


def _control_rule(op: Operation, control: Control) -> str:
    if op.record.has(DATAFLOW):
        return "graph"
    if isinstance(control, Call):
        is_followed = control.inlinable or op.record.has(PLACES) or _is_composite(op)
        return "call" if is_followed and control.references(op) else "opaque"
    return _CONTROL_RULES.get(type(control), "opaque")


def _is_composite(op: Operation) -> bool:
    call = op.record.call
    return call is not None and call.callee == "decomposition"


def _is_copy(op: Operation) -> bool:
    inputs, outputs = op.operand_types, op.result_types
    if len(inputs) != len(outputs) or not inputs:
        return False
    if op.record.primitive == "reshape" and op.dialect != "tf":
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


def _effects(op: Operation, canonicalizer: Canonicalizer) -> tuple[Effect, ...] | None:
    if not is_set(op, "has_side_effect"):
        return op.record.effects
    # Only MHLO's custom call has effects by default, and XLA does not follow it in that.
    is_pure = "has_side_effect" not in op.attrs and (
        op.string_attr("call_target_name") in _ANNOTATIONS or canonicalizer.has_stablehlo_calls()
    )
    return op.record.effects if is_pure else None


def _integer(op: Operation) -> int | None:
    value = op.attrs.get("value")
    if isinstance(value, IntegerAttr):
        return value.value
    if isinstance(value, DenseAttr) and isinstance(value.type.element, IntegerType):
        return value.numbers()[0] if value.type is tensor_type((), value.type.element) else None
    return None


def _take_optional(op: Operation, attributes: dict[str, object]) -> Settings:
    if op.record.primitive == "infeed":
        layout = attributes.pop("layout", None)
        return (("layout", layout),) if layout else ()
    if not _is_composite(op):
        return ()
    own = [attributes.pop(key, None) for key in ("name", "composite_attributes", "version")]
    return (("composite", tuple(own)),)


def _counted(op: Operation, rule: str, attributes: dict[str, object]) -> Settings:
    control = op.record.control
    exempt: set[str] = set()
    if rule in ("copy", "fusion"):
        exempt.update(ON_COPIES)
    elif rule == "constant":
        exempt.update(ON_CONSTANTS)
    elif rule in _STRUCTURE or rule == "cluster_metadata":
        exempt.update(ON_STRUCTURE, ("arg_attrs", "res_attrs"))
        exempt.update(control.callees if control else ())
        exempt.update(control.ignored if isinstance(control, Call) else ())
        if rule == "replicate":
            exempt.update(("n", "_mirrored_variable_indices"))
    return tuple([(key, value) for key, value in attributes.items() if key not in exempt])
