"""What `tf` ops mean beyond their effects: calls, control flow, copies, and state of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from skerry.dialects.tf.tf_type import are_cast_compatible
from skerry.ir.attributes import FALSE, DictAttr, StringAttr
from skerry.ir.axes import AxisMap
from skerry.ir.control import Branch, Call, Control, Loop
from skerry.ir.core import Operation, Value
from skerry.ir.dialect import Dialect, OpTemplate, describe_dialect
from skerry.ir.functions import has_body
from skerry.ir.records import DATAFLOW, SELECTS, OpRecord, always, same_position
from skerry.ir.symbols import symbol_name
from skerry.ir.types import I1, tensor_type

_UNSET: Final = StringAttr("")
_ANONYMOUS: Final = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
"""The `shared_name` with which TensorFlow makes a new variable each time."""

# Eager TensorFlow writes the session's settings on every call, and ignores them when it inlines.
_PLAIN_CALL: Final = Call("f", ignored=("config", "config_proto"))
_IF: Final = Branch(("then_branch", "else_branch"))
_CONTROL: Final[dict[str, Control]] = {
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall", "LegacyCall"), _PLAIN_CALL),
    "TPUPartitionedCall": Call("f", inlinable=False),
    **dict.fromkeys(("If", "StatelessIf", "XlaIf"), _IF),
    **dict.fromkeys(("Case", "StatelessCase"), Branch("branches", selector="index")),
    **dict.fromkeys(("While", "StatelessWhile", "XlaWhile"), Loop(("cond", "body"))),
    "IfRegion": Branch(),
    "CaseRegion": Branch(selector="index"),
    "WhileRegion": Loop(),
}


def add_interfaces(record: OpRecord) -> None:
    name = record.name.partition(".")[2]
    record.control = _CONTROL.get(name)
    if name in ("Identity", "IdentityN", "Cast"):
        record.forwards = same_position
    elif name == "ToBool":
        record.forwards = _already_boolean
    elif name == "TPUReplicatedInput":
        record.traits |= SELECTS
    elif name == "VarHandleOp":
        record.opens = _variable_name


def _already_boolean(op: Operation, index: int) -> Value | None:
    """A boolean of unknown shape counts if it is itself a copy of a scalar."""
    source: Value | None = op.operands[0]
    while source is not None and source.type is not tensor_type((), I1):
        copy = source.op
        is_copy = copy is not None and copy.record.forwards is same_position
        source = same_position(copy, source.index) if copy is not None and is_copy else None
    return None if source is None else op.operands[0]


def _variable_name(op: Operation) -> str | None:
    name = op.string_attr("shared_name") or ""
    container = op.string_attr("container") or "localhost"
    return None if name == _ANONYMOUS else f"variable {container}/{name}"


def may_own_state(op: Operation) -> bool:
    """For an op on which there are no facts."""
    return not op.int_attr("is_stateless")


STATE_OWNERS: Final[dict[str, Callable[[Operation], bool]]] = {
    "always": always,
    # Each copy of a seeded generator would repeat the first draws.
    "seeded": lambda op: bool(op.int_attr("seed") or op.int_attr("seed2")),
    # A resource without a name belongs to its node.
    "unnamed": lambda op: not op.string_attr("shared_name"),
}


def _is_graph_without_fetches(function: Operation) -> bool:
    """Whether `function` is a GraphDef that was imported without saying what to fetch."""
    if symbol_name(function) != "main" or not has_body(function):
        return False
    entry, first = function.attrs.get("tf.entry_function"), function.body.first
    if isinstance(entry, DictAttr):
        fetches = (entry.get("outputs"), entry.get("control_outputs"))
        if any(names not in (None, _UNSET) for names in fetches):
            return False
    if first is None or function.body.terminator.operands:
        return False
    if first.record.has(DATAFLOW) and not first.body.terminator.operands:
        return True
    # Once the graph has been rewritten, the importer's mark on the module still tells.
    return function.parent is not None and "tf.versions" in function.parent.attrs


def _carried_axes(op: Operation) -> AxisMap | None:
    from skerry.dialects.tf.axes import carried_axes

    return carried_axes(op)


def _result_shape(op: Operation) -> list[int | None] | None:
    from skerry.dialects.tf.axes import result_shape

    return result_shape(op)


_CALL_OPTIONS: Final = DictAttr(dict.fromkeys(("config", "config_proto", "executor_type"), _UNSET))

TENSORFLOW: Final = Dialect(
    compatible=are_cast_compatible,
    cast=OpTemplate("tf.Cast", DictAttr({"Truncate": FALSE})),
    constant="tf.Const",
    identity="tf.Identity",
    call=OpTemplate("tf.StatefulPartitionedCall", _CALL_OPTIONS),
    pure_call=OpTemplate("tf.PartitionedCall", _CALL_OPTIONS),
    shape_inference="tf-shape-inference",
    exposes_all=_is_graph_without_fetches,
    carried_axes=_carried_axes,
    result_shape=_result_shape,
)
for _name in ("tf", "tf_device", "tf_executor"):
    describe_dialect(_name, TENSORFLOW)
