"""Keeping a SavedModel's gradients true while its functions are replaced.

TensorFlow derives most gradients from the function that it loads. A custom one is a function of
its own, which an `IdentityN` names, and which may capture tensors of the forward function by name.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from skerry.frameworks.tensorflow.node_names import Namer, split_tensor_name
from skerry.frameworks.tensorflow.worker.libraries import (
    CALLS,
    Functions,
    by_name,
    called_from,
    callees_of,
    copy_of,
    function_attributes,
    functions_of,
    index_of,
    operands_of,
    output_edges,
    source_of,
    tensor_name,
    through_copies,
)

_GRADIENT = "_gradient_op_type"
_LOOPS = ("While", "StatelessWhile")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")


def _gradient_type(node: Any) -> str:
    is_custom = _GRADIENT in node.attr and node.op not in CALLS
    return str(node.attr[_GRADIENT].s.decode(errors="replace")) if is_custom else ""


class CustomGradients:
    """Those of `meta` as it is now."""

    def __init__(self, meta: Any) -> None:
        self._meta, self._objects = meta, meta.object_graph_def
        registered = meta.graph_def.library.registered_gradients
        self._functions = {entry.registered_op_type: entry.gradient_func for entry in registered}
        # For each type of gradient, the captured tensors in the function of its `IdentityN`.
        self._captures: dict[str, list[int]] = {}
        for function in meta.graph_def.library.function:
            for node in function.node_def:
                if captured := self._captured(node, function):
                    self._captures[_gradient_type(node)] = captured
        self._counts = {
            _gradient_type(node): len(operands_of(node))
            for function in meta.graph_def.library.function
            for node in function.node_def
            if _gradient_type(node) in self._captures
        }

    def _bound_inputs(self, type: str) -> list[int]:
        saved = self._objects.concrete_functions.get(self._functions.get(type, ""))
        return [] if saved is None else list(saved.bound_inputs)

    def _captured(self, node: Any, function: Any) -> list[int]:
        bound = self._bound_inputs(_gradient_type(node)) if node.op == "IdentityN" else []
        owners = {at: self._objects.nodes[at].captured_tensor.concrete_function for at in bound}
        return [at for at, owner in owners.items() if owner == function.signature.name]

    def attach_captures(self) -> None:
        """Make what a gradient captures operands of its `IdentityN`, so that passes keep it."""
        functions = functions_of(self._meta.graph_def)
        for function in functions.values() if self._captures else ():
            nodes = by_name(function.node_def)
            for node in function.node_def:
                captured = self._captured(node, function)
                if captured:
                    gradient = functions[self._functions[_gradient_type(node)]].signature
                    bound = self._bound_inputs(_gradient_type(node))
                    ports = dict(zip(bound[::-1], gradient.input_arg[::-1], strict=False))
                for at in captured:
                    name, index = split_tensor_name(self._objects.nodes[at].captured_tensor.name)
                    edge = output_edges(nodes[name], functions)[index] if name in nodes else name
                    node.input.insert(len(operands_of(node)), edge)
                    node.attr["T"].list.type.append(ports[at].type)
                    node.attr.pop("_output_shapes", None)

    def detach_captures(self, function: Any, functions: Functions) -> None:
        """Give each such node of the new `function` a gradient that captures those operands."""
        nodes, library = by_name(function.node_def), self._meta.graph_def.library
        for node in function.node_def:
            type = _gradient_type(node)
            count = self._counts.get(type, 0)
            if type not in self._captures or len(operands_of(node)) == count:
                continue
            edges, moved = operands_of(node)[count:], {}
            for old, edge in zip(self._captures[type], edges, strict=True):
                moved[old] = len(self._objects.nodes)
                tensor = self._objects.nodes.add().captured_tensor
                tensor.name = tensor_name(edge, nodes, functions)
                tensor.concrete_function = function.signature.name
            del node.input[count : count + len(edges)]
            del node.attr["T"].list.type[count:]
            node.attr.pop("_output_shapes", None)
            gradient, name = self._functions[type], Namer(functions).unique(self._functions[type])
            functions[name] = library.function.add()
            functions[name].CopyFrom(functions[gradient])
            functions[name].signature.name = name
            saved = self._objects.concrete_functions[name]
            saved.CopyFrom(self._objects.concrete_functions[gradient])
            saved.bound_inputs[:] = [moved.get(at, at) for at in saved.bound_inputs]
            new_type = Namer(self._functions).unique(type)
            self._functions[new_type] = name
            library.registered_gradients.add(gradient_func=name, registered_op_type=new_type)
            node.attr[_GRADIENT].s = new_type.encode()

    def preserve(self, function: Any, functions: Functions) -> None:
        """Before `function` is replaced, have what captures its tensors name a copy of it."""
        tensors = [node.captured_tensor for node in self._objects.nodes]
        tensors = [t for t in tensors if t.concrete_function == function.signature.name]
        if tensors:
            copy = copy_of(function)
            copy.signature.name = name = Namer(functions).unique(function.signature.name)
            self._meta.graph_def.library.function.append(copy)
            functions[name] = self._meta.graph_def.library.function[-1]
            for tensor in tensors:
                tensor.concrete_function = name

    def needed_for(self, functions: Functions, roots: Iterable[str]) -> set[str]:
        """The functions `roots`, with all that they and their gradients need."""
        stated = {g.function_name: g.gradient_func for g in self._meta.graph_def.library.gradient}
        found: set[str] = set()
        while new := called_from(functions, roots) - found:
            found |= new
            nodes = [node for name in new for node in functions[name].node_def]
            roots = [stated.get(name, "") for name in new]
            for type in set(map(_gradient_type, nodes)) & self._functions.keys():
                tensors = [self._objects.nodes[at] for at in self._bound_inputs(type)]
                roots += [tensor.captured_tensor.concrete_function for tensor in tensors]
                roots.append(self._functions[type])
        return found


class Liveness:
    """What the results of functions depend on: arguments, and ops that steer the gradient."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._known: dict[tuple[str, int | None], set[int | str]] = {}

    def of(self, name: str, result: int | None = None) -> set[int | str]:
        """The places of arguments and the kinds of such ops, for one `result` or for all."""
        if (name, result) in self._known or name not in self._functions:
            return self._known.get((name, result), set())
        found = self._known[name, result] = set()
        function = self._functions[name]
        nodes, outputs = by_name(function.node_def), function.signature.output_arg
        places = {argument.name: at for at, argument in enumerate(function.signature.input_arg)}
        pending = [function.ret[o.name] for at, o in enumerate(outputs) if result in (None, at)]
        seen = set()
        while pending:
            edge = pending.pop()
            if edge in places:
                found.add(places[edge])
            elif edge not in seen:
                seen.add(edge)
                pending += self._step(nodes[source_of(edge)], edge, found)
        return found

    def _step(self, node: Any, edge: str, found: set[int | str]) -> Iterator[str]:
        operands, is_branch = operands_of(node), node.op in _BRANCHES
        is_transparent = is_branch or node.op in CALLS
        if node.op in ("StopGradient", "PreventGradient") or _gradient_type(node):
            found.add(_gradient_type(node) or node.op)
        yield from operands[:is_branch] if is_transparent else operands
        for callee in callees_of([node]):
            for item in self.of(callee, index_of(edge) if is_transparent else None):
                if isinstance(item, str):
                    found.add(item)
                elif is_transparent:
                    yield operands[is_branch + item]


