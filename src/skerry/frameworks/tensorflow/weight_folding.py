"""Computing once what follows from weights alone, such as the cast of a float16 matrix.

TensorFlow does so for constants. For weights that are arguments, it would repeat it in each call.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skerry.build.builder import Builder
from skerry.frameworks import client
from skerry.frameworks.handoff import is_large, large_constants
from skerry.frameworks.tensorflow.node_defs import node_for
from skerry.ir.buffer_file import BufferFile
from skerry.ir.constants import Constants, is_function_of_inputs
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.elements import ElementsAttr, FileBytes, payload_attr
from skerry.ir.nodes import is_control, is_island, wrapped_op
from skerry.ir.types import FloatType, IntegerType, element_type, tensor_type
from skerry.rewrite.edits import drop_operands

_MOST_GROWN = 10 << 20
"""As in TensorFlow, a result with more bytes is kept only if it is no larger than a weight."""
_SMALL, _WEIGHT, _COMPUTED = range(3)


def fold_weights(module: Module) -> None:
    """Replace such values by constants. If there are any, this process imports TensorFlow."""
    weights = [op.attr("value", ElementsAttr) for op in large_constants(module)]
    known = Constants(_kind)
    known.add(op for op in (module.descendants() if weights else ()) if _node_of(op) is op)
    ends = {
        node
        for node, kind in known.facts.items()
        if kind == _COMPUTED and any(_node_of(user) not in known.facts for user in _users(node))
    }
    if not ends:
        return
    nodes, file = known.ops_for(node.results[0] for node in ends), BufferFile()
    most = max(_MOST_GROWN, *[weight.payload.byte_count for weight in weights])
    for node, arrays in _evaluated(nodes, ends):
        if all(0 < array.nbytes <= most for array in arrays):
            _replace(_op_of(node), arrays, file)
    for node in reversed(nodes):
        if not node.is_erased and not _users(node):
            for user in node.results[-1].users:  # Nothing has to wait for a constant.
                drop_operands(user, [at for at, v in enumerate(user.operands) if v.op is node])
            node.erase()


def _op_of(node: Operation) -> Operation:
    return (wrapped_op(node) if is_island(node) else None) or node


def _node_of(op: Operation) -> Operation:
    return op.parent if op.parent is not None and _op_of(op.parent) is op else op


def _users(node: Operation) -> list[Operation]:
    return [user for value in node.results if not is_control(value) for user in value.users]


def _kind(node: Operation, inputs: list[int]) -> int | None:
    op = _op_of(node)
    if op.dialect != "tf" or op.regions or not op.results or not is_function_of_inputs(op):
        return None
    if not all(isinstance(element_type(type), FloatType | IntegerType) for type in op.result_types):
        return None
    if op.name == "tf.Const":
        return _WEIGHT if is_large(op.attrs.get("value")) else _SMALL
    kind = max(inputs, default=_SMALL)
    return kind if kind == _SMALL or op.name == "tf.Identity" else _COMPUTED


def _evaluated(
    nodes: list[Operation], ends: set[Operation]
) -> Iterator[tuple[Operation, list[Any]]]:
    """The results of the `ends`. An op that fails is left to the call that reaches it."""
    client.make_room("tensorflow")
    from skerry.frameworks.tensorflow.worker.calling import run_on_cpu
    from skerry.frameworks.tensorflow.worker.eager import as_tensor
    from skerry.ir.arrays import to_array

    operands = {node: _op_of(node).operands for node in nodes}
    last_users = {value: node for node in nodes for value in operands[node]}
    values: dict[Value, Any] = {}
    for node in nodes:
        op, results = _op_of(node), []
        with suppress(Error):
            if op.name == "tf.Const":
                results = [as_tensor(to_array(op.attr("value", ElementsAttr)))]
            elif all(value in values for value in operands[node]):
                inputs = [values[value] for value in operands[node]]
                results = run_on_cpu(node_for(op).serialized(), inputs, len(op.results))
        pairs = zip(node.results, results, strict=False)
        values |= {value: result for value, result in pairs if value in last_users}
        for value in operands[node]:
            if last_users[value] is node:
                values.pop(value, None)
        if results and node in ends:
            yield node, [tensor.numpy() for tensor in results]


def _replace(op: Operation, arrays: list[Any], file: BufferFile) -> None:
    """The constants keep the device of `op`, and its marks for TensorFlow's graph passes."""
    own = [name for name in op.attrs.entries if name[0] != "_" and name != "device"]
    constants = []
    for type, array in zip(op.result_types, arrays, strict=True):
        payload = FileBytes(file, file.append([array.tobytes()]), array.nbytes)
        value = payload_attr(tensor_type(array.shape, element_type(type)), payload)
        attrs = op.attrs.updated({**dict.fromkeys([*own, "_output_shapes"]), "value": value})
        constants.append(Builder.before(op).create("tf.Const", [], [type], attrs).result)
    op.replace_with(constants)
