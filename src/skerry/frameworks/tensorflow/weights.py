"""Large constants as arguments. TensorFlow would copy a constant with each copy of its graph."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

from skerry.analysis.calls import CallGraph
from skerry.analysis.cheap_constants import gives_shape
from skerry.build.builder import Builder
from skerry.frameworks.handoff import large_constants, mapped_arrays
from skerry.frameworks.tensorflow.node_names import entry_names
from skerry.ir.attributes import NO_ATTRIBUTES, TRUE, DictAttr, StringAttr
from skerry.ir.control import Call
from skerry.ir.core import Module, Operation, Value
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.nodes import enclosing_island, wrapped_op
from skerry.rewrite.lifting import ConstantLifting

_TAKE_NO_MORE = ("tf.XlaIf", "tf.XlaWhile", "tf.TPUPartitionedCall")


class Weight(NamedTuple):
    array: Any
    device: str


def lift_weights(module: Module, entry: Operation) -> list[Weight]:
    """Make the large constants last arguments, and give the values that `entry` takes.

    Sizes stay constants, and so does what a dataset's function or an initializer uses. `module` is
    then fit only to be handed to TensorFlow.
    """
    calls = CallGraph(module)
    weights: list[Weight] = []

    @cache
    def has_frames(graph: Operation) -> bool:
        return any(node.name == "tf_executor.Enter" for node in graph.body.ops)

    def allows(op: Operation) -> bool:
        island, callees = enclosing_island(op), calls.callees(op)
        # An argument cannot be used in a version 1 loop, where any node with an input may be.
        if island is not None and island.parent is not None and has_frames(island.parent):
            return not (callees or island.operands) and wrapped_op(island) is op
        if not callees:
            return True
        if op.record.control is None or op.name in _TAKE_NO_MORE:
            return False
        return isinstance(op.record.control, Call) or entry not in callees

    def add_arguments(function: Operation, constants: list[Operation]) -> list[Value]:
        if function is entry:
            weights.extend(_weights(constants))
        for call in calls.callers(function):
            if call.record.call is None:
                # XLA may need a size that follows from a weight.
                call.set_attr("_xla_propagate_compile_time_consts", TRUE)
                call.set_attr("_output_shapes", None)  # A loop is about to get more results.
        return _add_arguments(function, constants)

    lifting = ConstantLifting(calls, allows)
    large = [op for op in large_constants(module) if not gives_shape(op.result)]
    constants = list(filter(lifting.can_lift, large))
    for op in constants:
        _leave_identity(op)
    lifting.lift(constants, add_arguments)
    return weights


def _leave_identity(constant: Operation) -> None:
    """It keeps the node's name, device and control edges, and its island needs an op."""
    attrs = constant.attrs.updated({"value": None, "dtype": None})
    copy = Builder.after(constant).create("tf.Identity", constant.results, constant.result_types)
    copy.attrs = attrs
    copy.copy_location(constant)
    constant.result.replace_uses_with(copy.result, except_in=copy)


def _add_arguments(function: Operation, constants: list[Operation]) -> list[Value]:
    type, types = signature_of(function), [op.attr("value", ElementsAttr).type for op in constants]
    attrs = [*argument_attrs(function), *[NO_ATTRIBUTES] * len(types)]
    set_signature(function, [*type.inputs, *types], type.results, attrs, result_attrs(function))
    if feeds := entry_names(function, "inputs"):  # They count only if each argument has one.
        names = StringAttr(",".join([*feeds, *[f"weight_{at}" for at in range(len(types))]]))
        entry = function.attr("tf.entry_function", DictAttr)
        function.set_attr("tf.entry_function", entry.updated({"inputs": names}))
    return function.body.add_arguments(types)


def _weights(constants: list[Operation]) -> list[Weight]:
    arrays = mapped_arrays([op.attr("value", ElementsAttr) for op in constants])
    return list(map(Weight, arrays, [op.string_attr("device") or "" for op in constants]))