def ready_control_flow(root: Any, library: Any, functions: Functions, new: set[str]) -> None:
    """Give the loops and branches in `root`, and in the `new` functions, what their gradients need.

    TensorFlow rewrites their bodies under one name, so no two may share one. It also needs the
    dtype and shape of each variable that they take. `new` gains the copies.
    """
    pending, seen = [root], set()
    for function in pending:  # The list grows as we go.
        nodes, arguments = by_name(function.node_def), by_name(function.signature.input_arg)
        for node in function.node_def:
            is_branch = node.op in _BRANCHES
            if not (is_branch or node.op in (*CALLS, *_LOOPS)):
                continue
            given = [arguments.get(through_copies(nodes, edge)) for edge in operands_of(node)]
            for callee in [f for value in node.attr.values() for f in function_attributes(value)]:
                if callee.name in seen and node.op not in CALLS:
                    library.function.append(functions[callee.name])
                    callee.name = Namer(functions).unique(callee.name)
                    functions[callee.name] = library.function[-1]
                    functions[callee.name].signature.name = callee.name
                    new.add(callee.name)
                if callee.name in new and callee.name not in seen:
                    pending.append(functions[callee.name])
                    ports = functions[callee.name].signature.input_arg
                    for port, outer in zip(ports, given[is_branch:], strict=False):
                        if outer is not None and not port.handle_data:
                            port.handle_data.extend(outer.handle_data)
                seen.add(callee.name)


def prevent_gradient(function: Any) -> None:
    """Have TensorFlow refuse the gradient of `function`, which would be another than before."""
    namer = Namer([*by_name(function.node_def), *(p.name for p in function.signature.input_arg)])
    for output in function.signature.output_arg:
        node = function.node_def.add(name=namer.unique("PreventGradient"), op="PreventGradient")
        node.input.append(function.ret[output.name])
        node.attr["T"].type = output.type
        node.attr["message"].s = b"a pass removed an op that steered this model's gradient"
        function.ret[output.name] = f"{node.name}:output:0"
