"""A function as the top level of a `GraphDef`, with the library that it needs."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection

from skerry.frameworks.tensorflow.attr_values import list_value, shape_value, type_value
from skerry.frameworks.tensorflow.function_defs import (
    Dataflow,
    Library,
    argument_names,
    data_operands,
    reporting_limits,
    shape_attributes,
)
from skerry.frameworks.tensorflow.node_defs import Node
from skerry.frameworks.tensorflow.node_names import (
    Namer,
    entry_names,
    mark_input_order,
    split_tensor_name,
)
from skerry.frameworks.tensorflow.served_model import require_graph_size
from skerry.ir.core import Module, Operation, Value
from skerry.ir.functions import signature_of
from skerry.ir.roles import is_resource
from skerry.ir.types import Type, element_type, tensor_type
from skerry.syntax.protos import Proto, proto_class

_CHECKSUM = "\0the checksum\0\0\0"
"""Stands in for the 16 digits until they are known."""
_PRODUCER = 2474
"""TensorFlow 2.22's version of graphs. Without any, it would apply the rules of its first."""


def graph_def(
    module: Module,
    function: Operation,
    has_effects: Callable[[Operation], bool],
    new: Collection[str] = (),
) -> bytes:
    """`function` as the nodes, and the other functions of `module` as the library.

    Arguments become placeholders. Each result is the output of a node with its original name,
    which waits for the ops that `has_effects` and that the function waits for.

    The functions named in `new` get a checksum of the graph as a suffix. A process has one scope
    for all functions, and two graphs that each have an "if_then" could not both be loaded.
    """
    library = Library(lambda name: f"{name}_{_CHECKSUM}" if name in new else name)
    graph = proto_class("tensorflow.GraphDef")()
    with reporting_limits():
        _TopLevel(function, library).write(graph.node, has_effects)
    for other in module.functions:
        if other is not function:
            library.add(other)
    data = assemble(module, library, graph)
    return data.replace(_CHECKSUM.encode(), b"%016x" % _checksum(data)) if new else data


def _checksum(data: bytes) -> int:
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def assemble(module: Module, library: Library, graph: Proto | None = None) -> bytes:
    """The serialized `graph`, or one without nodes, with `library` and the module's versions."""
    graph = proto_class("tensorflow.GraphDef")() if graph is None else graph
    versions = module.attributes.get("tf.versions", {})
    graph.versions.producer = versions.get("producer", _PRODUCER)
    graph.versions.min_consumer = versions.get("min_consumer", 0)
    graph.versions.bad_consumers.extend(versions.get("bad_consumers", []))
    with reporting_limits():
        library.write(graph.library)
        data: bytes = graph.SerializeToString(deterministic=True)
    require_graph_size(len(data))
    return data


def result_names(function: Operation) -> list[str]:
    """The tensors that the results were in TensorFlow, or else made-up names."""
    count, fetches = len(signature_of(function).results), entry_names(function, "outputs")
    return fetches if len(fetches) == count else [f"output_{index}" for index in range(count)]


