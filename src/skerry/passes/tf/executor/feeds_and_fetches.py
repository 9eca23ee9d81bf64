"""Giving a graph that was imported whole its arguments and results."""

from __future__ import annotations

import re
from collections.abc import Sequence

from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.tf_type import without_ref
from skerry.dialects.tf_executor.graph import create_graph
from skerry.frameworks.tensorflow.node_names import (
    POSITION,
    input_rank,
    natural_order,
    node_name,
    split_tensor_name,
)
from skerry.ir.attributes import DictAttr, StringAttr
from skerry.ir.core import Block, Module, Operation, Value, create_op, erase_ops
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs, set_signature, signature_of
from skerry.ir.nodes import control_of, is_control, is_island, wrapped_op
from skerry.passes.tf.executor.break_up_islands import break_up_islands
from skerry.passes.tf.executor.deadness import Deadness
from skerry.passes.tf.executor.functional_to_executor import functional_to_executor
from skerry.passes.tf.executor.islands import only_graph, wrap


def lacks_fetches(function: Operation) -> bool:
    """Whether `function` is a GraphDef that was read without saying what to fetch."""
    return TENSORFLOW.exposes_all is not None and TENSORFLOW.exposes_all(function)


def with_default_ends(module: Module) -> Module:
    """`module`, or if it is a GraphDef that lacks fetches, a copy that has the default ones."""
    if not any(map(lacks_fetches, module.functions)):
        return module
    copy = module.clone()
    for function in copy.functions:
        expose_default_ends(copy, function)
    return copy


def expose_default_ends(module: Module, function: Operation) -> None:
    """If `function` lacks fetches, feed its placeholders and fetch what nothing uses."""
    if not lacks_fetches(function):
        return
    if any("skerry.weight" in attrs for attrs in argument_attrs(function)):
        raise function.error(
            "takes weights, but names no inputs and outputs: run --embed-weights first, "
            "or read the GraphDef with --tf-output-arrays"
        )
    if only_graph(function) is None:
        functional_to_executor(module)
    break_up_islands(module)
    expose(function)


def expose(function: Operation, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> None:
    """Make the placeholders `inputs` the arguments of a graph, and `outputs` its results.

    By default they are the placeholders that are used, and all outputs that are not, each in the
    order of their names. Placeholders that were arguments keep their order. An output may name a
    node without any, which is then waited for.
    """
    graph = only_graph(function)
    assert graph is not None
    nodes = graph.body.ops[:-1]
    ops = {node: (wrapped_op(node) if is_island(node) else None) or node for node in nodes}
    names = {node: node_name(op) for node, op in ops.items()}
    named = {name: node for node, name in names.items()}
    ordered = sorted(nodes, key=lambda node: natural_order(names[node]))
    feeds = [_node(named, name) for name in inputs]
    placeholders = [node for node in ordered if ops[node].name == "tf.Placeholder"]
    placeholders.sort(key=lambda node: input_rank(names[node], ops[node].int_attr(POSITION)))
    # Freezing a loop leaves placeholders that nothing uses.
    wanted = {*feeds, *[_node(named, name) for name in outputs]}
    idle = {n for n in placeholders if n not in wanted and not n.results[0].is_used}
    feeds = feeds or [node for node in placeholders if node not in idle]
    if outputs:
        ends = [_output(named, name) for name in outputs]
    else:
        # TensorFlow names like this the copies that it makes of a loop's or a call's results.
        own = [node for node in ordered if not re.search(r"/(exit|output)/_\d+$", names[node])]
        ends = _unused_outputs(graph, [node for node in own if node not in feeds], ops)
    values = [value for value in ends if not is_control(value)]
    targets = [value for value in ends if is_control(value)]
    entry = {
        "inputs": [names[node] or f"input_{at}" for at, node in enumerate(feeds)],
        "outputs": [_tensor_name(names, value, at) for at, value in enumerate(values)],
        "control_outputs": [names[value.op] for value in targets if value.op],
    }
    set_fetches(function, [*[_read(value) for value in values], *targets])
    arguments = function.body.add_arguments([node.results[0].type for node in feeds])
    for node, argument in zip(feeds, arguments, strict=True):
        node.results[0].replace_uses_with(argument)
    for node in (*feeds, *idle):
        for user in control_of(node).users:
            user.set_operands([value for value in user.operands if value is not control_of(node)])
    erase_ops([*feeds, *idle])
    results = signature_of(function).results
    set_signature(function, [argument.type for argument in arguments], results, [], [])
    spelled = {which: StringAttr(",".join(listed)) for which, listed in entry.items()}
    function.set_attr("tf.entry_function", DictAttr(spelled))


def set_fetches(function: Operation, fetches: Sequence[Value]) -> None:
    """Have the graph of `function`, which takes no arguments, fetch and return these."""
    graph, end, body = only_graph(function), function.body.terminator, Block()
    assert graph is not None
    graph.body.terminator.erase()
    for node in graph.body.ops:
        body.append(node)
    new = create_graph(body, fetches, graph)
    function.body.insert(new, end)
    end.set_operands(new.results)
    graph.erase()
    set_signature(function, [], new.result_types, [], [])


def _node(named: dict[str, Operation], name: str) -> Operation:
    node = named.get(split_tensor_name(name)[0])
    if node is None:
        raise Error(f"the graph has no node '{name}'")
    return node


def _output(named: dict[str, Operation], name: str) -> Value:
    node, index = _node(named, name), split_tensor_name(name)[1]
    if index >= max(len(node.results) - 1, 1):
        raise Error(f"there is no '{name}': that node has {len(node.results) - 1} outputs")
    return node.results[index]


def _unused_outputs(
    graph: Operation, nodes: list[Operation], ops: dict[Operation, Operation]
) -> list[Value]:
    """Nodes in a version 1 loop or branch cannot be fetched, and a stray constant is no result."""
    deadness, fetch = Deadness(graph), graph.body.terminator
    ends: list[Value] = []
    for node in nodes:
        outputs = node.results[:-1]
        if not node.results or any(value.is_used for value in outputs) or deadness.of_node(node):
            continue
        if outputs and ops[node].operands:
            ends += outputs
        elif ops[node].operands and all(user is fetch for user in control_of(node).users):
            ends.append(control_of(node))
    return ends


def _tensor_name(names: dict[Operation, str], value: Value, position: int) -> str:
    assert value.op is not None
    name = names[value.op]
    return (f"{name}:{value.index}" if value.index else name) if name else f"output_{position}"


def _read(value: Value) -> Value:
    """A function cannot return a reference."""
    node = value.op
    if without_ref(value.type) is value.type or node is None:
        return value
    copy = create_op("tf.Identity", [value], [without_ref(value.type)], origin=node)
    island = wrap(copy, (), node)
    island.move_after(node)
    return island.results[0]
