"""Putting a changed signature into the function that a version 2 SavedModel has for it.

A signature is a wrapper around its author's function, which the model also offers by name, as
`serve`. The new body goes as far down such calls as it fits, so that both run it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skerry.frameworks.tensorflow.node_names import Namer
from skerry.frameworks.tensorflow.served_model import MisfitError
from skerry.frameworks.tensorflow.worker.libraries import (
    CALLS,
    Functions,
    by_name,
    copy_of,
    index_of,
    operands_of,
    output_edges,
    rename_edges,
    source_of,
    through_copies,
)
from skerry.frameworks.tensorflow.worker.objects import argument_shapes


class Body(NamedTuple):
    """A function, with the tensor of the model's graph for each argument and for each result."""

    function: Any
    inputs: Sequence[str]
    outputs: Sequence[str]
    is_compiled: bool = False

    @property
    def name(self) -> str:
        return str(self.function.signature.name)


def forwarding_chain(body: Body, functions: Functions) -> list[Body]:
    """`body`, followed by the callee of each function that does nothing but make one call."""
    chain = [body._replace(is_compiled=_must_compile(body.function))]
    while (inner := _callee(chain[-1], functions)) and all(b.name != inner.name for b in chain):
        chain.append(inner)
    return chain


def _must_compile(holder: Any) -> bool:
    return "_XlaMustCompile" in holder.attr and bool(holder.attr["_XlaMustCompile"].b)


def _callee(body: Body, functions: Functions) -> Body | None:
    function, nodes = body.function, by_name(body.function.node_def)
    work = [node for node in function.node_def if node.op not in ("Identity", "NoOp")]
    if len(work) != 1 or work[0].op not in CALLS or work[0].device:
        return None
    call, callee = work[0], functions[work[0].attr["f"].func.name]
    given = dict(zip((p.name for p in function.signature.input_arg), body.inputs, strict=True))
    inputs = [given[through_copies(nodes, edge)] for edge in operands_of(call)]
    edges = [through_copies(nodes, function.ret[p.name]) for p in function.signature.output_arg]
    is_replaceable = "_implements" in callee.attr or "api_implements" in callee.attr
    if is_replaceable or sorted(edges) != sorted(output_edges(call, functions)):
        return None
    outputs = dict(zip(map(index_of, edges), body.outputs, strict=True))
    is_compiled = body.is_compiled or _must_compile(call) or _must_compile(callee)
    return Body(callee, inputs, [outputs[at] for at in range(len(edges))], is_compiled)


def replacements(
    olds: list[Body], news: list[Body], feeds: set[str], objects: Any
) -> Iterator[tuple[str, Any]]:
    """Each function of the chain `olds` that can hold one of the chain `news`, the innermost first.

    It comes with its new definition. `feeds` are the signature's inputs.
    """
    shapes = dict(zip(olds[0].inputs, argument_shapes(olds[0].function), strict=True))
    for old in reversed(olds):
        fitting = [new for new in news if new.is_compiled == old.is_compiled]
        is_outermost = old is olds[0]
        if is_outermost or (fitting and _takes_only_feeds(old, feeds, shapes, objects)):
            new = fitting[-1] if fitting else news[0]
            if (definition := _in_place_of(old, new)) is not None:
                yield old.name, definition


def _takes_only_feeds(old: Body, feeds: set[str], shapes: dict[str, Any], objects: Any) -> bool:
    """Whether other callers pass nothing that the signature cannot. A pass may rely on that."""
    if old.name not in objects.concrete_functions:
        return False
    count = len(old.inputs) - len(objects.concrete_functions[old.name].bound_inputs)
    given = list(old.inputs[:count])
    return (
        len(feeds.intersection(given)) == count
        and feeds.isdisjoint(old.inputs[count:])
        and argument_shapes(old.function)[:count] == [shapes[tensor] for tensor in given]
    )


def _in_place_of(old: Body, new: Body) -> Any:
    """The nodes of `new` with the name, arguments, results and attributes of `old`."""
    function, signature = copy_of(new.function), old.function.signature
    names = dict(zip(old.inputs, (p.name for p in signature.input_arg), strict=True))
    used = {edge for node in function.node_def for edge in node.input} | {*function.ret.values()}
    pairs = zip(function.signature.input_arg, new.inputs, strict=True)
    tensors = {argument.name: tensor for argument, tensor in pairs if argument.name in used}
    if not (names.keys() >= set(tensors.values()) and set(new.outputs) >= set(old.outputs)):
        return None
    edges = {argument: names[tensor] for argument, tensor in tensors.items()}
    reserved = {port.name for port in signature.input_arg}
    namer = Namer([*reserved, *by_name(function.node_def)])
    moved = {n.name: namer.unique(n.name) for n in function.node_def if n.name in reserved}
    for edge in used - edges.keys():
        if (name := source_of(edge)) in moved:
            edges[edge] = edge.replace(name, moved[name], 1)
    rename_edges(function, edges)
    for node in function.node_def:
        node.name = moved.get(node.name, node.name)

    result = copy_of(old.function)
    for field in ("node_def", "control_ret"):
        result.ClearField(field)
    result.node_def.extend(function.node_def)
    targets = [moved.get(name, name) for name in function.control_ret.values()]
    result.control_ret.update({name: name for name in targets})
    result.signature.control_output[:] = targets
    result.signature.is_stateful |= function.signature.is_stateful
    outputs = dict(zip(new.outputs, function.signature.output_arg, strict=True))
    old_nodes, nodes = by_name(old.function.node_def), by_name(result.node_def)
    for port, tensor in zip(signature.output_arg, old.outputs, strict=True):
        if outputs[tensor].type != port.type:
            raise MisfitError("a result has another dtype")
        edge = function.ret[outputs[tensor].name]
        last = nodes.get(source_of(edge))
        if last is None or last.op != "Identity":
            last = result.node_def.add(name=namer.unique("Identity"), op="Identity", input=[edge])
            last.attr["T"].type = port.type
        # The importer knows less of some shapes than the author stated.
        stated = old_nodes.get(source_of(old.function.ret[port.name]))
        if stated is not None and stated.op == "Identity" and "_output_shapes" in stated.attr:
            last.attr["_output_shapes"].CopyFrom(stated.attr["_output_shapes"])
        result.ret[port.name] = f"{last.name}:output:0"
    return result


def digest(function: Any) -> bytes:
    """Equal for functions that differ only in names. Their nodes must be in order."""

    def hashed(*parts: object) -> bytes:
        return hashlib.sha256(repr(parts).encode()).digest()

    ports = function.signature.input_arg
    known = {port.name: hashed(at, port.type) for at, port in enumerate(ports)}

    def of(edge: str) -> object:
        return known.get(source_of(edge), edge), edge.partition(":")[2]

    for node in function.node_def:
        bare = type(node)(op=node.op, device=node.device, attr=node.attr)
        own = hashlib.sha256(bare.SerializeToString(deterministic=True)).digest()
        waits = sorted(repr(of(edge)) for edge in node.input if edge.startswith("^"))
        known[node.name] = hashed(own, [of(edge) for edge in operands_of(node)], waits)
    results = [of(function.ret[port.name]) for port in function.signature.output_arg]
    targets = sorted(known[name] for name in function.control_ret.values())
    attrs = type(function)(attr=function.attr).SerializeToString(deterministic=True)
    return hashed(results, targets, sorted(known.values()), attrs)