class _TopLevel:
    def __init__(self, function: Operation, library: Library) -> None:
        self._function, self._library = function, library
        self._flow = Dataflow(function)
        self._namer = Namer()
        self._arguments = [self._namer.unique(name) for name in argument_names(function)]
        self._names: dict[Operation, str] = {}

    def write(self, nodes: Proto, has_effects: Callable[[Operation], bool]) -> None:
        flow, namer = self._flow, self._namer
        targets = self._effectful_targets(has_effects)
        copies = self._name_results(targets)
        self._drop_joins()
        unnamed = [op for op in flow.waits if op not in self._names]
        self._names |= namer.name_all(unnamed, self._library.origins)
        types = signature_of(self._function).inputs
        for name, type in zip(self._arguments, types, strict=True):
            _placeholder(type).add_to(nodes, name)
        mark_input_order(list(nodes))
        for op, waits in flow.waits.items():
            inputs = [*map(self._edge, data_operands(op)), *self._control_edges(waits)]
            node = self._library.named_node(op, namer.taken)
            node.add_to(nodes, self._names[op], inputs)
        waited = self._control_edges(targets)
        for name, values in copies.items():
            _copy(values).add_to(nodes, name, [*map(self._edge, values), *waited])
        if not flow.results:
            lost = [
                n for n in entry_names(self._function, "control_outputs") if n not in namer.taken
            ]
            for name in lost:
                Node("NoOp", {}).add_to(nodes, namer.unique(name), waited)

    def _name_results(self, targets: list[Operation]) -> dict[str, list[Value]]:
        """Give the fetched ops their names. Returns the results that need a node of their own."""
        fetched: dict[str, dict[int, Value]] = {}
        for name, value in zip(result_names(self._function), self._flow.results, strict=True):
            node, output = split_tensor_name(name)
            if fetched.setdefault(node, {}).setdefault(output, value) is not value:
                fetched[f"{node}_{len(fetched)}"] = {0: value}
        copies = {}
        for name, outputs in fetched.items():
            sources = [(*self._flow.source(value), output) for output, value in outputs.items()]
            op, index, _ = sources[0]
            if op is None and self._arguments[index] == name and not targets:
                continue
            name = self._namer.unique(name)
            is_whole = all(other is op and at == output for other, at, output in sources)
            is_free = (
                op is not None
                and op not in self._names
                and self._library.origins.of(op).name in (name, "")
            )
            if op is not None and is_whole and is_free and self._can_wait(op, targets):
                self._names[op] = name
            else:
                filler = next(iter(outputs.values()))
                copies[name] = [outputs.get(at, filler) for at in range(max(outputs) + 1)]
        return copies

    def _can_wait(self, op: Operation, targets: list[Operation]) -> bool:
        """Whether `op` comes after `targets`. An identity that they do not need is made to."""
        if not targets:
            return True
        others = [target for target in targets if target is not op]
        if op.name == "tf.Identity" and op not in self._ancestors(others):
            self._flow.waits[op] = [*self._flow.waits[op], *others]
        return self._ancestors([op]).issuperset(targets)

    def _ancestors(self, ops: list[Operation]) -> set[Operation]:
        found, pending = set(ops), list(ops)
        while pending:
            for source in self._predecessors(pending.pop()):
                if source not in found:
                    found.add(source)
                    pending.append(source)
        return found

    def _predecessors(self, op: Operation) -> list[Operation]:
        sources = [self._flow.source(value)[0] for value in data_operands(op)]
        return [*filter(None, sources), *self._flow.waits[op]]

    def _effectful_targets(self, has_effects: Callable[[Operation], bool]) -> list[Operation]:
        """Waiting for the others would make each result need the inputs of all."""
        if not self._flow.targets:
            return []
        after_effects: set[Operation] = set()
        for op in self._flow.waits:
            if has_effects(op) or not after_effects.isdisjoint(self._predecessors(op)):
                after_effects.add(op)
        targets, pending = {}, list(self._flow.targets)
        while pending:
            op = pending.pop()
            if self._is_join(op):
                pending += self._flow.waits[op]
            elif op in after_effects:
                targets[op] = True
        return list(reversed(targets))

    def _is_join(self, op: Operation) -> bool:
        """Whether `op` only gathers the control edges of a function that became a graph."""
        return op.name == "tf.NoOp" and op.has_location_of(self._function)

    def _drop_joins(self) -> None:
        waits = self._flow.waits
        awaited = {other for others in waits.values() for other in others}
        for op in self._flow.targets:
            if self._is_join(op) and op not in awaited:
                waits.pop(op, None)

    def _edge(self, value: Value) -> str:
        op, index = self._flow.source(value)
        if op is None:
            return self._arguments[index]
        return f"{self._names[op]}:{index}" if index else self._names[op]

    def _control_edges(self, ops: list[Operation]) -> list[str]:
        return [f"^{self._names[op]}" for op in dict.fromkeys(ops)]


def _placeholder(type: Type) -> Node:
    attrs = {"dtype": type_value(type), "shape": shape_value(type)}
    if is_resource(type):
        # With a stated shape, a scatter would take the handle's for that of the variable.
        attrs["shape"] = shape_value(tensor_type(None, element_type(type)))
        attrs |= shape_attributes(type)
    return Node("Placeholder", attrs)


def _copy(values: list[Value]) -> Node:
    if len(values) == 1:
        return Node("Identity", {"T": type_value(values[0].type)})
    return Node("IdentityN", {"T": list_value([type_value(value.type) for value in values])})
