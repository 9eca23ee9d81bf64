"""Reference variables as resource variables, which a module can hold, and the way back."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tensorflow.core.framework.types_pb2 import DT_RESOURCE
from tensorflow.python.framework import op_def_registry

from skerry.frameworks.tensorflow.node_names import Namer, split_tensor_name
from skerry.frameworks.tensorflow.served_model import MisfitError
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
from skerry.frameworks.tensorflow.worker.libraries import by_name, index_of, operands_of, source_of
from skerry.ir.diagnostics import Error

REFERENCE_VARIABLES = ("Variable", "VariableV2")
_CARRIERS = ("RefEnter", "RefExit", "RefIdentity", "RefMerge", "RefNextIteration", "RefSwitch")
_TWINS = {
    "Assign": "AssignVariableOp",
    "AssignAdd": "AssignAddVariableOp",
    "AssignSub": "AssignSubVariableOp",
    "IsVariableInitialized": "VarIsInitializedOp",
}
"""Any other op on a reference has a twin whose name starts with "Resource"."""

_Tensor = tuple[str, int]


def to_resources(graph: Any, outputs: Sequence[Any]) -> None:
    """Make each reference to a variable a handle. `outputs` are the signatures' `TensorInfo`s."""
    namer = Namer(by_name(graph.node))
    variables = _variables_behind(graph.node)
    for output in outputs:
        # A signature gives the value of a reference or a snapshot.
        name = source_of(output.name).removesuffix("/read")
        if (variable := variables.get((name, index_of(output.name)))) is not None:
            copy = graph.node.add(name=namer.unique(f"{name}/value"), op="Identity")
            copy.input.append(output.name)
            copy.attr["T"].type = output.dtype = variable.attr["dtype"].type
            output.name = f"{copy.name}:0"
    nodes, served = list(graph.node), needed_by(graph, [source_of(end.name) for end in outputs])
    written = {
        variables[tensor].name
        for node in nodes
        if node.name in served and node.op not in _CARRIERS
        for at, tensor in _tensors(node)
        if tensor in variables and _takes_reference(node, at)
    }
    # A variable's snapshot shares its buffer, so whatever uses that sees the writes before it.
    copies = {node.name for node in nodes if node.op == "Identity"}
    snapshots = copies & {f"{name}/read" for name in written}
    variables |= {(name, 0): variables[name.removesuffix("/read"), 0] for name in snapshots}
    for node in nodes:
        uses = [(at, variables[tensor]) for at, tensor in _tensors(node) if tensor in variables]
        if not uses:
            continue
        if node.name in snapshots or node.op in _CARRIERS:
            node.op = node.op.removeprefix("Ref")
            node.attr["T"].type = DT_RESOURCE
            node.attr.pop("_output_shapes", None)
        elif node.op == "Identity":
            _become(node, "ReadVariableOp")
        else:
            edges = list(node.input)
            for at, variable in uses:
                if not _takes_reference(node, at):
                    # A node reads a reference when it runs, after all its other inputs.
                    is_late = variable.name in written and node.op != "Merge"
                    waits = [f"^{source_of(edge)}" for edge in edges if is_late]
                    read = graph.node.add(name=namer.unique(f"{node.name}/ReadVariableOp"))
                    read.op, read.attr["dtype"].type = "ReadVariableOp", variable.attr["dtype"].type
                    read.input[:] = [edges[at], *waits]
                    node.input[at] = read.name
            if any(_takes_reference(node, at) for at, _ in uses):
                _to_twin(graph, node, namer)
    for node in nodes:
        if node.op in REFERENCE_VARIABLES:
            _become(node, "VarHandleOp")
            node.attr["shared_name"].s = node.name.encode()


def _tensors(node: Any) -> Iterable[tuple[int, _Tensor]]:
    return enumerate(map(split_tensor_name, operands_of(node)))


def _takes_reference(node: Any, position: int) -> bool:
    definition = op_def_registry.get(node.op)
    inputs = () if definition is None else definition.input_arg
    return bool(inputs and inputs[min(position, len(inputs) - 1)].is_ref)


def _variables_behind(nodes: Sequence[Any]) -> dict[_Tensor, Any]:
    """The variable that each reference stands for. An op that writes one also returns it."""
    users = defaultdict(list)
    for node in nodes:
        for at, tensor in _tensors(node):
            users[tensor].append((node, at))
    found = {(node.name, 0): node for node in nodes if node.op in REFERENCE_VARIABLES}
    pending = list(found)
    for tensor in pending:  # The list grows as we go.
        for user, at in users[tensor]:
            is_passed_on = _takes_reference(user, at) and (at == 0 or user.op == "RefMerge")
            outputs = op_def_registry.get(user.op).output_arg if is_passed_on else ()
            for index, output in enumerate(outputs):
                if output.is_ref and (user.name, index) not in found:
                    found[user.name, index] = found[tensor]
                    pending.append((user.name, index))
    return found


def _to_twin(graph: Any, node: Any, namer: Namer) -> None:
    twin = _TWINS.get(node.op, f"Resource{node.op}")
    definition = op_def_registry.get(twin)
    if definition is None:
        raise Error(
            f"its node '{node.name}' is a '{node.op}', which only takes reference variables"
        )
    _become(node, twin)
    if not definition.output_arg:
        write = graph.node.add()
        write.CopyFrom(node)
        write.name = namer.unique(f"{node.name}/{twin}")
        node.ClearField("attr")
        node.op, node.attr["T"].type = "Identity", DT_RESOURCE
        node.input[1:] = [f"^{write.name}"]


def _become(node: Any, kind: str) -> None:
    """Give `node` another op, and the attributes of that. Some call the dtype `T`."""
    names = {attr.name for attr in op_def_registry.get(kind).attr}
    for old, new in (("T", "dtype"), ("dtype", "T")):
        if old in node.attr and new in names and new not in node.attr:
            node.attr[new].type = node.attr[old].type
    for name in set(node.attr) - names:
        del node.attr[name]
    node.op = kind


def to_references(nodes: Sequence[Any], dtypes: dict[str, int]) -> None:
    """Have `nodes`, which are in order, take the references in `dtypes` in place of handles."""
    kinds = {twin: kind for kind, twin in _TWINS.items()}
    dtypes, reads, has_writes = dict(dtypes), [], False
    for node in nodes:
        taken = [dtypes[name] for name in map(source_of, operands_of(node)) if name in dtypes]
        if not taken:
            continue
        kind = kinds.get(node.op, node.op.removeprefix("Resource"))
        if node.op == "ReadVariableOp":
            reads.append(node)
        elif node.op == "Identity":
            node.op, node.attr["T"].type = "RefIdentity", taken[0]
            node.attr.pop("_output_shapes", None)
            dtypes[node.name] = taken[0]
        elif kind != node.op and op_def_registry.get(kind) is not None:
            node.attr["dtype"].type, has_writes = taken[0], True
            _become(node, kind)
        else:
            raise MisfitError(f"the op '{node.op}' cannot take its reference variables")
    for node in reads:
        # An identity shares the variable's buffer, and would see later writes.
        _become(node, "Snapshot" if has_writes else "Identity")
